#pragma once

// The neutral API: each function makes the vendor's call of the same name, and returns its status unchanged.
// Null pointers and bad values reach the vendor as they are. A call that the installed version lacks skips the case.

#include <cstddef>
#include <cstdint>

#include "memcert/gpu/types.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names follow the vendors'
namespace memcert {

// Errors and versions
const char* gpuGetErrorName(gpuError_t error);  // the neutral name; does not start the runtime
gpuError_t gpuGetLastError();
gpuError_t gpuPeekAtLastError();
gpuError_t gpuRuntimeGetVersion(int* version);
gpuError_t gpuDriverGetVersion(int* version);

// Devices
gpuError_t gpuGetDeviceCount(int* count);
gpuError_t gpuGetDevice(int* device);
gpuError_t gpuSetDevice(int device);
gpuError_t gpuGetDeviceProperties(gpuDeviceProp* properties, int device);
gpuError_t gpuDeviceGetAttribute(int* value, gpuDeviceAttr attribute, int device);
gpuError_t gpuDeviceSynchronize();
gpuError_t gpuDeviceReset();
gpuError_t gpuDeviceGetLimit(std::size_t* value, gpuLimit limit);
gpuError_t gpuDeviceSetLimit(gpuLimit limit, std::size_t value);
gpuError_t gpuDeviceCanAccessPeer(int* can_access, int device, int peer);
gpuError_t gpuDeviceEnablePeerAccess(int peer, unsigned flags = 0);
gpuError_t gpuDeviceDisablePeerAccess(int peer);
gpuError_t gpuMemGetInfo(std::size_t* free, std::size_t* total);

// Streams and events
gpuError_t gpuStreamCreateWithFlags(gpuStream_t* stream, unsigned flags);
gpuError_t gpuStreamDestroy(gpuStream_t stream);
gpuError_t gpuStreamSynchronize(gpuStream_t stream);
gpuError_t gpuStreamQuery(gpuStream_t stream);
gpuError_t gpuStreamWaitEvent(gpuStream_t stream, gpuEvent_t event, unsigned flags = 0);
gpuError_t gpuLaunchHostFunc(gpuStream_t stream, gpuHostFn_t function, void* argument);
gpuError_t gpuEventCreateWithFlags(gpuEvent_t* event, unsigned flags);
gpuError_t gpuEventDestroy(gpuEvent_t event);
gpuError_t gpuEventRecord(gpuEvent_t event, gpuStream_t stream = nullptr);
gpuError_t gpuEventQuery(gpuEvent_t event);
gpuError_t gpuEventSynchronize(gpuEvent_t event);
gpuError_t gpuEventElapsedTime(float* milliseconds, gpuEvent_t start, gpuEvent_t end);

// Device memory
gpuError_t gpuMalloc(void** pointer, std::size_t bytes);
gpuError_t gpuMallocPitch(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height);
gpuError_t gpuMalloc3D(gpuPitchedPtr* pointer, gpuExtent extent);
gpuError_t gpuFree(void* pointer);
gpuError_t gpuPointerGetAttributes(gpuPointerAttributes* attributes, const void* pointer);

// Set and copy
gpuError_t gpuMemset(void* pointer, int value, std::size_t bytes);
gpuError_t gpuMemsetAsync(void* pointer, int value, std::size_t bytes, gpuStream_t stream);
gpuError_t gpuMemset2D(void* pointer, std::size_t pitch, int value, std::size_t width, std::size_t height);
gpuError_t gpuMemset2DAsync(void* pointer, std::size_t pitch, int value, std::size_t width, std::size_t height,
                            gpuStream_t stream);
gpuError_t gpuMemset3D(gpuPitchedPtr pointer, int value, gpuExtent extent);
gpuError_t gpuMemset3DAsync(gpuPitchedPtr pointer, int value, gpuExtent extent, gpuStream_t stream);
gpuError_t gpuMemcpy(void* to, const void* from, std::size_t bytes, gpuMemcpyKind kind);
gpuError_t gpuMemcpyAsync(void* to, const void* from, std::size_t bytes, gpuMemcpyKind kind, gpuStream_t stream);
gpuError_t gpuMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                       std::size_t height, gpuMemcpyKind kind);
gpuError_t gpuMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                            std::size_t height, gpuMemcpyKind kind, gpuStream_t stream);
gpuError_t gpuMemcpy3D(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind);
gpuError_t gpuMemcpy3DAsync(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind,
                            gpuStream_t stream);
gpuError_t gpuMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t bytes);
gpuError_t gpuMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                              gpuStream_t stream);

// Module variables. `symbol` is the host-side address of a __device__ variable, which a kernel file hands out.
gpuError_t gpuGetSymbolAddress(void** pointer, const void* symbol);
gpuError_t gpuGetSymbolSize(std::size_t* bytes, const void* symbol);
gpuError_t gpuMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset = 0);
gpuError_t gpuMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                                  gpuStream_t stream);
gpuError_t gpuMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset = 0);
gpuError_t gpuMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                                    gpuStream_t stream);

// Host memory
gpuError_t gpuMallocHost(void** pointer, std::size_t bytes);
gpuError_t gpuHostAlloc(void** pointer, std::size_t bytes, unsigned flags = gpuHostAllocDefault);  // hipHostMalloc
gpuError_t gpuFreeHost(void* pointer);                                                             // hipHostFree
gpuError_t gpuHostGetFlags(unsigned* flags, void* pointer);
gpuError_t gpuHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags = 0);
gpuError_t gpuHostRegister(void* pointer, std::size_t bytes, unsigned flags = gpuHostRegisterDefault);
gpuError_t gpuHostUnregister(void* pointer);

// Managed memory. `device` may be gpuCpuDeviceId.
gpuError_t gpuMallocManaged(void** pointer, std::size_t bytes, unsigned flags = gpuMemAttachGlobal);
gpuError_t gpuStreamAttachMemAsync(gpuStream_t stream, void* pointer, std::size_t length, unsigned flags);
gpuError_t gpuMemPrefetchAsync(const void* pointer, std::size_t bytes, int device, gpuStream_t stream);
gpuError_t gpuMemAdvise(const void* pointer, std::size_t bytes, gpuMemoryAdvise advice, int device);
gpuError_t gpuMemRangeGetAttribute(void* data, std::size_t data_bytes, gpuMemRangeAttribute attribute,
                                   const void* pointer, std::size_t bytes);
gpuError_t gpuMemRangeGetAttributes(void** data, std::size_t* data_bytes, gpuMemRangeAttribute* attributes,
                                    std::size_t attribute_count, const void* pointer, std::size_t bytes);

// Sharing between processes
gpuError_t gpuIpcGetMemHandle(gpuIpcMemHandle_t* handle, void* pointer);
gpuError_t gpuIpcOpenMemHandle(void** pointer, gpuIpcMemHandle_t handle,
                               unsigned flags = gpuIpcMemLazyEnablePeerAccess);
gpuError_t gpuIpcCloseMemHandle(void* pointer);
gpuError_t gpuIpcGetEventHandle(gpuIpcEventHandle_t* handle, gpuEvent_t event);
gpuError_t gpuIpcOpenEventHandle(gpuEvent_t* event, gpuIpcEventHandle_t handle);

// Stream-ordered pools
gpuError_t gpuMallocAsync(void** pointer, std::size_t bytes, gpuStream_t stream);
gpuError_t gpuMallocFromPoolAsync(void** pointer, std::size_t bytes, gpuMemPool_t pool, gpuStream_t stream);
gpuError_t gpuFreeAsync(void* pointer, gpuStream_t stream);
gpuError_t gpuDeviceGetDefaultMemPool(gpuMemPool_t* pool, int device);
gpuError_t gpuDeviceGetMemPool(gpuMemPool_t* pool, int device);
gpuError_t gpuDeviceSetMemPool(int device, gpuMemPool_t pool);
gpuError_t gpuMemPoolCreate(gpuMemPool_t* pool, const gpuMemProps* properties);
gpuError_t gpuMemPoolDestroy(gpuMemPool_t pool);
gpuError_t gpuMemPoolTrimTo(gpuMemPool_t pool, std::size_t bytes_to_keep);
gpuError_t gpuMemPoolGetAttribute(gpuMemPool_t pool, gpuMemPoolAttr attribute, void* value);
gpuError_t gpuMemPoolSetAttribute(gpuMemPool_t pool, gpuMemPoolAttr attribute, void* value);
gpuError_t gpuMemPoolGetAccess(gpuMemAccessFlags* flags, gpuMemPool_t pool, int device);
gpuError_t gpuMemPoolSetAccess(gpuMemPool_t pool, int device, gpuMemAccessFlags flags);
gpuError_t gpuMemPoolExportToShareableHandle(int* descriptor, gpuMemPool_t pool, unsigned flags = 0);
gpuError_t gpuMemPoolImportFromShareableHandle(gpuMemPool_t* pool, int descriptor, unsigned flags = 0);
gpuError_t gpuMemPoolExportPointer(gpuMemPoolPtrExportData* data, void* pointer);
gpuError_t gpuMemPoolImportPointer(void** pointer, gpuMemPool_t pool, gpuMemPoolPtrExportData* data);

// Virtual memory. On CUDA these are the driver's cuMem* calls, whose codes have the same numbers.
gpuError_t gpuMemGetAllocationGranularity(std::size_t* granularity, const gpuMemProps* properties,
                                          gpuMemGranularity option);
gpuError_t gpuMemAddressReserve(void** pointer, std::size_t bytes, std::size_t alignment = 0, void* hint = nullptr,
                                unsigned long long flags = 0);
gpuError_t gpuMemAddressFree(void* pointer, std::size_t bytes);
gpuError_t gpuMemCreate(gpuMemHandle_t* handle, std::size_t bytes, const gpuMemProps* properties,
                        unsigned long long flags = 0);
gpuError_t gpuMemRelease(gpuMemHandle_t handle);
gpuError_t gpuMemMap(void* pointer, std::size_t bytes, std::size_t offset, gpuMemHandle_t handle,
                     unsigned long long flags = 0);
gpuError_t gpuMemUnmap(void* pointer, std::size_t bytes);
gpuError_t gpuMemSetAccess(void* pointer, std::size_t bytes, int device, gpuMemAccessFlags flags);
gpuError_t gpuMemGetAccess(gpuMemAccessFlags* flags, int device, void* pointer);
gpuError_t gpuMemRetainAllocationHandle(gpuMemHandle_t* handle, void* pointer);
gpuError_t gpuMemGetAllocationPropertiesFromHandle(gpuMemProps* properties, gpuMemHandle_t handle);
gpuError_t gpuMemExportToShareableHandle(int* descriptor, gpuMemHandle_t handle, unsigned long long flags = 0);
gpuError_t gpuMemImportFromShareableHandle(gpuMemHandle_t* handle, int descriptor);

// Graphs. Kernels enter a graph by capture; a captured graph joins a hand-built one as a child.
// A node depends on `after`, or on nothing if that is null.
gpuError_t gpuStreamBeginCapture(gpuStream_t stream, gpuStreamCaptureMode mode = gpuStreamCaptureModeGlobal);
gpuError_t gpuThreadExchangeStreamCaptureMode(gpuStreamCaptureMode* mode);
gpuError_t gpuStreamEndCapture(gpuStream_t stream, gpuGraph_t* graph);
gpuError_t gpuGraphCreate(gpuGraph_t* graph, unsigned flags = 0);
gpuError_t gpuGraphDestroy(gpuGraph_t graph);
gpuError_t gpuGraphClone(gpuGraph_t* clone, gpuGraph_t graph);
gpuError_t gpuGraphGetNodes(gpuGraph_t graph, gpuGraphNode_t* nodes, std::size_t* count);
gpuError_t gpuGraphDestroyNode(gpuGraphNode_t node);
gpuError_t gpuGraphAddChildGraphNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, gpuGraph_t child);
gpuError_t gpuGraphAddMemsetNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* pointer,
                                 std::uint8_t value, std::size_t bytes);
gpuError_t gpuGraphAddMemcpyNode1D(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* to,
                                   const void* from, std::size_t bytes, gpuMemcpyKind kind);
gpuError_t gpuGraphAddMemcpyNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, gpuPitchedPtr to,
                                 gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind);
gpuError_t gpuGraphAddMemcpyNodeToSymbol(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                         const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                                         gpuMemcpyKind kind);
gpuError_t gpuGraphAddMemAllocNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                   const gpuMemProps& properties, std::size_t bytes, void** pointer);
gpuError_t gpuGraphAddMemFreeNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* pointer);
gpuError_t gpuGraphMemAllocNodeGetParams(gpuGraphNode_t node, gpuMemProps& properties, std::size_t& bytes,
                                         void*& pointer);
gpuError_t gpuGraphMemFreeNodeGetParams(gpuGraphNode_t node, void** pointer);
gpuError_t gpuGraphInstantiateWithFlags(gpuGraphExec_t* executable, gpuGraph_t graph, unsigned long long flags = 0);
gpuError_t gpuGraphInstantiateWithParams(gpuGraphExec_t* executable, gpuGraph_t graph, unsigned long long flags,
                                         gpuStream_t upload_stream);
gpuError_t gpuGraphExecDestroy(gpuGraphExec_t executable);
gpuError_t gpuGraphUpload(gpuGraphExec_t executable, gpuStream_t stream);
gpuError_t gpuGraphLaunch(gpuGraphExec_t executable, gpuStream_t stream);
gpuError_t gpuDeviceGraphMemTrim(int device);
gpuError_t gpuDeviceGetGraphMemAttribute(int device, gpuGraphMemAttributeType attribute, std::uint64_t* value);
gpuError_t gpuDeviceSetGraphMemAttribute(int device, gpuGraphMemAttributeType attribute, std::uint64_t* value);

}  // namespace memcert
// NOLINTEND(readability-identifier-naming)
