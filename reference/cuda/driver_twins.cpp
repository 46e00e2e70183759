// The calls of the driver API that the runtime API has too. Their flags and structures are numbered and laid out alike.

#include "cuda/driver_call.hpp"

namespace memcert::reference::front {

static_assert(sizeof(CUmemPoolProps) == sizeof(cudaMemPoolProps));
static_assert(sizeof(CUDA_MEM_ALLOC_NODE_PARAMS) == sizeof(cudaMemAllocNodeParams));
static_assert(int{CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT} == int{cudaGraphMemAttrUsedMemCurrent});

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): a macro names the parameters
TWIN(cuDeviceGetCount, 2000, anywhere, cudaGetDeviceCount, 1)
TWIN(cuDeviceGetPCIBusId, 4010, anywhere, cudaDeviceGetPCIBusId, 3)
TWIN(cuDeviceCanAccessPeer, 4000, anywhere, cudaDeviceCanAccessPeer, 3)
TWIN(cuDeviceGetP2PAttribute, 8000, anywhere, cudaDeviceGetP2PAttribute, 4)
TWIN(cuFlushGPUDirectRDMAWrites, 11030, in_context, cudaDeviceFlushGPUDirectRDMAWrites, 2)
TWIN(cuCtxGetDevice, 2000, in_context, cudaGetDevice, 1)
TWIN(cuCtxGetLimit, 3010, in_context, cudaDeviceGetLimit, 2)
TWIN(cuCtxSetLimit, 3010, in_context, cudaDeviceSetLimit, 2)

TWIN(cuMemGetInfo, 3020, in_context, cudaMemGetInfo, 2)
TWIN(cuMemFree, 3020, in_context, cudaFree, 1)
TWIN(cuMemAllocHost, 3020, in_context, cudaMallocHost, 2)
TWIN(cuMemHostAlloc, 2020, in_context, cudaHostAlloc, 3)
TWIN(cuMemFreeHost, 2000, in_context, cudaFreeHost, 1)
TWIN(cuMemHostRegister, 6050, in_context, cudaHostRegister, 3)
TWIN(cuMemHostUnregister, 4000, in_context, cudaHostUnregister, 1)
TWIN(cuMemHostGetDevicePointer, 3020, in_context, cudaHostGetDevicePointer, 3)
TWIN(cuMemHostGetFlags, 2030, in_context, cudaHostGetFlags, 2)

TWIN(cuMemAllocManaged, 6000, in_context, cudaMallocManaged, 3)
TWIN(cuStreamAttachMemAsync, 6000, in_context, cudaStreamAttachMemAsync, 4)
TWIN(cuMemRangeGetAttribute, 8000, in_context, cudaMemRangeGetAttribute, 5)
TWIN(cuMemRangeGetAttributes, 8000, in_context, cudaMemRangeGetAttributes, 6)

TWIN(cuIpcGetMemHandle, 4010, in_context, cudaIpcGetMemHandle, 2)
TWIN(cuIpcOpenMemHandle, 11000, in_context, cudaIpcOpenMemHandle, 3)
TWIN(cuIpcCloseMemHandle, 4010, in_context, cudaIpcCloseMemHandle, 1)
TWIN(cuIpcGetEventHandle, 4010, in_context, cudaIpcGetEventHandle, 2)
TWIN(cuIpcOpenEventHandle, 4010, in_context, cudaIpcOpenEventHandle, 2)

TWIN(cuMemAllocAsync, 11020, in_context, cudaMallocAsync, 3)
TWIN(cuMemAllocFromPoolAsync, 11020, in_context, cudaMallocFromPoolAsync, 4)
TWIN(cuMemFreeAsync, 11020, in_context, cudaFreeAsync, 2)
TWIN(cuDeviceGetDefaultMemPool, 11020, anywhere, cudaDeviceGetDefaultMemPool, 2)
TWIN(cuDeviceGetMemPool, 11020, anywhere, cudaDeviceGetMemPool, 2)
TWIN(cuDeviceSetMemPool, 11020, anywhere, cudaDeviceSetMemPool, 2)
TWIN(cuMemPoolCreate, 11020, anywhere, cudaMemPoolCreate, 2)
TWIN(cuMemPoolDestroy, 11020, anywhere, cudaMemPoolDestroy, 1)
TWIN(cuMemPoolTrimTo, 11020, anywhere, cudaMemPoolTrimTo, 2)
TWIN(cuMemPoolGetAttribute, 11020, anywhere, cudaMemPoolGetAttribute, 3)
TWIN(cuMemPoolSetAttribute, 11020, anywhere, cudaMemPoolSetAttribute, 3)
TWIN(cuMemPoolGetAccess, 11020, anywhere, cudaMemPoolGetAccess, 3)
TWIN(cuMemPoolSetAccess, 11020, anywhere, cudaMemPoolSetAccess, 3)
TWIN(cuMemPoolExportPointer, 11020, anywhere, cudaMemPoolExportPointer, 2)
TWIN(cuMemPoolImportPointer, 11020, anywhere, cudaMemPoolImportPointer, 3)

TWIN(cuStreamCreate, 2000, in_context, cudaStreamCreateWithFlags, 2)
TWIN(cuStreamDestroy, 4000, in_context, cudaStreamDestroy, 1)
TWIN(cuStreamQuery, 2000, in_context, cudaStreamQuery, 1)
TWIN(cuStreamSynchronize, 2000, in_context, cudaStreamSynchronize, 1)
TWIN(cuStreamWaitEvent, 3020, in_context, cudaStreamWaitEvent, 3)
TWIN(cuLaunchHostFunc, 10000, in_context, cudaLaunchHostFunc, 3)
TWIN(cuEventCreate, 2000, in_context, cudaEventCreateWithFlags, 2)
TWIN(cuEventDestroy, 4000, in_context, cudaEventDestroy, 1)
TWIN(cuEventRecord, 2000, in_context, cudaEventRecord, 2)
TWIN(cuEventQuery, 2000, in_context, cudaEventQuery, 1)
TWIN(cuEventSynchronize, 2000, in_context, cudaEventSynchronize, 1)
TWIN(cuEventElapsedTime, 2000, in_context, cudaEventElapsedTime, 3)

TWIN(cuStreamBeginCapture, 10010, in_context, cudaStreamBeginCapture, 2)
TWIN(cuStreamEndCapture, 10000, in_context, cudaStreamEndCapture, 2)
TWIN(cuGraphCreate, 10000, anywhere, cudaGraphCreate, 2)
TWIN(cuGraphDestroy, 10000, anywhere, cudaGraphDestroy, 1)
TWIN(cuGraphInstantiateWithFlags, 11040, in_context, cudaGraphInstantiateWithFlags, 3)
TWIN(cuGraphLaunch, 10000, in_context, cudaGraphLaunch, 2)
TWIN(cuGraphExecDestroy, 10000, anywhere, cudaGraphExecDestroy, 1)
TWIN(cuGraphAddMemAllocNode, 11040, anywhere, cudaGraphAddMemAllocNode, 5)
TWIN(cuGraphAddMemFreeNode, 11040, anywhere, cudaGraphAddMemFreeNode, 5)
TWIN(cuGraphMemAllocNodeGetParams, 11040, anywhere, cudaGraphMemAllocNodeGetParams, 2)
TWIN(cuGraphMemFreeNodeGetParams, 11040, anywhere, cudaGraphMemFreeNodeGetParams, 2)
TWIN(cuDeviceGraphMemTrim, 11040, anywhere, cudaDeviceGraphMemTrim, 1)
TWIN(cuDeviceGetGraphMemAttribute, 11040, anywhere, cudaDeviceGetGraphMemAttribute, 3)
TWIN(cuDeviceSetGraphMemAttribute, 11040, anywhere, cudaDeviceSetGraphMemAttribute, 3)

#if CUDART_VERSION >= 13000
TWIN(cuMemAdvise, 12020, in_context, cudaMemAdvise, 4)
TWIN(cuMemPrefetchAsync, 12020, in_context, cudaMemPrefetchAsync, 5)
TWIN(cuMemPrefetchBatchAsync, 13000, in_context, cudaMemPrefetchBatchAsync, 8)
TWIN(cuMemDiscardBatchAsync, 13000, in_context, cudaMemDiscardBatchAsync, 5)
TWIN(cuMemDiscardAndPrefetchBatchAsync, 13000, in_context, cudaMemDiscardAndPrefetchBatchAsync, 8)
TWIN(cuMemcpyBatchAsync, 13000, in_context, cudaMemcpyBatchAsync, 8)
TWIN(cuMemGetDefaultMemPool, 13000, anywhere, cudaMemGetDefaultMemPool, 3)
TWIN(cuMemGetMemPool, 13000, anywhere, cudaMemGetMemPool, 3)
TWIN(cuMemSetMemPool, 13000, anywhere, cudaMemSetMemPool, 3)
#else
TWIN(cuMemAdvise, 8000, in_context, cudaMemAdvise, 4)
TWIN(cuMemPrefetchAsync, 8000, in_context, cudaMemPrefetchAsync, 4)
#if CUDART_VERSION >= 12020
TWIN_FORM("cuMemAdvise", cuMemAdvise_v2, 12020, in_context, cudaMemAdvise_v2, 4)
TWIN_FORM("cuMemPrefetchAsync", cuMemPrefetchAsync_v2, 12020, in_context, cudaMemPrefetchAsync_v2, 5)
#endif
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

DRIVER_CALL(cuCtxSynchronize, 2000)() { return twin({"cuCtxSynchronize", in_context}, cudaDeviceSynchronize); }

// Unlike its twin, it refuses a size of zero.
DRIVER_CALL(cuMemAlloc, 3020)(CUdeviceptr* address, std::size_t size) {
  return twin({"cuMemAlloc", in_context}, cudaMalloc, size != 0 ? address : nullptr, size);
}

DRIVER_CALL(cuMemAllocPitch, 3020)(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                                   unsigned element_size) {
  const bool valid = (element_size == 4 || element_size == 8 || element_size == 16) && width != 0 && height != 0;
  return twin({"cuMemAllocPitch", in_context}, cudaMallocPitch, valid ? address : nullptr, pitch, width, height);
}

// These two have wider flags than their twins.
DRIVER_CALL(cuMemPoolExportToShareableHandle, 11020)(void* handle, CUmemoryPool pool, CUmemAllocationHandleType type,
                                                     unsigned long long flags) {
  return twin({"cuMemPoolExportToShareableHandle", anywhere}, cudaMemPoolExportToShareableHandle, handle, pool, type,
              flags != 0 ? 1U : 0U);
}

DRIVER_CALL(cuMemPoolImportFromShareableHandle, 11020)(CUmemoryPool* pool, void* handle, CUmemAllocationHandleType type,
                                                       unsigned long long flags) {
  return twin({"cuMemPoolImportFromShareableHandle", anywhere}, cudaMemPoolImportFromShareableHandle, pool, handle,
              type, flags != 0 ? 1U : 0U);
}

}  // namespace memcert::reference::front
