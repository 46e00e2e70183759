// Arrays and mipmapped arrays in the runtime API.

#include "front/arrays.hpp"

namespace memcert::reference::front {
namespace {

using Channels = API(ChannelFormatDesc);

struct ChannelFormat {
  ArrayFormat format;
  API(ChannelFormatKind) kind;
  int bits;
};

constexpr auto channel_formats = std::to_array<ChannelFormat>({
    {ArrayFormat::unsigned8, API(ChannelFormatKindUnsigned), 8},
    {ArrayFormat::unsigned16, API(ChannelFormatKindUnsigned), 16},
    {ArrayFormat::unsigned32, API(ChannelFormatKindUnsigned), 32},
    {ArrayFormat::signed8, API(ChannelFormatKindSigned), 8},
    {ArrayFormat::signed16, API(ChannelFormatKindSigned), 16},
    {ArrayFormat::signed32, API(ChannelFormatKindSigned), 32},
    {ArrayFormat::float16, API(ChannelFormatKindFloat), 16},
    {ArrayFormat::float32, API(ChannelFormatKindFloat), 32},
#ifndef MEMCERT_BACKEND_HIP
    {ArrayFormat::nv12, cudaChannelFormatKindNV12, 8},
#endif
});

Channels channels_of(ArrayFormat format, unsigned count) {
  const auto* const row = std::ranges::find(channel_formats, format, &ChannelFormat::format);
  require(row != channel_formats.end());
  const auto bits = [&](unsigned channel) { return channel < count ? row->bits : 0; };
  return {bits(0), bits(1), bits(2), bits(3), row->kind};
}

ArrayShape array_shape(const Channels* given, API(Extent) extent, unsigned flags) {
  const auto fields = [](const Channels& all) { return std::tuple{all.x, all.y, all.z, all.w, all.f}; };
  for (const ChannelFormat& row : channel_formats) {
    for (unsigned count = 1; count <= 4; ++count) {
      if (fields(channels_of(row.format, count)) == fields(out(given))) {
        return {extent.width, extent.height, extent.depth, row.format, count, flags};
      }
    }
  }
  refuse(Status::invalid_value);
}

// The direction is corrected, since an array can only be on the device.
void copy_array_rows(const ArrayCopy& copy, std::size_t pitch, API(MemcpyKind) kind, StreamHandle stream = nullptr,
                     Form form = Form::synchronous) {
  static_cast<void>(direction_of(kind));
  require(copy.box.width <= pitch, Status::invalid_pitch);
  arrays().copy_array(stream_of(stream), copy, form);
}

}  // namespace

extern "C" {

Channels API(CreateChannelDesc)(int x, int y, int z, int w, API(ChannelFormatKind) kind) { return {x, y, z, w, kind}; }

Code API(MallocArray)(API(Array_t) * array, const Channels* channels, std::size_t width, std::size_t height,
                      unsigned flags) {
  return call<"MallocArray">([&] { make_array(array, array_shape(channels, {width, height, 0}, flags)); });
}

Code API(Malloc3DArray)(API(Array_t) * array, const Channels* channels, API(Extent) extent, unsigned flags) {
  return call<"Malloc3DArray">([&] { make_array(array, array_shape(channels, extent, flags)); });
}

Code API(MallocMipmappedArray)(API(MipmappedArray_t) * mipmap, const Channels* channels, API(Extent) extent,
                               unsigned levels, unsigned flags) {
  return call<"MallocMipmappedArray">([&] { make_array(mipmap, array_shape(channels, extent, flags), levels); });
}

Code API(FreeArray)(API(Array_t) array) {
  return call<"FreeArray">([&] {
    require(array != nullptr || frees_null_array);
    if (array != nullptr) {
      arrays().destroy_array(array_of(array));
    }
  });
}

Code API(FreeMipmappedArray)(API(MipmappedArray_t) mipmap) {
  return call<"FreeMipmappedArray">([&] {
    require(mipmap != nullptr || frees_null_array);
    if (mipmap != nullptr) {
      arrays().destroy_array(mipmap_of(mipmap));
    }
  });
}

Code API(GetMipmappedArrayLevel)(API(Array_t) * array, API(MipmappedArray_const_t) mipmap, unsigned level) {
  return call<"GetMipmappedArrayLevel">(
      [&] { out(array) = handle_of<API(Array_t)>(arrays().part_of_array(mipmap_of(mipmap), level)); });
}

Code API(ArrayGetInfo)(Channels* channels, API(Extent) * extent, unsigned* flags, API(Array_t) array) {
  return call<"ArrayGetInfo">([&] {
    const ArrayShape shape = arrays().describe_array(array_of(array));
    if (channels != nullptr) {
      *channels = channels_of(shape.format, shape.channels);
    }
    if (extent != nullptr) {
      *extent = {shape.width, shape.height, shape.depth};
    }
    if (flags != nullptr) {
      *flags = shape.flags;
    }
  });
}

Code API(Memcpy2DToArray)(API(Array_t) to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                          std::size_t width, std::size_t height, API(MemcpyKind) kind) {
  return call<"Memcpy2DToArray">([&] {
    copy_array_rows({{&array_of(to), {x, y}}, {.place = {address_of(from), pitch}}, {width, height}}, pitch, kind);
  });
}

Code API(Memcpy2DFromArray)(void* to, std::size_t pitch, API(Array_const_t) from, std::size_t x, std::size_t y,
                            std::size_t width, std::size_t height, API(MemcpyKind) kind) {
  return call<"Memcpy2DFromArray">([&] {
    copy_array_rows({{.place = {address_of(to), pitch}}, {&array_of(from), {x, y}}, {width, height}}, pitch, kind);
  });
}

Code API(Memcpy2DToArrayAsync)(API(Array_t) to, std::size_t x, std::size_t y, const void* from, std::size_t pitch,
                               std::size_t width, std::size_t height, API(MemcpyKind) kind, StreamHandle stream) {
  return call<"Memcpy2DToArrayAsync">([&] {
    copy_array_rows({{&array_of(to), {x, y}}, {.place = {address_of(from), pitch}}, {width, height}}, pitch, kind,
                    stream, Form::asynchronous);
  });
}

Code API(Memcpy2DFromArrayAsync)(void* to, std::size_t pitch, API(Array_const_t) from, std::size_t x, std::size_t y,
                                 std::size_t width, std::size_t height, API(MemcpyKind) kind, StreamHandle stream) {
  return call<"Memcpy2DFromArrayAsync">([&] {
    copy_array_rows({{.place = {address_of(to), pitch}}, {&array_of(from), {x, y}}, {width, height}}, pitch, kind,
                    stream, Form::asynchronous);
  });
}

}  // extern "C"
}  // namespace memcert::reference::front
