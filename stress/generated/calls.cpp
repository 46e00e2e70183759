// What each call does. A body is both compiled and kept as text, so the standalone program makes the very calls that
// failed. It may therefore use only workbench.hpp and those neutral names that match the vendors' in all but the
// prefix, and no statement of it may hold a semicolon of its own.

#include "generated/calls.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "generated/workbench.hpp"
#include "memcert/kernels/basic.hpp"
#include "workload/state.hpp"

namespace memcert::stress {
namespace {

gpuMemcpyKind kind_of(const Step& step) { return static_cast<gpuMemcpyKind>(step.direction); }

struct Definition {
  Call call;
  std::string_view source;
  void (*run)(const Step&);
};

#define CALL(name, ...) {Call::name, #__VA_ARGS__, []([[maybe_unused]] const Step& step) { __VA_ARGS__; }}
#define TEXT_ONLY(name, ...) {Call::name, #__VA_ARGS__, nullptr}

// clang-format off
// NOLINTBEGIN(*-avoid-c-arrays, cppcoreguidelines-pro-bounds-constant-array-index, cppcoreguidelines-init-variables, readability-isolate-declaration)
constexpr Definition definitions[]{
    TEXT_ONLY(fork_worker, fork_worker(step.peer)),
    TEXT_ONLY(await_exit, await_worker(step.peer, 0)),
    TEXT_ONLY(await_kill, await_worker(step.peer, SIGKILL)),
    CALL(start_runtime, MUST(gpuFree(nullptr))),
    CALL(set_heap_limit,
         MUST(gpuDeviceSetLimit(gpuLimitMallocHeapSize, step.bytes));
         size_t limit = 0;
         MUST(gpuDeviceGetLimit(&limit, gpuLimitMallocHeapSize));
         EXPECT(limit >= step.bytes)),
    TEXT_ONLY(exit_process, leave(); exit(0)),
    TEXT_ONLY(kill_process, leave(); raise(SIGKILL)),
    CALL(reset_device, MUST(gpuDeviceReset())),
    CALL(fork_and_exec, fork_and_exec()),

    CALL(create_blocking_stream, MUST(gpuStreamCreateWithFlags(&stream[step.stream], gpuStreamDefault))),
    CALL(create_stream, MUST(gpuStreamCreateWithFlags(&stream[step.stream], gpuStreamNonBlocking))),
    CALL(destroy_stream, MUST(gpuStreamDestroy(stream[step.stream]))),
    CALL(stall_stream, MUST(gpuLaunchHostFunc(stream[step.stream], stall, nullptr))),
    CALL(wait_for_device, MUST(gpuDeviceSynchronize())),
    CALL(wait_for_stream, MUST(gpuStreamSynchronize(stream[step.stream]))),
    CALL(poll_stream, poll_stream(stream[step.stream])),
    CALL(wait_for_event,
         gpuEvent_t event = recorded_event(stream[step.stream]);
         MUST(gpuEventSynchronize(event));
         MUST(gpuEventDestroy(event))),
    CALL(order_streams,
         gpuEvent_t event = recorded_event(stream[step.value]);
         MUST(gpuStreamWaitEvent(stream[step.stream], event, 0));
         MUST(gpuEventDestroy(event))),
    CALL(create_ipc_event,
         MUST(gpuEventCreateWithFlags(&ipc_event[step.peer], gpuEventDisableTiming | gpuEventInterprocess));
         MUST(gpuIpcGetEventHandle(&board->event_handle[step.peer], ipc_event[step.peer]))),
    CALL(record_ipc_event, MUST(gpuEventRecord(ipc_event[step.peer], stream[step.stream]))),
    CALL(open_ipc_event, MUST(gpuIpcOpenEventHandle(&ipc_event[step.peer], board->event_handle[step.peer]))),
    CALL(order_after_ipc_event, MUST(gpuStreamWaitEvent(stream[step.stream], ipc_event[step.peer], 0))),
    CALL(wait_for_ipc_event, MUST(gpuEventSynchronize(ipc_event[step.peer]))),
    CALL(poll_ipc_event, poll_event(ipc_event[step.peer])),
    CALL(destroy_ipc_event, MUST(gpuEventDestroy(ipc_event[step.peer]))),

    CALL(allocate_device, MUST(gpuMalloc(&block[step.block], step.bytes))),
    CALL(allocate_pitched,
         size_t pitch = 0;
         MUST(gpuMallocPitch(&block[step.block], &pitch, step.bytes, step.value));
         EXPECT(pitch >= step.bytes);
         claim_range(step.block, pitch * (step.value - 1) + step.bytes, step.offset);
         MUST(gpuMemset2D(block[step.block], pitch, 0, step.bytes, step.value));
         MUST(gpuStreamSynchronize(nullptr))),
    CALL(allocate_managed, MUST(gpuMallocManaged(&block[step.block], step.bytes, gpuMemAttachGlobal))),
    CALL(allocate_managed_for_host, MUST(gpuMallocManaged(&block[step.block], step.bytes, gpuMemAttachHost))),
    CALL(allocate_pinned, MUST(gpuHostAlloc(&block[step.block], step.bytes, gpuHostAllocDefault))),
    CALL(allocate_write_combined,
         MUST(gpuHostAlloc(&block[step.block], step.bytes, gpuHostAllocMapped | gpuHostAllocWriteCombined))),
    CALL(allocate_registered,
         block[step.block] = map_pages(step.offset, step.bytes);
         MUST(gpuHostRegister(block[step.block], step.bytes, gpuHostRegisterMapped))),
    CALL(allocate_on_heap, heap_allocate(step.block, step.bytes, step.value != 0, step.offset, stream[step.stream])),
    CALL(allocate_async, MUST(gpuMallocAsync(&block[step.block], step.bytes, stream[step.stream]))),
    CALL(allocate_from_pool,
         MUST(gpuMallocFromPoolAsync(&block[step.block], step.bytes, pool[step.peer], stream[step.stream]))),
    CALL(allocate_in_graph,
         MUST(gpuStreamBeginCapture(stream[step.stream], gpuStreamCaptureModeRelaxed));
         MUST(gpuMallocAsync(&block[step.block], step.bytes, stream[step.stream]));
         launch_capture(stream[step.stream], 1)),
    CALL(create_physical, physical_create(step.block, step.bytes, step.value != 0)),
    CALL(map_physical, physical_map(step.block, step.bytes)),
    CALL(claim_range, claim_range(step.block, step.bytes, step.value)),
    CALL(find_device_address, MUST(gpuHostGetDevicePointer(&device_address[step.block], block[step.block], 0))),
    CALL(free_device, MUST(gpuFree(block[step.block]))),
    CALL(free_pinned, MUST(gpuFreeHost(block[step.block]))),
    CALL(unregister_pages, MUST(gpuHostUnregister(block[step.block]))),
    CALL(unmap_pages, unmap_pages(block[step.block], step.bytes)),
    CALL(free_on_heap, heap_free(step.block, step.value != 0, stream[step.stream])),
    CALL(free_async, MUST(gpuFreeAsync(block[step.block], stream[step.stream]))),
    CALL(free_in_graph,
         MUST(gpuStreamBeginCapture(stream[step.stream], gpuStreamCaptureModeRelaxed));
         MUST(gpuFreeAsync(block[step.block], stream[step.stream]));
         launch_capture(stream[step.stream], 1)),
    CALL(unmap_physical, physical_unmap(step.block)),
    CALL(release_physical, physical_release(step.block)),
    CALL(forget_range, forget_range(step.block)),
    CALL(churn_device, churn_device(step.bytes, step.value)),
    CALL(churn_pool, churn_pool(step.bytes, step.value, stream[step.stream])),
    CALL(create_heap_table, MUST(gpuMalloc(&heap_table, heap_table_bytes))),
    CALL(expect_default_heap,
         size_t limit = 0;
         MUST(gpuDeviceGetLimit(&limit, gpuLimitMallocHeapSize));
         EXPECT(limit == 8000000 || limit == 8 << 20)),
    CALL(swarm_on_heap, heap_swarm(step.value, step.bytes, stream[step.stream])),

    CALL(export_memory, MUST(gpuIpcGetMemHandle(&board->memory_handle[step.block], block[step.block]))),
    CALL(open_memory,
         MUST(gpuIpcOpenMemHandle(&block[step.block], board->memory_handle[step.source], gpuIpcMemLazyEnablePeerAccess))),
    CALL(expect_same_address, EXPECT(block[step.block] == block[step.source])),
    CALL(close_memory, MUST(gpuIpcCloseMemHandle(block[step.block]))),
    CALL(send_pool, send_pool(step.peer)),
    CALL(receive_pool, receive_pool(step.peer)),
    CALL(export_from_pool, MUST(gpuMemPoolExportPointer(&board->pool_block, block[step.block]))),
    CALL(import_from_pool, MUST(gpuMemPoolImportPointer(&block[step.block], pool[step.peer], &board->pool_block))),
    CALL(send_physical, physical_send(step.block)),
    CALL(receive_physical, physical_receive(step.block)),
    CALL(alias_physical, physical_alias(step.block, step.source)),

    CALL(fill_by_kernel,
         MUST(launch_fill(device_at(step.block, step.offset), step.bytes, pattern(step.owner, step.start),
                          stream[step.stream]))),
    CALL(fill_by_host, fill_on_host(at(step.block, step.offset), step.bytes, pattern(step.owner, step.start))),
    CALL(fill_blocking,
         const Staging host(step.bytes, pattern(step.owner, step.start));
         MUST(gpuMemcpy(at(step.block, step.offset), host.data(), step.bytes, kind_of(step)))),
    CALL(fill_async,
         const Staging host(step.bytes, pattern(step.owner, step.start));
         MUST(gpuMemcpyAsync(at(step.block, step.offset), host.data(), step.bytes, kind_of(step), stream[step.stream]));
         MUST(gpuStreamSynchronize(stream[step.stream]))),
    CALL(fill_in_graph,
         void* scratch = nullptr;
         MUST(gpuStreamBeginCapture(stream[step.stream], gpuStreamCaptureModeRelaxed));
         MUST(gpuMallocAsync(&scratch, step.bytes, stream[step.stream]));
         MUST(launch_fill(scratch, step.bytes, pattern(step.owner, step.start), stream[step.stream]));
         MUST(launch_copy(device_at(step.block, step.offset), scratch, step.bytes, stream[step.stream]));
         MUST(gpuFreeAsync(scratch, stream[step.stream]));
         launch_capture(stream[step.stream], 2)),
    CALL(set_blocking, MUST(gpuMemset(at(step.block, step.offset), int(step.value), step.bytes))),
    CALL(set_async, MUST(gpuMemsetAsync(at(step.block, step.offset), int(step.value), step.bytes, stream[step.stream]))),
    CALL(set_rows, MUST(gpuMemset2D(at(step.block, step.offset), 512, int(step.value), step.bytes, step.rows))),
    CALL(set_rows_async,
         MUST(gpuMemset2DAsync(at(step.block, step.offset), 512, int(step.value), step.bytes, step.rows,
                               stream[step.stream]))),
    CALL(set_slices,
         MUST(gpuMemset3D({at(step.block, step.offset), 512, step.bytes, step.rows}, int(step.value),
                          {step.bytes, step.rows, step.slices}))),
    CALL(copy_rows,
         MUST(gpuMemcpy2D(at(step.block, step.offset), 512, at(step.source, step.source_offset), 1024, step.bytes,
                          step.rows, gpuMemcpyDeviceToDevice))),
    CALL(copy_rows_async,
         MUST(gpuMemcpy2DAsync(at(step.block, step.offset), 512, at(step.source, step.source_offset), 1024, step.bytes,
                               step.rows, gpuMemcpyDeviceToDevice, stream[step.stream]))),
    CALL(copy_slices,
         copy_slices({at(step.block, step.offset), 512, step.bytes, step.rows},
                     {at(step.source, step.source_offset), 1024, step.bytes, step.rows},
                     {step.bytes, step.rows, step.slices})),
    CALL(copy_by_kernel,
         MUST(launch_copy(device_at(step.block, step.offset), device_at(step.source, step.source_offset), step.bytes,
                          stream[step.stream]))),
    CALL(copy_blocking,
         MUST(gpuMemcpy(at(step.block, step.offset), at(step.source, step.source_offset), step.bytes, kind_of(step)))),
    CALL(copy_async,
         MUST(gpuMemcpyAsync(at(step.block, step.offset), at(step.source, step.source_offset), step.bytes,
                             kind_of(step), stream[step.stream]))),
    CALL(verify_by_kernel,
         verify_on_device(device_at(step.block, step.offset), step.bytes, pattern(step.owner, step.start),
                          stream[step.stream])),
    CALL(verify_by_host, verify_on_host(at(step.block, step.offset), step.bytes, pattern(step.owner, step.start))),
    CALL(verify_blocking,
         const Staging host(step.bytes, pattern(0, 0));
         MUST(gpuMemcpy(host.data(), at(step.block, step.offset), step.bytes, kind_of(step)));
         verify_on_host(host.data(), step.bytes, pattern(step.owner, step.start))),
    CALL(verify_async,
         const Staging host(step.bytes, pattern(0, 0));
         MUST(gpuMemcpyAsync(host.data(), at(step.block, step.offset), step.bytes, kind_of(step), stream[step.stream]));
         MUST(gpuStreamSynchronize(stream[step.stream]));
         verify_on_host(host.data(), step.bytes, pattern(step.owner, step.start))),
    CALL(inspect_by_copy,
         const Staging host(step.bytes, pattern(0, 0));
         MUST(gpuMemcpyAsync(host.data(), at(step.block, step.offset), step.bytes, kind_of(step), stream[step.stream]));
         MUST(gpuStreamSynchronize(stream[step.stream]));
         expect_no_residue(host.data(), step.bytes, step.owner)),
    CALL(inspect_by_kernel,
         const Staging host(step.bytes, pattern(0, 0));
         MUST(launch_copy(heap_table, device_at(step.block, step.offset), step.bytes, stream[step.stream]));
         MUST(gpuMemcpyAsync(host.data(), heap_table, step.bytes, gpuMemcpyDeviceToHost, stream[step.stream]));
         MUST(gpuStreamSynchronize(stream[step.stream]));
         expect_no_residue(host.data(), step.bytes, step.owner)),

    CALL(expect_device_memory,
         gpuPointerAttributes found;
         MUST(gpuPointerGetAttributes(&found, at(step.block, step.offset)));
         EXPECT(found.type == gpuMemoryTypeDevice);
         EXPECT(found.devicePointer == at(step.block, step.offset))),
    CALL(expect_host_memory,
         gpuPointerAttributes found;
         MUST(gpuPointerGetAttributes(&found, at(step.block, step.offset)));
         EXPECT(found.type == gpuMemoryTypeHost);
         EXPECT(found.hostPointer == at(step.block, step.offset))),
    CALL(expect_managed_memory,
         gpuPointerAttributes found;
         MUST(gpuPointerGetAttributes(&found, at(step.block, step.offset)));
         EXPECT(found.type == gpuMemoryTypeManaged)),
    CALL(expect_unknown_memory,
         gpuPointerAttributes found;
         MUST(gpuPointerGetAttributes(&found, &found));
         EXPECT(found.type == gpuMemoryTypeUnregistered)),
    CALL(expect_host_flags,
         unsigned flags = 0;
         MUST(gpuHostGetFlags(&flags, block[step.block]));
         EXPECT(bool(flags & gpuHostAllocWriteCombined) == (step.value != 0))),
    CALL(attach_globally,
         MUST(gpuStreamAttachMemAsync(stream[step.stream], block[step.block], step.bytes, gpuMemAttachGlobal))),
    CALL(attach_to_host,
         MUST(gpuStreamAttachMemAsync(stream[step.stream], block[step.block], step.bytes, gpuMemAttachHost))),
    CALL(attach_to_stream,
         MUST(gpuStreamAttachMemAsync(stream[step.stream], block[step.block], step.bytes, gpuMemAttachSingle))),
    CALL(prefetch_range, prefetch(at(step.block, step.offset), step.bytes, step.value != 0, stream[step.stream])),
    CALL(expect_last_prefetch,
         int found = gpuInvalidDeviceId;
         MUST(gpuMemRangeGetAttribute(&found, sizeof found, gpuMemRangeAttributeLastPrefetchLocation, block[step.block],
                                      step.bytes));
         EXPECT(found == (step.value != 0 ? gpuCpuDeviceId : device))),
    CALL(advise_range, advise(block[step.block], step.bytes, int(step.value), step.peer != 0)),
    CALL(expect_read_mostly,
         int found = -1;
         MUST(gpuMemRangeGetAttribute(&found, sizeof found, gpuMemRangeAttributeReadMostly, block[step.block], step.bytes));
         EXPECT(found == int(step.value))),
    CALL(remap_physical, physical_remap(step.block)),
    CALL(protect_physical, physical_protect(step.block, step.value != 0)),

    CALL(find_default_pool, MUST(gpuDeviceGetDefaultMemPool(&pool[step.peer], device))),
    CALL(create_pool, create_pool(step.peer, step.value != 0)),
    CALL(destroy_pool, MUST(gpuMemPoolDestroy(pool[step.peer]))),
    CALL(select_pool, MUST(gpuDeviceSetMemPool(device, pool[step.peer]))),
    CALL(expect_current_pool,
         gpuMemPool_t current = nullptr;
         MUST(gpuDeviceGetMemPool(&current, device));
         EXPECT(current == pool[step.peer])),
    CALL(trim_pool, MUST(gpuMemPoolTrimTo(pool[step.peer], step.bytes))),
    CALL(trim_pool_to_minimum,
         const uint64_t before = pool_attribute(step.peer, gpuMemPoolAttrReservedMemCurrent);
         MUST(gpuMemPoolTrimTo(pool[step.peer], step.bytes));
         EXPECT(pool_attribute(step.peer, gpuMemPoolAttrReservedMemCurrent) >= std::min<uint64_t>(before, step.bytes))),
    CALL(expect_drained_pool, EXPECT(pool_attribute(step.peer, gpuMemPoolAttrReservedMemCurrent) == 0)),
    CALL(trim_graph_memory, MUST(gpuDeviceGraphMemTrim(device))),
    CALL(set_threshold,
         uint64_t threshold = step.value;
         MUST(gpuMemPoolSetAttribute(pool[step.peer], gpuMemPoolAttrReleaseThreshold, &threshold))),
    CALL(set_reuse_rule,
         int allowed = int(step.value);
         MUST(gpuMemPoolSetAttribute(pool[step.peer], gpuMemPoolAttr(step.offset), &allowed))),
    CALL(expect_reuse_rule,
         int allowed = -1;
         MUST(gpuMemPoolGetAttribute(pool[step.peer], gpuMemPoolAttr(step.offset), &allowed));
         EXPECT(allowed == int(step.value))),
    CALL(expect_counters,
         uint64_t live = step.bytes;
         const uint64_t used = pool_attribute(step.peer, gpuMemPoolAttrUsedMemCurrent);
         EXPECT(used >= live);
         EXPECT(pool_attribute(step.peer, gpuMemPoolAttrUsedMemHigh) >= std::max<uint64_t>(used, step.offset));
         EXPECT(pool_attribute(step.peer, gpuMemPoolAttrReservedMemCurrent) >= used);
         EXPECT(pool_attribute(step.peer, gpuMemPoolAttrReleaseThreshold) == step.value)),
    CALL(expect_empty_pool, EXPECT(pool_attribute(step.peer, gpuMemPoolAttrUsedMemCurrent) == 0)),

    CALL(overask_device,
         void* refused = nullptr;
         EXPECT(NOTED(gpuMalloc(&refused, SIZE_MAX)) != gpuSuccess)),
    CALL(overask_beyond_total,
         size_t available = 0, total = 0;
         MUST(gpuMemGetInfo(&available, &total));
         void* refused = nullptr;
         EXPECT(NOTED(gpuMalloc(&refused, total + (1 << 30))) != gpuSuccess)),
    CALL(overask_pinned,
         void* refused = nullptr;
         EXPECT(NOTED(gpuHostAlloc(&refused, SIZE_MAX, gpuHostAllocDefault)) != gpuSuccess)),
    CALL(overask_async,
         void* refused = nullptr;
         EXPECT(NOTED(gpuMallocAsync(&refused, SIZE_MAX, stream[step.stream])) != gpuSuccess)),
    CALL(overask_on_heap, EXPECT(!heap_grants(step.bytes, stream[step.stream]))),
    CALL(clear_error, static_cast<void>(NOTED(gpuGetLastError()))),
    CALL(expect_error,
         EXPECT(NOTED(gpuPeekAtLastError()) != gpuSuccess);
         EXPECT(NOTED(gpuGetLastError()) != gpuSuccess);
         EXPECT(NOTED(gpuGetLastError()) == gpuSuccess)),
    CALL(expect_no_error, MUST(gpuGetLastError())),
    CALL(expect_charged,
         size_t available = 0, total = 0, live = step.bytes;
         MUST(gpuMemGetInfo(&available, &total));
         EXPECT(available + live <= total);
         EXPECT(known_total == 0 || total == known_total);
         known_total = total),
    CALL(mark_figure, board->marked_figure = free_figure()),
    CALL(expect_returned, await_figure(board->marked_figure, INT64_MIN, int64_t(step.bytes), 10)),
    CALL(note_figure, board->noted_figure = free_figure()),
    CALL(expect_taken, await_figure(board->noted_figure, int64_t(step.bytes) / 2, int64_t(step.bytes) * 3 / 2, 2)),
};
// NOLINTEND(*-avoid-c-arrays, cppcoreguidelines-pro-bounds-constant-array-index, cppcoreguidelines-init-variables, readability-isolate-declaration)
// clang-format on

#undef CALL
#undef TEXT_ONLY

static_assert(box_pitch == 512 && box_source_pitch == 1024, "the bodies spell them out");
static_assert(std::size(definitions) == call_count && std::ranges::is_sorted(definitions, {}, &Definition::call));

const Definition& definition_of(Call call) { return *(std::begin(definitions) + static_cast<std::size_t>(call)); }

}  // namespace

void take(const Step& step) {
  if (definition_of(step.call).run == nullptr) {
    throw std::logic_error{"a worker was given a step of the coordinator's"};
  }
  definition_of(step.call).run(step);
}

std::string_view source_of(Call call) { return definition_of(call).source; }

}  // namespace memcert::stress
