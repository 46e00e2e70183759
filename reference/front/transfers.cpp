// Copies and fills.

#include "front/arrays.hpp"

namespace memcert::reference::front {
namespace {

// By default, the synchronous form in the null stream.
struct Order {
  StreamHandle stream = nullptr;
  Form form = Form::synchronous;
};

Copy linear(Address to, Address from, std::size_t count) { return {.to = {to}, .from = {from}, .box = {count}}; }

Copy rows(Place to, Place from, Box box) {
  require(box.width <= std::min(to.pitch, from.pitch), Status::invalid_pitch);
  return {.to = to, .from = from, .box = box};
}

Box box_of(API(Extent) extent) { return {extent.width, extent.height, extent.depth}; }

Place place_of(const API(PitchedPtr) & array, API(Pos) position, API(Extent) extent) {
  require(array.ysize == 0 || array.pitch <= largest_request / array.ysize);
  require(position.x == 0 || (position.x <= array.pitch && extent.width <= array.pitch - position.x));
  require(position.y == 0 || (position.y <= array.ysize && extent.height <= array.ysize - position.y));
  const std::size_t slice_pitch = array.pitch * array.ysize;
  require(position.z == 0 || slice_pitch <= largest_request / position.z);
  const std::size_t offset = (position.z * slice_pitch) + (position.y * array.pitch) + position.x;
  return {array.ptr == nullptr ? 0 : address_of(array.ptr) + offset, array.pitch, slice_pitch};
}

void copy(Order order, const Copy& work, API(MemcpyKind) kind) {
  transfers().copy(stream_of(order.stream), work, direction_of(kind), order.form);
}

bool has_array(const API(Memcpy3DParms) & parameters) {
  return parameters.dstArray != nullptr || parameters.srcArray != nullptr;
}

// The extent, and a position in an array, are in the array's elements.
ArrayCopy array_copy_of(const API(Memcpy3DParms) & parameters) {
  static_cast<void>(direction_of(parameters.kind));  // any is corrected, since an array can only be on the device
  const std::size_t element =
      array_of(parameters.dstArray != nullptr ? parameters.dstArray : parameters.srcArray).shape.element_bytes();
  API(Extent) extent = parameters.extent;
  require(extent.width <= max_array_extent);
  extent.width *= element;
  const auto end_of = [&](API(Array_t) handle, API(Pos) position, const API(PitchedPtr) & pointer) -> CopyEnd {
    if (handle == nullptr) {
      return {.place = place_of(pointer, position, extent)};
    }
    const Array& array = array_of(handle);
    require(pointer.ptr == nullptr && array.shape.element_bytes() == element && position.x <= max_array_extent);
    return {&array, {position.x * element, position.y, position.z}};
  };
  return {.to = end_of(parameters.dstArray, parameters.dstPos, parameters.dstPtr),
          .from = end_of(parameters.srcArray, parameters.srcPos, parameters.srcPtr),
          .box = box_of(extent)};
}

void copy_3d(Order order, const API(Memcpy3DParms) & parameters) {
  if (has_array(parameters)) {
    arrays().copy_array(stream_of(order.stream), array_copy_of(parameters), order.form);
  } else {
    copy(order, copy_of(parameters), parameters.kind);
  }
}

void copy_to_symbol(Order order, const Copy& work, API(MemcpyKind) kind) {
  require(kind == API(MemcpyDefault) || to_device(direction_of(kind)), Status::invalid_direction);
  copy(order, work, kind);
}

void copy_from_symbol(Order order, const Copy& work, API(MemcpyKind) kind) {
  require(kind == API(MemcpyDefault) || from_device(direction_of(kind)), Status::invalid_direction);
  copy(order, work, kind);
}

void fill(Order order, Place to, Box box, int value) {
  transfers().fill(stream_of(order.stream), {.to = to, .box = box, .value = static_cast<std::uint8_t>(value)},
                   order.form);
}

}  // namespace

Address address_in_variable(const void* symbol, std::size_t offset, std::size_t count) {
  const Span variable = symbols().find_symbol(symbol);
  require(offset <= variable.size && count <= variable.size - offset);
  return variable.address + offset;
}

Direction direction_of(API(MemcpyKind) kind) {
  switch (kind) {
    case API(MemcpyHostToHost):
      return Direction::host_to_host;
    case API(MemcpyHostToDevice):
      return Direction::host_to_device;
    case API(MemcpyDeviceToHost):
      return Direction::device_to_host;
    case API(MemcpyDeviceToDevice):
      return Direction::device_to_device;
    case API(MemcpyDefault):
      return Direction::inferred;
    default:
      refuse(Status::invalid_direction);
  }
}

void fill_words(Address address, std::uint32_t value, std::size_t word_size, std::size_t count, StreamHandle stream,
                Form form) {
  require(address % word_size == 0 && count <= largest_request);
  transfers().fill(stream_of(stream),
                   {.to = {address}, .box = {count * word_size}, .value = value, .element_size = word_size}, form);
}

Copy copy_of(const API(Memcpy3DParms) & parameters) {
  if (has_array(parameters)) {
    const std::vector<Copy> pieces = pieces_of(array_copy_of(parameters));
    if (pieces.size() > 1) {
      refuse(Status::not_supported, "a copy node across the tiles of a sparse array is not modelled");
    }
    return pieces.empty() ? Copy{} : pieces.front();
  }
  return {.to = place_of(parameters.dstPtr, parameters.dstPos, parameters.extent),
          .from = place_of(parameters.srcPtr, parameters.srcPos, parameters.extent),
          .box = box_of(parameters.extent)};
}

extern "C" {

Code API(Memcpy)(void* to, const void* from, std::size_t count, API(MemcpyKind) kind) {
  return call<"Memcpy">([&] { copy({}, linear(address_of(to), address_of(from), count), kind); });
}

Code API(MemcpyAsync)(void* to, const void* from, std::size_t count, API(MemcpyKind) kind, StreamHandle stream) {
  return call<"MemcpyAsync">(
      [&] { copy({stream, Form::asynchronous}, linear(address_of(to), address_of(from), count), kind); });
}

Code API(Memcpy2D)(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                   std::size_t height, API(MemcpyKind) kind) {
  return call<"Memcpy2D">(
      [&] { copy({}, rows({address_of(to), to_pitch}, {address_of(from), from_pitch}, {width, height}), kind); });
}

Code API(Memcpy2DAsync)(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                        std::size_t height, API(MemcpyKind) kind, StreamHandle stream) {
  return call<"Memcpy2DAsync">([&] {
    copy({stream, Form::asynchronous},
         rows({address_of(to), to_pitch}, {address_of(from), from_pitch}, {width, height}), kind);
  });
}

Code API(Memcpy3D)(const API(Memcpy3DParms) * parameters) {
  return call<"Memcpy3D">([&] { copy_3d({}, out(parameters)); });
}

Code API(Memcpy3DAsync)(const API(Memcpy3DParms) * parameters, StreamHandle stream) {
  return call<"Memcpy3DAsync">([&] { copy_3d({stream, Form::asynchronous}, out(parameters)); });
}

Code API(MemcpyToSymbol)(const void* symbol, const void* from, std::size_t count, std::size_t offset,
                         API(MemcpyKind) kind) {
  return call<"MemcpyToSymbol">(
      [&] { copy_to_symbol({}, linear(address_in_variable(symbol, offset, count), address_of(from), count), kind); });
}

Code API(MemcpyToSymbolAsync)(const void* symbol, const void* from, std::size_t count, std::size_t offset,
                              API(MemcpyKind) kind, StreamHandle stream) {
  return call<"MemcpyToSymbolAsync">([&] {
    copy_to_symbol({stream, Form::asynchronous},
                   linear(address_in_variable(symbol, offset, count), address_of(from), count), kind);
  });
}

Code API(MemcpyFromSymbol)(void* to, const void* symbol, std::size_t count, std::size_t offset, API(MemcpyKind) kind) {
  return call<"MemcpyFromSymbol">(
      [&] { copy_from_symbol({}, linear(address_of(to), address_in_variable(symbol, offset, count), count), kind); });
}

Code API(MemcpyFromSymbolAsync)(void* to, const void* symbol, std::size_t count, std::size_t offset,
                                API(MemcpyKind) kind, StreamHandle stream) {
  return call<"MemcpyFromSymbolAsync">([&] {
    copy_from_symbol({stream, Form::asynchronous},
                     linear(address_of(to), address_in_variable(symbol, offset, count), count), kind);
  });
}

Code API(Memset)(void* to, int value, std::size_t count) {
  return call<"Memset">([&] { fill({}, {address_of(to)}, {count}, value); });
}

Code API(MemsetAsync)(void* to, int value, std::size_t count, StreamHandle stream) {
  return call<"MemsetAsync">([&] { fill({stream, Form::asynchronous}, {address_of(to)}, {count}, value); });
}

Code API(Memset2D)(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return call<"Memset2D">([&] { fill({}, {address_of(to), pitch}, {width, height}, value); });
}

Code API(Memset2DAsync)(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                        StreamHandle stream) {
  return call<"Memset2DAsync">(
      [&] { fill({stream, Form::asynchronous}, {address_of(to), pitch}, {width, height}, value); });
}

Code API(Memset3D)(API(PitchedPtr) to, int value, API(Extent) extent) {
  return call<"Memset3D">([&] { fill({}, place_of(to, {}, extent), box_of(extent), value); });
}

Code API(Memset3DAsync)(API(PitchedPtr) to, int value, API(Extent) extent, StreamHandle stream) {
  return call<"Memset3DAsync">(
      [&] { fill({stream, Form::asynchronous}, place_of(to, {}, extent), box_of(extent), value); });
}

Code API(MemcpyPeer)(void* to, int to_device, const void* from, int from_device, std::size_t count) {
  return call<"MemcpyPeer">([&] {
    transfers().copy_between_devices(linear(address_of(to), address_of(from), count), to_device, from_device);
  });
}

Code API(MemcpyPeerAsync)(void* to, int to_device, const void* from, int from_device, std::size_t count,
                          StreamHandle stream) {
  return call<"MemcpyPeerAsync">([&] {
    devices().context(to_device);
    devices().context(from_device);
    copy({stream, Form::asynchronous}, linear(address_of(to), address_of(from), count), API(MemcpyDefault));
  });
}

}  // extern "C"
}  // namespace memcert::reference::front
