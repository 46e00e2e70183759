#include "workload/assumptions.hpp"

#include <array>

#include <fmt/core.h>

#include "workload/state.hpp"

namespace memcert::stress {
namespace {

// An operation, and the state that it meets.
struct Use {
  const Operation& op;
  const State& state;

  [[nodiscard]] const Process& process() const { return state.processes.at(op.process); }
  [[nodiscard]] const Buffer& buffer() const { return state.buffers.at(op.buffer); }
  [[nodiscard]] const Buffer& source() const { return state.buffers.at(op.source); }

  [[nodiscard]] bool is(Opcode opcode) const { return op.opcode == opcode; }
  [[nodiscard]] bool allocates(Kind kind) const { return is(Opcode::allocate) && op.kind == kind; }
  [[nodiscard]] bool frees(Via via) const { return is(Opcode::free) && op.via == via; }
  [[nodiscard]] bool imports(Kind kind) const { return is(Opcode::import_buffer) && source().kind == kind; }
  [[nodiscard]] bool has_source_open() const { return !mappings_of(state, op.source, op.process).empty(); }
  [[nodiscard]] bool is_by_call() const { return op.via != Via::kernel && op.via != Via::host; }
  [[nodiscard]] bool copies() const { return is(Opcode::copy) || is(Opcode::memcpy_3d); }
  [[nodiscard]] bool sets() const { return is(Opcode::memset) || is(Opcode::memset_3d); }

  // By a copy call or node, unless a kernel or the host does it.
  [[nodiscard]] bool moves_data() const {
    return (is(Opcode::fill) && op.via != Via::graph) || copies() || is(Opcode::verify);
  }

  [[nodiscard]] bool accesses(bool (*wanted)(Kind)) const {
    const bool accesses_buffer = moves_data() || sets() || is(Opcode::flip) || is(Opcode::check_residue);
    return (accesses_buffer && wanted(buffer().kind)) || (copies() && wanted(source().kind));
  }

  [[nodiscard]] bool is_whole_pages() const {
    return op.value % state.traits.host_page_bytes == 0 && op.bytes % state.traits.host_page_bytes == 0;
  }
};

bool is_copied_by_device_pointer(Kind kind) { return info_of(kind).device_pointer == DevicePointer::calls; }

struct Assumption {
  std::string_view requirement;  // empty if none states it
  std::string_view text;
  bool (*is_made_by)(Use);
};

constexpr auto assumption_table = std::to_array<Assumption>({
    {"DEVMEM-022", "a copy that infers its direction",
     [](Use use) { return use.moves_data() && use.is_by_call() && !use.op.explicit_direction; }},
    {"DEVMEM-030", "a query of device memory",
     [](Use use) {
       return use.is(Opcode::get_attributes) && (is_device(use.buffer().kind) || use.buffer().kind == Kind::peer);
     }},
    {"HOST-012", "a query of pinned memory",
     [](Use use) { return use.is(Opcode::get_attributes) && is_page_locked(use.buffer().kind); }},
    {"POOL-010", "a query of a pool's buffer",
     [](Use use) { return use.is(Opcode::get_attributes) && is_pooled(use.buffer().kind); }},
    {"IPC-009", "a query of an import",
     [](Use use) { return use.is(Opcode::get_attributes) && use.buffer().origin != use.op.buffer; }},
    {"HOST-007", "an impossible request for pinned memory",
     [](Use use) { return use.is(Opcode::allocate_too_much) && use.op.kind == Kind::pinned; }},
    {"HOST-015", "registering a part of a page",
     [](Use use) { return use.is(Opcode::allocate) && is_registered(use.op.kind) && !use.is_whole_pages(); }},
    {"MANAGED-012", "a copy or memset of managed memory",
     [](Use use) { return use.accesses(is_managed) && use.is_by_call(); }},
    {"MANAGED-005", "host access to managed memory after an event",
     [](Use use) {
       return use.accesses(is_managed) && use.op.via != Via::kernel && use.op.via != Via::async &&
              use.op.via != Via::blocking && use.op.sync == Sync::event;
     }},
    {"ATTACH-002", "an attachment that gives the buffer's size", [](Use use) { return use.is(Opcode::attach); }},
    {"ATTACH-017", "managed memory that is allocated for the host",
     [](Use use) { return use.allocates(Kind::managed_host); }},
    {"IPC-011", "a second open of one handle",
     [](Use use) { return use.imports(Kind::device) && use.has_source_open(); }},
    {"POOL-008", "an ordinary free of a pool's buffer",
     [](Use use) { return use.frees(Via::blocking) && is_pooled(use.buffer().kind); }},
    {"POOL-009", "a stream-ordered free of an ordinary buffer",
     [](Use use) { return use.frees(Via::async) && use.buffer().kind == Kind::device; }},
    {"POOL-056", "the return of memory after such a free",
     [](Use use) { return use.frees(Via::async) && use.buffer().kind == Kind::device && use.buffer().in_leak_check; }},
    {"POOL-055", "the default pool after a reset",
     [](Use use) { return use.is(Opcode::allocate) && info_of(use.op.kind).default_pool && use.process().was_reset; }},
    {"VMM-008", "a second mapping of one allocation",
     [](Use use) { return use.is(Opcode::import_buffer) && is_virtual(use.source().kind) && use.has_source_open(); }},
    {"VMM-011", "a mapping that outlives its handle", [](Use use) { return use.is(Opcode::release_handle); }},
    {"HOST-080", "a copy or memset through the device pointer of host memory",
     [](Use use) {
       return use.sets() ? use.accesses(is_page_locked) : use.is_by_call() && use.accesses(is_copied_by_device_pointer);
     }},
    {"", "a memset of pageable memory", [](Use use) { return use.sets() && use.buffer().kind == Kind::pageable; }},
    {"", "a memset of memory on a NUMA node", [](Use use) { return use.sets() && is_on_numa_node(use.buffer().kind); }},
    {"GRAPH-080", "a copy or memset node on memory that the host can reach",
     [](Use use) { return (use.op.via == Via::graph || use.op.via == Via::node) && use.accesses(host_can_reach); }},
    {"DEVMEM-081", "a call on one GPU's memory or stream while another is current",
     [](Use use) {
       const bool frees_peer = use.is(Opcode::free) && use.buffer().kind == Kind::peer;
       return !use.is(Opcode::begin_leak_check) && !use.is(Opcode::start) && use.op.other_device != frees_peer;
     }},
    {"GRAPH-004", "an ordinary free of a graph's buffer",
     [](Use use) { return use.frees(Via::blocking) && is_graph_memory(use.buffer().kind); }},
    {"GRAPH-006", "a free by another graph", [](Use use) { return use.frees(Via::graph); }},
    {"HOST-081", "the return of a process's mappings, file descriptors and threads",
     [](Use use) { return use.is(Opcode::begin_leak_check) && use.op.value != 0; }},
    {"", "the return of a pool's buffer after an ordinary free",
     [](Use use) { return use.frees(Via::blocking) && is_pooled(use.buffer().kind) && use.buffer().in_leak_check; }},
    {"", "a second GPU with the capabilities of the first",
     [](Use use) {
       return use.is(Opcode::allocate) && use.process().on_second_gpu &&
              (!is_device(use.op.kind) || info_of(use.op.kind).needs) && use.op.kind != Kind::variable &&
              use.op.kind != Kind::pageable;
     }},
    {"", "a pool's usage attributes after an ordinary free",
     [](Use use) { return use.is(Opcode::pool_usage) && use.process().context.may_overcount; }},
    {"", "importing a pool's buffer again after freeing it",
     [](Use use) { return use.imports(Kind::explicit_pool) && use.source().importers[use.op.process]; }},
});
static_assert(assumption_table.size() == assumption_count);

}  // namespace

Assumptions assumptions_of(const Operation& operation, const State& state) {
  Assumptions made;
  for (std::size_t index = 0; index < assumption_count; ++index) {
    made[index] = assumption_table.at(index).is_made_by({operation, state});
  }
  return made;
}

std::vector<Operation> simpler_forms(const Operation& operation, std::size_t host_page_bytes) {
  Operation plain = operation;
  plain.explicit_direction = true;
  if (plain.opcode == Opcode::allocate && is_registered(plain.kind)) {
    plain.value = 0;
    plain.bytes = (plain.bytes + host_page_bytes - 1) / host_page_bytes * host_page_bytes;
  } else if (plain.opcode == Opcode::allocate && plain.kind == Kind::managed_host) {
    plain.kind = Kind::managed;
  } else if (plain.opcode == Opcode::begin_leak_check) {
    plain.value = 0;
  }
  std::vector<Operation> forms{normalized(plain)};
  if (plain.opcode != Opcode::begin_leak_check) {
    Operation on_own_device = plain;
    on_own_device.other_device = !plain.other_device;
    forms.push_back(normalized(on_own_device));
  }
  // Only the host's wait relies on an event. Elsewhere the event stays, for it may be what shows the defect.
  if ((plain.via == Via::host || plain.via == Via::graph || plain.via == Via::node) && plain.sync == Sync::event) {
    plain.sync = Sync::stream;
    forms.push_back(normalized(plain));
  }
  for (const Via via : {Via::kernel, Via::async, Via::blocking}) {
    plain.via = via;
    forms.push_back(normalized(plain));
  }
  return forms;
}

Assumptions unpromised_assumptions(const std::function<bool(std::string_view)>& is_promised) {
  Assumptions unpromised;
  for (std::size_t index = 0; index < assumption_count; ++index) {
    const std::string_view requirement = assumption_table.at(index).requirement;
    unpromised[index] = requirement.empty() || !is_promised(requirement);
  }
  return unpromised;
}

std::string in_words(const Assumptions& assumptions) {
  std::string text;
  for (std::size_t index = 0; index < assumption_count; ++index) {
    if (const auto& [requirement, words, is_made_by] = assumption_table.at(index); assumptions[index]) {
      text.append(text.empty() ? "" : ", and ").append(words);
      text += requirement.empty() ? "" : fmt::format(" ({})", requirement);
    }
  }
  return text;
}

}  // namespace memcert::stress
