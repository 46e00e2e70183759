// Writing, reading and describing a block.

#include <array>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

// Each fill takes a part of its process's pattern that no other has.
constexpr std::uint64_t pattern_stride = 1_GiB;

// The calls are in the order of Via.
Call call_for(Via via, std::initializer_list<Call> calls) { return std::data(calls)[static_cast<std::size_t>(via)]; }

// The workers' own buffers lie where pinned memory does.
constexpr Kind staging = Kind::pinned;

Direction direction_of(const Operation& operation, Kind to, Kind from) {
  if (!operation.directed || is_managed(to) || is_managed(from)) {
    return Direction::inferred;
  }
  if (is_page_locked(from)) {
    return is_page_locked(to) ? Direction::host_to_host : Direction::host_to_device;
  }
  return is_page_locked(to) ? Direction::device_to_host : Direction::device_to_device;
}

}  // namespace

// Orders the operation behind earlier work on its block. A copy that the host may make by itself, at once, gets a wait.
Step Model::reach_range(bool between_host_memory) {
  if (op_.via == Via::host) {
    prepare_for_host(op_.block);
  } else {
    if (between_host_memory && (op_.via == Via::blocking || op_.via == Via::async)) {
      finish_work_on(op_.block);
    }
    prepare_for_stream(op_.block, stream_of(op_));
  }
  return {.block = op_.block, .stream = stream_of(op_), .offset = op_.offset, .bytes = op_.bytes};
}

void Model::fill() {
  Step step = reach_range(host_can_reach(block().kind));
  step.call = call_for(
      op_.via, {Call::fill_blocking, Call::fill_async, Call::fill_by_kernel, Call::fill_by_host, Call::fill_in_graph});
  step.direction = direction_of(op_, block().kind, staging);
  if (op_.value == 0) {  // otherwise it writes zeros
    step.owner = op_.process + 1;
    step.start = (applied_ * pattern_stride) + op_.offset;
  }
  if (op_.via == Via::graph) {
    take_whole_process();
    process().context.has_graph_memory = true;
  }
  emit(step);
  origin_of(op_.block).contents.write({op_.offset, op_.bytes, step.owner, step.start});
}

void Model::set() {
  if (op_.bytes == 0) {
    finish_work_on(op_.block);  // a set of nothing need not enter its stream, so it orders nothing
  }
  Step step = reach_range(false);
  step.call = call_for(op_.via, {Call::set_blocking, Call::set_async});
  step.value = op_.value;
  emit(step);
  origin_of(op_.block).contents.write({op_.offset, op_.bytes, 0, op_.value});
}

void Model::copy() {
  const bool between_host_memory = host_can_reach(block().kind) && host_can_reach(origin_of(op_.source).kind);
  if (between_host_memory && op_.via != Via::kernel) {
    finish_work_on(op_.source);
  }
  prepare_for_stream(op_.source, stream_of(op_));
  Step step = reach_range(between_host_memory);
  origin_of(op_.source).busy = origin_of(op_.block).busy;  // a wait for the target may have cleared it
  step.call = call_for(op_.via, {Call::copy_blocking, Call::copy_async, Call::copy_by_kernel});
  step.direction = direction_of(op_, block().kind, origin_of(op_.source).kind);
  step.source = op_.source;
  step.source_offset = op_.source_offset;
  emit(step);
  origin_of(op_.block).contents.copy(op_.offset, origin_of(op_.source).contents, op_.source_offset, op_.bytes);
}

// Rows of `bytes` each, set or copied. The slices follow each other without a gap.
void Model::write_box() {
  const bool copies = op_.verb == Verb::copy_box;
  if (copies) {
    prepare_for_stream(op_.source, stream_of(op_));
  }
  Step step = reach_range(false);
  if (copies) {
    origin_of(op_.source).busy = origin_of(op_.block).busy;
    step.call = op_.slices == 1 ? call_for(op_.via, {Call::copy_rows, Call::copy_rows_async}) : Call::copy_slices;
  } else {
    step.call = op_.slices == 1 ? call_for(op_.via, {Call::set_rows, Call::set_rows_async}) : Call::set_slices;
  }
  step.source = op_.source;
  step.source_offset = op_.source_offset;
  step.rows = op_.rows;
  step.slices = op_.slices;
  step.value = op_.value;
  emit(step);
  Contents& contents = origin_of(op_.block).contents;
  for (unsigned row = 0; row < op_.rows * op_.slices; ++row) {
    const std::size_t offset = op_.offset + (row * box_pitch);
    if (copies) {
      contents.copy(offset, origin_of(op_.source).contents, op_.source_offset + (row * box_source_pitch), op_.bytes);
    } else {
      contents.write({offset, op_.bytes, 0, op_.value});
    }
  }
}

void Model::verify() {
  const std::vector<Segment> known = origin_of(op_.block).contents.read(op_.offset, op_.bytes);
  if (known.empty()) {
    return;
  }
  Step step = reach_range(host_can_reach(block().kind));
  step.call =
      call_for(op_.via, {Call::verify_blocking, Call::verify_async, Call::verify_by_kernel, Call::verify_by_host});
  step.direction = direction_of(op_, staging, block().kind);
  for (const Segment& segment : known) {
    step.offset = segment.offset;
    step.bytes = segment.bytes;
    step.owner = segment.owner;
    step.start = segment.start;
    emit(step);
  }
  origin_of(op_.block).busy.reset();  // the bytes have reached the host
}

void Model::inspect() {
  const bool by_kernel = is_heap(block().kind) || op_.via == Via::kernel;
  if (by_kernel) {
    use_table();
  }
  finish_work_on(op_.block);
  emit({.call = by_kernel ? Call::inspect_by_kernel : Call::inspect_by_copy,
        .block = op_.block,
        .stream = use_stream(op_.stream),
        .offset = op_.offset,
        .bytes = op_.bytes,
        .direction = direction_of({.directed = true}, staging, block().kind),
        .owner = op_.process + 1});
}

void Model::query() {
  const Kind kind = origin_of(op_.block).kind;
  if (is_pooled(kind)) {
    finish_work_on(op_.block);
  }
  const Call unless_managed = is_page_locked(kind) ? Call::expect_host_memory : Call::expect_device_memory;
  emit({.call = is_managed(kind) ? Call::expect_managed_memory : unless_managed,
        .block = op_.block,
        .offset = op_.offset});
  if (kind == Kind::pinned || kind == Kind::write_combined) {
    emit({.call = Call::expect_host_flags, .block = op_.block, .value = kind == Kind::write_combined});
  }
  if (op_.value != 0) {
    emit({.call = Call::expect_unknown_memory});
  }
}

void Model::attach() {
  constexpr std::array calls{Call::attach_globally, Call::attach_to_host, Call::attach_to_stream};
  prepare_for_stream(op_.block, op_.stream);
  emit({.call = calls.at(static_cast<std::size_t>(op_.to)),
        .block = op_.block,
        .stream = op_.stream,
        .bytes = block().bytes});
  block().attached = op_.to;
  block().attached_stream = op_.stream;
  block().attachment_settled = false;
}

// With a value, the target is read back: twice, since a query must not change it.
void Model::prefetch() {
  prepare_for_stream(op_.block, op_.stream);
  Step step{.call = Call::prefetch_range,
            .block = op_.block,
            .stream = op_.stream,
            .offset = op_.offset,
            .bytes = op_.bytes,
            .value = op_.to == Place::host};
  emit(step);
  if (op_.value != 0) {
    wait_for_device(op_.process);
    step.call = Call::expect_last_prefetch;
    emit(step);
    emit(step);
  }
}

// Advice covers whole pages, which neighbours may share, so it is read back at once and not remembered.
void Model::advise() {
  constexpr unsigned set_read_mostly = 1;
  constexpr unsigned unset_read_mostly = 2;
  take_whole_process();
  const std::size_t bytes = origin_of(op_.block).bytes;
  emit({.call = Call::advise_range,
        .block = op_.block,
        .peer = op_.to == Place::host ? 1U : 0U,
        .bytes = bytes,
        .value = op_.value});
  if (state_.traits.is_cuda() && op_.value <= unset_read_mostly) {
    emit({.call = Call::expect_read_mostly, .block = op_.block, .bytes = bytes, .value = op_.value == set_read_mostly});
  }
}

}  // namespace memcert::stress
