#pragma once

// The neutral API's part for memory that is not plainly on one device: on the host or a NUMA node, managed by location,
// shared through a fabric, bound to a multicast object, or of one of AMD's kinds.

#include <span>

#include "memcert/gpu/api.hpp"

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): the names and shapes follow the vendors'
namespace memcert {

struct gpuMemLocation {
  gpuMemLocationType type = gpuMemLocationTypeDevice;
  int id = 0;
};

struct gpuMemAccessDesc {
  gpuMemLocation location;
  gpuMemAccessFlags flags = gpuMemAccessFlagsProtReadWrite;
};

// gpuMemSetAccess and gpuMemPoolSetAccess, with several descriptors in one call.
gpuError_t gpuMemSetAccessList(void* pointer, std::size_t bytes, std::span<const gpuMemAccessDesc> list);
gpuError_t gpuMemPoolSetAccessList(gpuMemPool_t pool, std::span<const gpuMemAccessDesc> list);

// gpuGraphAddMemAllocNode, with access descriptors.
gpuError_t gpuGraphAddMemAllocNodeWithAccess(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                             const gpuMemProps& properties, std::span<const gpuMemAccessDesc> list,
                                             std::size_t bytes, void** pointer);

gpuError_t gpuMemGetDefaultMemPool(gpuMemPool_t* pool, gpuMemLocation location, gpuMemAllocationType type);
gpuError_t gpuMemGetMemPool(gpuMemPool_t* pool, gpuMemLocation location, gpuMemAllocationType type);
gpuError_t gpuMemSetMemPool(gpuMemLocation location, gpuMemAllocationType type, gpuMemPool_t pool);

gpuError_t gpuMemPrefetchAsync_v2(const void* pointer, std::size_t bytes, gpuMemLocation location, gpuStream_t stream);
gpuError_t gpuMemAdvise_v2(const void* pointer, std::size_t bytes, gpuMemoryAdvise advice, gpuMemLocation location);

// A location holds for the ranges from its first up to that of the next.
struct gpuMemBatch {
  std::span<void*> pointers;
  std::span<std::size_t> sizes;
  std::span<gpuMemLocation> locations{};
  std::span<std::size_t> firsts{};
};

gpuError_t gpuMemPrefetchBatchAsync(const gpuMemBatch& batch, gpuStream_t stream);
gpuError_t gpuMemDiscardBatchAsync(const gpuMemBatch& batch, gpuStream_t stream);
gpuError_t gpuMemDiscardAndPrefetchBatchAsync(const gpuMemBatch& batch, gpuStream_t stream);

enum gpuMemcpySrcAccessOrder : int {
  gpuMemcpySrcAccessOrderInvalid = 0,
  gpuMemcpySrcAccessOrderStream = 1,
  gpuMemcpySrcAccessOrderDuringApiCall = 2,
  gpuMemcpySrcAccessOrderAny = 3,
};

struct gpuMemcpyAttributes {
  gpuMemcpySrcAccessOrder srcAccessOrder = gpuMemcpySrcAccessOrderStream;
  gpuMemLocation srcLocHint{.type = {}};
  gpuMemLocation dstLocHint{.type = {}};
  unsigned flags = 0;
};

// Attributes hold for the copies from their first up to that of the next.
struct gpuMemcpyBatch {
  std::span<void*> destinations;
  std::span<const void*> sources;
  std::span<std::size_t> sizes;
  std::span<gpuMemcpyAttributes> attributes;
  std::span<std::size_t> firsts;
};

gpuError_t gpuMemcpyBatchAsync(const gpuMemcpyBatch& batch, gpuStream_t stream);

struct gpuMemFabricHandle_t {
  std::array<unsigned char, 64> bytes{};
};

// gpuMemExportToShareableHandle and its import, with gpuMemHandleTypeFabric.
gpuError_t gpuMemExportToFabricHandle(gpuMemFabricHandle_t* fabric, gpuMemHandle_t handle);
gpuError_t gpuMemImportFromFabricHandle(gpuMemHandle_t* handle, gpuMemFabricHandle_t fabric);
// The same for a pool.
gpuError_t gpuMemPoolExportToFabricHandle(gpuMemFabricHandle_t* fabric, gpuMemPool_t pool);
gpuError_t gpuMemPoolImportFromFabricHandle(gpuMemPool_t* pool, gpuMemFabricHandle_t fabric);

// A multicast object ends with gpuMemRelease.
gpuError_t gpuMulticastGetGranularity(std::size_t* granularity, unsigned devices, gpuMemGranularity option);
gpuError_t gpuMulticastCreate(gpuMemHandle_t* object, unsigned devices, std::size_t bytes);
gpuError_t gpuMulticastAddDevice(gpuMemHandle_t object, int device);
gpuError_t gpuMulticastBindMem(gpuMemHandle_t object, std::size_t offset, gpuMemHandle_t memory, std::size_t bytes);
gpuError_t gpuMulticastBindAddr(gpuMemHandle_t object, std::size_t offset, void* pointer, std::size_t bytes);
gpuError_t gpuMulticastUnbind(gpuMemHandle_t object, int device, std::size_t offset, std::size_t bytes);

inline constexpr unsigned gpuDeviceMallocDefault = 0;
inline constexpr unsigned gpuDeviceMallocFinegrained = 1;
inline constexpr unsigned gpuDeviceMallocUncached = 3;

// CUDA has only the default kind, which cuMemAlloc gives.
gpuError_t gpuExtMallocWithFlags(void** pointer, std::size_t bytes, unsigned flags);
gpuError_t gpuMemFree(void* pointer);  // cuMemFree or hipFree

}  // namespace memcert
// NOLINTEND(readability-identifier-naming, performance-enum-size)
