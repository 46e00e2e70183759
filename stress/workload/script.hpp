#pragma once

// What the model makes of a workload: runtime calls with every wait and every expected value filled in. The workers
// run a script, and the standalone program is the same script as text. Such programs embed this file, so it is C++17.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace memcert::stress {

inline constexpr unsigned most_live_processes = 8;
inline constexpr unsigned process_count = 64;  // a process's number is never used again within a workload
inline constexpr unsigned threads_per_process = 3;
inline constexpr unsigned buffer_count = 4096;

// Stream 0 is the null stream, 1 a blocking one, and 2 and 3 are non-blocking.
inline constexpr unsigned stream_count = 5;
inline constexpr unsigned per_thread_stream = 4;  // of thread 0

// A pool that may be shared is known by the number of the process that made it, and any other by one from here on.
inline constexpr unsigned default_pool = process_count;
inline constexpr unsigned pool_count = 2 * process_count;

// The process that forks the others and never starts the runtime.
inline constexpr unsigned coordinator = process_count;

inline constexpr std::size_t most_residue_bytes = 16384;

// Both vendors' 2D arrays may be this wide and this high.
inline constexpr std::size_t most_array_extent = 16384;
inline constexpr std::size_t most_array_bytes = most_array_extent * most_array_extent;
inline constexpr std::size_t most_variable_bytes = 16384;
inline constexpr unsigned most_malloc_threads = 512;

// A 3D region's usual pitches are a pitched allocation's, since a copy within the device may refuse others.
inline constexpr std::size_t region_pitch = 512;
inline constexpr std::size_t region_source_pitch = 1024;

inline constexpr std::uint8_t flipped_bits = 0x5a;

enum class Call : std::uint8_t;  // in calls.hpp

// In the order of both vendors' numbers.
enum class Direction : std::uint8_t { host_to_host, host_to_device, device_to_host, device_to_device, inferred };

// A call and its arguments.
struct Step {
  Call call{};
  unsigned buffer = 0;
  unsigned source = 0;
  unsigned stream = 0;
  unsigned peer = 0;  // another process, or a pool
  std::size_t offset = 0;
  std::size_t source_offset = 0;
  std::size_t bytes = 0;
  Direction direction = Direction::inferred;
  unsigned rows = 0;
  unsigned slices = 0;
  std::size_t pitch = 0;
  std::size_t source_pitch = 0;
  unsigned owner = 0;  // of the pattern; with 0, the byte `start` is repeated
  std::uint64_t start = 0;
  bool flipped = false;  // each byte of the pattern is XOR flipped_bits
  std::uint64_t value = 0;
};

// How a step can go wrong.
enum class Symptom : std::uint8_t {
  none,
  wrong_data,
  wrong_address,
  wrong_answer,
  call_failed,
  residue,
  accounting,
  host_leak,
  crash,
  hang,
  out_of_memory,  // no defect: the memory was really gone, so the episode could not go on
  host_error,     // no defect: a system call failed
};

// Steps that one thread takes in a row.
struct Turn {
  unsigned process = 0;
  unsigned thread = 0;
  std::size_t after = 0;      // it begins once this many turns have ended, so turns with one number run side by side
  std::size_t operation = 0;  // the workload's size for the turns that end the processes that are left
  std::vector<Step> steps;
};

using Script = std::vector<Turn>;

}  // namespace memcert::stress
