#include "memcert/gpu/locations.hpp"

#include "gpu/driver_api.hpp"

// A build that lacks a call has no use for its arguments.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

#if CUDA_SINCE(13, 0)
#define CALL_SINCE_13_0(name, ...) CALL_VENDOR(TWIN_SINCE(name, cu##name, 13000)(__VA_ARGS__))
#else
#define CALL_SINCE_13_0(name, ...) absent_call("gpu" #name)
#endif

#if CUDA_SINCE(12, 1)
#define CALL_MULTICAST(name, ...) CALL_VENDOR(DRIVER_SINCE(cuMulticast##name, 12010)(__VA_ARGS__))
#else
#define CALL_MULTICAST(name, ...) absent_call("gpuMulticast" #name)
#endif

namespace memcert {
namespace {

static_assert(sizeof(gpuMemLocation) == sizeof(VENDOR(MemLocation)));
static_assert(sizeof(gpuMemAccessDesc) == sizeof(VENDOR(MemAccessDesc)));

[[maybe_unused]] VENDOR(MemLocation) * native(gpuMemLocation* location) {
  return reinterpret_cast<VENDOR(MemLocation)*>(location);
}

[[maybe_unused]] VENDOR(MemAllocationType) native(gpuMemAllocationType type) {
  return static_cast<VENDOR(MemAllocationType)>(type);
}

const VENDOR(MemAccessDesc) * native(std::span<const gpuMemAccessDesc> list) {
  return reinterpret_cast<const VENDOR(MemAccessDesc)*>(list.data());
}

#if CUDA_SINCE(12, 1)
CUmulticastObjectProp multicast_properties(unsigned devices, std::size_t bytes) {
  return {.numDevices = devices, .size = bytes, .handleTypes = 0, .flags = 0};
}
#endif

}  // namespace

gpuError_t gpuMemSetAccessList(void* pointer, std::size_t bytes, std::span<const gpuMemAccessDesc> list) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemSetAccess)(pointer, bytes, native(list), list.size()));
}

gpuError_t gpuMemPoolSetAccessList(gpuMemPool_t pool, std::span<const gpuMemAccessDesc> list) {
  return CALL_VENDOR(TWIN(MemPoolSetAccess, cuMemPoolSetAccess)(native(pool), native(list), list.size()));
}

gpuError_t gpuMemGetDefaultMemPool(gpuMemPool_t* pool, gpuMemLocation location, gpuMemAllocationType type) {
  return CALL_SINCE_13_0(MemGetDefaultMemPool, native(pool), native(&location), native(type));
}

gpuError_t gpuMemGetMemPool(gpuMemPool_t* pool, gpuMemLocation location, gpuMemAllocationType type) {
  return CALL_SINCE_13_0(MemGetMemPool, native(pool), native(&location), native(type));
}

gpuError_t gpuMemSetMemPool(gpuMemLocation location, gpuMemAllocationType type, gpuMemPool_t pool) {
  return CALL_SINCE_13_0(MemSetMemPool, native(&location), native(type), native(pool));
}

// CUDA 13 dropped the suffix of these two from the runtime's names.
#if CUDA_SINCE(13, 0)
#define CALL_HINT(name, ...) CALL_VENDOR(TWIN_CALL(name, "cu" #name, decltype(::cu##name##_v2), 12020)(__VA_ARGS__))
#elif CUDA_SINCE(12, 2)
#define CALL_HINT(name, ...) \
  CALL_VENDOR(TWIN_CALL(name##_v2, "cu" #name, decltype(::cu##name##_v2), 12020)(__VA_ARGS__))
#else
#define CALL_HINT(name, ...) absent_call("gpu" #name "_v2")
#endif

gpuError_t gpuMemPrefetchAsync_v2(const void* pointer, std::size_t bytes, gpuMemLocation location, gpuStream_t stream) {
  return CALL_HINT(MemPrefetchAsync, pointer, bytes, std::bit_cast<cudaMemLocation>(location), 0U, native(stream));
}

gpuError_t gpuMemAdvise_v2(const void* pointer, std::size_t bytes, gpuMemoryAdvise advice, gpuMemLocation location) {
  return CALL_HINT(MemAdvise, pointer, bytes, static_cast<cudaMemoryAdvise>(advice),
                   std::bit_cast<cudaMemLocation>(location));
}

gpuError_t gpuMemPrefetchBatchAsync(const gpuMemBatch& batch, gpuStream_t stream) {
  return CALL_SINCE_13_0(MemPrefetchBatchAsync, batch.pointers.data(), batch.sizes.data(), batch.pointers.size(),
                         native(batch.locations.data()), batch.firsts.data(), batch.locations.size(), 0ULL,
                         native(stream));
}

gpuError_t gpuMemDiscardBatchAsync(const gpuMemBatch& batch, gpuStream_t stream) {
  return CALL_SINCE_13_0(MemDiscardBatchAsync, batch.pointers.data(), batch.sizes.data(), batch.pointers.size(), 0ULL,
                         native(stream));
}

gpuError_t gpuMemDiscardAndPrefetchBatchAsync(const gpuMemBatch& batch, gpuStream_t stream) {
  return CALL_SINCE_13_0(MemDiscardAndPrefetchBatchAsync, batch.pointers.data(), batch.sizes.data(),
                         batch.pointers.size(), native(batch.locations.data()), batch.firsts.data(),
                         batch.locations.size(), 0ULL, native(stream));
}

gpuError_t gpuMemcpyBatchAsync(const gpuMemcpyBatch& batch, gpuStream_t stream) {
#if CUDA_SINCE(13, 0)
  static_assert(sizeof(gpuMemcpyAttributes) == sizeof(cudaMemcpyAttributes));
#endif
  return CALL_SINCE_13_0(MemcpyBatchAsync, batch.destinations.data(), batch.sources.data(), batch.sizes.data(),
                         batch.sizes.size(), reinterpret_cast<cudaMemcpyAttributes*>(batch.attributes.data()),
                         batch.firsts.data(), batch.attributes.size(), native(stream));
}

gpuError_t gpuMemExportToFabricHandle(gpuMemFabricHandle_t* fabric, gpuMemHandle_t handle) {
  return CUDA_ONLY("fabric handles",
                   DRIVER_OR_HIP(MemExportToShareableHandle)(fabric, handle, gpuMemHandleTypeFabric, 0ULL));
}

gpuError_t gpuMemImportFromFabricHandle(gpuMemHandle_t* handle, gpuMemFabricHandle_t fabric) {
  return CUDA_ONLY("fabric handles",
                   DRIVER_OR_HIP(MemImportFromShareableHandle)(handle, &fabric, gpuMemHandleTypeFabric));
}

gpuError_t gpuMemPoolExportToFabricHandle(gpuMemFabricHandle_t* fabric, gpuMemPool_t pool) {
  return CUDA_ONLY("fabric handles",
                   TWIN(MemPoolExportToShareableHandle, cuMemPoolExportToShareableHandle)(
                       fabric, native(pool), std::bit_cast<cudaMemAllocationHandleType>(gpuMemHandleTypeFabric), 0U));
}

gpuError_t gpuMemPoolImportFromFabricHandle(gpuMemPool_t* pool, gpuMemFabricHandle_t fabric) {
  return CUDA_ONLY("fabric handles",
                   TWIN(MemPoolImportFromShareableHandle, cuMemPoolImportFromShareableHandle)(
                       native(pool), &fabric, std::bit_cast<cudaMemAllocationHandleType>(gpuMemHandleTypeFabric), 0U));
}

gpuError_t gpuMulticastGetGranularity(std::size_t* granularity, unsigned devices, gpuMemGranularity option) {
#if CUDA_SINCE(12, 1)
  const CUmulticastObjectProp properties = multicast_properties(devices, 0);
#endif
  return CALL_MULTICAST(GetGranularity, granularity, &properties, option);
}

gpuError_t gpuMulticastCreate(gpuMemHandle_t* object, unsigned devices, std::size_t bytes) {
#if CUDA_SINCE(12, 1)
  const CUmulticastObjectProp properties = multicast_properties(devices, bytes);
#endif
  return CALL_MULTICAST(Create, object, &properties);
}

gpuError_t gpuMulticastAddDevice(gpuMemHandle_t object, int device) {
  return CALL_MULTICAST(AddDevice, object, device);
}

gpuError_t gpuMulticastBindMem(gpuMemHandle_t object, std::size_t offset, gpuMemHandle_t memory, std::size_t bytes) {
  return CALL_MULTICAST(BindMem, object, offset, memory, std::size_t{0}, bytes, 0ULL);
}

gpuError_t gpuMulticastBindAddr(gpuMemHandle_t object, std::size_t offset, void* pointer, std::size_t bytes) {
  return CALL_MULTICAST(BindAddr, object, offset, pointer, bytes, 0ULL);
}

gpuError_t gpuMulticastUnbind(gpuMemHandle_t object, int device, std::size_t offset, std::size_t bytes) {
  return CALL_MULTICAST(Unbind, object, device, offset, bytes);
}

gpuError_t gpuExtMallocWithFlags(void** pointer, std::size_t bytes, unsigned flags) {
#ifdef MEMCERT_BACKEND_HIP
  return CALL_VENDOR(hipExtMallocWithFlags(pointer, bytes, flags));
#else
  return flags == gpuDeviceMallocDefault ? CALL_VENDOR(DRIVER_OR_HIP(MemAlloc)(pointer, bytes))
                                         : absent_call("hipExtMallocWithFlags in a CUDA build");
#endif
}

gpuError_t gpuMemFree(void* pointer) {
  const DriverApi driver_api;
  return gpuFree(pointer);
}

}  // namespace memcert

#pragma GCC diagnostic pop
