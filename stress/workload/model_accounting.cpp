// Free memory: what each operation may cost, and the checks that it comes back.

#include <algorithm>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

constexpr std::size_t allowance_for_the_runtime = 64_MiB;

}  // namespace

Usage Model::usage() const {
  const auto kind_of = [this](unsigned number) {
    const auto found = state_.buffers.find(number);
    return found != state_.buffers.end() ? found->second.kind : op_.kind;
  };
  const bool copies = op_.opcode == Opcode::copy || op_.opcode == Opcode::memcpy_3d;
  const auto bytes = [](auto... fields) { return Usage{static_cast<std::uint8_t>(fields)...}; };
  return bytes(op_.opcode, op_.via, op_.opcode == Opcode::allocate ? op_.kind : kind_of(op_.buffer),
               copies ? kind_of(op_.source) : Kind::device, op_.thread, op_.stream, op_.other_device, op_.slices > 1);
}

// Kernels, heaps, streams and managed memory may each cost the device an amount that no vendor states.
bool Model::has_known_cost() const {
  if (costs_only_at_first() && std::ranges::binary_search(state_.processes.at(op_.process).context.usages, usage())) {
    return true;
  }
  if (op_.other_device) {
    return false;  // a first call there makes a context
  }
  switch (op_.opcode) {
    case Opcode::allocate:
    case Opcode::allocate_free_loop:
      return op_.kind == Kind::device || op_.kind == Kind::vmm ||
             (state_.traits.is_cuda() && (op_.kind == Kind::pool || is_graph_memory(op_.kind)));
    case Opcode::import_buffer:
      return state_.buffers.at(op_.source).in_leak_check && state_.buffers.at(op_.source).kind != Kind::explicit_pool;
    case Opcode::free:
      return state_.buffers.at(op_.buffer).in_leak_check &&
             (op_.via != Via::blocking || !is_stream_ordered(state_.buffers.at(op_.buffer).kind));
    case Opcode::memset:
      return state_.buffers.at(state_.buffers.at(op_.buffer).origin).in_leak_check;
    case Opcode::allocate_too_much:
      return op_.kind == Kind::device;
    case Opcode::reset:
      return op_.bytes == 0;
    case Opcode::close:
    case Opcode::fork:
    case Opcode::mem_get_info:
    case Opcode::end_leak_check:
      return true;
    default:
      return false;
  }
}

// Loading a kernel, or making a stream or a staging buffer. Managed memory takes room wherever it is touched.
bool Model::costs_only_at_first() const {
  const auto is_accounted_for = [this](unsigned number) {
    const Buffer& used = state_.buffers.at(number);
    return is_managed(used.kind) ? used.in_leak_check : !is_heap(used.kind);
  };
  switch (op_.opcode) {
    case Opcode::allocate:
      return !is_heap(op_.kind);
    case Opcode::copy:
    case Opcode::memcpy_3d:
      return is_accounted_for(op_.buffer) && is_accounted_for(op_.source);
    case Opcode::fill:
    case Opcode::flip:
    case Opcode::memset:
    case Opcode::memset_3d:
    case Opcode::verify:
    case Opcode::get_attributes:
    case Opcode::get_address_range:
    case Opcode::export_buffer:
    case Opcode::attach:
    case Opcode::prefetch:
    case Opcode::advise:
    case Opcode::remap:
    case Opcode::toggle_read_only:
    case Opcode::release_handle:
      return is_accounted_for(op_.buffer);
    case Opcode::free:
      return state_.buffers.at(op_.buffer).in_leak_check;
    case Opcode::import_buffer:
      return state_.buffers.at(op_.source).in_leak_check;
    case Opcode::destroy_pool:  // a buffer that outlives its pool may keep all of it
      return std::ranges::none_of(state_.buffers,
                                  [](const auto& entry) { return entry.second.kind == Kind::explicit_pool; });
    case Opcode::delay_stream:
    case Opcode::synchronize:
      return true;
    default:
      return false;
  }
}

void Model::release_idle_memory(unsigned process) {
  wait_for_device(process);
  const Context& context = state_.processes.at(process).context;
  for (const auto& [pool, facts] : context.pools) {
    if (pool >= default_pool) {
      emit_in(process, {.call = Call::trim_pool, .peer = pool});
    }
  }
  if (context.has_graph_memory) {
    emit_in(process, {.call = Call::trim_graph_memory});
  }
}

void Model::quiesce() {
  footprint_.alone = true;
  for (const auto& [number, running] : state_.processes) {
    release_idle_memory(number);
  }
}

// Whoever else uses the device can only lower free memory, so our processes need not be idle.
void Model::mem_get_info() {
  footprint_.alone = true;
  std::size_t live = 0;
  for (const auto& [number, each] : state_.buffers) {
    const bool is_seen = each.process == op_.process || (state_.traits.free_memory_counts_others() &&
                                                         !state_.processes.at(each.process).on_second_gpu);
    live += is_seen && each.origin == number && each.kind == Kind::device ? each.bytes : 0;
  }
  emit({.call = Call::expect_mem_info, .bytes = live});
}

void Model::begin_leak_check() {
  quiesce();
  state_.leak_check_on_other_device = op_.other_device;
  emit_reading({.call = Call::record_free_memory});
  state_.leak_check_on_host = op_.value != 0;
  if (op_.value != 0) {
    emit({.call = Call::record_host_usage});
  }
  state_.leak_checker = op_.process;
  for (auto& [number, running] : state_.processes) {
    running.used_unknown_amount = false;
  }
  for (auto& [number, each] : state_.buffers) {
    each.in_leak_check = false;
  }
}

// All that was taken since the leak check began must be back, but for the buffers that are still live.
void Model::end_leak_check() {
  quiesce();
  std::size_t held = allowance_for_the_runtime;
  for (const auto& [number, each] : state_.buffers) {
    held += each.in_leak_check ? each.bytes + allowance_for_a_buffer : 0;
  }
  for (const auto& [number, running] : state_.processes) {
    const auto pool = running.context.pools.find(number);
    held += pool != running.context.pools.end() ? pool->second.most_reserved : 0;  // a shareable one never shrinks
  }
  emit_reading({.call = Call::expect_no_leak, .bytes = held});
  if (state_.leak_check_on_host) {
    emit({.call = Call::expect_no_host_leak, .bytes = held});
  }
}

void Model::emit_reading(const Step& step) {
  if (state_.leak_check_on_other_device) {
    emit_on_other_device(step);
  } else {
    emit(step);
  }
}

}  // namespace memcert::stress
