#include "memcert/common/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "command.hpp"
#include "io/files.hpp"
#include "memcert/common/posix.hpp"
#include "memcert/common/text.hpp"
#include "run/single_case.hpp"

namespace memcert::cli {
namespace {

constexpr std::uint64_t most_plan_processes = 8;

// The host grants more than it has, and kills somebody once it is all written to. A device refuses by itself.
void check_host_has_room(const MemoryPlan& plan, std::uint64_t processes) {
  const std::size_t host_bytes =
      static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::size_t room = host_bytes / 4 * 3 / processes;
  for (const DeviceType type : {DeviceType::host, DeviceType::pinned, DeviceType::managed}) {
    const std::size_t bytes = plan.total_bytes(type);
    if (bytes > room) {
      throw std::runtime_error{
          fmt::format("{} x {} of {} memory would take the plan past three quarters of this host's {}", processes,
                      format_bytes(bytes), to_string(type), format_bytes(host_bytes))};
    }
    room -= bytes;
  }
}

ExitStatus try_plan(const Arguments& arguments) {
  const std::string path = arguments.text("file").value_or("");
  const std::uint64_t processes = arguments.number("--processes", 1, most_plan_processes).value_or(1);
  const std::string text = read_file(path, max_plan_file_bytes);
  const MemoryPlan plan = parse_plan(text, path);
  if (const auto reason = plan.unsupported()) {
    throw InputError{fmt::format("{}: {}", path, *reason)};
  }
  if (std::ranges::all_of(plan.methods, [](const PlannedMethod& method) { return method.buffers.empty(); })) {
    throw InputError{fmt::format("{}: no method has a buffer, so there is nothing to try", path)};
  }
  check_host_has_room(plan, processes);

  const ScratchFolder scratch;
  const std::string readable = path_to_reread(path, text, scratch);
  return run_single_case(
      {.binary = "memcert-multiproc",
       .name = "pattern.plan.file",
       .environment = {{"MEMCERT_PLAN", readable}, {"MEMCERT_PLAN_PROCESSES", std::to_string(processes)}},
       .out = arguments.text("--out").value_or(""),
       .overwrite = arguments.has("--overwrite")});
}

Command describe_plan() {
  return {
      .name = "plan",
      .summary = "Try a memory plan on the runtime: load, fill, verify and release it",
      .options = {{"file", Takes::required, "FILE", "The plan, a TOML file"},
                  {"--processes", Takes::one, "N", "How many processes hold the plan at once, from 1 to 8 (default 1)"},
                  {"--out", Takes::one, "DIR", "Also write the reports into this folder"},
                  {"--overwrite", Takes::nothing, "", "Replace an earlier run's reports in that folder"}},
      .examples = {{"memcert plan model.toml --processes 4", "Does the device hold four workers of this model?"}},
      .run = try_plan};
}

const Registration plan_command{describe_plan};

}  // namespace
}  // namespace memcert::cli
