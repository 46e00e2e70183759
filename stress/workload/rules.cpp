// Which operations the vendors define. Where a document leaves room for doubt, the operation is not allowed.

#include <algorithm>
#include <limits>

#include "workload/state.hpp"

namespace memcert::stress {
namespace {

class Rules {
 public:
  Rules(const Operation& operation, const State& state) : op_(operation), state_(state), traits_(state.traits) {}

  Objection judge() {
    if (op_.opcode == Opcode::start) {
      judge_start();
    } else if (need(state_.processes.contains(op_.process), "the process is not running")) {
      need(op_.stream != per_thread_stream || op_.thread == 0, "the per-thread stream is thread 0's");
      need(op_.sync != Sync::poll || traits_.is_cuda(), "HIP does not promise that a query makes writes visible");
      need(!op_.other_device || traits_.has(Capability::multi_gpu), "there is no second GPU");
      need(!process().on_second_gpu ||
               (op_.thread == 0 && op_.opcode != Opcode::import_buffer && op_.opcode < Opcode::mem_get_info),
           "a process on the second GPU has one thread, and neither imports nor reads free memory");
      judge_in_process();
    }
    return objection_;
  }

 private:
  // The first objection stands. True while there is none.
  bool need(bool condition, std::string_view cause) {
    if (!condition && !objection_) {
      objection_ = cause;
    }
    return !objection_;
  }

  [[nodiscard]] const Process& process() const { return state_.processes.at(op_.process); }

  const Buffer* own_buffer(unsigned number) {
    const auto found = state_.buffers.find(number);
    const bool held = found != state_.buffers.end() && found->second.process == op_.process;
    return need(held, "the process does not hold the buffer") ? &found->second : nullptr;
  }

  void judge_start() {
    need(!state_.used_processes[op_.process], "the process's number has been used");
    need(state_.processes.size() < traits_.processes, "too many processes would be alive");
    need(state_.processes.empty() || traits_.has(Capability::multi_process), "the device admits one process");
    need(!op_.other_device || traits_.has(Capability::multi_gpu), "there is no second GPU");
    need(op_.value == 0 || op_.bytes == 0, "setting the heap's size starts the runtime");
    judge_heap_size();
  }

  void judge_heap_size() {
    if (op_.bytes != 0) {
      need(traits_.has(Capability::device_heap) && traits_.is_cuda_or_hip_from({5, 3}), "the heap cannot be sized");
      need(op_.bytes >= 8_MiB && op_.bytes <= 128_MiB, "a heap has 8 to 128 MiB");
      need_room(op_.bytes);
    }
  }

  void judge_in_process() {
    switch (op_.opcode) {
      case Opcode::exit:
      case Opcode::kill:
      case Opcode::synchronize:
      case Opcode::last_error:
        return;
      case Opcode::reset:
        need(op_.bytes == 0 || traits_.is_cuda(), "HIP's heap does not survive a reset");
        return judge_heap_size();
      case Opcode::fork:
        need(!holds(is_registered), "a fork may detach registered memory");
        return;
      case Opcode::allocate:
        return judge_allocate();
      case Opcode::import_buffer:
        return judge_import();
      case Opcode::parallel_malloc:
        need_kind(Kind::heap);
        need(op_.value >= 1 && op_.value <= most_malloc_threads && op_.bytes >= 1,
             "1 to 512 threads allocate at least one byte each");
        need(op_.bytes * op_.value <= process().context.heap_bytes / 4, "the threads could fill the heap");
        return;
      case Opcode::allocate_free_loop:
        need(op_.kind == Kind::device || op_.kind == Kind::pool,
             "the loop allocates from device memory or the default pool");
        need(op_.bytes >= 1 && op_.value >= 1, "the loop has at least one byte and one round");
        need_kind(op_.kind);
        return need_room(op_.bytes);
      case Opcode::delay_stream:
        need(traits_.has_host_functions(), "the runtime has no host functions");
        return;
      case Opcode::destroy_stream:
        need(process().context.created_streams[op_.stream], "the stream has not been created");
        return;
      case Opcode::trim:
      case Opcode::release_threshold:
      case Opcode::reuse_policy:
      case Opcode::pool_usage:
        need(is_pooled(op_.kind) || (op_.opcode == Opcode::trim && is_graph_memory(op_.kind)), "that kind has no pool");
        need(!is_managed(op_.kind) || (op_.opcode == Opcode::trim && op_.value == 0),
             "no text says what a managed pool's attributes count");
        need(op_.opcode != Opcode::reuse_policy || op_.value < 8, "there are three reuse policies");
        need(op_.value <= 64, "a threshold has at most 64 bits");
        return need_kind(op_.kind);
      case Opcode::destroy_pool:
        need(process().context.pools.contains(op_.process), "the process has made no pool");
        return;
      case Opcode::allocate_too_much:
        need(op_.kind == Kind::device || op_.kind == Kind::pinned || op_.kind == Kind::pool ||
                 (op_.kind == Kind::heap && traits_.is_cuda()),
             "a request of that kind is not sure to be refused");
        need(op_.value != beyond_total || (op_.kind == Kind::device && traits_.has(Capability::discrete_memory)),
             "only a discrete device's total bounds a request");
        need(op_.value != beyond_total || traits_.has(Capability::refuses_overcommit),
             "the platform grants more than the device has");
        return need_kind(op_.kind);
      case Opcode::end_leak_check:
        need(state_.leak_checker.has_value(), "no leak check has begun");
        need((!state_.leak_check_on_host && !state_.leak_check_on_other_device) || state_.leak_checker == op_.process,
             "another process began the leak check");
        need(state_.leak_checker == op_.process || traits_.free_memory_counts_others(),
             "each process has its own count of free memory");
        need(std::ranges::none_of(state_.processes, [](const auto& entry) { return entry.second.used_unknown_amount; }),
             "a running process has taken an unknown amount of memory during the leak check");
        [[fallthrough]];
      case Opcode::mem_get_info:
      case Opcode::begin_leak_check:
        need(traits_.has(Capability::discrete_memory), "the device shares its free memory with the host");
        return;
      default:
        if (const Buffer* buffer = own_buffer(op_.buffer)) {
          judge_on_buffer(*buffer);
        }
    }
  }

  void judge_on_buffer(const Buffer& buffer) {
    const bool is_import = buffer.origin != op_.buffer;
    switch (op_.opcode) {
      case Opcode::free:
        need(!is_import, "an import is closed, not freed");
        return judge_free(buffer);
      case Opcode::close:
        need(is_import, "the buffer is no import");
        return;
      case Opcode::export_buffer:
        need(!is_import && buffer.kind == Kind::device, "only a process's own device memory has a handle");
        return need_sharing(buffer);
      case Opcode::get_attributes:
        need(traits_.is_cuda_or_hip_from({6, 0}), "the runtime's memory types are not settled");
        need(!is_heap(buffer.kind) && !is_virtual(buffer.kind) && !is_graph_memory(buffer.kind) &&
                 buffer.kind != Kind::pageable && buffer.kind != Kind::variable && !is_array(buffer.kind) &&
                 info_of(buffer.kind).location == Location::device,
             "that kind has no type");
        need(op_.value == 0 || traits_.is_cuda(), "HIP may refuse a query of ordinary memory");
        return need_range(buffer, op_.offset, 1);
      case Opcode::get_address_range:
        need(traits_.is_cuda_or_hip_from({6, 0}), "the runtime's pointer attributes are not settled");
        need(is_device(buffer.kind) && !is_import, "only a process's own device memory has a promised range");
        return need_range(buffer, op_.offset, 1);
      case Opcode::memset_3d:
      case Opcode::memcpy_3d:
        return judge_region(buffer);
      case Opcode::attach:
      case Opcode::prefetch:
      case Opcode::advise:
        return judge_managed(buffer);
      case Opcode::remap:
      case Opcode::release_handle:
        need(buffer.has_handle, "the process has no handle of the buffer's physical memory");
        return;
      case Opcode::toggle_read_only:
        need(is_virtual(buffer.kind) && traits_.is_cuda(), "the buffer cannot be made read-only");
        return;
      default:
        return judge_contents(buffer);
    }
  }

  void judge_allocate() {
    need_new_number();
    need_kind(op_.kind);
    need(op_.bytes >= 1, "a buffer has at least one byte");
    need(op_.value == 0 || is_registered(op_.kind) || op_.kind == Kind::pageable || op_.kind == Kind::explicit_pool,
         "that kind takes no value");
    need(!op_.other_device || (is_pooled(op_.kind) && must_be_created(op_.stream)),
         "only a created stream decides an allocation's device");
    need(op_.kind != Kind::graph || must_be_created(op_.stream), "a capture needs a created stream");
    need(op_.kind != Kind::variable ||
             (op_.bytes <= most_variable_bytes && !holds([](Kind kind) { return kind == Kind::variable; })),
         "a process has one device variable, of 16 KiB");
    need(op_.kind != Kind::pitched || op_.bytes <= 4_MiB, "the rows would be too wide");
    need(!is_array(op_.kind) || op_.bytes <= most_array_bytes, "an array has at most 256 MiB");
    need(op_.kind != Kind::heap_new || op_.bytes <= 64_KiB, "a failing `new` is not defined");
    if (is_heap(op_.kind)) {
      // No vendor says how much of a heap is usable.
      need(live_heap_bytes(state_, op_.process) + op_.bytes <= process().context.heap_bytes / 4,
           "more than a quarter of the heap would be in use");
    }
    need_room(cost_of(op_.kind, op_.bytes));
  }

  void judge_free(const Buffer& buffer) {
    if (is_heap(buffer.kind) || op_.via == Via::kernel) {
      need(is_heap(buffer.kind) && op_.via == Via::kernel, "kernels free heap buffers, and nothing else");
    } else if (op_.via == Via::async) {
      need(is_stream_ordered(buffer.kind) ||
               (buffer.kind == Kind::device && buffer.exports == 0 && traits_.has(Capability::memory_pools)),
           "the buffer cannot be freed in a stream");
    } else if (op_.via == Via::graph) {
      need(is_graph_memory(buffer.kind) && must_be_created(op_.stream),
           "a graph frees graph memory, in a created stream");
    } else {
      need(op_.via == Via::blocking, "the host frees by a blocking call");
    }
  }

  void judge_import() {
    need_new_number();
    const auto found = state_.buffers.find(op_.source);
    if (!need(found != state_.buffers.end() && found->second.origin == op_.source,
              "the source is no live allocation")) {
      return;
    }
    const Buffer& source = found->second;
    if (source.process == op_.process) {
      need(source.has_handle, "a process can map only its own physical memory a second time");
      return;
    }
    need(!state_.processes.at(source.process).on_second_gpu, "a process on the second GPU shares nothing");
    need_sharing(source);
    if (source.kind == Kind::explicit_pool) {
      need(mappings_of(state_, op_.source, op_.process).empty(), "the process has imported the buffer already");
    }
  }

  void need_sharing(const Buffer& buffer) {
    if (buffer.kind == Kind::device) {
      need(traits_.has(Capability::ipc_memory), "the device has no IPC");
      need(traits_.is_cuda() || buffer.bytes % large_page_bytes == 0, "HIP may refuse to export a part of a page");
    } else if (buffer.kind == Kind::explicit_pool) {
      need(traits_.has(Capability::pool_sharing) && !buffer.outlived_pool, "the buffer's pool cannot be shared");
    } else {
      need(traits_.has(Capability::vmm_sharing) && buffer.has_handle, "the buffer cannot be shared");
    }
  }

  void judge_managed(const Buffer& buffer) {
    need(is_managed(buffer.kind), "the buffer is not managed");
    need(!is_pooled(buffer.kind), "attachments and hints are not defined for a pool's buffer");
    if (op_.opcode == Opcode::attach) {
      need(must_be_created(op_.stream), "an attachment needs a created stream");
      return;
    }
    need(traits_.has(Capability::concurrent_managed_access), "hints need concurrent managed access");
    need(op_.to != Place::stream, "a hint names the device or the host");
    if (op_.opcode == Opcode::advise) {
      need(op_.value >= 1 && op_.value <= 6, "advice is numbered from 1 to 6");
    } else {
      need(op_.bytes >= 1, "the range is empty");
      need_range(buffer, op_.offset, op_.bytes);
      need(op_.value == 0 || (traits_.is_cuda() && op_.bytes == buffer.bytes && op_.bytes >= large_page_bytes),
           "only CUDA promises to report a prefetch, and only one of a whole large buffer is read back");
      need_stream_may_use(buffer, op_.stream);
    }
  }

  void judge_region(const Buffer& buffer) {
    need(op_.rows >= 1 && op_.slices >= 1 && op_.bytes >= 1, "a 3D region has at least one slice, row and byte");
    need(op_.via != Via::kernel && op_.via != Via::host, "a 3D region is written by a call or a graph");
    need(op_.value <= 255, "a memset writes a byte");
    need(!buffer.read_only, "the buffer is read-only");
    need_region(buffer, op_.offset, pitch_of(op_));
    if (op_.opcode == Opcode::memset_3d) {
      need(op_.via != Via::node, "a memset node is one-dimensional");
      need_memset(buffer);
    } else if (const Buffer* source = own_buffer(op_.source)) {
      need_apart(buffer, pitch_of(op_) * op_.rows * op_.slices, *source, source_pitch_of(op_) * op_.rows * op_.slices);
      need_region(*source, op_.source_offset, source_pitch_of(op_));
      need(is_host_side(buffer.kind) || is_host_side(source->kind) ||
               (op_.offset | op_.source_offset | op_.pitch | op_.source_pitch) % region_pitch == 0,
           "within the device, a 3D copy's offsets and pitches are multiples of 512 bytes");
      need((buffer.kind != Kind::peer && source->kind != Kind::peer) || traits_.has(Capability::peer_access),
           "a 3D copy may need peer access to reach the second GPU");
    }
  }

  // Two mappings of one allocation need not be coherent within a call.
  void need_apart(const Buffer& target, std::size_t target_bytes, const Buffer& source, std::size_t source_bytes) {
    const bool are_apart =
        op_.offset + target_bytes <= op_.source_offset || op_.source_offset + source_bytes <= op_.offset;
    need(source.origin != target.origin || (op_.source == op_.buffer && are_apart),
         "the two ranges may be the same memory");
  }

  void need_region(const Buffer& buffer, std::size_t offset, std::size_t pitch) {
    need(op_.bytes <= pitch, "a row is wider than its pitch");
    need_range(buffer, offset, pitch * op_.rows * op_.slices);
    need_access(buffer);
  }

  // Pools, graphs, mappings, variables and imports are open to one GPU, and a copy may be made by the current one or
  // the peer.
  void need_any_gpu_may_copy(const Buffer& buffer) {
    const auto found = state_.buffers.find(op_.source);
    const bool has_source =
        (op_.opcode == Opcode::copy || op_.opcode == Opcode::memcpy_3d) && found != state_.buffers.end();
    const bool has_peer =
        state_.buffers.at(op_.buffer).kind == Kind::peer || (has_source && found->second.kind == Kind::peer);
    const bool is_import = state_.buffers.at(buffer.origin).process != buffer.process;
    need(!(op_.other_device || has_peer) ||
             !(is_stream_ordered(buffer.kind) || is_virtual(buffer.kind) || buffer.kind == Kind::variable || is_import),
         "the second GPU has no access to the buffer");
  }

  void need_memset(const Buffer& buffer) {
    need(
        buffer.kind != Kind::peer && (buffer.kind != Kind::pageable || traits_.has(Capability::pageable_memory_access)),
        "a memset needs memory that is the current device's, or that it can reach");
  }

  void judge_contents(const Buffer& buffer) {
    need_range(buffer, op_.offset, op_.bytes);
    need(op_.bytes >= 1 || op_.opcode == Opcode::memset, "the range is empty");
    if (op_.opcode == Opcode::check_residue) {
      need(op_.bytes <= most_residue_bytes, "a residue check covers at most 16 KiB");
      need(op_.via == Via::blocking || op_.via == Via::kernel, "a residue check is by a copy or a kernel");
      need(!process().has_shared, "the process has shared memory, so it may hold another's bytes");
      need(!is_array(buffer.kind) || (op_.via == Via::blocking && !op_.other_device), "only a copy reaches an array");
      need(buffer.kind != Kind::pageable && buffer.kind != Kind::peer && buffer.kind != Kind::variable,
           "a residue check is of an allocation on this device");
      return need_stream_may_use(buffer, op_.stream);
    }
    need_access(buffer);
    need(op_.opcode == Opcode::verify || !buffer.read_only, "the buffer is read-only");
    if (op_.opcode == Opcode::fill && op_.via == Via::graph) {
      need_kind(Kind::graph);
      need(!is_managed(buffer.kind) && buffer.kind != Kind::pageable, "a graph's kernel needs the device's own memory");
      need_room(cost_of(Kind::graph, op_.bytes));
    } else if (op_.opcode == Opcode::fill || op_.opcode == Opcode::verify) {
      need(op_.via != Via::graph && op_.via != Via::node, "only a copy or a memset goes through a graph");
    } else if (op_.opcode == Opcode::flip) {
      need(op_.via == Via::kernel || op_.via == Via::host, "a kernel or the host flips bits");
    } else if (op_.opcode == Opcode::memset) {
      need(op_.via != Via::kernel && op_.via != Via::host, "a memset is a call or a graph's node");
      need(op_.bytes >= 1 || op_.via == Via::blocking || op_.via == Via::async, "a node's range is empty");
      need(op_.value <= 255, "a memset writes a byte");
      need_memset(buffer);
    } else if (const Buffer* source = own_buffer(op_.source)) {
      need(op_.via != Via::host, "a copy is a call, a kernel or a graph's node");
      need_apart(buffer, op_.bytes, *source, op_.bytes);
      need_range(*source, op_.source_offset, op_.bytes);
      need_access(*source);
    }
  }

  void need_access(const Buffer& buffer) {
    need(!is_heap(buffer.kind) || op_.via == Via::kernel, "only kernels may touch a heap buffer");
    if (is_array(buffer.kind)) {
      need_array_copy();
    }
    if (op_.via == Via::host) {
      need(host_can_reach(buffer.kind), "the host cannot reach the buffer");
      return;
    }
    if (op_.via == Via::graph || op_.via == Via::node) {
      need(must_be_created(op_.stream), "a graph needs a created stream");
      need(buffer.kind != Kind::peer, "a graph stays on one GPU");
      need(!is_managed(buffer.kind) ||
               (traits_.has(Capability::concurrent_managed_access) && buffer.attached == Place::device),
           "a node needs managed memory that any stream may use at any time");
    } else if (op_.via == Via::kernel) {
      need(buffer.kind != Kind::pageable || traits_.has(Capability::pageable_memory_access),
           "kernels cannot reach pageable memory");
      need(buffer.kind != Kind::peer || traits_.has(Capability::peer_access), "kernels cannot reach the second GPU");
    } else {
      need_any_gpu_may_copy(buffer);
    }
    need_stream_may_use(buffer, stream_of(op_));
  }

  void need_array_copy() {
    need((op_.opcode == Opcode::fill || op_.opcode == Opcode::verify || op_.opcode == Opcode::copy) &&
             (op_.via == Via::blocking || op_.via == Via::async) && !op_.other_device,
         "only a copy on its own GPU reaches an array");
    const auto is_plain = [this](unsigned number) {
      const auto found = state_.buffers.find(number);
      return found != state_.buffers.end() &&
             (found->second.kind == Kind::device || found->second.kind == Kind::pinned ||
              found->second.kind == Kind::pageable);
    };
    need(op_.opcode != Opcode::copy || is_plain(op_.buffer) || is_plain(op_.source),
         "an array is copied to or from device, pinned or pageable memory");
  }

  void need_stream_may_use(const Buffer& buffer, unsigned stream) {
    need(buffer.attached != Place::stream || buffer.attached_stream == stream,
         "the buffer is attached to another stream");
    need(buffer.attached != Place::host || traits_.has(Capability::concurrent_managed_access),
         "the buffer is attached to the host");
  }

  void need_kind(Kind kind) {
    // In the order of Family.
    constexpr auto capabilities = std::to_array<std::optional<Capability>>(
        {std::nullopt, Capability::managed_memory, Capability::mapped_host_memory, Capability::device_heap,
         Capability::memory_pools, Capability::vmm, Capability::graph_memory, std::nullopt, Capability::multi_gpu,
         std::nullopt, Capability::arrays});
    const std::optional<Capability> capability = capabilities.at(static_cast<std::size_t>(info_of(kind).family));
    need(!capability || traits_.has(*capability), "the device lacks that kind of memory");
    need(traits_.meets_needs_of(kind), "the device lacks that kind of memory");
    need(!is_registered(kind) || traits_.has(Capability::host_register), "the device lacks that kind of memory");
    need(!is_heap(kind) || traits_.is_cuda() || !process().was_reset, "HIP's heap does not survive a reset");
  }

  void need_range(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
    need(offset < buffer.bytes && bytes <= buffer.bytes - offset, "the range is not within the buffer");
  }

  void need_new_number() { need(!state_.used_buffers[op_.buffer], "the buffer's number has been used"); }

  void need_room(std::size_t bytes) {
    for (const auto& [number, buffer] : state_.buffers) {
      bytes += buffer.origin == number ? cost_of(buffer.kind, buffer.bytes) : 0;
    }
    for (const auto& [number, running] : state_.processes) {
      bytes += running.raised_heap;
    }
    need(bytes <= traits_.budget, "the memory budget would be exceeded");
  }

  [[nodiscard]] static std::size_t cost_of(Kind kind, std::size_t bytes) {
    const std::size_t unit = is_virtual(kind) || is_graph_memory(kind) ? large_page_bytes : 1;
    return (bytes + unit - 1) / unit * unit;
  }

  [[nodiscard]] bool holds(bool (*wanted)(Kind)) const {
    return std::ranges::any_of(state_.buffers, [&](const auto& entry) {
      return entry.second.process == op_.process && wanted(entry.second.kind);
    });
  }

  const Operation& op_;
  const State& state_;
  const Traits& traits_;
  Objection objection_;
};

}  // namespace

Traits Traits::of_any_device() {
  Traits traits{.budget = std::numeric_limits<std::size_t>::max()};
  for (const Capability capability : all_capabilities()) {
    traits.capabilities.set(capability, true);
  }
  return traits;
}

std::size_t live_heap_bytes(const State& state, unsigned process) {
  std::size_t bytes = 0;
  for (const auto& [number, buffer] : state.buffers) {
    bytes += buffer.process == process && is_heap(buffer.kind) ? buffer.bytes : 0;
  }
  return bytes;
}

std::vector<unsigned> mappings_of(const State& state, unsigned number) {
  std::vector<unsigned> mappings;
  for (const auto& [each, buffer] : state.buffers) {
    if (buffer.origin == state.buffers.at(number).origin) {
      mappings.push_back(each);
    }
  }
  return mappings;
}

std::vector<unsigned> mappings_of(const State& state, unsigned number, unsigned process) {
  std::vector<unsigned> mappings = mappings_of(state, number);
  std::erase_if(mappings, [&](unsigned mapping) { return state.buffers.at(mapping).process != process; });
  return mappings;
}

Objection objection_to(const Operation& operation, const State& state) { return Rules{operation, state}.judge(); }

}  // namespace memcert::stress
