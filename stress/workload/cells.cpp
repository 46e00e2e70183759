#include "workload/cells.hpp"

#include <algorithm>
#include <utility>

namespace memcert::stress {
namespace {

constexpr unsigned rows_of_window = 8;
constexpr unsigned another_stream = 3;

}  // namespace

std::string to_string(Subject subject) {
  return std::string{subject.imported ? "imported " : ""}.append(info_of(subject.kind).name);
}

std::size_t usual_bytes(Subject subject) {
  if (subject.kind == Kind::variable) {
    return most_variable_bytes;
  }
  return is_heap(subject.kind) ? 64_KiB : large_page_bytes;
}

Area window_at(std::size_t offset, std::size_t buffer_bytes) {
  const std::size_t head = offset == 0 ? 0 : 3;
  const std::size_t tail = offset + window_bytes == buffer_bytes ? 0 : 6;
  return {.window = {offset, window_bytes}, .line = {offset + head, window_bytes - head - tail}};
}

Cells::Cells(Builder& builder, unsigned process, unsigned exporter, std::size_t longest_copy,
             std::vector<std::string>* names)
    : builder_(&builder),
      process_(process),
      exporter_(exporter),
      partner_half_(((longest_copy / window_bytes) + 3) * window_bytes),
      names_(names) {}

Cells::Held Cells::held(unsigned buffer) const {
  if (const auto found = made_.find(buffer); found != made_.end()) {
    return found->second;
  }
  return {.kind = builder_->buffer(buffer).kind, .origin = builder_->buffer(buffer).origin};
}

Operation& Cells::add(Operation operation, Caller caller) {
  operation.process = process_;
  if (caller != Caller::same && takes_field(operation.opcode, "stream")) {
    operation.stream = caller == Caller::other_stream ? another_stream : usual_stream;
    operation.sync =
        caller == Caller::other_stream && operation.opcode != Opcode::synchronize ? Sync::event : operation.sync;
  }
  operation.thread = caller == Caller::other_thread ? 1 : 0;
  operation.other_device = operation.other_device != (caller == Caller::other_device);
  return open_.emplace_back(operation);
}

unsigned Cells::allocate(Subject subject, std::size_t bytes, Caller caller) {
  const unsigned origin = builder_->new_buffer();
  made_[origin] = {.kind = subject.kind, .origin = origin};
  Operation& allocation =
      add({.opcode = Opcode::allocate, .stream = usual_stream, .buffer = origin, .kind = subject.kind, .bytes = bytes},
          caller);
  if (!subject.imported) {
    return origin;
  }
  allocation.process = exporter_;
  const unsigned import = builder_->new_buffer();
  made_[import] = made_[origin];
  add({.opcode = Opcode::import_buffer, .buffer = import, .source = origin}, caller);
  return import;
}

void Cells::free(unsigned buffer, Via via, Caller caller) {
  const auto [kind, origin] = held(buffer);
  const unsigned owner = origin == buffer ? process_ : exporter_;
  if (origin != buffer) {
    add({.opcode = Opcode::close, .buffer = buffer}, caller);
  }
  add({.opcode = Opcode::free,
       .stream = usual_stream,
       .buffer = origin,
       .via = via,
       .other_device = kind == Kind::peer},
      caller)
      .process = owner;
  if (kind == Kind::explicit_pool && !partners_.contains(kind)) {  // a shareable one keeps its memory until then
    add({.opcode = Opcode::destroy_pool}, caller).process = owner;
  }
}

// It is set-up, and so stays if the open cell does not.
unsigned Cells::partner_of(Kind kind) {
  const auto [entry, is_new] = partners_.try_emplace(kind);
  if (is_new) {
    entry->second = builder_->new_buffer();
    made_[entry->second] = {.kind = kind, .origin = entry->second};
    builder_->add({.opcode = Opcode::allocate,
                   .process = process_,
                   .stream = usual_stream,
                   .buffer = entry->second,
                   .kind = kind,
                   .bytes = 2 * partner_half_});
  }
  return entry->second;
}

void Cells::free_partners() {
  for (const auto& [kind, partner] : std::exchange(partners_, {})) {
    builder_->add({.opcode = Opcode::free, .process = process_, .buffer = partner});
  }
}

// Streams and waits vary, so that each access also meets each way of being ordered.
Operation Cells::access_of(const Access& access, unsigned buffer, Range range, bool has_long_rows) {
  Rng& rng = builder_->rng();
  const bool is_import = held(buffer).origin != buffer;
  const bool may_poll = builder_->state().traits.is_cuda() && !is_import;
  const bool needs_created = access.via == Via::graph || access.via == Via::node || access.opcode == Opcode::attach;
  Operation operation{.opcode = access.opcode,
                      .stream = needs_created ? 1 + rng.below(3U) : rng.below(stream_count),
                      .buffer = access.by_exporter ? held(buffer).origin : buffer,
                      .via = access.via,
                      .sync = rng.choose({Sync::stream, is_import ? Sync::stream : Sync::event, Sync::device,
                                          may_poll ? Sync::poll : Sync::device}),
                      .to = access.to,
                      .offset = range.offset,
                      .bytes = range.bytes,
                      .value = access.advice,
                      .explicit_direction = access.explicit_direction};
  if (access.dimensions > 1) {
    operation.slices = access.dimensions - 1;
    operation.rows = rows_of_window / operation.slices;
    operation.pitch = range.bytes / rows_of_window / region_pitch * region_pitch;
    const std::size_t longest = has_long_rows ? operation.pitch : region_pitch;
    operation.bytes = rng.choose<std::size_t>({longest, longest - 3, (longest / 4) + 4});
  }
  if (access.opcode == Opcode::memset || access.opcode == Opcode::memset_3d) {
    operation.value = ++memsets_ * 37 % 256;
  }
  return operation;
}

// Makes the partner the copy's source, and gives the part of it that the copy reaches.
Range Cells::shape_partner(Operation& copy, Kind partner, std::size_t start) {
  Rng& rng = builder_->rng();
  const bool any_alignment = copy.opcode == Opcode::copy || is_host_side(partner);
  copy.source = partner_of(partner);
  copy.source_offset = start + (any_alignment ? rng.choose<std::size_t>({0, 0, 1, 4}) : 0);
  if (copy.opcode == Opcode::copy) {
    return {copy.source_offset, copy.bytes};
  }
  const std::size_t aligned = (copy.bytes + region_pitch - 1) / region_pitch * region_pitch;
  copy.source_pitch = rng.choose({any_alignment ? copy.bytes : aligned, aligned + (any_alignment ? 3 : region_pitch)});
  return {copy.source_offset, copy.source_pitch * rows_of_window};
}

void Cells::write(const Access& access, unsigned buffer, Area area, Kind partner, Caller caller) {
  Operation operation = access_of(access, buffer, access.dimensions == 1 ? area.line : area.window, area.has_long_rows);
  if (access.copies()) {
    const Range source = shape_partner(operation, partner, 0);
    put(operation.source, source);
  }
  add(operation, caller).process = access.by_exporter ? exporter_ : process_;
}

void Cells::read(const Access& access, unsigned buffer, Area area, Kind partner, Caller caller) {
  Operation operation = access_of(access, buffer, area.window, area.has_long_rows);
  if (!access.copies()) {
    add(operation, caller).process = access.by_exporter ? exporter_ : process_;
    return;
  }
  const Range target = shape_partner(operation, partner, partner_half_);
  std::swap(operation.buffer, operation.source);
  std::swap(operation.offset, operation.source_offset);
  std::swap(operation.pitch, operation.source_pitch);
  add(operation, caller);
  check(operation.buffer, target);
  if (!is_managed(partner)) {
    open_.back().sync = operation.sync;
  }
}

void Cells::put(unsigned buffer, Range range) {
  const Kind kind = held(buffer).kind;
  const Via unless_by_host = is_heap(kind) ? Via::kernel : Via::blocking;
  add({.opcode = Opcode::fill,
       .stream = usual_stream,
       .buffer = buffer,
       .via = host_can_reach(kind) ? Via::host : unless_by_host,
       .offset = range.offset,
       .bytes = range.bytes,
       .explicit_direction = true});
}

void Cells::delay(unsigned stream) {
  constexpr unsigned microseconds = 250;  // far longer than the next few calls take
  if (builder_->state().traits.has_host_functions()) {
    add({.opcode = Opcode::delay_stream, .stream = stream, .value = microseconds});
  }
}

void Cells::queue(const Access& write, const Access& read, unsigned buffer, Area area, const StreamOrder& order) {
  this->write(write, buffer, area, Kind::device);
  Operation late = open_.back();
  late.stream = order.writing;
  open_.pop_back();
  add({.opcode = Opcode::synchronize, .sync = Sync::device});  // so that the write needs no wait behind the delay
  delay(order.writing);
  open_.push_back(late);
  const std::size_t reading = open_.size();
  this->read(read, buffer, area, read.via == Via::blocking ? Kind::pageable : Kind::device);
  open_[reading].stream = order.reading;
  open_[reading].sync = order.sync;
}

void Cells::put_late(unsigned buffer, Range range) {
  delay(usual_stream);
  if (const Kind kind = held(buffer).kind; kind == Kind::pageable || kind == Kind::peer || is_array(kind)) {
    write({.opcode = Opcode::copy, .via = Via::async, .explicit_direction = true}, buffer, {range}, Kind::device);
  } else {
    write({.via = Via::kernel}, buffer, {range}, Kind::device);
  }
  open_.back().stream = usual_stream;
}

// One copy brings all of it to the host, however many writes have left their bytes in it.
void Cells::check(unsigned buffer, Range range) {
  const Kind kind = held(buffer).kind;
  if (!host_can_reach(kind) && !is_heap(kind)) {
    const unsigned copy = partner_of(Kind::pageable);
    add({.opcode = Opcode::copy,
         .buffer = copy,
         .source = buffer,
         .offset = partner_half_,
         .source_offset = range.offset,
         .bytes = range.bytes,
         .explicit_direction = true});
    buffer = copy;
    range.offset = partner_half_;
  }
  add({.opcode = Opcode::verify,
       .stream = usual_stream,
       .buffer = buffer,
       .via = is_heap(kind) ? Via::kernel : Via::host,
       .offset = range.offset,
       .bytes = range.bytes});
}

void Cells::check_for_leak(Subject subject, const std::function<void()>& use_and_free, unsigned repeats) {
  const Rng choices = builder_->rng();
  use_and_free();
  add({.opcode = Opcode::begin_leak_check, .value = 1, .other_device = subject.kind == Kind::peer});
  for (unsigned count = 0; count < repeats; ++count) {
    builder_->rng() = choices;
    use_and_free();
  }
  add({.opcode = Opcode::end_leak_check});
}

bool Cells::finish(std::string name) {
  const bool is_named = names_ != nullptr && !name.empty();
  for (Operation& operation : open_) {
    operation.cell = is_named ? static_cast<unsigned>(names_->size()) + 1 : 0;
  }
  const bool added = builder_->add_all(std::exchange(open_, {}));
  if (added && is_named) {
    names_->push_back(circumstance_.empty() ? std::move(name) : circumstance_ + ", " + name);
  }
  return added;
}

Table make_table(Subjects subjects, const Traits& traits, std::size_t longest_copy,
                 const std::function<void(Cells&, Subject)>& fill) {
  Table table;
  Builder builder{Rng{1, 0}, traits, {}, 0};
  const unsigned process = builder.start(0).value_or(0);
  const bool imports = std::ranges::any_of(subjects, &Subject::imported);
  // Without a second process, the model objects to each cell of an import.
  const std::optional<unsigned> exporter = imports ? builder.start(0) : std::nullopt;
  Cells cells{builder, process, exporter.value_or(process_count - 1), longest_copy, &table.cells};
  for (const Subject subject : subjects) {
    fill(cells, subject);
  }
  table.workload = builder.workload();
  return table;
}

}  // namespace memcert::stress
