#pragma once

// The neutral API's part for arrays and mipmapped arrays. Under a DriverApi, all but the copies use the driver API's
// twins, which HIP has too.

#include "memcert/gpu/types.hpp"

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): the names and shapes follow the vendors'
namespace memcert {

using gpuArray_t = struct GpuArray*;
using gpuMipmappedArray_t = struct GpuMipmappedArray*;

enum gpuArrayFormat : int {
  gpuArrayFormatInvalid = 0,
  gpuArrayFormatUnsignedInt8 = 0x01,
  gpuArrayFormatUnsignedInt16 = 0x02,
  gpuArrayFormatUnsignedInt32 = 0x03,
  gpuArrayFormatSignedInt8 = 0x08,
  gpuArrayFormatSignedInt16 = 0x09,
  gpuArrayFormatSignedInt32 = 0x0a,
  gpuArrayFormatHalf = 0x10,
  gpuArrayFormatFloat = 0x20,
  gpuArrayFormatNV12 = 0xb0,  // CUDA's alone; it has three channels
};

inline constexpr unsigned gpuArrayLayered = 0x01;
inline constexpr unsigned gpuArraySurfaceLoadStore = 0x02;
inline constexpr unsigned gpuArrayCubemap = 0x04;
inline constexpr unsigned gpuArraySparse = 0x40;
inline constexpr unsigned gpuArrayDeferredMapping = 0x80;

// The driver API's form, which is translated for the runtime API.
struct gpuArrayDescriptor {
  gpuExtent extent;  // in elements, and 0 where the array has no such dimension
  gpuArrayFormat format = gpuArrayFormatUnsignedInt32;
  unsigned channels = 1;
  unsigned flags = 0;
};

struct gpuPos {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t z = 0;
};

// One end of a copy: a position in an array, or else linear memory.
struct gpuMemcpy3DOperand {
  gpuArray_t array = nullptr;
  gpuPos position{};
  gpuPitchedPtr pointer{};
};

struct gpuArrayMemoryRequirements {
  std::size_t size = 0;
  std::size_t alignment = 0;
};

struct gpuArraySparseProperties {
  gpuExtent tileExtent;  // in elements
  unsigned miptailFirstLevel = 0;
  std::size_t miptailSize = 0;
};

// An array with deferred mapping is mapped whole, whatever part this names.
struct gpuArrayMapInfo {
  gpuArray_t array = nullptr;
  gpuMipmappedArray_t mipmap = nullptr;
  unsigned level = 0;
  gpuPos offset{};
  gpuExtent extent{};
  std::size_t miptailSize = 0;        // unless it is zero, the mip tail takes the place of the three above
  gpuMemHandle_t tilePool = nullptr;  // null unmaps
  std::size_t tilePoolOffset = 0;
  int device = 0;
};

[[nodiscard]] std::size_t channel_bytes(gpuArrayFormat format);

// For one or two dimensions. The driver API's twin takes no flags.
gpuError_t gpuMallocArray(gpuArray_t* array, const gpuArrayDescriptor& descriptor);
gpuError_t gpuMalloc3DArray(gpuArray_t* array, const gpuArrayDescriptor& descriptor);
gpuError_t gpuFreeArray(gpuArray_t array);
gpuError_t gpuArrayGetInfo(gpuArrayDescriptor& descriptor, gpuArray_t array);
// The driver API's alone. It leaves the depth and the flags zero.
gpuError_t gpuArrayGetDescriptor(gpuArrayDescriptor& descriptor, gpuArray_t array);

gpuError_t gpuMallocMipmappedArray(gpuMipmappedArray_t* mipmap, const gpuArrayDescriptor& descriptor, unsigned levels);
gpuError_t gpuFreeMipmappedArray(gpuMipmappedArray_t mipmap);
gpuError_t gpuGetMipmappedArrayLevel(gpuArray_t* array, gpuMipmappedArray_t mipmap, unsigned level);

// The extent is in elements.
gpuError_t gpuMemcpy3D(const gpuMemcpy3DOperand& to, const gpuMemcpy3DOperand& from, gpuExtent extent,
                       gpuMemcpyKind kind);
gpuError_t gpuMemcpy3DAsync(const gpuMemcpy3DOperand& to, const gpuMemcpy3DOperand& from, gpuExtent extent,
                            gpuMemcpyKind kind, gpuStream_t stream);
// `x` and the width are in bytes.
gpuError_t gpuMemcpy2DToArray(gpuArray_t to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                              std::size_t width, std::size_t height, gpuMemcpyKind kind);
gpuError_t gpuMemcpy2DFromArray(void* to, std::size_t pitch, gpuArray_t from, std::size_t x, std::size_t y,
                                std::size_t width, std::size_t height, gpuMemcpyKind kind);
gpuError_t gpuMemcpy2DToArrayAsync(gpuArray_t to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                                   std::size_t width, std::size_t height, gpuMemcpyKind kind, gpuStream_t stream);
gpuError_t gpuMemcpy2DFromArrayAsync(void* to, std::size_t pitch, gpuArray_t from, std::size_t x, std::size_t y,
                                     std::size_t width, std::size_t height, gpuMemcpyKind kind, gpuStream_t stream);

// HIP has no array that this can map, so a HIP build passes on only `array` and `tilePool`.
gpuError_t gpuMemMapArrayAsync(const gpuArrayMapInfo& info, gpuStream_t stream = nullptr);

// These are CUDA's alone.
gpuError_t gpuArrayGetPlane(gpuArray_t* plane, gpuArray_t array, unsigned index);
gpuError_t gpuArrayGetMemoryRequirements(gpuArrayMemoryRequirements& needs, gpuArray_t array, int device);
gpuError_t gpuMipmappedArrayGetMemoryRequirements(gpuArrayMemoryRequirements& needs, gpuMipmappedArray_t mipmap,
                                                  int device);
gpuError_t gpuArrayGetSparseProperties(gpuArraySparseProperties& properties, gpuArray_t array);
gpuError_t gpuMipmappedArrayGetSparseProperties(gpuArraySparseProperties& properties, gpuMipmappedArray_t mipmap);

}  // namespace memcert
// NOLINTEND(readability-identifier-naming, performance-enum-size)
