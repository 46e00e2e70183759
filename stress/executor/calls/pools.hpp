#pragma once

// Stream-ordered allocation, from pools and in graphs. `peer` is the number of a pool.

#include <algorithm>

#include "executor/calls/contents.hpp"
#include "executor/calls/ipc.hpp"

namespace memcert::stress {

inline std::array<gpuMemPool_t, pool_count> pool{};

inline void allocate_async(const Step& step) {
  MUST(gpuMallocAsync(&buffer[step.buffer], step.bytes, stream[step.stream]));
}

inline void allocate_from_pool(const Step& step) {
  MUST(gpuMallocFromPoolAsync(&buffer[step.buffer], step.bytes, pool[step.peer], stream[step.stream]));
}

inline void free_async(const Step& step) { MUST(gpuFreeAsync(buffer[step.buffer], stream[step.stream])); }

inline void malloc_free_async_loop(const Step& step) {
  for (std::uint64_t round = 0; round < step.value; ++round) {
    void* pointer = nullptr;
    MUST(gpuMallocAsync(&pointer, step.bytes, stream[step.stream]));
    MUST(gpuFreeAsync(pointer, stream[step.stream]));
  }
}

inline void malloc_async_too_much(const Step& step) {
  void* refused = nullptr;
  EXPECT(TRACKED(gpuMallocAsync(&refused, SIZE_MAX, stream[step.stream])) != gpuSuccess);
}

inline void create_pool(const Step& step) {
  const gpuMemProps properties = allocation_properties(step.value != 0);
  MUST(gpuMemPoolCreate(&pool[step.peer], &properties));
}

// At first only the host has access to it.
inline void create_host_pool(const Step& step) {
  const gpuMemProps properties = host_properties(false);
  MUST(gpuMemPoolCreate(&pool[step.peer], &properties));
  MUST(gpuMemPoolSetAccess(pool[step.peer], device, gpuMemAccessFlagsProtReadWrite));
}

inline void find_managed_pool(const Step& step) {
  MUST(gpuMemGetDefaultMemPool(&pool[step.peer], {gpuMemLocationTypeDevice, device}, gpuMemAllocationTypeManaged));
}

inline void find_default_pool(const Step& step) { MUST(gpuDeviceGetDefaultMemPool(&pool[step.peer], device)); }
inline void destroy_pool(const Step& step) { MUST(gpuMemPoolDestroy(pool[step.peer])); }
inline void select_pool(const Step& step) { MUST(gpuDeviceSetMemPool(device, pool[step.peer])); }
inline void trim_pool(const Step& step) { MUST(gpuMemPoolTrimTo(pool[step.peer], step.bytes)); }

inline void expect_current_pool(const Step& step) {
  gpuMemPool_t current = nullptr;
  MUST(gpuDeviceGetMemPool(&current, device));
  EXPECT(current == pool[step.peer]);
}

inline std::uint64_t pool_attribute(const Step& step, gpuMemPoolAttr attribute) {
  std::uint64_t value = 0;
  MUST(gpuMemPoolGetAttribute(pool[step.peer], attribute, &value));
  return value;
}

inline void trim_pool_to_minimum(const Step& step) {
  const std::uint64_t before = pool_attribute(step, gpuMemPoolAttrReservedMemCurrent);
  trim_pool(step);
  EXPECT(pool_attribute(step, gpuMemPoolAttrReservedMemCurrent) >= std::min<std::uint64_t>(before, step.bytes));
}

inline void expect_nothing_reserved(const Step& step) {
  EXPECT(pool_attribute(step, gpuMemPoolAttrReservedMemCurrent) == 0);
}

inline void expect_empty_pool(const Step& step) { EXPECT(pool_attribute(step, gpuMemPoolAttrUsedMemCurrent) == 0); }

// `bytes` are live, `offset` is the largest allocation so far, and `value` the release threshold.
inline void expect_pool_usage(const Step& step) {
  const std::uint64_t used = pool_attribute(step, gpuMemPoolAttrUsedMemCurrent);
  EXPECT(used >= step.bytes);
  EXPECT(pool_attribute(step, gpuMemPoolAttrUsedMemHigh) >= std::max<std::uint64_t>(used, step.offset));
  EXPECT(pool_attribute(step, gpuMemPoolAttrReservedMemCurrent) >= used);
  EXPECT(pool_attribute(step, gpuMemPoolAttrReleaseThreshold) == step.value);
}

inline void set_threshold(const Step& step) {
  std::uint64_t threshold = step.value;
  MUST(gpuMemPoolSetAttribute(pool[step.peer], gpuMemPoolAttrReleaseThreshold, &threshold));
}

// `offset` is the attribute.
inline void set_reuse_policy(const Step& step) {
  int allowed = static_cast<int>(step.value);
  MUST(gpuMemPoolSetAttribute(pool[step.peer], static_cast<gpuMemPoolAttr>(step.offset), &allowed));
}

inline void expect_reuse_policy(const Step& step) {
  int allowed = -1;
  MUST(gpuMemPoolGetAttribute(pool[step.peer], static_cast<gpuMemPoolAttr>(step.offset), &allowed));
  EXPECT(allowed == static_cast<int>(step.value));
}

// The file descriptors stay open: HIP hands out the pool's own, and neither vendor says when an importer may close its.
inline void send_pool(const Step& step) {
  int fd = -1;
  MUST(gpuMemPoolExportToShareableHandle(&fd, pool[step.peer]));
  send_fd(fd);
}

inline void receive_pool(const Step& step) {
  MUST(gpuMemPoolImportFromShareableHandle(&pool[step.peer], receive_fd()));
  MUST(gpuMemPoolSetAccess(pool[step.peer], device, gpuMemAccessFlagsProtReadWrite));
}

inline void export_from_pool(const Step& step) {
  MUST(gpuMemPoolExportPointer(&shared->pool_pointer, buffer[step.buffer]));
}

inline void import_from_pool(const Step& step) {
  MUST(gpuMemPoolImportPointer(&buffer[step.buffer], pool[step.peer], &shared->pool_pointer));
}

inline void launch_and_destroy(gpuGraph_t graph, gpuStream_t queue, unsigned launches) {
  gpuGraphExec_t executable = nullptr;
  MUST(gpuGraphInstantiateWithFlags(&executable, graph, 0));
  for (unsigned count = 0; count < launches; ++count) {
    MUST(gpuGraphLaunch(executable, queue));
  }
  MUST(gpuGraphExecDestroy(executable));
  MUST(gpuGraphDestroy(graph));
}

template <typename Work>
void capture_and_launch(gpuStream_t queue, unsigned launches, Work work) {
  gpuGraph_t graph = nullptr;
  MUST(gpuStreamBeginCapture(queue, gpuStreamCaptureModeRelaxed));
  work();
  MUST(gpuStreamEndCapture(queue, &graph));
  launch_and_destroy(graph, queue, launches);
}

inline void allocate_in_graph(const Step& step) {
  capture_and_launch(stream[step.stream], 1, [&] { allocate_async(step); });
}

inline void allocate_by_node(const Step& step) {
  gpuGraph_t graph = nullptr;
  gpuGraphNode_t node = nullptr;
  MUST(gpuGraphCreate(&graph, 0));
  MUST(gpuGraphAddMemAllocNode(&node, graph, nullptr, allocation_properties(false), step.bytes, &buffer[step.buffer]));
  launch_and_destroy(graph, stream[step.stream], 1);
}

inline void free_in_graph(const Step& step) {
  capture_and_launch(stream[step.stream], 1, [&] { free_async(step); });
}

inline void fill_in_graph(const Step& step) {
  gpuStream_t queue = stream[step.stream];
  capture_and_launch(queue, 2, [&] {
    void* temporary = nullptr;
    MUST(gpuMallocAsync(&temporary, step.bytes, queue));
    MUST(launch_fill(temporary, step.bytes, pattern_of(step), queue));
    MUST(launch_copy(device_at(step.buffer, step.offset), temporary, step.bytes, queue));
    MUST(gpuFreeAsync(temporary, queue));
  });
}

inline void trim_graph_memory(const Step& /*step*/) { MUST(gpuDeviceGraphMemTrim(device)); }

}  // namespace memcert::stress
