#pragma once

// What the model knows. It rests on the vendors' documents alone, and shares nothing with the reference runtime.

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "memcert/common/capability.hpp"
#include "memcert/common/units.hpp"
#include "memcert/common/vendor.hpp"
#include "workload/contents.hpp"
#include "workload/operation.hpp"
#include "workload/premises.hpp"

namespace memcert::stress {

// The device that a workload is for, and the user's bounds.
struct Traits {
  Vendor vendor = Vendor::cuda;
  Version version;
  CapabilitySet capabilities;
  unsigned processes = most_live_processes;  // alive at once
  std::size_t budget = 0;                    // for all live blocks and raised heaps
  std::size_t host_page_bytes = 4_KiB;
  Premises avoided;  // no operation may rely on these

  // Allows whatever some device does.
  [[nodiscard]] static Traits of_any_device();

  [[nodiscard]] bool has(Capability capability) const { return capabilities.has(capability); }
  [[nodiscard]] bool is_cuda() const { return vendor == Vendor::cuda; }
  [[nodiscard]] bool is_cuda_or_hip_from(Version first) const { return is_cuda() || version >= first; }
};

inline constexpr std::size_t default_heap_bytes = 8'000'000;  // the lesser reading of "8 MB"
inline constexpr std::size_t large_page_bytes = 2_MiB;
inline constexpr std::size_t most_inspected_bytes = 16_KiB;
inline constexpr unsigned most_swarm_threads = 512;
inline constexpr unsigned pitched_rows = 4;

// A box's rows lie as a pitched allocation's might, since a copy within the device may refuse other pitches.
inline constexpr std::size_t box_pitch = 512;
inline constexpr std::size_t box_source_pitch = 1024;

// The `value` of an overask of device memory that names a size just above the device's.
inline constexpr unsigned beyond_total = 2;

// Queued work is known by its process and stream.
struct Lane {
  unsigned process = 0;
  unsigned stream = 0;

  bool operator==(const Lane&) const = default;
};

// Stands for a stream that was destroyed with work in it, which only a wait for the device reaches.
inline constexpr unsigned lost_stream = stream_count;

// An allocation, or an import of one.
struct Block {
  Kind kind = Kind::device;
  unsigned process = 0;
  std::size_t bytes = 0;
  unsigned origin = 0;  // the allocation's number, which is the block's own unless it is an import

  // Kept at the origin.
  Contents contents;
  std::optional<Lane> busy;  // the latest use, behind which all earlier ones are ordered
  unsigned exports = 0;
  std::bitset<process_count> importers;  // past ones too
  bool since_mark = false;

  Place attached = Place::device;
  unsigned attached_stream = 0;
  bool attachment_settled = false;  // the device has been idle since the association changed

  bool has_handle = false;  // of its physical memory
  bool read_only = false;
  bool outlived_pool = false;
};

enum class LastError : std::uint8_t { none, some, unknown };

struct Pool {
  std::uint64_t threshold = 0;
  std::size_t largest_block = 0;  // that it ever served
};

// What a device reset ends.
struct Context {
  std::bitset<stream_count> created_streams;
  std::size_t heap_bytes = default_heap_bytes;
  bool has_heap_table = false;
  bool has_used_heap = false;
  bool has_ipc_event = false;
  bool has_graph_memory = false;
  bool may_overcount = false;  // a pool's block was freed by the ordinary call, after which an H100 still counts it
  std::set<unsigned> opened_events;  // by their makers
  std::map<unsigned, Pool> pools;    // imported ones too
};

struct Process {
  Context context;
  std::size_t raised_heap = 0;
  std::array<LastError, thread_count> errors{};
  bool was_reset = false;
  bool has_shared = false;  // so its memory may hold another's pattern by right
  bool unsettled = true;    // since the mark, it did something whose cost in memory no vendor states
};

struct State {
  Traits traits;
  std::map<unsigned, Process> processes;
  std::map<unsigned, Block> blocks;
  std::bitset<process_count> used_processes;
  std::bitset<block_count> used_blocks;
  bool has_mark = false;
  Premises relied_on;
};

[[nodiscard]] constexpr bool is_managed(Kind kind) { return kind == Kind::managed || kind == Kind::managed_host; }
[[nodiscard]] constexpr bool is_heap(Kind kind) { return kind == Kind::heap || kind == Kind::heap_new; }
[[nodiscard]] constexpr bool is_pooled(Kind kind) { return kind == Kind::pool || kind == Kind::own_pool; }
[[nodiscard]] constexpr bool is_stream_ordered(Kind kind) { return is_pooled(kind) || kind == Kind::graph; }
[[nodiscard]] constexpr bool is_page_locked(Kind kind) {
  return kind == Kind::pinned || kind == Kind::write_combined || kind == Kind::registered;
}
[[nodiscard]] constexpr bool host_can_reach(Kind kind) { return is_managed(kind) || is_page_locked(kind); }
[[nodiscard]] constexpr bool must_be_created(unsigned number) { return number != 0 && number < per_thread_stream; }

// The stream in which an operation's work runs: a blocking call's is the null stream.
[[nodiscard]] constexpr unsigned stream_of(const Operation& operation) {
  return operation.via == Via::blocking ? 0 : operation.stream;
}

[[nodiscard]] std::size_t live_heap_bytes(const State& state, unsigned process);

[[nodiscard]] std::vector<unsigned> views_of(const State& state, unsigned number);  // the allocation and its imports
[[nodiscard]] std::vector<unsigned> views_of(const State& state, unsigned number, unsigned process);  // that it holds

// Why an operation may not come next, or nothing if it may.
using Objection = std::optional<std::string_view>;
[[nodiscard]] Objection objection_to(const Operation& operation, const State& state);

}  // namespace memcert::stress
