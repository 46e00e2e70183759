// cudaMemcpyBatchAsync, in the form that it has had since CUDA 13.

#include <algorithm>

#include "front/memory_access.hpp"

#if CUDART_VERSION >= 13000
namespace memcert::reference::front {

extern "C" cudaError_t cudaMemcpyBatchAsync(void* const* destinations, const void* const* sources,
                                            const std::size_t* sizes, std::size_t count,
                                            cudaMemcpyAttributes* attributes, std::size_t* first_copies,
                                            std::size_t attribute_count, cudaStream_t stream) {
  return call<"MemcpyBatchAsync">([&] {
    Stream& target = stream_of(stream);
    require(destinations != nullptr && sources != nullptr && sizes != nullptr && !target.legacy);
    const auto firsts = list_of(first_copies, attribute_count);
    require(!firsts.empty() && firsts.front() == 0 && firsts.back() < count);
    require(std::ranges::adjacent_find(firsts, std::greater_equal{}) == firsts.end());
    for (const cudaMemcpyAttributes& each : list_of(attributes, attribute_count)) {
      require(each.srcAccessOrder >= cudaMemcpySrcAccessOrderStream &&
              each.srcAccessOrder <= cudaMemcpySrcAccessOrderAny);
    }
    // The last comes first, since no order is promised.
    for (std::size_t index = count; index-- > 0;) {
      const cudaMemcpyAttributes& own = attributes[std::ranges::upper_bound(firsts, index) - firsts.begin() - 1];
      const bool is_read_now = own.srcAccessOrder == cudaMemcpySrcAccessOrderDuringApiCall;
      const Address source = address_of(sources[index]);
      transfers().copy(target, {.to = {address_of(destinations[index])}, .from = {source}, .box = {sizes[index]}},
                       Direction::inferred, is_read_now ? Form::synchronous : Form::asynchronous);
      if (is_read_now && address_space().is_device_address(source)) {  // which a synchronous copy need not wait for
        streams().wait_for({target.tail});
      }
    }
  });
}

}  // namespace memcert::reference::front
#endif
