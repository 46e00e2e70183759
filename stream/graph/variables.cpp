// Nodes that copy to a device variable.

#include "memcert/features/graph.hpp"
#include "memcert/kernels/process.hpp"
#include "memcert/memory/context.hpp"

namespace memcert {
namespace {

constexpr std::size_t half_of_word = sizeof initial_device_word / 2;

}  // namespace

MEMCERT_CASE("graph.node.copies_into_variable", "[graph]", "GRAPH-303") {
  const Stream stream = make_stream();
  const DeviceBuffer on_host = context().pinned_buffer(half_of_word);
  const DeviceBuffer on_gpu = context().device_buffer(half_of_word);
  std::uint32_t upper_half = 0x5a5b5c5d;
  for (const gpuMemcpyKind kind : {gpuMemcpyHostToDevice, gpuMemcpyDeviceToDevice, gpuMemcpyDefault}) {
    CAPTURE(kind);
    const void* const source = kind == gpuMemcpyDeviceToDevice ? on_gpu.data() : on_host.data();
    const Graph graph = make_graph();
    gpuGraphNode_t node = nullptr;
    REQUIRE_GPU(gpuGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, device_word_symbol(), source, half_of_word,
                                              half_of_word, kind));
    const GraphExec executable = instantiate(graph);
    for (const int launch : {1, 2}) {
      CAPTURE(launch);
      *on_host.as<std::uint32_t>() = ++upper_half;
      must(gpuMemcpy(on_gpu.data(), on_host.data(), half_of_word, gpuMemcpyHostToDevice));
      REQUIRE_GPU(launch_and_wait(executable, stream));
      std::uint64_t word = 0;
      must(gpuMemcpyFromSymbol(&word, device_word_symbol(), sizeof word));
      CHECK(word == ((std::uint64_t{upper_half} << 32U) | (initial_device_word & 0xffffffffU)));
    }
  }
}

MEMCERT_CASE("graph.node.past_the_end_of_variable", "[graph][negative]", "GRAPH-304") {
  const DeviceBuffer source = context().pinned_buffer(4 * half_of_word);
  const Graph graph = make_graph();
  const auto add_copy = [&](std::size_t bytes, std::size_t offset) {
    gpuGraphNode_t node = nullptr;
    return gpuGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, device_word_symbol(), source.data(), bytes, offset,
                                         gpuMemcpyHostToDevice);
  };
  must(add_copy(2 * half_of_word, 0));
  CHECK_REFUSED(add_copy((2 * half_of_word) + 1, 0), gpuErrorInvalidValue);
  CHECK_REFUSED(add_copy(2 * half_of_word, 1), gpuErrorInvalidValue);
}

}  // namespace memcert
