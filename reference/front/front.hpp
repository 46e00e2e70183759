// The front: the entry points that CUDA and HIP have in common, compiled against either one's headers. API(Free) is
// cudaFree or hipFree. An entry point translates its arguments and calls a component:
//
//   Code API(Free)(void* pointer) {
//     return call<"Free">([&] { device_memory().free(address_of(pointer)); });
//   }
#pragma once

#include <span>

#include "runtime/entry.hpp"

#ifdef MEMCERT_BACKEND_HIP
#include "hip/dialect.hpp"
#else
#include "cuda/dialect.hpp"
#endif

#define MEMCERT_ERROR(status, name, text) \
  Error { Status::status, API(name), MEMCERT_API_PREFIX #name, text }

namespace memcert::reference::front {

using Code = API(Error_t);
using StreamHandle = API(Stream_t);
using EventHandle = API(Event_t);

struct Error {
  Status status;
  Code code;
  const char* name;
  const char* text;
};

// These three are in each vendor's dialect.cpp.
[[nodiscard]] std::span<const Error> own_errors();
[[nodiscard]] int modelled_version();
[[nodiscard]] Limit limit_of(int limit);

[[nodiscard]] Code error_code(Status status);

template <EntryName Name, class Body>
[[nodiscard]] Code call(Body body, EntryMode mode = EntryMode::ordinary) {
  return error_code(enter<EntryName(MEMCERT_API_PREFIX) + Name>(body, mode));
}

// Refuses a null pointer. Bind the result before doing the work: `auto& result = out(pointer);`.
template <class Value>
[[nodiscard]] Value& out(Value* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// Handles are ids, so a stale one is refused and never followed.
template <class Handle, class Id>
[[nodiscard]] Handle handle_of(Id id) {
  return reinterpret_cast<Handle>(pointer_to(static_cast<Address>(id)));
}

[[nodiscard]] Stream& stream_of(StreamHandle stream);
[[nodiscard]] Stream& prefetch_stream_of(StreamHandle stream);
[[nodiscard]] Event& event_of(EventHandle event);
[[nodiscard]] Direction direction_of(API(MemcpyKind) kind);
[[nodiscard]] Address address_in_variable(const void* symbol, std::size_t offset, std::size_t count);
[[nodiscard]] Copy copy_of(const API(Memcpy3DParms) & parameters);
void fill_words(Address address, std::uint32_t value, std::size_t word_size, std::size_t count, StreamHandle stream,
                Form form);
[[nodiscard]] LaunchShape shape_of(dim3 grid, dim3 block, std::size_t shared_bytes);

[[nodiscard]] Advice advice_of(API(MemoryAdvise) advice);
[[nodiscard]] Location location_of(int device);
[[nodiscard]] inline Image& image_of(void** handle) { return *reinterpret_cast<Image*>(handle); }

void set_device_flags(Context& context, unsigned flags);
void launch(const void* function, const LaunchShape& shape, void** arguments, StreamHandle stream);
[[nodiscard]] Code push_configuration(dim3 grid, dim3 block, std::size_t shared_bytes, StreamHandle stream);
[[nodiscard]] Code pop_configuration(dim3* grid, dim3* block, std::size_t* shared_bytes, StreamHandle* stream);

// While one lives, the null stream means the calling thread's own.
class PerThreadDefault {
 public:
  PerThreadDefault();
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;
  PerThreadDefault(PerThreadDefault&&) = delete;
  PerThreadDefault& operator=(PerThreadDefault&&) = delete;
  ~PerThreadDefault();
};

// The body of an entry point for programs built with a default stream for each thread.
template <class Function, class... Arguments>
[[nodiscard]] Code per_thread(Function function, Arguments... arguments) {
  const PerThreadDefault scope;
  return function(arguments...);
}

// The body of an entry point that the reference runtime does not model: names it, and refuses.
extern "C" Code memcert_unknown_call(const char* name);

}  // namespace memcert::reference::front
