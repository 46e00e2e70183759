// The driver API's memsets, which count words.

#include "held_stream.hpp"
#include "memcert/features/cells.hpp"
#include "memcert/features/context.hpp"
#include "memcert/memory/context.hpp"

namespace memcert {
namespace {

struct WordMemset {
  const char* name;
  std::size_t width;
  bool takes_stream;
  gpuError_t (*call)(void* first, std::size_t count, gpuStream_t stream);  // sets the bytes of a word to 1, 2, ...
};

// clang-format off
constexpr auto word_memsets = std::to_array<WordMemset>({
    {"gpuMemsetD8", 1, false, [](void* first, std::size_t count, gpuStream_t) { return gpuMemsetD8(first, 0x01, count); }},
    {"gpuMemsetD8Async", 1, true, [](void* first, std::size_t count, gpuStream_t stream) {
       return gpuMemsetD8Async(first, 0x01, count, stream); }},
    {"gpuMemsetD16Async", 2, true, [](void* first, std::size_t count, gpuStream_t stream) {
       return gpuMemsetD16Async(first, 0x0201, count, stream); }},
    {"gpuMemsetD32Async", 4, true, [](void* first, std::size_t count, gpuStream_t stream) {
       return gpuMemsetD32Async(first, 0x04030201, count, stream); }},
});
// clang-format on

}  // namespace

MEMCERT_CASE("devmem.set.words_in_stream_order", "[devmem][context]", "DEVMEM-204") {
  constexpr std::size_t lead = 12;
  constexpr std::size_t count = 1001;
  constexpr std::size_t buffer_size = 8_KiB;
  const gpuStream_t stream = context().stream(0);
  for (const WordMemset& each : word_memsets) {
    cell("DEVMEM-204", each.name, [&] {
      const DeviceMemory memory = make_filled_memory(buffer_size, Pattern::repeating(0));
      void* const first = byte_offset(memory, lead);
      if (each.takes_stream) {
        must(fill(on_device(memory, buffer_size), Pattern{1}));
        run_in_held_stream(stream, [&] {
          must(gpuMemsetAsync(memory, 0, buffer_size, stream));  // wipes out a memset that ran ahead
          REQUIRE_GPU(each.call(first, count, stream));
        });
      } else {
        REQUIRE_GPU(each.call(first, count, nullptr));
      }
      std::vector<std::uint8_t> found(buffer_size);
      must(gpuMemcpy(found.data(), memory, found.size(), gpuMemcpyDeviceToHost));
      std::size_t wrong = 0;
      for (std::size_t offset = 0; offset < found.size(); ++offset) {
        const bool is_set = offset >= lead && offset < lead + (count * each.width);
        wrong += found[offset] == (is_set ? 1 + ((offset - lead) % each.width) : 0) ? 0 : 1;
      }
      CHECK(wrong == 0);
    });
  }
}

}  // namespace memcert
