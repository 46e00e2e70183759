// Allocating, sharing and freeing.

#include <algorithm>
#include <utility>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

constexpr std::size_t least_weighed_bytes = 128_MiB;

// AMD promises none.
std::size_t promised_alignment(Kind kind, const Traits& traits) {
  if (!traits.is_cuda() || kind == Kind::heap_new || is_page_locked(kind) || is_stream_ordered(kind)) {
    return 1;
  }
  return is_heap(kind) || is_managed(kind) ? 16 : 256;
}

}  // namespace

void Model::allocate() {
  const bool weighed = state_.has_mark && op_.kind == Kind::device && op_.bytes >= least_weighed_bytes;
  const unsigned observer = state_.processes.begin()->first;
  if (weighed) {
    quiet_point();
    emit_in(observer, {.call = Call::note_figure});
  }
  state_.used_blocks.set(op_.block);
  footprint_.allocations.insert(op_.block);
  allocate_by_kind();
  if (op_.kind != Kind::pitched) {  // only the worker knows the pitch
    emit({.call = Call::claim_range,
          .block = op_.block,
          .bytes = op_.bytes,
          .value = promised_alignment(op_.kind, state_.traits)});
  }
  if (op_.kind == Kind::write_combined || op_.kind == Kind::registered) {
    emit({.call = Call::find_device_address, .block = op_.block});
  }
  if (weighed) {
    emit_in(observer, {.call = Call::expect_taken, .bytes = op_.bytes});
  }

  Block& made = state_.blocks[op_.block] = {.kind = op_.kind,
                                            .process = op_.process,
                                            .bytes = op_.bytes,
                                            .origin = op_.block,
                                            .since_mark = state_.has_mark && has_known_cost(),
                                            .attached = op_.kind == Kind::managed_host ? Place::host : Place::device,
                                            .has_handle = op_.kind == Kind::vmm};
  if (is_stream_ordered(op_.kind)) {
    made.busy = Lane{op_.process, op_.stream};
  }
}

void Model::allocate_by_kind() {
  Step step{.block = op_.block, .bytes = op_.bytes};
  switch (op_.kind) {
    case Kind::device:
      step.call = Call::allocate_device;
      break;
    case Kind::pitched:
      use_stream(0);
      step.call = Call::allocate_pitched;
      step.bytes = (op_.bytes + pitched_rows - 1) / pitched_rows;
      step.value = pitched_rows;
      step.offset = promised_alignment(op_.kind, state_.traits);
      break;
    case Kind::managed:
      step.call = Call::allocate_managed;
      break;
    case Kind::managed_host:
      step.call = Call::allocate_managed_for_host;
      break;
    case Kind::pinned:
      step.call = Call::allocate_pinned;
      break;
    case Kind::write_combined:
      step.call = Call::allocate_write_combined;
      break;
    case Kind::registered:
      step.call = Call::allocate_registered;
      step.offset = op_.value;
      break;
    case Kind::heap:
    case Kind::heap_new:
      use_heap();
      step.call = Call::allocate_on_heap;
      step.stream = use_stream(op_.stream);
      step.value = op_.kind == Kind::heap_new ? 1 : 0;
      step.offset = live_heap_bytes(state_, op_.process);
      break;
    case Kind::pool:
    case Kind::own_pool:
      return allocate_in_pool();
    case Kind::vmm:
      emit({.call = Call::create_physical,
            .block = op_.block,
            .bytes = op_.bytes,
            .value = state_.traits.has(Capability::vmm_sharing)});
      step.call = Call::map_physical;
      break;
    case Kind::graph:
      take_whole_process();  // other threads' calls could spoil the capture
      process().context.has_graph_memory = true;
      step.call = Call::allocate_in_graph;
      step.stream = use_stream(op_.stream);
      break;
  }
  emit(step);
}

// With a value, the process's own pool is made current for the one request.
void Model::allocate_in_pool() {
  const unsigned pool = use_pool(op_.kind);
  const bool as_current = op_.value != 0;
  if (as_current) {
    select_pool(pool);
  }
  emit({.call = op_.kind == Kind::pool || as_current ? Call::allocate_async : Call::allocate_from_pool,
        .block = op_.block,
        .stream = use_stream(op_.stream),
        .peer = pool,
        .bytes = op_.bytes});
  if (as_current) {
    select_pool(use_pool(Kind::pool));
  }
  std::size_t& largest = process().context.pools.at(pool).largest_block;
  largest = std::max(largest, op_.bytes);
}

void Model::churn() {
  if (op_.kind == Kind::device) {
    emit({.call = Call::churn_device, .bytes = op_.bytes, .value = op_.value});
    return;
  }
  use_pool(Kind::pool);
  emit({.call = Call::churn_pool, .stream = use_stream(op_.stream), .bytes = op_.bytes, .value = op_.value});
}

// The one block through which a process's kernels hand pointers and bytes to the host.
void Model::use_table() {
  take_whole_process();
  if (!std::exchange(process().context.has_heap_table, true)) {
    emit({.call = Call::create_heap_table});
  }
}

void Model::use_heap() {
  use_table();
  if (!std::exchange(process().context.has_used_heap, true) && state_.traits.is_cuda() && process().raised_heap == 0) {
    emit({.call = Call::expect_default_heap});
  }
}

void Model::free_block(unsigned number, Via via) {
  close_imports_of(number);
  const Block& freed = origin_of(number);
  Step step{.call = Call::free_device, .block = number, .stream = op_.stream, .bytes = freed.bytes};
  if (via == Via::blocking) {
    finish_work_on(number);  // a free only may wait
    process().context.may_overcount = process().context.may_overcount || is_pooled(freed.kind);
  } else {
    prepare_for_stream(number, op_.stream);
  }
  if (via == Via::async) {
    step.call = Call::free_async;
  } else if (via == Via::graph) {
    take_whole_process();
    step.call = Call::free_in_graph;
  } else if (via == Via::kernel) {
    use_heap();
    step.call = Call::free_on_heap;
    step.value = freed.kind == Kind::heap_new ? 1 : 0;
  } else if (is_page_locked(freed.kind)) {
    step.call = freed.kind == Kind::registered ? Call::unmap_pages : Call::free_pinned;
  }
  emit({.call = Call::forget_range, .block = number});
  if (freed.kind == Kind::registered) {  // it is ordinary memory again, with all that was written to it
    emit({.call = Call::unregister_pages, .block = number});
    for (const auto& [offset, bytes, owner, start] : freed.contents.segments()) {
      emit({.call = Call::verify_by_host,
            .block = number,
            .offset = offset,
            .bytes = bytes,
            .owner = owner,
            .start = start});
    }
  }
  if (freed.kind == Kind::vmm) {
    drop_mapping(number);
  } else {
    emit(step);
  }
  state_.blocks.erase(number);
}

void Model::drop_mapping(unsigned number) {
  const Block& mapping = state_.blocks.at(number);
  emit_in(mapping.process, {.call = Call::unmap_physical, .block = number});
  if (mapping.has_handle) {
    emit_in(mapping.process, {.call = Call::release_physical, .block = number});
  }
}

void Model::import_block() {
  footprint_.alone = true;
  Block& source = origin_of(op_.source);
  const unsigned exporter = source.process;
  const std::vector<unsigned> open = views_of(state_, op_.source, op_.process);
  if (exporter == op_.process) {
    emit({.call = Call::alias_physical, .block = op_.block, .source = op_.source});
  } else if (source.kind == Kind::device) {
    if (source.exports == 0) {
      ++source.exports;
      emit_in(exporter, {.call = Call::export_memory, .block = op_.source});
    }
    emit({.call = Call::open_memory, .block = op_.block, .source = op_.source});
    if (!open.empty() && source.exports == 1 && state_.traits.is_cuda()) {  // a later export may give another handle
      emit({.call = Call::expect_same_address, .block = op_.block, .source = open.front()});
    }
  } else if (source.kind == Kind::own_pool) {
    finish_work_on(op_.source);
    if (process().context.pools.try_emplace(exporter).second) {
      emit_in(exporter, {.call = Call::send_pool, .peer = exporter});
      emit({.call = Call::receive_pool, .peer = exporter});
    }
    emit_in(exporter, {.call = Call::export_from_pool, .block = op_.source});
    emit({.call = Call::import_from_pool, .block = op_.block, .peer = exporter});
  } else {
    emit_in(exporter, {.call = Call::send_physical, .block = op_.source});
    emit({.call = Call::receive_physical, .block = op_.block});
  }
  if (source.kind == Kind::vmm) {
    emit({.call = Call::map_physical, .block = op_.block, .bytes = source.bytes});
  }
  // A handle that is opened twice may give one address.
  emit({.call = Call::claim_range,
        .block = op_.block,
        .bytes = !open.empty() && source.kind == Kind::device ? 0 : source.bytes,
        .value = 1});

  if (exporter != op_.process) {
    process().has_shared = true;
    state_.processes.at(exporter).has_shared = true;
  }
  source.importers.set(op_.process);
  state_.used_blocks.set(op_.block);
  state_.blocks[op_.block] = {.kind = source.kind,
                              .process = op_.process,
                              .bytes = source.bytes,
                              .origin = op_.source,
                              .has_handle = source.kind == Kind::vmm && exporter != op_.process};
}

void Model::close_import(unsigned number) {
  finish_work_on(number);
  const Block& import = state_.blocks.at(number);
  emit_in(import.process, {.call = Call::forget_range, .block = number});
  if (import.kind == Kind::device) {
    emit_in(import.process, {.call = Call::close_memory, .block = number});
  } else if (import.kind == Kind::own_pool) {
    emit_in(import.process, {.call = Call::free_async, .block = number});
    emit_in(import.process, {.call = Call::wait_for_stream});
  } else {
    drop_mapping(number);
  }
  state_.blocks.erase(number);
}

void Model::close_imports_of(unsigned number) {
  const auto is_import = [number](unsigned each, const Block& held) { return held.origin == number && each != number; };
  for (const unsigned import : blocks_where(is_import)) {
    close_import(import);
  }
}

}  // namespace memcert::stress
