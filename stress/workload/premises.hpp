#pragma once

// What some legal operations rely on, though not every vendor promises it. The spec says who does. A defect that needs
// an unpromised premise is a warning, as it is in a conformance case.
//
// FORK-006 and IPC-016 are no premises: per-thread streams, and opening the handle of a live block, are promised.

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "workload/operation.hpp"

namespace memcert::stress {

struct State;

enum class Premise : std::uint8_t {
  inferred_direction,
  device_query,
  host_query,
  pool_query,
  import_query,
  impossible_pinned_request,
  unaligned_registration,
  copy_of_managed_memory,
  host_access_after_event,
  attachment_by_size,
  host_attached_from_the_start,
  second_open,
  ordinary_free_of_pool_block,
  ordered_free_of_ordinary_block,
  ordered_free_gives_memory_back,
  pool_after_reset,
  second_mapping,
  mapping_without_handle,
  counters_after_ordinary_free,
  renewed_pool_import,
};

inline constexpr std::size_t premise_count = static_cast<std::size_t>(Premise::renewed_pool_import) + 1;
using Premises = std::bitset<premise_count>;

// The operation must be allowed in that state.
[[nodiscard]] Premises premises_of(const Operation& operation, const State& state);

// Operations of like effect that rely on less, the closest first. Not all need be allowed.
[[nodiscard]] std::vector<Operation> plainer_forms(const Operation& operation, std::size_t host_page_bytes);

// Those that no requirement states, and those whose requirement `is_promised` denies.
[[nodiscard]] Premises unpromised_premises(const std::function<bool(std::string_view requirement)>& is_promised);

// "a second open of one handle (IPC-011), and ..."
[[nodiscard]] std::string in_words(const Premises& premises);

}  // namespace memcert::stress
