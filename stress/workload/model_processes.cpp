// What belongs to a whole process: its life, its pools and its errors.

#include <algorithm>
#include <limits>
#include <utility>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

// Each kind after Kind::pool has a number for a pool of its own.
constexpr unsigned first_pooled_kind = static_cast<unsigned>(Kind::pool);
static_assert(default_pool + kind_table.size() - first_pooled_kind <= pool_count);

unsigned pool_of(Kind kind, unsigned process) {
  return kind == Kind::explicit_pool ? process : default_pool + static_cast<unsigned>(kind) - first_pooled_kind;
}

bool is_default_pool(unsigned pool) {
  return pool >= default_pool && kind_table.at(pool - default_pool + first_pooled_kind).default_pool;
}

}  // namespace

void Model::start() {
  state_.used_processes.set(op_.process);
  state_.processes[op_.process] = {};
  emit_in(coordinator, {.call = Call::fork_worker, .peer = op_.process});
  if (op_.other_device) {
    process().on_second_gpu = true;
    emit({.call = Call::swap_devices});
  }
  if (op_.value == 0) {  // otherwise its next call starts the runtime
    start_runtime();
  }
}

void Model::start_runtime() {
  if (op_.bytes != 0) {
    process().raised_heap = std::max(process().raised_heap, op_.bytes);
    process().context.heap_bytes = op_.bytes;
    emit({.call = Call::set_heap_limit, .bytes = op_.bytes});
  }
  emit({.call = Call::start_runtime});
}

// The process ends with its device idle, and with all that it holds.
void Model::end(Call exiting, Call awaiting) {
  unshare_from_peers();
  emit({.call = exiting});
  emit_in(coordinator, {.call = awaiting, .peer = op_.process});
  std::erase_if(state_.buffers, [this](const auto& entry) { return entry.second.process == op_.process; });
  state_.processes.erase(op_.process);
}

// Others close whatever they imported from this process, and its own work comes to an end.
void Model::unshare_from_peers() {
  footprint_.alone = true;
  wait_for_device(op_.process);
  const auto is_anothers_import = [this](unsigned /*number*/, const Buffer& each) {
    return each.process != op_.process && state_.buffers.at(each.origin).process == op_.process;
  };
  for (const unsigned import : buffers_where(is_anothers_import)) {
    close_import(import);
  }
  unshare_pool();
  for (auto& [number, peer] : state_.processes) {
    if (peer.context.opened_events.erase(op_.process) != 0) {
      wait_for_device(number);
      emit_in(number, {.call = Call::destroy_ipc_event, .peer = op_.process});
    }
  }
}

// The vendors differ on whether pools, mappings and registrations survive a reset, so none is left to it.
void Model::reset() {
  unshare_from_peers();
  const auto is_held = [this](unsigned /*number*/, const Buffer& each) { return each.process == op_.process; };
  for (const unsigned number : buffers_where(is_held)) {
    if (!state_.buffers.contains(number)) {
      continue;  // a second mapping, which went with the first
    }
    const Buffer& held = state_.buffers.at(number);
    const bool may_survive = is_stream_ordered(held.kind) || is_virtual(held.kind) || is_registered(held.kind) ||
                             held.kind == Kind::pageable || held.kind == Kind::peer;
    if (held.origin != number && (may_survive || !state_.traits.is_cuda())) {
      close_import(number);
    } else if (may_survive) {
      free_buffer(number, is_stream_ordered(held.kind) ? Via::async : Via::blocking);
    } else {
      emit({.call = Call::untrack_range, .buffer = number});
      state_.buffers.erase(number);
    }
  }
  release_idle_memory(op_.process);
  for (const auto& [pool, facts] : process().context.pools) {
    if (!is_default_pool(pool)) {
      emit({.call = Call::destroy_pool, .peer = pool});
    } else if (pool == default_pool || facts.threshold != 0) {
      emit({.call = Call::set_threshold, .peer = pool});
    }
  }
  for (const unsigned maker : process().context.opened_events) {
    emit({.call = Call::destroy_ipc_event, .peer = maker});
  }
  emit({.call = Call::reset_device});
  process().context = {};
  start_runtime();
  process().was_reset = true;
  process().errors.fill(LastError::unknown);
}

unsigned Model::use_pool(Kind kind) {
  const unsigned pool = pool_of(kind, op_.process);
  if (process().context.pools.try_emplace(pool).second) {
    take_whole_process();
    emit({.call = info_of(kind).create.value(), .peer = pool, .value = state_.traits.has(Capability::pool_sharing)});
  }
  return pool;
}

void Model::unshare_pool() {
  const auto is_in_pool = [this](unsigned /*number*/, const Buffer& each) {
    return each.process == op_.process && each.kind == Kind::explicit_pool;
  };
  for (const unsigned number : buffers_where(is_in_pool)) {
    close_imports_of(number);
  }
  for (auto& [number, peer] : state_.processes) {
    if (number != op_.process && peer.context.pools.erase(op_.process) != 0) {
      emit_in(number, {.call = Call::destroy_pool, .peer = op_.process});
    }
  }
}

void Model::select_pool(unsigned pool) {
  take_whole_process();
  emit({.call = Call::select_pool, .peer = pool});
  emit({.call = Call::expect_current_pool, .peer = pool});
}

// With a value, the pool is the current one when it goes.
void Model::destroy_pool() {
  footprint_.alone = true;
  unshare_pool();
  if (op_.value != 0) {
    select_pool(op_.process);
  }
  emit({.call = Call::destroy_pool, .peer = op_.process});
  if (op_.value != 0) {
    emit({.call = Call::expect_current_pool, .peer = use_pool(Kind::pool)});
  }
  process().context.pools.erase(op_.process);
  for (auto& [number, each] : state_.buffers) {
    each.outlived_pool = each.outlived_pool || (each.process == op_.process && each.kind == Kind::explicit_pool);
  }
}

// With a value, the pool is idle meanwhile, and its reserved memory is checked. A shareable pool never shrinks.
void Model::trim() {
  take_whole_process();
  if (is_graph_memory(op_.kind)) {
    emit({.call = Call::trim_graph_memory});
    return;
  }
  const unsigned pool = use_pool(op_.kind);
  const bool judged = op_.value != 0 && !process().context.may_overcount;
  if (judged) {
    wait_for_device(op_.process);
  }
  const bool keeps_minimum = judged && op_.bytes != 0 && state_.traits.is_cuda();
  emit({.call = keeps_minimum ? Call::trim_pool_to_minimum : Call::trim_pool, .peer = pool, .bytes = op_.bytes});
  if (judged && op_.bytes == 0 && pool == default_pool && live_pool_bytes() == 0) {
    emit({.call = Call::expect_nothing_reserved, .peer = pool});
  }
}

// The operation's value counts the threshold's bits, all of which are ones.
void Model::set_threshold() {
  take_whole_process();
  const unsigned pool = use_pool(op_.kind);
  const std::uint64_t threshold = op_.value == 0 ? 0 : std::numeric_limits<std::uint64_t>::max() >> (64 - op_.value);
  process().context.pools.at(pool).threshold = threshold;
  emit({.call = Call::set_threshold, .peer = pool, .value = threshold});
}

// The operation's value has a bit for each of the three policies, which both vendors number from 1.
void Model::set_reuse_policies() {
  take_whole_process();
  const unsigned pool = use_pool(op_.kind);
  for (const Call call : {Call::set_reuse_policy, Call::expect_reuse_policy}) {
    for (unsigned bit = 0; bit < 3; ++bit) {
      emit({.call = call, .peer = pool, .offset = bit + 1, .value = (op_.value >> bit) & 1U});
    }
  }
}

// Of the pool that the operation names.
std::size_t Model::live_pool_bytes() const {
  std::size_t live = 0;
  for (const auto& [number, each] : state_.buffers) {
    const bool counts = each.process == op_.process && each.origin == number && each.kind == op_.kind;
    live += counts && !each.outlived_pool ? each.bytes : 0;
  }
  return live;
}

void Model::check_pool_usage() {
  const unsigned pool = use_pool(op_.kind);
  wait_for_device(op_.process);
  const std::size_t live = live_pool_bytes();
  const Pool& facts = process().context.pools.at(pool);
  emit({.call = Call::expect_pool_usage,
        .peer = pool,
        .offset = facts.largest_buffer,
        .bytes = live,
        .value = facts.threshold});
  if (live == 0 && !process().context.may_overcount) {
    emit({.call = Call::expect_empty_pool, .peer = pool});
  }
}

void Model::allocate_too_much() {
  take_whole_process();
  if (op_.kind == Kind::heap) {
    // A driver may grant a larger heap than was asked for, but not eight times as large.
    const std::size_t bytes = op_.value == 0 ? 8 * std::max(process().raised_heap, 8_MiB) : 4_GiB + 16;
    use_heap();
    emit({.call = Call::heap_malloc_too_much, .stream = use_stream(op_.stream), .bytes = bytes});
    return;
  }
  if (op_.kind == Kind::pool) {
    emit({.call = Call::malloc_async_too_much, .stream = use_stream(op_.stream)});
  } else if (op_.kind == Kind::device && op_.value == beyond_total) {
    footprint_.alone = true;  // a driver may gather memory before it gives up
    emit({.call = Call::malloc_more_than_total});
  } else {
    emit({.call = op_.kind == Kind::device ? Call::malloc_too_much : Call::host_alloc_too_much});
  }
  // Before 7.0, each HIP call overwrites the last error.
  process().errors.at(op_.thread) = state_.traits.is_cuda_or_hip_from({7, 0}) ? LastError::some : LastError::unknown;
}

// HIP records errors of its own inner calls, so only on CUDA do good calls prove that there is none.
void Model::check_last_error() {
  const LastError error = std::exchange(process().errors.at(op_.thread), LastError::none);
  if (error == LastError::some) {
    emit({.call = Call::expect_error});
  } else {
    emit({.call = error == LastError::none && state_.traits.is_cuda() ? Call::expect_no_error : Call::clear_error});
  }
}

}  // namespace memcert::stress
