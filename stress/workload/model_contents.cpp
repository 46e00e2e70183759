// Writing, reading and describing a buffer.

#include <array>

#include "workload/model.hpp"

namespace memcert::stress {
namespace {

// Each fill takes a part of its process's pattern that no other has.
constexpr std::uint64_t pattern_stride = 8_GiB;

// The calls are in the order of Via.
Call call_for(Via via, std::initializer_list<Call> calls) { return std::data(calls)[static_cast<std::size_t>(via)]; }

// The workers' own buffers.
constexpr Kind staging = Kind::pageable;

bool names_symbol(const Operation& operation, Kind kind) {
  return kind == Kind::variable && (operation.via == Via::blocking || operation.via == Via::async);
}

Direction direction_of(const Operation& operation, Kind to, Kind from) {
  if (!operation.explicit_direction) {
    return Direction::inferred;
  }
  if (is_host_side(from)) {
    return is_host_side(to) ? Direction::host_to_host : Direction::host_to_device;
  }
  return is_host_side(to) ? Direction::device_to_host : Direction::device_to_device;
}

}  // namespace

Step verifying(Step step, const Segment& segment) {
  step.offset = segment.offset;
  step.bytes = segment.bytes;
  step.owner = segment.owner;
  step.start = segment.start;
  step.flipped = segment.flipped;
  return step;
}

// Orders the operation behind earlier work on its buffer. A copy that the host may make by itself, at once, gets a
// wait.
Step Model::prepare_range(bool between_host_memory) {
  if (op_.via == Via::host) {
    prepare_for_host(op_.buffer);
  } else {
    if (between_host_memory && (op_.via == Via::blocking || op_.via == Via::async)) {
      finish_work_on(op_.buffer);
    }
    prepare_for_stream(op_.buffer, stream_of(op_));
  }
  return {.buffer = op_.buffer, .stream = stream_of(op_), .offset = op_.offset, .bytes = op_.bytes};
}

void Model::fill() {
  Step step = prepare_range(host_can_reach(buffer().kind));
  step.call = call_for(
      op_.via, {Call::fill_blocking, Call::fill_async, Call::fill_by_kernel, Call::fill_by_host, Call::fill_in_graph});
  if (names_symbol(op_, buffer().kind)) {
    step.call = call_for(op_.via, {Call::fill_symbol, Call::fill_symbol_async});
  } else if (is_array(buffer().kind)) {
    step.call = call_for(op_.via, {Call::fill_array, Call::fill_array_async});
  }
  step.direction = direction_of(op_, buffer().kind, staging);
  if (op_.value == 0) {  // otherwise it writes zeros
    step.owner = op_.process + 1;
    step.start = (applied_ * pattern_stride) + op_.offset;
  }
  if (op_.via == Via::graph) {
    take_whole_process();
    process().context.has_graph_memory = true;
  }
  emit(step);
  origin_of(op_.buffer).contents.write({op_.offset, op_.bytes, step.owner, step.start});
}

void Model::flip() {
  Step step = prepare_range(false);
  step.call = op_.via == Via::host ? Call::flip_by_host : Call::flip_by_kernel;
  emit(step);
  origin_of(op_.buffer).contents.flip(op_.offset, op_.bytes);
}

// A graph is the asynchronous call, captured.
void Model::emit_transfer(Step step, Call blocking, Call async, Call node) {
  step.call = op_.via == Via::blocking ? blocking : async;
  if (op_.via == Via::node) {
    step.call = node;
  }
  if (op_.via == Via::graph) {
    take_whole_process();  // other threads' calls could spoil the capture
    emit({.call = Call::begin_capture, .stream = step.stream});
    append(op_.process, op_.thread, step);
    emit({.call = Call::end_capture_and_launch, .stream = step.stream});
  } else {
    emit(step);
  }
  if (op_.via == Via::graph || op_.via == Via::node) {
    wait_for({op_.process, step.stream});
    emit({.call = Call::destroy_launched_graph});
  }
}

void Model::memset() {
  if (op_.bytes == 0) {
    finish_work_on(op_.buffer);  // a memset of 0 bytes need not enter its stream, so it orders nothing
  }
  Step step = prepare_range(false);
  step.value = op_.value;
  emit_transfer(step, Call::memset_blocking, Call::memset_async, Call::memset_by_node);
  origin_of(op_.buffer).contents.write({op_.offset, op_.bytes, 0, op_.value});
}

Step Model::prepare_copy() {
  const Kind from = origin_of(op_.source).kind;
  const bool between_host_memory = host_can_reach(buffer().kind) && host_can_reach(from);
  if (between_host_memory && op_.via != Via::kernel) {
    finish_work_on(op_.source);
  }
  prepare_for_stream(op_.source, stream_of(op_));
  Step step = prepare_range(between_host_memory);
  origin_of(op_.source).busy = origin_of(op_.buffer).busy;  // a wait for the target may have cleared it
  step.direction = direction_of(op_, buffer().kind, from);
  step.source = op_.source;
  step.source_offset = op_.source_offset;
  return step;
}

// A blocking copy to the host has ended when it returns, so no wait may hide one that has not.
void Model::finish_copy() {
  if (op_.via == Via::blocking && is_host_side(buffer().kind)) {
    origin_of(op_.buffer).busy.reset();
  }
}

void Model::copy() {
  Step step = prepare_copy();
  const Kind from = origin_of(op_.source).kind;
  const bool to_peer = buffer().kind == Kind::peer && is_device(from);
  if (op_.via == Via::kernel) {
    step.call = Call::copy_by_kernel;
    emit(step);
  } else if (is_array(buffer().kind)) {
    emit_transfer(step, Call::copy_to_array, Call::copy_to_array_async, {});
  } else if (is_array(from)) {
    emit_transfer(step, Call::copy_from_array, Call::copy_from_array_async, {});
  } else if (op_.explicit_direction && (to_peer || (from == Kind::peer && is_device(buffer().kind)))) {
    step.value = to_peer ? 1 : 0;
    emit_transfer(step, Call::copy_between_gpus, Call::copy_between_gpus_async, Call::copy_by_node);
  } else {
    emit_transfer(step, Call::copy_blocking, Call::copy_async, Call::copy_by_node);
  }
  finish_copy();
  origin_of(op_.buffer).contents.copy(op_.offset, origin_of(op_.source).contents, op_.source_offset, op_.bytes);
}

// Rows of `bytes` each, set or copied. The slices follow each other without a gap.
void Model::write_region() {
  const bool copies = op_.opcode == Opcode::memcpy_3d;
  const bool is_flat = op_.slices == 1;
  Step step = copies ? prepare_copy() : prepare_range(false);
  step.rows = op_.rows;
  step.slices = op_.slices;
  step.pitch = pitch_of(op_);
  step.value = op_.value;
  if (copies) {
    step.source_pitch = source_pitch_of(op_);
    emit_transfer(step, is_flat ? Call::memcpy_2d : Call::memcpy_3d,
                  is_flat ? Call::memcpy_2d_async : Call::memcpy_3d_async, Call::memcpy_3d_by_node);
    finish_copy();
  } else {
    emit_transfer(step, is_flat ? Call::memset_2d : Call::memset_3d,
                  is_flat ? Call::memset_2d_async : Call::memset_3d_async, Call::memset_by_node);
  }
  Contents& contents = origin_of(op_.buffer).contents;
  for (unsigned row = 0; row < op_.rows * op_.slices; ++row) {
    const std::size_t offset = op_.offset + (row * step.pitch);
    if (copies) {
      contents.copy(offset, origin_of(op_.source).contents, op_.source_offset + (row * step.source_pitch), op_.bytes);
    } else {
      contents.write({offset, op_.bytes, 0, op_.value});
    }
  }
}

void Model::verify() {
  const std::vector<Segment> known = origin_of(op_.buffer).contents.read(op_.offset, op_.bytes);
  if (known.empty()) {
    return;
  }
  Step step = prepare_range(host_can_reach(buffer().kind));
  step.call =
      call_for(op_.via, {Call::verify_blocking, Call::verify_async, Call::verify_by_kernel, Call::verify_by_host});
  if (names_symbol(op_, buffer().kind)) {
    step.call = call_for(op_.via, {Call::verify_symbol, Call::verify_symbol_async});
  } else if (is_array(buffer().kind)) {
    step.call = call_for(op_.via, {Call::verify_array, Call::verify_array_async});
  }
  step.direction = direction_of(op_, staging, buffer().kind);
  for (const Segment& segment : known) {
    emit(verifying(step, segment));
  }
  origin_of(op_.buffer).busy.reset();  // the bytes have reached the host
}

void Model::check_residue() {
  const bool by_kernel = is_heap(buffer().kind) || op_.via == Via::kernel;
  if (by_kernel) {
    use_scratch();
  }
  finish_work_on(op_.buffer);
  const Call by_copy = is_array(buffer().kind) ? Call::check_residue_in_array : Call::check_residue_by_copy;
  emit({.call = by_kernel ? Call::check_residue_by_kernel : by_copy,
        .buffer = op_.buffer,
        .stream = use_stream(op_.stream),
        .offset = op_.offset,
        .bytes = op_.bytes,
        .direction = direction_of({.explicit_direction = true}, staging, buffer().kind),
        .owner = op_.process + 1});
}

void Model::get_attributes() {
  const Kind kind = origin_of(op_.buffer).kind;
  if (is_pooled(kind)) {
    finish_work_on(op_.buffer);
  }
  const Call unless_managed = is_page_locked(kind) ? Call::expect_host_memory : Call::expect_device_memory;
  emit({.call = is_managed(kind) ? Call::expect_managed_memory : unless_managed,
        .buffer = op_.buffer,
        .offset = op_.offset,
        .value = kind == Kind::peer});
  if (!host_can_reach(kind) && kind != Kind::peer) {
    emit({.call = Call::expect_device_pointer, .buffer = op_.buffer, .offset = op_.offset});
  }
  if (is_page_locked(kind) && !is_registered(kind)) {
    emit({.call = Call::expect_host_flags, .buffer = op_.buffer, .value = kind == Kind::write_combined});
  }
  if (op_.value != 0) {
    emit({.call = Call::expect_unknown_memory});
  }
}

void Model::attach() {
  constexpr std::array calls{Call::attach_globally, Call::attach_to_host, Call::attach_to_stream};
  prepare_for_stream(op_.buffer, op_.stream);
  emit({.call = calls.at(static_cast<std::size_t>(op_.to)),
        .buffer = op_.buffer,
        .stream = op_.stream,
        .bytes = buffer().bytes});
  buffer().attached = op_.to;
  buffer().attached_stream = op_.stream;
  buffer().attachment_settled = false;
}

// With a value, the target is read back: twice, since a query must not change it.
void Model::prefetch() {
  prepare_for_stream(op_.buffer, op_.stream);
  Step step{.call = Call::prefetch_range,
            .buffer = op_.buffer,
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
  const std::size_t bytes = origin_of(op_.buffer).bytes;
  emit({.call = Call::advise_range,
        .buffer = op_.buffer,
        .peer = op_.to == Place::host ? 1U : 0U,
        .bytes = bytes,
        .value = op_.value});
  if (state_.traits.is_cuda() && op_.value <= unset_read_mostly) {
    emit({.call = Call::expect_read_mostly,
          .buffer = op_.buffer,
          .bytes = bytes,
          .value = op_.value == set_read_mostly});
  }
}

}  // namespace memcert::stress
