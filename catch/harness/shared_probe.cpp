#include "harness/shared_probe.hpp"

#include <unistd.h>

#include <functional>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "memcert/common/installation.hpp"
#include "memcert/common/posix.hpp"
#include "memcert/common/settings.hpp"
#include "memcert/common/units.hpp"

namespace memcert {
namespace {

bool under_ctest() { return environment_value("MEMCERT_CTEST_RUN").has_value(); }

std::string shared_probe_path() {
  const std::string program = this_program_path();
  return fmt::format("Testing/Temporary/{}.probe", program.substr(program.rfind('/') + 1));
}

// Any variable may steer a vendor's runtime, and one of them names the run.
std::string environment_stamp() {
  std::string variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.append(*variable).push_back('\0');
  }
  return fmt::format("{:016x}\n", std::hash<std::string>{}(variables));
}

}  // namespace

std::optional<Survey> shared_probe() {
  if (!under_ctest()) {
    return std::nullopt;
  }
  try {
    const std::string path = shared_probe_path();
    const std::string stamp = environment_stamp();
    const std::string text = read_file(path, 1_MiB);
    return text.starts_with(stamp) ? std::optional{parse_survey(text.substr(stamp.size()), path)} : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void share_probe(const Survey& survey) {
  if (!under_ctest() || !survey.problem.empty()) {
    return;
  }
  try {
    write_file_atomically(shared_probe_path(), environment_stamp() + to_json(survey));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): each case then probes for itself
  }
}

}  // namespace memcert
