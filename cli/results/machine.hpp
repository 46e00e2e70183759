#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "memcert/common/document.hpp"

namespace memcert::cli {

enum class RuntimeKind : std::uint8_t { vendor, reference };

[[nodiscard]] std::string_view kind_name(RuntimeKind kind);

struct Runtime {
  RuntimeKind kind = RuntimeKind::vendor;
  std::string vendor;
  std::string version;
  std::string driver_version;  // as the runtime reports it, such as 13.0
  std::string kernel_driver;   // the kernel module's release, such as 580.65.06
  std::string library;
  std::string profile;
  std::string fault;
  bool operator==(const Runtime&) const = default;
};

struct Device {
  std::uint64_t index = 0;
  std::uint64_t count = 0;
  std::string name;
  std::string architecture;
  std::string uuid;
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;
  std::string compute_mode;
  bool integrated = false;
};

// Something about the machine, as opposed to the driver, that spoils a run.
struct MachineProblem {
  std::string kind;  // unreachable, dirty or busy
  std::string detail;
  std::string advice;
  bool stops_run = false;
};

// Where a run took place, and under which settings.
struct Machine {
  std::string host;
  std::string kernel;
  Runtime runtime;
  Device device;
  std::map<std::string, bool> capabilities;
  std::uint64_t seed = 0;
  std::map<std::string, std::string> settings;     // each MEMCERT_* variable that bears on verdicts
  std::map<std::string, std::string> environment;  // device masks, preloads and the library path, where set
  std::vector<MachineProblem> problems;

  [[nodiscard]] bool on_reference() const { return runtime.kind == RuntimeKind::reference; }
  [[nodiscard]] bool claims(const std::string& capability) const;
  [[nodiscard]] bool unreachable() const;
};

// One sentence that names the runtime and the device, and says so if it is no GPU.
[[nodiscard]] std::string describe_runtime(const Machine& machine);

// Whether one verdict can speak for both: the same runtime and driver on the same model of device.
[[nodiscard]] bool same_platform(const Machine& one, const Machine& other);

// A machine's fields are members of the table that holds it. A case binary's probe prints some of the same.
[[nodiscard]] Machine read_machine(const Value& table);
void write_machine(Value& table, const Machine& machine);

}  // namespace memcert::cli
