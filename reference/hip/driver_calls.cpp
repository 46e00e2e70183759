// HIP's counterparts of CUDA's driver API. A context is only a name for its device.

#include <cstring>

#include "front/front.hpp"

namespace memcert::reference::front {
namespace {

ContextId context_of(hipCtx_t context) { return ContextId{address_of(context)}; }

// The header marks the others as not supported.
bool is_supported(PointerAttribute attribute) {
  using enum PointerAttribute;
  constexpr std::array supported{memory_type,    device_pointer, host_pointer, sync_memops, buffer_id,   is_managed,
                                 device_ordinal, range_start,    range_size,   mapped,      access_flags};
  return std::ranges::find(supported, attribute) != supported.end();
}

// The widths are those of ROCm's source, but for the size, which that cuts to 32 bits.
void store_pointer_attribute(void* data, PointerAttribute attribute, std::uint64_t value) {
  using enum PointerAttribute;
  require(data != nullptr);
  if (attribute == memory_type && value != 0) {
    value = value == 1 ? hipMemoryTypeHost : hipMemoryTypeDevice;
  }
  if (attribute == sync_memops || attribute == is_managed || attribute == mapped) {
    *static_cast<bool*>(data) = value != 0;
  } else if (attribute == device_pointer || attribute == host_pointer || attribute == range_start ||
             attribute == range_size) {
    std::memcpy(data, &value, sizeof value);
  } else {
    *static_cast<std::uint32_t*>(data) = static_cast<std::uint32_t>(value);
  }
}

}  // namespace

extern "C" {

hipError_t hipCtxCreate(hipCtx_t* context, unsigned /*flags*/, hipDevice_t device) {
  return call<"CtxCreate">([&] {
    auto& result = out(context);
    devices().context(device);
    contexts().push_context(Contexts::primary_handle(device));
    result = handle_of<hipCtx_t>(Contexts::primary_handle(device));
  });
}

hipError_t hipCtxDestroy(hipCtx_t context) {
  return call<"CtxDestroy">([&] {
    require(context != nullptr);
    if (contexts().current_context() == context_of(context)) {
      contexts().pop_context();
    }
  });
}

hipError_t hipCtxPushCurrent(hipCtx_t context) {
  return call<"CtxPushCurrent">([&] { contexts().push_context(context_of(context)); });
}

hipError_t hipCtxPopCurrent(hipCtx_t* context) {
  return call<"CtxPopCurrent">([&] {
    const ContextId popped = contexts().pop_context();
    if (context != nullptr) {
      *context = handle_of<hipCtx_t>(popped);
    }
  });
}

hipError_t hipCtxSetCurrent(hipCtx_t context) {
  return call<"CtxSetCurrent">([&] { contexts().set_context(context_of(context)); });
}

hipError_t hipCtxGetCurrent(hipCtx_t* context) {
  return call<"CtxGetCurrent">(
      [&] { out(context) = handle_of<hipCtx_t>(Contexts::primary_handle(devices().current_device())); });
}

hipError_t hipCtxGetDevice(hipDevice_t* device) { return hipGetDevice(device); }

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t device) {
  return call<"DevicePrimaryCtxRetain">([&] {
    auto& result = out(context);
    result = handle_of<hipCtx_t>(contexts().retain_primary(device));
  });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device) {
  return call<"DevicePrimaryCtxRelease">([&] { static_cast<void>(devices().gpu_of(device)); });
}

hipError_t hipDeviceTotalMem(std::size_t* size, hipDevice_t device) {
  return call<"DeviceTotalMem">([&] {
    static_cast<void>(devices().gpu_of(device));
    out(size) = devices().total_memory();
  });
}

hipError_t hipMemAllocPitch(hipDeviceptr_t* pointer, std::size_t* pitch, std::size_t width, std::size_t height,
                            unsigned element_size) {
  return call<"MemAllocPitch">([&] {
    require(pointer != nullptr && pitch != nullptr && width != 0 && height != 0);
    require(element_size == 4 || element_size == 8 || element_size == 16);
    const Pitched made = device_memory().allocate_pitched({width, height});
    *pointer = pointer_to(made.address);
    *pitch = made.pitch;
  });
}

hipError_t hipMemAllocHost(void** pointer, std::size_t size) {
  return call<"MemAllocHost">([&] { out(pointer) = pointer_to(host_memory().allocate_pinned(size, 0)); });
}

// Fine-grained, uncached and contiguous memory differ only in how a real GPU caches and places them.
hipError_t hipExtMallocWithFlags(void** pointer, std::size_t size, unsigned flags) {
  return call<"ExtMallocWithFlags">([&] {
    constexpr unsigned contiguous = 4;  // the last, which older headers do not name
    auto& result = out(pointer);
    require(flags <= contiguous && (flags != hipMallocSignalMemory || size == sizeof(std::uint64_t)));
    result = pointer_to(device_memory().allocate_device(size));
  });
}

#define MEMSET_CALLS(name, Word)                                                                           \
  hipError_t hip##name(hipDeviceptr_t pointer, Word value, std::size_t count) {                            \
    return call<#name>(                                                                                    \
        [&] { fill_words(address_of(pointer), value, sizeof value, count, nullptr, Form::synchronous); }); \
  }                                                                                                        \
  hipError_t hip##name##Async(hipDeviceptr_t pointer, Word value, std::size_t count, hipStream_t stream) { \
    return call<#name "Async">(                                                                            \
        [&] { fill_words(address_of(pointer), value, sizeof value, count, stream, Form::asynchronous); }); \
  }

MEMSET_CALLS(MemsetD8, unsigned char)
MEMSET_CALLS(MemsetD16, unsigned short)
MEMSET_CALLS(MemsetD32, int)
#undef MEMSET_CALLS

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* size, hipDeviceptr_t pointer) {
  return call<"MemGetAddressRange">([&] {
    const Span range = pointers().address_range(address_of(pointer));
    out(base) = pointer_to(range.address);
    out(size) = range.size;
  });
}

hipError_t hipMemPtrGetInfo(void* pointer, std::size_t* size) {
  return call<"MemPtrGetInfo">([&] {
    require(known().find(address_of(pointer)) != nullptr);
    out(size) = pointers().address_range(address_of(pointer)).size;
  });
}

hipError_t hipPointerGetAttribute(void* data, hipPointer_attribute which, hipDeviceptr_t pointer) {
  return call<"PointerGetAttribute">([&] {
    const auto attribute = static_cast<PointerAttribute>(which);
    require(is_supported(attribute), Status::not_supported);
    const std::optional<std::uint64_t> value = pointers().pointer_attribute(attribute, address_of(pointer));
    if (!value) {
      refuse(Status::invalid_value);
    }
    store_pointer_attribute(data, attribute, *value);
  });
}

hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute* which, void** data,
                                      hipDeviceptr_t pointer) {
  return call<"DrvPointerGetAttributes">([&] {
    require(count != 0 && which != nullptr && data != nullptr && pointer != nullptr);
    for (unsigned index = 0; index < count; ++index) {
      if (const auto attribute = static_cast<PointerAttribute>(which[index]); is_supported(attribute)) {
        store_pointer_attribute(data[index], attribute,
                                pointers().listed_pointer_attribute(attribute, address_of(pointer)));
      }
    }
  });
}

hipError_t hipPointerSetAttribute(const void* value, hipPointer_attribute which, hipDeviceptr_t pointer) {
  return call<"PointerSetAttribute">([&] {
    require(which == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    pointers().set_sync_memops(address_of(pointer), out(static_cast<const bool*>(value)));
  });
}

}  // extern "C"
}  // namespace memcert::reference::front
