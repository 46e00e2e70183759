#pragma once

// The neutral API's part for CUDA's driver API and HIP's counterparts: contexts, modules and libraries.
// A thread's first driver call makes the primary context current, as a runtime call would, unless that call is gpuInit.

#include "memcert/gpu/api.hpp"

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): the names and shapes follow the vendors'
namespace memcert {

// While one lives, this thread's neutral calls go to their twins in the driver API: gpuMalloc is cuMemAlloc. HIP has
// such second names only for pitched memory, pinned memory and arrays.
class DriverApi {
 public:
  explicit DriverApi(bool chosen = true);
  DriverApi(const DriverApi&) = delete;
  DriverApi& operator=(const DriverApi&) = delete;
  DriverApi(DriverApi&&) = delete;
  DriverApi& operator=(DriverApi&&) = delete;
  ~DriverApi();

  [[nodiscard]] static bool is_chosen();

 private:
  bool was_chosen_;
};

using gpuCtx_t = struct GpuContext*;
using gpuModule_t = struct GpuModule*;
using gpuLibrary_t = struct GpuLibrary*;

gpuError_t gpuInit();
gpuError_t gpuDeviceTotalMem(std::size_t* bytes, int device);
gpuError_t gpuMemsetD8(void* pointer, std::uint8_t value, std::size_t count);
gpuError_t gpuMemsetD16(void* pointer, std::uint16_t value, std::size_t count);
gpuError_t gpuMemsetD32(void* pointer, std::uint32_t value, std::size_t count);
gpuError_t gpuMemsetD8Async(void* pointer, std::uint8_t value, std::size_t count, gpuStream_t stream);
gpuError_t gpuMemsetD16Async(void* pointer, std::uint16_t value, std::size_t count, gpuStream_t stream);
gpuError_t gpuMemsetD32Async(void* pointer, std::uint32_t value, std::size_t count, gpuStream_t stream);

gpuError_t gpuCtxCreate(gpuCtx_t* context, int device);
gpuError_t gpuCtxDestroy(gpuCtx_t context);
gpuError_t gpuCtxPushCurrent(gpuCtx_t context);
gpuError_t gpuCtxPopCurrent(gpuCtx_t* context);
gpuError_t gpuCtxSetCurrent(gpuCtx_t context);
gpuError_t gpuCtxGetCurrent(gpuCtx_t* context);
gpuError_t gpuCtxGetDevice(int* device);
gpuError_t gpuCtxEnablePeerAccess(gpuCtx_t peer);
gpuError_t gpuCtxDisablePeerAccess(gpuCtx_t peer);

gpuError_t gpuDevicePrimaryCtxRetain(gpuCtx_t* context, int device);
gpuError_t gpuDevicePrimaryCtxRelease(int device);
gpuError_t gpuDevicePrimaryCtxReset(int device);
gpuError_t gpuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active);

// These take PTX, so they are CUDA's alone. A library is the runtime API's from 12.8, and otherwise the driver API's.
gpuError_t gpuModuleLoadData(gpuModule_t* module, const char* ptx);
gpuError_t gpuModuleUnload(gpuModule_t module);
gpuError_t gpuModuleGetGlobal(void** pointer, std::size_t* bytes, gpuModule_t module, const char* name);
gpuError_t gpuLibraryLoadData(gpuLibrary_t* library, const char* ptx);
gpuError_t gpuLibraryUnload(gpuLibrary_t library);
gpuError_t gpuLibraryGetGlobal(void** pointer, std::size_t* bytes, gpuLibrary_t library, const char* name);
gpuError_t gpuLibraryGetManaged(void** pointer, std::size_t* bytes, gpuLibrary_t library, const char* name);

}  // namespace memcert
// NOLINTEND(readability-identifier-naming, performance-enum-size)
