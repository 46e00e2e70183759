#include "run/stress_case.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "io/files.hpp"
#include "io/text.hpp"
#include "run/single_case.hpp"
#include "workload/replay_file.hpp"

namespace memcert::cli {

ExitStatus run_stress_case(const std::string& name, Environment environment, const Arguments& arguments) {
  const std::string out = arguments.text("--out").value_or("");
  if (!out.empty()) {
    if (!arguments.has("--overwrite") && exists(out + "/defect.replay")) {
      throw InputError(
          fmt::format("{} already holds defect.replay: choose another folder, or give --overwrite to replace it", out));
    }
    environment["MEMCERT_STRESS_FOLDER"] = absolute_path(out);
  }

  // The harness holds a case's output back until its end, so progress comes through a file. It is named in our own
  // environment, which keeps it out of the command that repeats the case.
  const ScratchFolder scratch;
  const std::string log_path = scratch.path() + "/progress";
  const UniqueFd log{::open(log_path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!log || ::setenv("MEMCERT_STRESS_LOG", log_path.c_str(), 1) != 0) {  // NOLINT(concurrency-mt-unsafe): one thread
    throw_errno("cannot prepare " + log_path);
  }
  const auto show_progress = [&log] {
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = ::read(log.get(), buffer.data(), buffer.size())) > 0;) {
      print({buffer.data(), static_cast<std::size_t>(size)});
    }
  };
  const auto announced_defect = [&log_path] {
    const std::string progress = read_file(log_path, most_json_bytes);
    const std::size_t line = progress.find(fmt::format("\n{}", stress::defect_announcement));
    const std::size_t words = line + 1 + stress::defect_announcement.size();
    return line == std::string::npos ? "" : printable(first_line(progress.substr(words)));
  };
  return run_single_case({.binary = "memcert-stress",
                          .name = name,
                          .environment = std::move(environment),
                          .out = out,
                          .overwrite = arguments.has("--overwrite"),
                          .while_running = show_progress,
                          .failure_so_far = announced_defect});
}

}  // namespace memcert::cli
