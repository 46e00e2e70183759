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
    if (op_.verb == Verb::start) {
      judge_start();
    } else if (need(state_.processes.contains(op_.process), "the process is not running")) {
      need(op_.stream != per_thread_stream || op_.thread == 0, "the per-thread stream is thread 0's");
      need(op_.order != Order::poll || traits_.is_cuda(), "HIP does not promise that a query makes writes visible");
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

  const Block* own_block(unsigned number) {
    const auto found = state_.blocks.find(number);
    const bool held = found != state_.blocks.end() && found->second.process == op_.process;
    return need(held, "the process does not hold the block") ? &found->second : nullptr;
  }

  void judge_start() {
    need(!state_.used_processes[op_.process], "the process's number has been used");
    need(state_.processes.size() < traits_.processes, "too many processes would be alive");
    need(state_.processes.empty() || traits_.has(Capability::multi_process), "the device admits one process");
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
    switch (op_.verb) {
      case Verb::exit:
      case Verb::kill:
      case Verb::wait:
      case Verb::last_error:
        return;
      case Verb::reset:
        need(op_.bytes == 0 || traits_.is_cuda(), "HIP's heap does not survive a reset");
        return judge_heap_size();
      case Verb::fork:
        need(!holds(Kind::registered), "a fork may detach registered memory");
        return;
      case Verb::allocate:
        return judge_allocate();
      case Verb::import_block:
        return judge_import();
      case Verb::swarm:
        need_kind(Kind::heap);
        need(op_.value >= 1 && op_.value <= most_swarm_threads && op_.bytes >= 1, "a swarm has 1 to 512 blocks");
        need(op_.bytes * op_.value <= process().context.heap_bytes / 4, "the swarm could fill the heap");
        return;
      case Verb::churn:
        need(op_.kind == Kind::device || op_.kind == Kind::pool, "a churn is of device memory or the default pool");
        need(op_.bytes >= 1 && op_.value >= 1, "a churn has at least one byte and one round");
        need_kind(op_.kind);
        return need_room(op_.bytes);
      case Verb::stall:
        need(traits_.is_cuda_or_hip_from({5, 4}), "the runtime has no host functions");
        return;
      case Verb::renew:
        need(process().context.created_streams[op_.stream], "the stream has not been created");
        return;
      case Verb::trim:
      case Verb::threshold:
      case Verb::reuse:
      case Verb::counters:
        need(is_pooled(op_.kind) || (op_.verb == Verb::trim && op_.kind == Kind::graph), "that kind has no pool");
        need(op_.verb != Verb::reuse || op_.value < 8, "there are three reuse rules");
        need(op_.value <= 64, "a threshold has at most 64 bits");
        return need_kind(op_.kind);
      case Verb::destroy_pool:
        need(process().context.pools.contains(op_.process), "the process has made no pool");
        return;
      case Verb::overask:
        need(op_.kind == Kind::device || op_.kind == Kind::pinned || op_.kind == Kind::pool ||
                 (op_.kind == Kind::heap && traits_.is_cuda()),
             "a request of that kind is not sure to be refused");
        need(op_.value != beyond_total || (op_.kind == Kind::device && traits_.has(Capability::discrete_memory)),
             "only a discrete device's total bounds a request");
        return need_kind(op_.kind);
      case Verb::balance:
        need(state_.has_mark, "there has been no mark");
        need(std::ranges::none_of(state_.processes, [](const auto& entry) { return entry.second.unsettled; }),
             "a running process has taken an unknown amount of memory since the mark");
        [[fallthrough]];
      case Verb::weigh:
      case Verb::mark:
        need(traits_.has(Capability::discrete_memory), "the free figure is not the device's own");
        return;
      default:
        if (const Block* block = own_block(op_.block)) {
          judge_on_block(*block);
        }
    }
  }

  void judge_on_block(const Block& block) {
    const bool is_import = block.origin != op_.block;
    switch (op_.verb) {
      case Verb::free:
        need(!is_import, "an import is closed, not freed");
        return judge_free(block);
      case Verb::close:
        need(is_import, "the block is no import");
        return;
      case Verb::export_block:
        need(!is_import && block.kind == Kind::device, "only a process's own device memory has a handle");
        return need_sharing(block);
      case Verb::query:
        need(traits_.is_cuda_or_hip_from({6, 0}), "the runtime's memory types are not settled");
        need(!is_heap(block.kind) && block.kind != Kind::vmm && block.kind != Kind::graph, "that kind has no type");
        need(op_.value == 0 || traits_.is_cuda(), "HIP may refuse a query of ordinary memory");
        return need_range(block, op_.offset, 1);
      case Verb::set_box:
      case Verb::copy_box:
        return judge_box(block);
      case Verb::attach:
      case Verb::prefetch:
      case Verb::advise:
        return judge_managed(block);
      case Verb::remap:
      case Verb::release:
        need(block.has_handle, "the process has no handle of the block's physical memory");
        return;
      case Verb::protect:
        need(block.kind == Kind::vmm && traits_.is_cuda(), "the block cannot be made read-only");
        return;
      default:
        return judge_contents(block);
    }
  }

  void judge_allocate() {
    need_new_number();
    need_kind(op_.kind);
    need(op_.bytes >= 1, "a block has at least one byte");
    need(op_.value == 0 || op_.kind == Kind::registered || op_.kind == Kind::own_pool, "that kind takes no value");
    need(op_.kind != Kind::graph || must_be_created(op_.stream), "a capture needs a created stream");
    need(op_.kind != Kind::pitched || op_.bytes <= 4_MiB, "the rows would be too wide");
    need(op_.kind != Kind::heap_new || op_.bytes <= 64_KiB, "a failing `new` is not defined");
    if (is_heap(op_.kind)) {
      // No vendor says how much of a heap is usable.
      need(live_heap_bytes(state_, op_.process) + op_.bytes <= process().context.heap_bytes / 4,
           "more than a quarter of the heap would be in use");
    }
    need_room(cost_of(op_.kind, op_.bytes));
  }

  void judge_free(const Block& block) {
    if (is_heap(block.kind) || op_.via == Via::kernel) {
      need(is_heap(block.kind) && op_.via == Via::kernel, "kernels free heap blocks, and nothing else");
    } else if (op_.via == Via::async) {
      need(is_stream_ordered(block.kind) ||
               (block.kind == Kind::device && block.exports == 0 && traits_.has(Capability::memory_pools)),
           "the block cannot be freed in a stream");
    } else if (op_.via == Via::graph) {
      need(block.kind == Kind::graph && must_be_created(op_.stream), "a graph frees graph memory, in a created stream");
    } else {
      need(op_.via == Via::blocking, "the host frees by a blocking call");
    }
  }

  void judge_import() {
    need_new_number();
    const auto found = state_.blocks.find(op_.source);
    if (!need(found != state_.blocks.end() && found->second.origin == op_.source, "the source is no live allocation")) {
      return;
    }
    const Block& source = found->second;
    if (source.process == op_.process) {
      need(source.has_handle, "a process can map only its own physical memory a second time");
      return;
    }
    need_sharing(source);
    if (source.kind == Kind::own_pool) {
      need(views_of(state_, op_.source, op_.process).empty(), "the process has imported the block already");
    }
  }

  void need_sharing(const Block& block) {
    if (block.kind == Kind::device) {
      need(traits_.has(Capability::ipc_memory), "the device has no IPC");
      need(traits_.is_cuda() || block.bytes % large_page_bytes == 0, "HIP may refuse to export a part of a page");
    } else if (block.kind == Kind::own_pool) {
      need(traits_.has(Capability::pool_sharing) && !block.outlived_pool, "the block's pool cannot be shared");
    } else {
      need(traits_.has(Capability::vmm_sharing) && block.has_handle, "the block cannot be shared");
    }
  }

  void judge_managed(const Block& block) {
    need(is_managed(block.kind), "the block is not managed");
    if (op_.verb == Verb::attach) {
      need(must_be_created(op_.stream), "an attachment needs a created stream");
      return;
    }
    need(traits_.has(Capability::concurrent_managed_access), "hints need concurrent managed access");
    need(op_.to != Place::stream, "a hint names the device or the host");
    if (op_.verb == Verb::advise) {
      need(op_.value >= 1 && op_.value <= 6, "advice is numbered from 1 to 6");
    } else {
      need(op_.bytes >= 1, "the range is empty");
      need_range(block, op_.offset, op_.bytes);
      need(op_.value == 0 || (traits_.is_cuda() && op_.bytes == block.bytes && op_.bytes >= large_page_bytes),
           "only CUDA promises to report a prefetch, and only one of a whole large block is read back");
      need_stream_may_use(block, op_.stream);
    }
  }

  void judge_box(const Block& block) {
    need(op_.rows >= 1 && op_.slices >= 1 && op_.bytes >= 1 && op_.bytes <= box_pitch,
         "a box has at least one row and one slice, and 1 to 512 bytes a row");
    need(op_.via == Via::blocking || (op_.via == Via::async && op_.slices == 1),
         "a box is blocking, or async if it has one slice");
    need(op_.value <= 255, "a set writes a byte");
    need_box(block, op_.offset, box_pitch);
    if (const Block* source = op_.verb == Verb::copy_box ? own_block(op_.source) : nullptr) {
      need(source->origin != block.origin, "the two blocks are the same memory");
      need_box(*source, op_.source_offset, box_source_pitch);
    }
  }

  void need_box(const Block& block, std::size_t offset, std::size_t pitch) {
    need(block.kind == Kind::device || block.kind == Kind::pitched, "a box lies in device or pitched memory");
    need(offset % box_pitch == 0, "a box starts at a multiple of 512 bytes");
    need_range(block, offset, pitch * op_.rows * op_.slices);
  }

  void judge_contents(const Block& block) {
    need_range(block, op_.offset, op_.bytes);
    need(op_.bytes >= 1 || op_.verb == Verb::set, "the range is empty");
    if (op_.verb == Verb::inspect) {
      need(op_.bytes <= most_inspected_bytes, "an inspection covers at most 16 KiB");
      need(op_.via == Via::blocking || op_.via == Via::kernel, "an inspection is by a copy or a kernel");
      need(!process().has_shared, "the process has shared memory, so it may hold another's bytes");
      return need_stream_may_use(block, op_.stream);
    }
    need_access(block);
    need(op_.verb == Verb::verify || !block.read_only, "the block is read-only");
    need(op_.verb == Verb::fill || op_.via != Via::graph, "only a fill goes through a graph");
    if (op_.verb == Verb::set) {
      need(op_.via == Via::blocking || op_.via == Via::async, "a set is blocking or async");
      need(!is_page_locked(block.kind) && op_.value <= 255, "a set writes a byte to device or managed memory");
    } else if (const Block* source = op_.verb == Verb::copy ? own_block(op_.source) : nullptr) {
      need(op_.via != Via::host, "a copy is blocking, async or by a kernel");
      need(source->origin != block.origin, "the two blocks are the same memory");
      need_range(*source, op_.source_offset, op_.bytes);
      need_access(*source);
    }
  }

  void need_access(const Block& block) {
    need(!is_heap(block.kind) || op_.via == Via::kernel, "only kernels may touch a heap block");
    if (op_.via == Via::host) {
      need(host_can_reach(block.kind), "the host cannot reach the block");
      return;
    }
    if (op_.via == Via::graph) {
      need_kind(Kind::graph);
      need(must_be_created(op_.stream) && !is_managed(block.kind),
           "a graph needs a created stream and unmanaged memory");
      need_room(cost_of(Kind::graph, op_.bytes));
    }
    need_stream_may_use(block, stream_of(op_));
  }

  void need_stream_may_use(const Block& block, unsigned stream) {
    need(block.attached != Place::stream || block.attached_stream == stream, "the block is attached to another stream");
    need(block.attached != Place::host || traits_.has(Capability::concurrent_managed_access),
         "the block is attached to the host");
  }

  void need_kind(Kind kind) {
    const auto need_capability = [this](Capability capability) {
      need(traits_.has(capability), "the device lacks that kind of memory");
    };
    if (is_managed(kind)) {
      need_capability(Capability::managed_memory);
    } else if (is_page_locked(kind)) {
      need_capability(Capability::mapped_host_memory);
      need_capability(kind == Kind::registered ? Capability::host_register : Capability::mapped_host_memory);
    } else if (is_heap(kind)) {
      need_capability(Capability::device_heap);
      need(traits_.is_cuda() || !process().was_reset, "HIP's heap does not survive a reset");
    } else if (is_pooled(kind)) {
      need_capability(Capability::memory_pools);
    } else if (kind == Kind::vmm) {
      need_capability(Capability::vmm);
    } else if (kind == Kind::graph) {
      need_capability(Capability::graph_memory);
      need(traits_.is_cuda(), "HIP does not promise that a block outlives its graph");
    }
  }

  void need_range(const Block& block, std::size_t offset, std::size_t bytes) {
    need(offset < block.bytes && bytes <= block.bytes - offset, "the range is not within the block");
  }

  void need_new_number() { need(!state_.used_blocks[op_.block], "the block's number has been used"); }

  void need_room(std::size_t bytes) {
    for (const auto& [number, block] : state_.blocks) {
      bytes += block.origin == number ? cost_of(block.kind, block.bytes) : 0;
    }
    for (const auto& [number, running] : state_.processes) {
      bytes += running.raised_heap;
    }
    need(bytes <= traits_.budget, "the memory budget would be exceeded");
  }

  [[nodiscard]] static std::size_t cost_of(Kind kind, std::size_t bytes) {
    const std::size_t unit = kind == Kind::vmm || kind == Kind::graph ? large_page_bytes : 1;
    return (bytes + unit - 1) / unit * unit;
  }

  [[nodiscard]] bool holds(Kind kind) const {
    return std::ranges::any_of(state_.blocks, [&](const auto& entry) {
      return entry.second.process == op_.process && entry.second.kind == kind;
    });
  }

  // NOLINTBEGIN(cppcoreguidelines-avoid-const-or-ref-data-members): it lives for one call
  const Operation& op_;
  const State& state_;
  const Traits& traits_;
  // NOLINTEND(cppcoreguidelines-avoid-const-or-ref-data-members)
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
  for (const auto& [number, block] : state.blocks) {
    bytes += block.process == process && is_heap(block.kind) ? block.bytes : 0;
  }
  return bytes;
}

std::vector<unsigned> views_of(const State& state, unsigned number) {
  std::vector<unsigned> views;
  for (const auto& [each, block] : state.blocks) {
    if (block.origin == state.blocks.at(number).origin) {
      views.push_back(each);
    }
  }
  return views;
}

std::vector<unsigned> views_of(const State& state, unsigned number, unsigned process) {
  std::vector<unsigned> views = views_of(state, number);
  std::erase_if(views, [&](unsigned view) { return state.blocks.at(view).process != process; });
  return views;
}

Objection objection_to(const Operation& operation, const State& state) { return Rules{operation, state}.judge(); }

}  // namespace memcert::stress
