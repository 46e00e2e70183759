#pragma once

// The kinds of memory that a workload allocates.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "memcert/common/capability.hpp"
#include "workload/calls.hpp"

// Each kind: its family, the calls that allocate and free it, its alignment on CUDA, its weight, and more of KindInfo.
// clang-format off
#define MEMCERT_KINDS(ROW) \
  ROW(device, device, allocate_device, free_device, 256, 3) \
  ROW(pitched, device, allocate_pitched, free_device, 256, 1) \
  ROW(managed, managed, allocate_managed, free_device, 16, 3) \
  ROW(managed_host, managed, allocate_managed_for_host, free_device, 16, 1) \
  ROW(pinned, host, allocate_pinned, free_pinned, 1, 2) \
  ROW(write_combined, host, allocate_write_combined, free_pinned, 1, 1, .device_pointer = DevicePointer::kernels) \
  ROW(registered, host, allocate_registered, unmap_pages, 1, 1, .device_pointer = DevicePointer::kernels) \
  ROW(pinned_mapped, host, allocate_mapped, free_pinned, 1, 1, .device_pointer = DevicePointer::calls) \
  ROW(registered_mapped, host, allocate_registered, unmap_pages, 1, 1, .device_pointer = DevicePointer::calls) \
  ROW(pageable, pageable, allocate_pageable, unmap_pages, 1, 1) \
  ROW(peer, peer, allocate_device, free_device, 256, 1) \
  ROW(variable, variable, find_variable, untrack_range, 1, 1) \
  ROW(heap, heap, allocate_on_heap, free_on_heap, 16, 3) \
  ROW(heap_new, heap, allocate_on_heap, free_on_heap, 1, 1) \
  ROW(pool, pool, allocate_async, free_device, 1, 2, .create = Call::find_default_pool, .default_pool = true) \
  ROW(explicit_pool, pool, allocate_from_pool, free_device, 1, 2, .create = Call::create_pool) \
  ROW(vmm, vmm, map_physical, unmap_physical, 256, 2, .create = Call::create_physical) \
  ROW(graph, graph, allocate_in_graph, free_device, 1, 2) \
  ROW(driver, device, allocate_by_driver, free_by_driver, 256, 1, \
      .matrix = {"devmem", "driver", "DEVMEM-201", "DEVMEM-202"}) \
  ROW(fine_grained, device, allocate_fine_grained, free_device, 1, 1, .needs = Capability::fine_grained_memory, \
      .matrix = {"devmem", "driver", "DEVMEM-201", "DEVMEM-202"}) \
  ROW(uncached, device, allocate_uncached, free_device, 1, 1, .needs = Capability::uncached_memory, \
      .matrix = {"devmem", "driver", "DEVMEM-201", "DEVMEM-202"}) \
  ROW(host_vmm, vmm, map_host_physical, unmap_physical, 256, 1, .create = Call::create_host_physical, \
      .location = Location::numa_node, .needs = Capability::host_vmm, \
      .matrix = {"vmm", "host", "VMM-201", "HOST-081"}) \
  ROW(host_pool, pool, allocate_from_pool, free_device, 1, 1, .create = Call::create_host_pool, \
      .location = Location::numa_node, .needs = Capability::host_pools, \
      .matrix = {"pool", "host", "POOL-201", "HOST-081"}) \
  ROW(managed_pool, pool, allocate_from_pool, free_device, 1, 1, .create = Call::find_managed_pool, \
      .default_pool = true, .location = Location::managed, .needs = Capability::managed_pools, \
      .matrix = {"pool", "managed", "POOL-203", "POOL-028"}) \
  ROW(graph_node, graph, allocate_by_node, free_device, 1, 1, .matrix = {"graph", "node", "GRAPH-004", "GRAPH-025"}) \
  ROW(array, array, allocate_array, free_array, 1, 1, .needs = Capability::arrays, \
      .matrix = {"array", "flat", "ARRAY-006", "ARRAY-013"})
// clang-format on

namespace memcert::stress {

#define ENUMERATOR(kind, ...) kind,
enum class Kind : std::uint8_t { MEMCERT_KINDS(ENUMERATOR) };
#undef ENUMERATOR

inline constexpr Kind last_common_kind = Kind::graph;

// The kinds of one family need the same capability, and may be used in the same ways.
enum class Family : std::uint8_t { device, managed, host, heap, pool, vmm, graph, pageable, peer, variable, array };

// Who is given the pointer from gpuHostGetDevicePointer: nobody, kernels and memsets, or copies too.
enum class DevicePointer : std::uint8_t { none, kernels, calls };

// Where the memory of a pool or of a physical allocation is.
enum class Location : std::uint8_t { device, numa_node, managed };

// The cases FEATURE.matrix.paths.NAME and FEATURE.matrix.histories.NAME, which several kinds may share.
struct MatrixRow {
  std::string_view feature;
  std::string_view name;
  std::string_view contents;    // the requirements that its bytes rest on
  std::string_view comes_back;  // and that of its return, if a history can show it
};

struct KindInfo {
  std::string_view name;  // in replay files
  Family family;
  Call allocate;
  Call free;                   // unless the operation asks for a stream or a graph
  std::size_t cuda_alignment;  // AMD promises none
  unsigned weight;             // how often an episode that favours its family allocates it
  DevicePointer device_pointer = DevicePointer::none;
  std::optional<Call> create{};  // what makes or finds its pool, or makes its physical memory
  bool default_pool = false;     // which is never destroyed
  Location location = Location::device;
  std::optional<Capability> needs{};  // beside what its family needs
  MatrixRow matrix{};                 // of each kind after the common ones, which have more tables
};

#define INFO_OF(kind, of_family, allocates, frees, alignment, how_often, ...) \
  KindInfo{.name = #kind,                                                     \
           .family = Family::of_family,                                       \
           .allocate = Call::allocates,                                       \
           .free = Call::frees,                                               \
           .cuda_alignment = (alignment),                                     \
           .weight = (how_often),                                             \
           __VA_ARGS__},
inline constexpr std::array kind_table{MEMCERT_KINDS(INFO_OF)};
#undef INFO_OF

[[nodiscard]] constexpr const KindInfo& info_of(Kind kind) { return kind_table.at(static_cast<std::size_t>(kind)); }

[[nodiscard]] constexpr bool is_device(Kind kind) { return info_of(kind).family == Family::device; }
[[nodiscard]] constexpr bool is_managed(Kind kind) {
  return info_of(kind).family == Family::managed || info_of(kind).location == Location::managed;
}
[[nodiscard]] constexpr bool is_page_locked(Kind kind) { return info_of(kind).family == Family::host; }
[[nodiscard]] constexpr bool is_heap(Kind kind) { return info_of(kind).family == Family::heap; }
[[nodiscard]] constexpr bool is_pooled(Kind kind) { return info_of(kind).family == Family::pool; }
[[nodiscard]] constexpr bool is_virtual(Kind kind) { return info_of(kind).family == Family::vmm; }
[[nodiscard]] constexpr bool is_array(Kind kind) { return info_of(kind).family == Family::array; }
[[nodiscard]] constexpr bool is_graph_memory(Kind kind) { return info_of(kind).family == Family::graph; }
[[nodiscard]] constexpr bool is_stream_ordered(Kind kind) { return is_pooled(kind) || is_graph_memory(kind); }
[[nodiscard]] constexpr bool is_registered(Kind kind) { return info_of(kind).allocate == Call::allocate_registered; }
[[nodiscard]] constexpr bool is_on_numa_node(Kind kind) { return info_of(kind).location == Location::numa_node; }
[[nodiscard]] constexpr bool is_on_host(Kind kind) {
  return is_page_locked(kind) || is_on_numa_node(kind) || kind == Kind::pageable;
}
[[nodiscard]] constexpr bool host_can_reach(Kind kind) { return is_managed(kind) || is_on_host(kind); }

// A copy that states its direction calls this side the host.
[[nodiscard]] constexpr bool is_host_side(Kind kind) {
  return is_on_host(kind) && info_of(kind).device_pointer != DevicePointer::calls;
}

}  // namespace memcert::stress
