#pragma once

#include <string>
#include <vector>

#include "harness/survey.hpp"
#include "memcert/common/settings.hpp"

namespace memcert {

// The runtime that the settings and the machine call for, or in `problem` why there is none.
[[nodiscard]] Survey select_runtime();

// What a case's process needs in its environment to load that runtime.
[[nodiscard]] std::vector<std::string> environment_for(const Survey& survey);

// A device node or PCI device that shows an NVIDIA or AMD GPU, or nothing. `root` is "" but for tests.
[[nodiscard]] std::string sign_of_gpu(const std::string& root);

// Only where the installed runtime finds no device, and the machine shows no sign of one.
[[nodiscard]] bool reference_may_stand_in(const Settings& chosen, const Survey& installed, const std::string& root);

// Why these settings forbid a run on this runtime, entered into the survey. Exposed for tests.
void apply_policy(const Settings& chosen, const std::string& gpu_sign, Survey& survey);

}  // namespace memcert
