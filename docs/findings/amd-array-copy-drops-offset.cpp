// Copies a row of an array to offset 64 of device memory.
// Exit status: 0 it arrived there, 1 it did not, 2 it could not try.

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

namespace {

void set_up(hipError_t status, const char* call) {
  if (status != hipSuccess) {
    std::printf("could not try: %s gave %s\n", call, hipGetErrorName(status));
    std::exit(2);
  }
}

}  // namespace

int main() {
  constexpr std::size_t width = 16;
  constexpr std::ptrdiff_t offset = 64;
  std::array<unsigned char, 256> host{};
  host.fill(0xff);
  const hipChannelFormatDesc channels{8, 0, 0, 0, hipChannelFormatKindUnsigned};
  hipArray_t array = nullptr;
  unsigned char* device = nullptr;
  set_up(hipMallocArray(&array, &channels, width, 1, 0), "hipMallocArray");
  set_up(hipMemcpy2DToArray(array, 0, 0, host.data(), width, width, 1, hipMemcpyHostToDevice), "hipMemcpy2DToArray");
  set_up(hipMalloc(&device, host.size()), "hipMalloc");
  set_up(hipMemset(device, 0, host.size()), "hipMemset");

  const hipError_t status =
      hipMemcpy2DFromArray(device + offset, width, array, 0, 0, width, 1, hipMemcpyDeviceToDevice);
  set_up(hipMemcpy(host.data(), device, host.size(), hipMemcpyDeviceToHost), "hipMemcpy");
  const std::ptrdiff_t found = std::find(host.begin(), host.end(), 0xff) - host.begin();
  std::printf("hipMemcpy2DFromArray to offset %td: %s, the bytes are at offset %td\n", offset, hipGetErrorName(status),
              found);
  return status == hipSuccess && found == offset ? 0 : 1;
}
