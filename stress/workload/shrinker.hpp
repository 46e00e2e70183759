#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "workload/state.hpp"

namespace memcert::stress {

// Runs a legal workload, and gives the index of the operation at which the defect showed, if it did.
using Trial = std::function<std::optional<std::size_t>(const Workload&)>;

// What followed the failure never ran, unless it ran beside it.
[[nodiscard]] Workload cut_after(Workload workload, std::size_t failed_at);

// The shortest and plainest failing workload that is found before `out_of_time` says so.
[[nodiscard]] Workload shrink(Workload failing, std::size_t failed_at, const Traits& traits, const Trial& trial,
                              const std::function<bool()>& out_of_time);

}  // namespace memcert::stress
