#pragma once

// How a call reports in a worker. standalone/checks.cuh has the same names for a standalone program.

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "memcert/common/posix.hpp"
#include "memcert/gpu/api.hpp"
#include "memcert/gpu/arrays.hpp"
#include "memcert/gpu/locations.hpp"
#include "memcert/gpu/pointers.hpp"
#include "memcert/harness/case.hpp"
#include "workload/script.hpp"

// Each records what the thread is doing, so that a crash or a hang can name it.
#define TRACKED(...) (::memcert::stress::CallInProgress{#__VA_ARGS__}, (__VA_ARGS__))
#define TRACK_SCOPE(text) const ::memcert::stress::CallInProgress in_progress(text)

namespace memcert::stress {

[[nodiscard]] std::string_view to_string(Symptom symptom);

struct Finding {
  Symptom symptom = Symptom::none;
  std::size_t operation = 0;
  std::string message;

  [[nodiscard]] bool is_defect() const { return symptom != Symptom::none && symptom < Symptom::out_of_memory; }
};

// Each throws a Finding.
[[noreturn]] void report_failure(Symptom symptom, const std::string& message);
void must_succeed(gpuError_t status, std::string_view call);

// The latest calls of one thread, as their source text. Workers are forks, so the texts lie where the coordinator's do.
struct Activity {
  std::atomic<const char*> latest;
  std::atomic<const char*> previous;
  std::atomic<bool> in_progress;
};

inline thread_local Activity* activity = nullptr;

class CallInProgress {
 public:
  explicit CallInProgress(const char* text) {
    activity->previous = activity->latest.exchange(text);
    activity->in_progress = true;
  }
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress() { activity->in_progress = false; }
};

// "gpuFree" from "gpuFree(buffer[step.buffer])"
[[nodiscard]] std::string_view name_of_call(std::string_view text);

}  // namespace memcert::stress
