#include "memcert/gpu/arrays.hpp"

#include <algorithm>

#include "gpu/driver_api.hpp"

// A HIP build has no use for the arguments of a call that is CUDA's alone.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

// CUDA's structures are zeroed before they are filled, though some of their enumerations start at 1.
// NOLINTBEGIN(bugprone-invalid-enum-default-initialization)
namespace memcert {
namespace {

#ifdef MEMCERT_BACKEND_HIP
using ArrayDescriptor2D = HIP_ARRAY_DESCRIPTOR;
using ArrayDescriptor3D = HIP_ARRAY3D_DESCRIPTOR;
#else
using ArrayDescriptor2D = CUDA_ARRAY_DESCRIPTOR;
using ArrayDescriptor3D = CUDA_ARRAY3D_DESCRIPTOR;
#endif

using ChannelDescriptor = VENDOR(ChannelFormatDesc);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#if HIP_BEFORE(5, 6)
#define ARRAY_QUERY(call, name, ...) later_function<hipError_t(__VA_ARGS__)>("hip" #name)
#else
#define ARRAY_QUERY(call, name, ...) call(name)
#endif
// NOLINTEND(bugprone-macro-parentheses)

VENDOR(Array_t) native(gpuArray_t array) { return reinterpret_cast<VENDOR(Array_t)>(array); }
VENDOR(Array_t) * native(gpuArray_t* array) { return reinterpret_cast<VENDOR(Array_t)*>(array); }
VENDOR(MipmappedArray_t) native(gpuMipmappedArray_t mipmap) {
  return reinterpret_cast<VENDOR(MipmappedArray_t)>(mipmap);
}
VENDOR(MipmappedArray_t) * native(gpuMipmappedArray_t* mipmap) {
  return reinterpret_cast<VENDOR(MipmappedArray_t)*>(mipmap);
}

struct ChannelFormat {
  gpuArrayFormat format;
  VENDOR(ChannelFormatKind) kind;
  int bits;
};

constexpr auto channel_formats = std::to_array<ChannelFormat>({
    {gpuArrayFormatUnsignedInt8, VENDOR(ChannelFormatKindUnsigned), 8},
    {gpuArrayFormatUnsignedInt16, VENDOR(ChannelFormatKindUnsigned), 16},
    {gpuArrayFormatUnsignedInt32, VENDOR(ChannelFormatKindUnsigned), 32},
    {gpuArrayFormatSignedInt8, VENDOR(ChannelFormatKindSigned), 8},
    {gpuArrayFormatSignedInt16, VENDOR(ChannelFormatKindSigned), 16},
    {gpuArrayFormatSignedInt32, VENDOR(ChannelFormatKindSigned), 32},
    {gpuArrayFormatHalf, VENDOR(ChannelFormatKindFloat), 16},
    {gpuArrayFormatFloat, VENDOR(ChannelFormatKindFloat), 32},
#ifndef MEMCERT_BACKEND_HIP
    {gpuArrayFormatNV12, cudaChannelFormatKindNV12, 8},
#endif
});

ChannelFormat find_channel_format(auto matches) {
  const auto* const found = std::ranges::find_if(channel_formats, matches);
  return found != channel_formats.end() ? *found
                                        : ChannelFormat{gpuArrayFormatInvalid, VENDOR(ChannelFormatKindNone), 0};
}

ChannelFormat channel_format(gpuArrayFormat format) {
  return find_channel_format([format](const ChannelFormat& row) { return row.format == format; });
}

// An array's descriptor in each form that the vendors' calls take.
struct NativeDescriptors {
  explicit NativeDescriptors(const gpuArrayDescriptor& given) : extent(native(given.extent)) {
    const ChannelFormat row = channel_format(given.format);
    const auto bits = [&](unsigned channel) { return channel < given.channels ? row.bits : 0; };
    const auto format = static_cast<decltype(flat.Format)>(given.format);
    channels = {bits(0), bits(1), bits(2), bits(3), row.kind};
    flat = {extent.width, extent.height, format, given.channels};
    full = {extent.width, extent.height, extent.depth, format, given.channels, given.flags};
  }

  VENDOR(Extent) extent;
  ChannelDescriptor channels{};
  ArrayDescriptor2D flat{};
  ArrayDescriptor3D full{};
};

VENDOR(Memcpy3DParms)
array_copy_parameters(const gpuMemcpy3DOperand& to, const gpuMemcpy3DOperand& from, gpuExtent extent,
                      gpuMemcpyKind kind) {
  VENDOR(Memcpy3DParms) parameters = copy_parameters(to.pointer, from.pointer, extent, kind);
  parameters.dstArray = native(to.array);
  parameters.dstPos = std::bit_cast<VENDOR(Pos)>(to.position);
  parameters.srcArray = native(from.array);
  parameters.srcPos = std::bit_cast<VENDOR(Pos)>(from.position);
  return parameters;
}

#ifndef MEMCERT_BACKEND_HIP

gpuError_t read_requirements(gpuArrayMemoryRequirements& needs, auto query, auto handle, int device) {
  cudaArrayMemoryRequirements found{};
  const gpuError_t status = query(&found, handle, device);
  needs = {.size = found.size, .alignment = found.alignment};
  return status;
}

gpuError_t read_sparse_properties(gpuArraySparseProperties& properties, auto query, auto handle) {
  cudaArraySparseProperties found{};
  const gpuError_t status = query(&found, handle);
  properties = {.tileExtent = {found.tileExtent.width, found.tileExtent.height, found.tileExtent.depth},
                .miptailFirstLevel = found.miptailFirstLevel,
                .miptailSize = found.miptailSize};
  return status;
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): the vendor's structure
CUarrayMapInfo native(const gpuArrayMapInfo& info) {
  const auto narrow = [](std::size_t value) { return static_cast<unsigned>(value); };
  CUarrayMapInfo entry{};
  if (info.mipmap != nullptr) {
    entry.resourceType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    entry.resource.mipmap = reinterpret_cast<CUmipmappedArray>(info.mipmap);
  } else {
    entry.resourceType = CU_RESOURCE_TYPE_ARRAY;
    entry.resource.array = reinterpret_cast<CUarray>(info.array);
  }
  if (info.miptailSize != 0) {
    entry.subresourceType = CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL;
    entry.subresource.miptail = {.layer = 0, .offset = 0, .size = info.miptailSize};
  } else {
    entry.subresource.sparseLevel = {.level = info.level,
                                     .layer = 0,
                                     .offsetX = narrow(info.offset.x),
                                     .offsetY = narrow(info.offset.y),
                                     .offsetZ = narrow(info.offset.z),
                                     .extentWidth = narrow(info.extent.width),
                                     .extentHeight = narrow(info.extent.height),
                                     .extentDepth = narrow(info.extent.depth)};
  }
  entry.memOperationType = info.tilePool != nullptr ? CU_MEM_OPERATION_TYPE_MAP : CU_MEM_OPERATION_TYPE_UNMAP;
  entry.memHandle.memHandle = std::bit_cast<CUmemGenericAllocationHandle>(info.tilePool);
  entry.offset = info.tilePoolOffset;
  entry.deviceBitMask = 1U << static_cast<unsigned>(info.device);
  return entry;
}
// NOLINTEND(cppcoreguidelines-pro-type-union-access)

#else

hipArrayMapInfo native(const gpuArrayMapInfo& info) {
  hipArrayMapInfo entry{};
  entry.resourceType = hipResourceTypeArray;
  entry.resource.array = native(info.array);
  entry.memOperationType = info.tilePool != nullptr ? hipMemOperationTypeMap : hipMemOperationTypeUnmap;
  entry.memHandle.memHandle = reinterpret_cast<hipMemGenericAllocationHandle_t>(info.tilePool);
  entry.deviceBitMask = 1U << static_cast<unsigned>(info.device);
  return entry;
}

#endif

}  // namespace

std::size_t channel_bytes(gpuArrayFormat format) { return static_cast<std::size_t>(channel_format(format).bits) / 8; }

gpuError_t gpuMallocArray(gpuArray_t* array, const gpuArrayDescriptor& descriptor) {
  const NativeDescriptors as{descriptor};
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(ArrayCreate)(native(array), &as.flat));
  }
  return CALL_VENDOR(
      VENDOR(MallocArray)(native(array), &as.channels, as.extent.width, as.extent.height, descriptor.flags));
}

gpuError_t gpuMalloc3DArray(gpuArray_t* array, const gpuArrayDescriptor& descriptor) {
  const NativeDescriptors as{descriptor};
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(Array3DCreate)(native(array), &as.full));
  }
  return CALL_VENDOR(VENDOR(Malloc3DArray)(native(array), &as.channels, as.extent, descriptor.flags));
}

gpuError_t gpuFreeArray(gpuArray_t array) {
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(ArrayDestroy)(native(array)));
  }
  return CALL_VENDOR(VENDOR(FreeArray)(native(array)));
}

gpuError_t gpuArrayGetInfo(gpuArrayDescriptor& descriptor, gpuArray_t array) {
  if (DriverApi::is_chosen()) {
    ArrayDescriptor3D found{};
    const gpuError_t status = CALL_VENDOR(
        ARRAY_QUERY(DRIVER_OR_HIP, Array3DGetDescriptor, ArrayDescriptor3D*, hipArray_t)(&found, native(array)));
    descriptor = {{found.Width, found.Height, found.Depth},
                  static_cast<gpuArrayFormat>(found.Format),
                  found.NumChannels,
                  found.Flags};
    return status;
  }
  ChannelDescriptor found{};
  VENDOR(Extent) extent{};
  const gpuError_t status = CALL_VENDOR(ARRAY_QUERY(VENDOR, ArrayGetInfo, ChannelDescriptor*, hipExtent*, unsigned*,
                                                    hipArray_t)(&found, &extent, &descriptor.flags, native(array)));
  descriptor.extent = std::bit_cast<gpuExtent>(extent);
  descriptor.format =
      find_channel_format([&](const ChannelFormat& row) { return row.kind == found.f && row.bits == found.x; }).format;
  descriptor.channels =
      static_cast<unsigned>(std::ranges::count(std::array{found.x, found.y, found.z, found.w}, found.x));
  return status;
}

gpuError_t gpuArrayGetDescriptor(gpuArrayDescriptor& descriptor, gpuArray_t array) {
  ArrayDescriptor2D found{};
  const gpuError_t status = CALL_VENDOR(
      ARRAY_QUERY(DRIVER_OR_HIP, ArrayGetDescriptor, ArrayDescriptor2D*, hipArray_t)(&found, native(array)));
  descriptor = {{found.Width, found.Height}, static_cast<gpuArrayFormat>(found.Format), found.NumChannels};
  return status;
}

gpuError_t gpuMallocMipmappedArray(gpuMipmappedArray_t* mipmap, const gpuArrayDescriptor& descriptor, unsigned levels) {
  NativeDescriptors as{descriptor};  // HIP's parameter is not const
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(MipmappedArrayCreate)(native(mipmap), &as.full, levels));
  }
  return CALL_VENDOR(VENDOR(MallocMipmappedArray)(native(mipmap), &as.channels, as.extent, levels, descriptor.flags));
}

gpuError_t gpuFreeMipmappedArray(gpuMipmappedArray_t mipmap) {
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(MipmappedArrayDestroy)(native(mipmap)));
  }
  return CALL_VENDOR(VENDOR(FreeMipmappedArray)(native(mipmap)));
}

gpuError_t gpuGetMipmappedArrayLevel(gpuArray_t* array, gpuMipmappedArray_t mipmap, unsigned level) {
  if (DriverApi::is_chosen()) {
    return CALL_VENDOR(DRIVER_OR_HIP(MipmappedArrayGetLevel)(native(array), native(mipmap), level));
  }
  return CALL_VENDOR(VENDOR(GetMipmappedArrayLevel)(native(array), native(mipmap), level));
}

gpuError_t gpuMemcpy3D(const gpuMemcpy3DOperand& to, const gpuMemcpy3DOperand& from, gpuExtent extent,
                       gpuMemcpyKind kind) {
  const VENDOR(Memcpy3DParms) parameters = array_copy_parameters(to, from, extent, kind);
  return CALL_VENDOR(VENDOR(Memcpy3D)(&parameters));
}

gpuError_t gpuMemcpy3DAsync(const gpuMemcpy3DOperand& to, const gpuMemcpy3DOperand& from, gpuExtent extent,
                            gpuMemcpyKind kind, gpuStream_t stream) {
  const VENDOR(Memcpy3DParms) parameters = array_copy_parameters(to, from, extent, kind);
  return CALL_VENDOR(VENDOR(Memcpy3DAsync)(&parameters, native(stream)));
}

gpuError_t gpuMemcpy2DToArray(gpuArray_t to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                              std::size_t width, std::size_t height, gpuMemcpyKind kind) {
  return CALL_VENDOR(VENDOR(Memcpy2DToArray)(native(to), x, y, from, pitch, width, height, native(kind)));
}

gpuError_t gpuMemcpy2DFromArray(void* to, std::size_t pitch, gpuArray_t from, std::size_t x, std::size_t y,
                                std::size_t width, std::size_t height, gpuMemcpyKind kind) {
  return CALL_VENDOR(VENDOR(Memcpy2DFromArray)(to, pitch, native(from), x, y, width, height, native(kind)));
}

gpuError_t gpuMemcpy2DToArrayAsync(gpuArray_t to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                                   std::size_t width, std::size_t height, gpuMemcpyKind kind, gpuStream_t stream) {
  return CALL_VENDOR(
      VENDOR(Memcpy2DToArrayAsync)(native(to), x, y, from, pitch, width, height, native(kind), native(stream)));
}

gpuError_t gpuMemcpy2DFromArrayAsync(void* to, std::size_t pitch, gpuArray_t from, std::size_t x, std::size_t y,
                                     std::size_t width, std::size_t height, gpuMemcpyKind kind, gpuStream_t stream) {
  return CALL_VENDOR(
      VENDOR(Memcpy2DFromArrayAsync)(to, pitch, native(from), x, y, width, height, native(kind), native(stream)));
}

gpuError_t gpuMemMapArrayAsync(const gpuArrayMapInfo& info, gpuStream_t stream) {
  auto entry = native(info);
  return CALL_VENDOR(DRIVER_OR_HIP(MemMapArrayAsync)(&entry, 1U, native(stream)));
}

gpuError_t gpuArrayGetPlane(gpuArray_t* plane, gpuArray_t array, unsigned index) {
  return CUDA_ONLY("cudaArrayGetPlane", TWIN(ArrayGetPlane, cuArrayGetPlane)(native(plane), native(array), index));
}

gpuError_t gpuArrayGetMemoryRequirements(gpuArrayMemoryRequirements& needs, gpuArray_t array, int device) {
  return CUDA_ONLY(
      "cudaArrayGetMemoryRequirements",
      read_requirements(needs, TWIN(ArrayGetMemoryRequirements, cuArrayGetMemoryRequirements), native(array), device));
}

gpuError_t gpuMipmappedArrayGetMemoryRequirements(gpuArrayMemoryRequirements& needs, gpuMipmappedArray_t mipmap,
                                                  int device) {
  return CUDA_ONLY(
      "cudaMipmappedArrayGetMemoryRequirements",
      read_requirements(needs, TWIN(MipmappedArrayGetMemoryRequirements, cuMipmappedArrayGetMemoryRequirements),
                        native(mipmap), device));
}

gpuError_t gpuArrayGetSparseProperties(gpuArraySparseProperties& properties, gpuArray_t array) {
  return CUDA_ONLY(
      "cudaArrayGetSparseProperties",
      read_sparse_properties(properties, TWIN(ArrayGetSparseProperties, cuArrayGetSparseProperties), native(array)));
}

gpuError_t gpuMipmappedArrayGetSparseProperties(gpuArraySparseProperties& properties, gpuMipmappedArray_t mipmap) {
  return CUDA_ONLY(
      "cudaMipmappedArrayGetSparseProperties",
      read_sparse_properties(properties, TWIN(MipmappedArrayGetSparseProperties, cuMipmappedArrayGetSparseProperties),
                             native(mipmap)));
}

}  // namespace memcert

#pragma GCC diagnostic pop
// NOLINTEND(bugprone-invalid-enum-default-initialization)
