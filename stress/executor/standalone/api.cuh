// The neutral calls whose parameters differ from the vendors'. Any other is a macro for the vendor's name.

namespace memcert {

gpuError_t gpuLaunchKernel(const void* kernel, LaunchShape shape, void** arguments, gpuStream_t stream) {
  return VENDOR(LaunchKernel)(kernel, shape.blocks, shape.threads, arguments, shape.shared_bytes, stream);
}

gpuMemcpy3DParms copy_parameters(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind) {
  gpuMemcpy3DParms parameters{};
  parameters.dstPtr = to;
  parameters.srcPtr = from;
  parameters.extent = extent;
  parameters.kind = kind;
  return parameters;
}

gpuError_t gpuMemcpy3D(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind) {
  const auto parameters = copy_parameters(to, from, extent, kind);
  return VENDOR(Memcpy3D)(&parameters);
}

gpuError_t gpuMemcpy3DAsync(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind,
                            gpuStream_t stream) {
  const auto parameters = copy_parameters(to, from, extent, kind);
  return VENDOR(Memcpy3DAsync)(&parameters, stream);
}

gpuError_t gpuGraphAddMemcpyNode(gpuGraphNode_t* node, gpuGraph_t graph, std::nullptr_t after, gpuPitchedPtr to,
                                 gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind) {
  const auto parameters = copy_parameters(to, from, extent, kind);
  return VENDOR(GraphAddMemcpyNode)(node, graph, after, 0, &parameters);
}

gpuError_t gpuGraphAddMemcpyNode1D(gpuGraphNode_t* node, gpuGraph_t graph, std::nullptr_t after, void* to,
                                   const void* from, std::size_t bytes, gpuMemcpyKind kind) {
  return VENDOR(GraphAddMemcpyNode1D)(node, graph, after, 0, to, from, bytes, kind);
}

gpuError_t gpuGraphAddMemsetNode(gpuGraphNode_t* node, gpuGraph_t graph, std::nullptr_t after, void* pointer,
                                 std::uint8_t value, std::size_t bytes) {
  gpuMemsetParams parameters{};
  parameters.dst = pointer;
  parameters.value = value;
  parameters.elementSize = 1;
  parameters.width = bytes;
  parameters.height = 1;
  return VENDOR(GraphAddMemsetNode)(node, graph, after, 0, &parameters);
}

gpuError_t gpuMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                                  gpuStream_t stream) {
  return VENDOR(MemcpyToSymbolAsync)(symbol, from, bytes, offset, gpuMemcpyHostToDevice, stream);
}

gpuError_t gpuMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                                    gpuStream_t stream) {
  return VENDOR(MemcpyFromSymbolAsync)(to, symbol, bytes, offset, gpuMemcpyDeviceToHost, stream);
}

struct gpuArrayDescriptor {
  gpuExtent extent;
  int bits;  // of its one unsigned channel
};

const int gpuArrayFormatUnsignedInt8 = 8;

gpuError_t gpuMallocArray(gpuArray_t* array, const gpuArrayDescriptor& wanted) {
  const gpuChannelFormatDesc channels{wanted.bits, 0, 0, 0, gpuChannelFormatKindUnsigned};
  return VENDOR(MallocArray)(array, &channels, wanted.extent.width, wanted.extent.height, 0);
}

gpuError_t gpuMemPrefetchAsync(const void* pointer, std::size_t bytes, int device, gpuStream_t stream) {
  return VENDOR(MemPrefetchAsync)(pointer, bytes, hint_location(device), PREFETCH_FLAGS stream);
}

gpuError_t gpuMemAdvise(const void* pointer, std::size_t bytes, gpuMemoryAdvise advice, int device) {
  return VENDOR(MemAdvise)(pointer, bytes, advice, hint_location(device));
}

struct gpuMemProps {
  int device;
  gpuMemAllocationHandleType handleTypes;
  gpuMemLocationType locationType = gpuMemLocationTypeDevice;
};

gpuMemPoolProps pool_properties(const gpuMemProps* wanted) {
  gpuMemPoolProps properties{};
  properties.allocType = gpuMemAllocationTypePinned;
  properties.handleTypes = wanted->handleTypes;
  properties.location = {wanted->locationType, wanted->device};
  return properties;
}

gpuError_t gpuMemPoolCreate(gpuMemPool_t* pool, const gpuMemProps* wanted) {
  const auto properties = pool_properties(wanted);
  return VENDOR(MemPoolCreate)(pool, &properties);
}

gpuError_t gpuGraphAddMemAllocNode(gpuGraphNode_t* node, gpuGraph_t graph, std::nullptr_t after,
                                   const gpuMemProps& wanted, std::size_t bytes, void** pointer) {
  gpuMemAllocNodeParams parameters{};
  parameters.poolProps = pool_properties(&wanted);
  parameters.bytesize = bytes;
  const auto status = VENDOR(GraphAddMemAllocNode)(node, graph, after, 0, &parameters);
  *pointer = parameters.dptr;
  return status;
}

gpuError_t gpuMemGetDefaultMemPool(gpuMemPool_t* pool, gpuMemLocation location, gpuMemAllocationType type) {
  return VENDOR(MemGetDefaultMemPool)(pool, &location, type);
}

gpuError_t gpuMemPoolSetAccess(gpuMemPool_t pool, int device, gpuMemAccessFlags flags) {
  const gpuMemAccessDesc access{{gpuMemLocationTypeDevice, device}, flags};
  return VENDOR(MemPoolSetAccess)(pool, &access, 1);
}

gpuError_t gpuMemPoolExportToShareableHandle(int* fd, gpuMemPool_t pool) {
  std::intptr_t room = -1;  // for a runtime that stores a whole pointer
  const auto status = VENDOR(MemPoolExportToShareableHandle)(&room, pool, gpuMemHandleTypePosixFileDescriptor, 0);
  *fd = static_cast<int>(room);
  return status;
}

gpuError_t gpuMemPoolImportFromShareableHandle(gpuMemPool_t* pool, int fd) {
  void* const handle = reinterpret_cast<void*>(std::intptr_t{fd});
  return VENDOR(MemPoolImportFromShareableHandle)(pool, handle, gpuMemHandleTypePosixFileDescriptor, 0);
}

// CUDA's driver API numbers its constants as the runtimes do.
using Granularity = VMM_TYPE(AllocationGranularity_flags);
const auto gpuMemAllocationGranularityMinimum = Granularity(0);
const auto posix_fd = VMM_TYPE(AllocationHandleType)(gpuMemHandleTypePosixFileDescriptor);

auto location_of(int device) { return VMM_TYPE(Location){VMM_TYPE(LocationType)(gpuMemLocationTypeDevice), device}; }

auto physical_properties(const gpuMemProps* wanted) {
  VMM_TYPE(AllocationProp) properties{};
  properties.type = VMM_TYPE(AllocationType)(gpuMemAllocationTypePinned);
  properties.location = {VMM_TYPE(LocationType)(wanted->locationType), wanted->device};
  handle_types_of(properties) = VMM_TYPE(AllocationHandleType)(wanted->handleTypes);
  return properties;
}

gpuError_t gpuMemGetAllocationGranularity(std::size_t* granularity, const gpuMemProps* wanted, Granularity option) {
  const auto properties = physical_properties(wanted);
  return VMM(GetAllocationGranularity, granularity, &properties, option);
}

gpuError_t gpuMemCreate(gpuMemHandle_t* handle, std::size_t bytes, const gpuMemProps* wanted) {
  const auto properties = physical_properties(wanted);
  return VMM(Create, handle, bytes, &properties, 0);
}

gpuError_t gpuMemAddressReserve(void** pointer, std::size_t bytes) {
  return VMM(AddressReserve, reinterpret_cast<Address*>(pointer), bytes, 0, Address{}, 0);
}

gpuError_t gpuMemMap(void* pointer, std::size_t bytes, std::size_t offset, gpuMemHandle_t handle) {
  return VMM(Map, Address(pointer), bytes, offset, handle, 0);
}

gpuError_t gpuMemSetAccess(void* pointer, std::size_t bytes, int device, gpuMemAccessFlags flags) {
  const VMM_TYPE(AccessDesc) access{location_of(device), decltype(access.flags)(flags)};
  return VMM(SetAccess, Address(pointer), bytes, &access, 1);
}

template <std::size_t Count>
gpuError_t gpuMemSetAccessList(void* pointer, std::size_t bytes, const std::array<gpuMemAccessDesc, Count>& list) {
  return VMM(SetAccess, Address(pointer), bytes, reinterpret_cast<const VMM_TYPE(AccessDesc)*>(list.data()), Count);
}

gpuError_t gpuMemUnmap(void* pointer, std::size_t bytes) { return VMM(Unmap, Address(pointer), bytes); }
gpuError_t gpuMemAddressFree(void* pointer, std::size_t bytes) { return VMM(AddressFree, Address(pointer), bytes); }
gpuError_t gpuMemRelease(gpuMemHandle_t handle) { return VMM(Release, handle); }

gpuError_t gpuMemExportToShareableHandle(int* fd, gpuMemHandle_t handle) {
  return VMM(ExportToShareableHandle, fd, handle, posix_fd, 0);
}

gpuError_t gpuMemImportFromShareableHandle(gpuMemHandle_t* handle, int fd) {
  return VMM(ImportFromShareableHandle, handle, import_argument(fd), posix_fd);
}

}  // namespace memcert
