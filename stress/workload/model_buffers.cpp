// Allocating, sharing and freeing.

#include <algorithm>
#include <utility>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

constexpr std::size_t least_measured_bytes = 128_MiB;

std::size_t promised_alignment(Kind kind, const Traits& traits) {
  return traits.is_cuda() ? info_of(kind).cuda_alignment : 1;
}

}  // namespace

void Model::allocate() {
  const bool any_on_second_gpu =
      std::ranges::any_of(state_.processes, [](const auto& entry) { return entry.second.on_second_gpu; });
  const bool is_measured =
      state_.leak_checker && !any_on_second_gpu && op_.kind == Kind::device && op_.bytes >= least_measured_bytes;
  const unsigned observer = state_.traits.free_memory_counts_others() ? state_.processes.begin()->first : op_.process;
  if (is_measured) {
    quiesce();
    emit_in(observer, {.call = Call::record_free_before_malloc});
  }
  state_.used_buffers.set(op_.buffer);
  footprint_.allocations.insert(op_.buffer);
  allocate_by_kind();
  if (op_.kind != Kind::pitched && !is_array(op_.kind)) {  // only the worker knows a pitch, and an array has no address
    emit({.call = Call::track_range,
          .buffer = op_.buffer,
          .bytes = op_.bytes,
          .value = promised_alignment(op_.kind, state_.traits)});
  }
  if (const DevicePointer users = info_of(op_.kind).device_pointer; users != DevicePointer::none) {
    emit({.call = Call::find_device_address, .buffer = op_.buffer, .value = users == DevicePointer::calls});
  }
  if (is_measured) {
    emit_in(observer, {.call = Call::expect_free_memory_fell, .bytes = op_.bytes});
  }

  Buffer& made = state_.buffers[op_.buffer] = {.kind = op_.kind,
                                               .process = op_.process,
                                               .bytes = op_.bytes,
                                               .origin = op_.buffer,
                                               .in_leak_check = state_.leak_checker && cost_is_known_,
                                               .attached = op_.kind == Kind::managed_host ? Place::host : Place::device,
                                               .has_handle = is_virtual(op_.kind)};
  if (is_stream_ordered(op_.kind)) {
    made.busy = StreamId{op_.process, op_.stream};
    made.allocating_stream = op_.stream;
  }
}

void Model::allocate_by_kind() {
  Step step{.call = info_of(op_.kind).allocate, .buffer = op_.buffer, .bytes = op_.bytes};
  switch (info_of(op_.kind).family) {
    case Family::device:
      if (op_.kind == Kind::pitched) {
        use_stream(0);
        step.bytes = (op_.bytes + pitched_rows - 1) / pitched_rows;
        step.value = pitched_rows;
        step.offset = promised_alignment(op_.kind, state_.traits);
      }
      break;
    case Family::host:
    case Family::pageable:
      step.offset = op_.value;
      break;
    case Family::peer:
      use_peer_access();
      return emit_on_other_device(step);
    case Family::heap:
      use_heap();
      step.stream = use_stream(op_.stream);
      step.value = op_.kind == Kind::heap_new ? 1 : 0;
      step.offset = live_heap_bytes(state_, op_.process);
      break;
    case Family::pool:
      return allocate_in_pool();
    case Family::vmm:
      emit({.call = info_of(op_.kind).create.value(),
            .buffer = op_.buffer,
            .bytes = op_.bytes,
            .value = state_.traits.has(Capability::vmm_sharing)});
      break;
    case Family::graph:
      take_whole_process();  // other threads' calls could spoil a capture
      process().context.has_graph_memory = true;
      step.stream = use_stream(op_.stream);
      break;
    case Family::managed:
    case Family::variable:
    case Family::array:
      break;  // the call needs only a size
  }
  emit(step);
}

// With a value, the process's explicit pool is made current for the one request.
void Model::allocate_in_pool() {
  const unsigned pool = use_pool(op_.kind);
  const bool as_current = op_.value != 0;
  if (as_current) {
    select_pool(pool);
  }
  emit({.call = as_current ? Call::allocate_async : info_of(op_.kind).allocate,
        .buffer = op_.buffer,
        .stream = use_stream(op_.stream),
        .peer = pool,
        .bytes = op_.bytes});
  if (as_current) {
    select_pool(use_pool(Kind::pool));
  }
  Pool& facts = process().context.pools.at(pool);
  facts.largest_buffer = std::max(facts.largest_buffer, op_.bytes);
  facts.most_reserved += op_.bytes + allowance_for_a_buffer;
}

void Model::allocate_free_loop() {
  if (op_.kind == Kind::device) {
    emit({.call = Call::malloc_free_loop, .bytes = op_.bytes, .value = op_.value});
    return;
  }
  use_pool(Kind::pool);
  emit(
      {.call = Call::malloc_free_async_loop, .stream = use_stream(op_.stream), .bytes = op_.bytes, .value = op_.value});
}

// The one buffer through which a process's kernels hand pointers and bytes to the host.
void Model::use_scratch() {
  take_whole_process();
  if (!std::exchange(process().context.has_scratch, true)) {
    emit({.call = Call::create_scratch});
  }
}

void Model::use_heap() {
  use_scratch();
  if (!std::exchange(process().context.has_used_heap, true) && state_.traits.is_cuda() && process().raised_heap == 0) {
    emit({.call = Call::expect_default_heap});
  }
}

void Model::use_peer_access() {
  if (state_.traits.has(Capability::peer_access) && !std::exchange(process().context.has_peer_access, true)) {
    emit({.call = Call::enable_peer_access});
    forget_errors(op_.process);
  }
}

void Model::free_buffer(unsigned number, Via via) {
  close_imports_of(number);
  const Buffer& freed = origin_of(number);
  Step step{.call = info_of(freed.kind).free, .buffer = number, .stream = op_.stream, .bytes = freed.bytes};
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
    step.value = freed.kind == Kind::heap_new ? 1 : 0;
  }
  emit({.call = Call::untrack_range, .buffer = number});
  if (is_registered(freed.kind)) {  // it is ordinary memory again, with all that was written to it
    emit({.call = Call::unregister_pages, .buffer = number});
    for (const Segment& segment : freed.contents.segments()) {
      emit(verifying({.call = Call::verify_by_host, .buffer = number}, segment));
    }
  }
  if (is_virtual(freed.kind)) {
    drop_mapping(number);
  } else if (freed.kind == Kind::peer && op_.opcode != Opcode::free) {
    emit_on_other_device(step);
  } else {
    emit(step);
  }
  state_.buffers.erase(number);
}

void Model::drop_mapping(unsigned number) {
  const Buffer& mapping = state_.buffers.at(number);
  emit_in(mapping.process, {.call = Call::unmap_physical, .buffer = number});
  if (mapping.has_handle) {
    emit_in(mapping.process, {.call = Call::release_physical, .buffer = number});
  }
}

void Model::import_buffer() {
  footprint_.alone = true;
  Buffer& source = origin_of(op_.source);
  const unsigned exporter = source.process;
  const std::vector<unsigned> open = mappings_of(state_, op_.source, op_.process);
  if (exporter == op_.process) {
    emit({.call = Call::alias_physical, .buffer = op_.buffer, .source = op_.source});
  } else if (source.kind == Kind::device) {
    if (source.exports == 0) {
      ++source.exports;
      emit_in(exporter, {.call = Call::export_memory, .buffer = op_.source});
    }
    emit({.call = Call::open_memory, .buffer = op_.buffer, .source = op_.source});
    if (!open.empty() && source.exports == 1 && state_.traits.is_cuda()) {  // a later export may give another handle
      emit({.call = Call::expect_same_address, .buffer = op_.buffer, .source = open.front()});
    }
  } else if (source.kind == Kind::explicit_pool) {
    finish_work_on(op_.source);
    if (process().context.pools.try_emplace(exporter).second) {
      emit_in(exporter, {.call = Call::send_pool, .peer = exporter});
      emit({.call = Call::receive_pool, .peer = exporter});
    }
    emit_in(exporter, {.call = Call::export_from_pool, .buffer = op_.source});
    emit({.call = Call::import_from_pool, .buffer = op_.buffer, .peer = exporter});
  } else {
    emit_in(exporter, {.call = Call::send_physical, .buffer = op_.source});
    emit({.call = Call::receive_physical, .buffer = op_.buffer});
  }
  if (is_virtual(source.kind)) {
    emit({.call = info_of(source.kind).allocate, .buffer = op_.buffer, .bytes = source.bytes});
  }
  // A handle that is opened twice may give one address.
  emit({.call = Call::track_range,
        .buffer = op_.buffer,
        .bytes = !open.empty() && source.kind == Kind::device ? 0 : source.bytes,
        .value = 1});

  if (exporter != op_.process) {
    process().has_shared = true;
    state_.processes.at(exporter).has_shared = true;
  }
  source.importers.set(op_.process);
  state_.used_buffers.set(op_.buffer);
  state_.buffers[op_.buffer] = {.kind = source.kind,
                                .process = op_.process,
                                .bytes = source.bytes,
                                .origin = op_.source,
                                .has_handle = is_virtual(source.kind) && exporter != op_.process};
}

void Model::close_import(unsigned number) {
  finish_work_on(number);
  const Buffer& import = state_.buffers.at(number);
  emit_in(import.process, {.call = Call::untrack_range, .buffer = number});
  if (import.kind == Kind::device) {
    emit_in(import.process, {.call = Call::close_memory, .buffer = number});
  } else if (import.kind == Kind::explicit_pool) {
    emit_in(import.process, {.call = Call::free_async, .buffer = number});
    emit_in(import.process, {.call = Call::wait_for_stream});
  } else {
    drop_mapping(number);
  }
  state_.buffers.erase(number);
}

void Model::close_imports_of(unsigned number) {
  const auto is_import = [number](unsigned each, const Buffer& held) {
    return held.origin == number && each != number;
  };
  for (const unsigned import : buffers_where(is_import)) {
    close_import(import);
  }
}

}  // namespace memcert::stress
