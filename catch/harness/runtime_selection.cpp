#include "harness/runtime_selection.hpp"

#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "gpu/backend.hpp"
#include "harness/outcome.hpp"
#include "harness/registry.hpp"
#include "harness/shared_probe.hpp"
#include "harness/supervision.hpp"
#include "memcert/common/errors.hpp"
#include "memcert/common/units.hpp"

namespace memcert {
namespace {

std::vector<std::string> reference_environment() {
  return {"LD_LIBRARY_PATH=" + suite_installation().reference_library_path()};
}

Survey probe(const std::vector<std::string>& environment) {
  const SharedBlackboard board = SharedBlackboard::create();
  const Transcript transcript = supervise(Task::probe, board, environment);
  if (!board->survey.view().empty()) {
    return parse_survey(std::string{board->survey.view()}, "the probe's answer");
  }
  Survey failed;
  failed.facts.vendor = built_vendor();
  failed.reference = !environment.empty();
  failed.problem = fmt::format("the runtime did not start: {} {}", decide(transcript, {}).reason, transcript.output());
  return failed;
}

std::string first_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream{file} >> word;
  return word;
}

bool wants_vendor(const Settings& chosen) { return chosen.require_gpu || chosen.runtime == RuntimeChoice::vendor; }

Survey probe_as_chosen(const Settings& chosen) {
  if (!wants_vendor(chosen) && chosen.runtime == RuntimeChoice::reference) {
    return probe(reference_environment());
  }
  Survey installed = probe({});
  if (!reference_may_stand_in(chosen, installed, "")) {
    return installed;
  }
  try {
    return probe(reference_environment());
  } catch (const InputError& error) {
    installed.problem = fmt::format("there is no GPU ({}), and {}", installed.problem, error.what());
    return installed;
  }
}

Survey recall_or_probe(const Settings& chosen) {
  if (!chosen.probe_cache.empty()) {
    return parse_survey(read_file(chosen.probe_cache, 1_MiB), chosen.probe_cache);
  }
  if (std::optional<Survey> shared = shared_probe()) {
    return std::move(*shared);
  }
  Survey survey = probe_as_chosen(chosen);
  share_probe(survey);
  return survey;
}

}  // namespace

std::string sign_of_gpu(const std::string& root) {
  std::error_code unreadable;
  for (const char* node :
       {"/dev/nvidiactl", "/dev/nvidia0", "/proc/driver/nvidia", "/dev/kfd", "/dev/dxg", "/dev/nvmap"}) {
    if (std::filesystem::exists(root + node, unreadable)) {
      return node;
    }
  }
  for (const auto& device : std::filesystem::directory_iterator{root + "/sys/bus/pci/devices", unreadable}) {
    const std::string vendor = first_word(device.path() / "vendor");
    if (vendor == "0x10de" || vendor == "0x1002") {
      const std::string kind = first_word(device.path() / "class");
      if (kind.starts_with("0x03") || kind.starts_with("0x12")) {  // display controller, or accelerator
        return "PCI device " + device.path().filename().string();
      }
    }
  }
  return "";
}

bool reference_may_stand_in(const Settings& chosen, const Survey& installed, const std::string& root) {
  return !wants_vendor(chosen) && !installed.reference && installed.found_no_device && sign_of_gpu(root).empty();
}

void apply_policy(const Settings& chosen, const std::string& gpu_sign, Survey& survey) {
  const std::string_view demand = chosen.require_gpu ? "MEMCERT_REQUIRE_GPU" : "MEMCERT_RUNTIME=vendor";
  if (survey.reference && wants_vendor(chosen)) {
    survey.problem = fmt::format("{} asks for a real GPU, but the library loaded is the reference runtime ({})", demand,
                                 survey.library);
  } else if (!survey.reference && (!chosen.fault.empty() || !chosen.profile.empty())) {
    survey.problem = fmt::format(
        "{} is for the reference runtime, and this is the vendor's; unset it, or set MEMCERT_RUNTIME=reference",
        chosen.fault.empty() ? "MEMCERT_PROFILE" : "MEMCERT_FAULT");
    survey.bad_setting = true;
  } else if (survey.found_no_device && wants_vendor(chosen)) {
    survey.problem = fmt::format("{} asks for a real GPU, and the runtime finds none: {}", demand, survey.problem);
  } else if (survey.found_no_device && !survey.reference && !gpu_sign.empty()) {
    survey.problem =
        fmt::format("this machine has a GPU ({}), but the runtime finds none: {}", gpu_sign, survey.problem);
  }
}

Survey select_runtime() {
  Survey survey;
  try {
    survey = recall_or_probe(settings());
    apply_policy(settings(), survey.found_no_device ? sign_of_gpu("") : "", survey);
  } catch (const InputError& error) {
    survey.facts.vendor = built_vendor();
    survey.problem = error.what();
    survey.bad_setting = true;
  }
  return survey;
}

std::vector<std::string> environment_for(const Survey& survey) {
  return survey.reference ? reference_environment() : std::vector<std::string>{};
}

}  // namespace memcert
