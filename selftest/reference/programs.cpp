// Ordinary programs run on the runtime, or are told how to build.

#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "paths.hpp"
#include "process.hpp"

namespace memcert::selftest {
namespace {

Ending run_sample(const std::string& name, Environment environment = {}) {
  const std::string build = build_dir();
  environment.emplace("LD_LIBRARY_PATH", build + "/lib/memcert/reference");
  return run_in_process(environment, [&] {
    const std::string program = build + "/selftest/reference/" + name;
    EXPECT(::execl(program.c_str(), program.c_str(), nullptr) == 0);
  });
}

}  // namespace

TEST_CASE("reference: an ordinary program with per-thread default streams runs") {
  const Ending ending = run_sample("sample-per-thread");
  CHECK(ending.how == "exit 0");
  CHECK(ending.output == "factor 7\nlast 98, total 1735\n");  // 7 * 14, and 1000 + 7 * (0 + ... + 14)
}

TEST_CASE("reference: a fault that cannot be loaded stops the runtime, and is not left out") {
  const std::string build = build_dir();
  const std::filesystem::path alone = build + "/selftest/reference/without-faults/reference";
  std::filesystem::create_directories(alone);
  using enum std::filesystem::copy_options;
  std::filesystem::copy(build + "/lib/memcert/reference", alone, recursive | overwrite_existing);
  const Ending ending =
      run_sample("sample-per-thread", {{"LD_LIBRARY_PATH", alone}, {"MEMCERT_FAULT", "heap.overlap"}});
  CHECK(ending.said("the faults did not load: there is no folder"));
  CHECK(ending.said("failed: cudaErrorInitializationError"));
}

TEST_CASE("reference: a link to the library finds its faults") {
  const std::string build = build_dir();
  const std::filesystem::path links = build + "/selftest/reference/linked/reference";
  std::filesystem::remove_all(links);
  std::filesystem::create_directories(links);
  for (const auto& library : std::filesystem::directory_iterator(build + "/lib/memcert/reference")) {
    std::filesystem::create_symlink(library, links / library.path().filename());
  }
  CHECK(run_sample("sample-per-thread", {{"LD_LIBRARY_PATH", links}, {"MEMCERT_FAULT", "heap.overlap"}}).how ==
        "exit 0");
}

TEST_CASE("reference: compressed or missing PTX names the nvcc option") {
  const Ending compressed = run_sample("sample-compressed");
  CHECK(compressed.said("is compressed. Build it with nvcc --no-compress"));
  CHECK(compressed.said("failed: cudaErrorNoKernelImageForDevice"));
  const Ending missing = run_sample("sample-without-ptx");
  CHECK(missing.said("-arch=compute_75"));
  CHECK(missing.said("failed: cudaErrorNoKernelImageForDevice"));
}

}  // namespace memcert::selftest
