#include "memcert/gpu/contexts.hpp"

#include <algorithm>
#include <utility>

#include "gpu/driver_api.hpp"

// A HIP build has no use for the arguments of a call that is CUDA's alone.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace memcert {
namespace {

bool& driver_api_is_chosen() {
  thread_local bool chosen = false;
  return chosen;
}

#ifdef MEMCERT_BACKEND_HIP
using NativeContext = hipCtx_t;
#else
using NativeContext = CUcontext;
#endif

NativeContext native(gpuCtx_t context) { return reinterpret_cast<NativeContext>(context); }
NativeContext* native(gpuCtx_t* context) { return reinterpret_cast<NativeContext*>(context); }

}  // namespace

#ifndef MEMCERT_BACKEND_HIP
void* remembered_driver_function(const char* name, unsigned release) {
  struct Found {
    const char* name;
    void* function;
  };
  thread_local std::array<Found, 128> found{};  // no destructor, since exit handlers make calls
  if (int device = 0;
      found.front().name == nullptr && std::string_view{name} != "cuInit" && cudaGetDevice(&device) == cudaSuccess) {
    static_cast<void>(cudaSetDevice(device));  // if it fails, so does the call that needs the context
  }
  Found& slot = *std::ranges::find_if(found.begin(), found.end() - 1,
                                      [name](const Found& each) { return each.name == name || each.name == nullptr; });
  if (slot.name != name || slot.function == nullptr) {
    slot = {.name = name, .function = driver_function(name, release)};
  }
  return slot.function;
}
#endif

DriverApi::DriverApi(bool chosen) : was_chosen_(std::exchange(driver_api_is_chosen(), chosen)) {}
DriverApi::~DriverApi() { driver_api_is_chosen() = was_chosen_; }
bool DriverApi::is_chosen() { return driver_api_is_chosen(); }

gpuError_t gpuInit() { return CALL_VENDOR(DRIVER_OR_HIP(Init)(0U)); }

gpuError_t gpuDeviceTotalMem(std::size_t* bytes, int device) {
  return CALL_VENDOR(DRIVER_OR_HIP(DeviceTotalMem)(bytes, device));
}

gpuError_t gpuMemsetD8(void* pointer, std::uint8_t value, std::size_t count) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD8)(pointer, value, count));
}

gpuError_t gpuMemsetD16(void* pointer, std::uint16_t value, std::size_t count) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD16)(pointer, value, count));
}

gpuError_t gpuMemsetD32(void* pointer, std::uint32_t value, std::size_t count) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD32)(pointer, static_cast<int>(value), count));
}

gpuError_t gpuMemsetD8Async(void* pointer, std::uint8_t value, std::size_t count, gpuStream_t stream) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD8Async)(pointer, value, count, native(stream)));
}

gpuError_t gpuMemsetD16Async(void* pointer, std::uint16_t value, std::size_t count, gpuStream_t stream) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD16Async)(pointer, value, count, native(stream)));
}

gpuError_t gpuMemsetD32Async(void* pointer, std::uint32_t value, std::size_t count, gpuStream_t stream) {
  return CALL_VENDOR(DRIVER_OR_HIP(MemsetD32Async)(pointer, static_cast<int>(value), count, native(stream)));
}

gpuError_t gpuCtxCreate(gpuCtx_t* context, int device) {
#ifdef MEMCERT_BACKEND_HIP
  return CALL_VENDOR(hipCtxCreate(native(context), 0, device));
#else
  // The form of 12.0, which no header gives this name.
  using Create = CUresult(CUcontext*, CUexecAffinityParam*, int, unsigned, CUdevice);
  return CALL_VENDOR(
      casting_driver_call<Create>("cuCtxCreate", oldest_release)(native(context), nullptr, 0, 0U, device));
#endif
}

gpuError_t gpuCtxDestroy(gpuCtx_t context) { return CALL_VENDOR(DRIVER_OR_HIP(CtxDestroy)(native(context))); }

gpuError_t gpuCtxPushCurrent(gpuCtx_t context) { return CALL_VENDOR(DRIVER_OR_HIP(CtxPushCurrent)(native(context))); }

gpuError_t gpuCtxPopCurrent(gpuCtx_t* context) { return CALL_VENDOR(DRIVER_OR_HIP(CtxPopCurrent)(native(context))); }

gpuError_t gpuCtxSetCurrent(gpuCtx_t context) { return CALL_VENDOR(DRIVER_OR_HIP(CtxSetCurrent)(native(context))); }

gpuError_t gpuCtxGetCurrent(gpuCtx_t* context) { return CALL_VENDOR(DRIVER_OR_HIP(CtxGetCurrent)(native(context))); }

gpuError_t gpuCtxGetDevice(int* device) { return CALL_VENDOR(DRIVER_OR_HIP(CtxGetDevice)(device)); }

gpuError_t gpuCtxEnablePeerAccess(gpuCtx_t peer) {
  return CALL_VENDOR(DRIVER_OR_HIP(CtxEnablePeerAccess)(native(peer), 0U));
}

gpuError_t gpuCtxDisablePeerAccess(gpuCtx_t peer) {
  return CALL_VENDOR(DRIVER_OR_HIP(CtxDisablePeerAccess)(native(peer)));
}

gpuError_t gpuDevicePrimaryCtxRetain(gpuCtx_t* context, int device) {
  return CALL_VENDOR(DRIVER_OR_HIP(DevicePrimaryCtxRetain)(native(context), device));
}

gpuError_t gpuDevicePrimaryCtxRelease(int device) {
  return CALL_VENDOR(DRIVER_OR_HIP(DevicePrimaryCtxRelease)(device));
}

gpuError_t gpuDevicePrimaryCtxReset(int device) { return CALL_VENDOR(DRIVER_OR_HIP(DevicePrimaryCtxReset)(device)); }

gpuError_t gpuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return CALL_VENDOR(DRIVER_OR_HIP(DevicePrimaryCtxGetState)(device, flags, active));
}

gpuError_t gpuModuleLoadData(gpuModule_t* module, const char* ptx) {
  return CUDA_ONLY("a module of PTX", DRIVER_OR_HIP(ModuleLoadData)(module, ptx));
}

gpuError_t gpuModuleUnload(gpuModule_t module) {
  return CUDA_ONLY("a module of PTX", DRIVER_OR_HIP(ModuleUnload)(module));
}

gpuError_t gpuModuleGetGlobal(void** pointer, std::size_t* bytes, gpuModule_t module, const char* name) {
  return CUDA_ONLY("a module of PTX", DRIVER_OR_HIP(ModuleGetGlobal)(pointer, bytes, module, name));
}

#if CUDA_SINCE(12, 8)
#define LIBRARY_CALL(name) TWIN(Library##name, cuLibrary##name)
#else
#define LIBRARY_CALL(name) DRIVER_OR_HIP(Library##name)
#endif

gpuError_t gpuLibraryLoadData(gpuLibrary_t* library, const char* ptx) {
  return CUDA_ONLY("a library of PTX", LIBRARY_CALL(LoadData)(reinterpret_cast<CUlibrary*>(library), ptx, nullptr,
                                                              nullptr, 0U, nullptr, nullptr, 0U));
}

gpuError_t gpuLibraryUnload(gpuLibrary_t library) {
  return CUDA_ONLY("a library of PTX", LIBRARY_CALL(Unload)(reinterpret_cast<CUlibrary>(library)));
}

gpuError_t gpuLibraryGetGlobal(void** pointer, std::size_t* bytes, gpuLibrary_t library, const char* name) {
  return CUDA_ONLY("a library of PTX",
                   LIBRARY_CALL(GetGlobal)(pointer, bytes, reinterpret_cast<CUlibrary>(library), name));
}

gpuError_t gpuLibraryGetManaged(void** pointer, std::size_t* bytes, gpuLibrary_t library, const char* name) {
  return CUDA_ONLY("a library of PTX",
                   LIBRARY_CALL(GetManaged)(pointer, bytes, reinterpret_cast<CUlibrary>(library), name));
}

}  // namespace memcert

#pragma GCC diagnostic pop
