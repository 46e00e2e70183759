// Several copies in one call.

#include "held_stream.hpp"
#include "memcert/features/context.hpp"
#include "memcert/gpu/locations.hpp"
#include "memcert/memory/context.hpp"

namespace memcert {
namespace {

constexpr std::size_t batch_slot_bytes = 8_KiB;

// Each copy has a slot of its own on both sides, since copies of one batch may not depend on each other.
struct CopyBatch {
  std::vector<void*> destinations;
  std::vector<const void*> sources;
  std::vector<std::size_t> sizes;
  std::vector<gpuMemcpyAttributes> attributes;
  std::vector<std::size_t> firsts;

  void begin_run(gpuMemcpySrcAccessOrder order) {
    attributes.push_back({.srcAccessOrder = order});
    firsts.push_back(sizes.size());
  }

  // Into the next slot of `to`, from its second byte. Each size differs, and leaves the slot's end alone.
  void add(void* to, const void* from) {
    const std::size_t index = sizes.size();
    destinations.push_back(byte_offset(to, (index * batch_slot_bytes) + 1));
    sources.push_back(from);
    sizes.push_back(1 + (index * 997 % (batch_slot_bytes - 2)));
  }

  gpuError_t submit(gpuStream_t stream) {
    return gpuMemcpyBatchAsync({destinations, sources, sizes, attributes, firsts}, stream);
  }

  // The slots held `before`.
  void check_copied(std::size_t index, Pattern source, Pattern before) const {
    CAPTURE(index);
    auto* const slot = static_cast<std::byte*>(destinations.at(index)) - 1;
    const std::size_t end = 1 + sizes.at(index);
    CHECK_HOLDS(by_copy(slot + 1, sizes.at(index)), source);
    CHECK_HOLDS(by_copy(slot, 1), before.from(index * batch_slot_bytes));
    CHECK_HOLDS(by_copy(slot + end, batch_slot_bytes - end), before.from((index * batch_slot_bytes) + end));
  }
};

}  // namespace

MEMCERT_CASE("devmem.copy.batch_in_stream_order", "[devmem]", "DEVMEM-205") {
  constexpr std::size_t copies = 40;
  constexpr std::size_t total = copies * batch_slot_bytes;
  const gpuStream_t stream = context().stream(0);
  const DeviceMemory later = make_filled_memory(total, Pattern{2});
  const std::array sources{context().device_buffer(total), context().pinned_buffer(total)};
  const DeviceBuffer target = context().device_buffer(total);
  in_both_apis([&] {
    must(fill(on_device(target), Pattern{3}));
    for (const DeviceBuffer& source : sources) {
      must(gpuMemcpy(source.data(), target.data(), total, gpuMemcpyDefault));
    }
    must(gpuDeviceSynchronize());
    CopyBatch batch;
    for (std::size_t index = 0; index < copies; ++index) {
      if (index % 16 == 0) {
        batch.begin_run(gpuMemcpySrcAccessOrderStream);
      }
      batch.add(target.data(), byte_offset(sources.at(index % 2).data(), index * batch_slot_bytes));
    }
    // The sources get their bytes just before the batch, and lose them just after it.
    run_in_held_stream(stream, [&] {
      for (const DeviceBuffer& source : sources) {
        must(gpuMemcpyAsync(source.data(), later, total, gpuMemcpyDefault, stream));
      }
      REQUIRE_GPU(batch.submit(stream));
      must(gpuMemsetAsync(sources.front().data(), 0, total, stream));
    });
    for (std::size_t index = 0; index < copies; ++index) {
      batch.check_copied(index, Pattern{2}.from(index * batch_slot_bytes), Pattern{3});
    }
  });
}

MEMCERT_CASE("devmem.copy.batch_reads_during_the_call", "[devmem]", "DEVMEM-206") {
  constexpr std::size_t copies = 6;
  constexpr std::size_t total = copies * batch_slot_bytes;
  const gpuStream_t stream = context().stream(0);
  const DeviceBuffer target = context().device_buffer(total);
  const DeviceBuffer pinned = context().pinned_buffer(total);
  std::vector<std::byte> pageable(total);
  in_both_apis([&] {
    const std::array sources{on_host(pageable.data(), total), on_host(pinned.data(), total)};
    must(fill(on_device(target), Pattern{3}));
    for (const View& source : sources) {
      must(fill(source, Pattern{1}));
    }
    CopyBatch batch;
    batch.begin_run(gpuMemcpySrcAccessOrderAny);
    batch.add(target.data(), pageable.data());  // whose slot is left as it is
    batch.begin_run(gpuMemcpySrcAccessOrderDuringApiCall);
    for (std::size_t index = 1; index < copies; ++index) {
      batch.add(target.data(), byte_offset(sources.at(index % 2).data, index * batch_slot_bytes));
    }
    REQUIRE_GPU(batch.submit(stream));
    for (const View& source : sources) {
      must(fill(on_host(byte_offset(source.data, batch_slot_bytes), total - batch_slot_bytes), Pattern{2}));
    }
    REQUIRE_GPU(gpuStreamSynchronize(stream));
    for (std::size_t index = 0; index < copies; ++index) {
      batch.check_copied(index, Pattern{1}.from(index * batch_slot_bytes), Pattern{3});
    }
  });
}

MEMCERT_CASE("devmem.copy.batch_without_access_order", "[devmem][negative]", "DEVMEM-207") {
  const gpuStream_t stream = context().stream(0);
  const DeviceBuffer source = context().device_buffer(batch_slot_bytes);
  const DeviceBuffer target = context().device_buffer(2 * batch_slot_bytes);
  in_both_apis([&] {
    CopyBatch batch;
    for (int run = 0; run < 2; ++run) {
      batch.begin_run(gpuMemcpySrcAccessOrderStream);
      batch.add(target.data(), source.data());
    }
    must(batch.submit(stream));
    must(gpuStreamSynchronize(stream));
    batch.attributes.back().srcAccessOrder = gpuMemcpySrcAccessOrderInvalid;
    CHECK_STATUS(batch.submit(stream), gpuErrorInvalidValue);
    must(gpuStreamSynchronize(stream));
  });
}

}  // namespace memcert
