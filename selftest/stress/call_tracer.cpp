// A preloaded library that stands between a program and the CUDA runtime.
//
//   TRACER_FOLDER=DIR    each thread appends its calls to DIR/PROCESS-THREAD
//   TRACER_CRASH=NAME    that call dies of SIGSEGV
//   TRACER_HANG=NAME     that call never returns

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>

#include "traced_calls.hpp"

namespace {

std::string_view setting(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread changes the environment
  return value != nullptr ? value : "";
}

std::string text_of(dim3 shape) { return std::to_string(shape.x * shape.y * shape.z); }

std::string text_of(cudaStream_t stream) {
  if (stream == nullptr) {
    return "null";
  }
  return stream == cudaStreamPerThread ? "per-thread" : "created";
}

// Addresses and handles differ from run to run.
template <typename T>
std::string text_of(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return value == nullptr ? "null" : "pointer";
  } else if constexpr (std::is_class_v<T>) {
    return "structure";
  } else {
    return std::to_string(value);
  }
}

void record(const std::string& line) {
  const std::string folder{setting("TRACER_FOLDER")};
  if (folder.empty()) {
    return;
  }
  const std::string path = folder + '/' + std::to_string(::getpid()) + '-' + std::to_string(::gettid());
  const int file = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ::write(file, line.data(), line.size()) < 0 || ::close(file) != 0) {
    std::abort();
  }
}

template <const char* Name, typename... Parameters>
cudaError_t traced(Parameters... arguments) {
  record((std::string{Name} + ... + (' ' + text_of(arguments))) + '\n');
  if (setting("TRACER_CRASH") == Name && std::raise(SIGSEGV) != 0) {
    std::abort();
  }
  while (setting("TRACER_HANG") == Name) {
    ::pause();
  }
  return reinterpret_cast<cudaError_t (*)(Parameters...)>(::dlsym(RTLD_NEXT, Name))(arguments...);
}

template <const char* Name, typename... Parameters>
constexpr auto stand_in(cudaError_t (* /*declared*/)(Parameters...)) {
  return traced<Name, Parameters...>;
}

// The driver's addresses and handles are numbers, so only the name is kept.
template <const char* Name, typename... Parameters>
void* driver_stand_in(CUresult (* /*declared*/)(Parameters...), void* function) {
  static std::atomic<void*> real;
  real = function;
  return reinterpret_cast<void*>(+[](Parameters... arguments) {
    record(std::string{Name} + '\n');
    return reinterpret_cast<CUresult (*)(Parameters...)>(real.load())(arguments...);
  });
}

}  // namespace

// An indirect function can be defined without spelling out its parameters.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-redundant-declaration, *-avoid-c-arrays)
#define TRACE(name) TRACE_EXPANDED(name)
#define TRACE_EXPANDED(name)                                                                        \
  constexpr char name##_name[] = #name;                                                             \
  extern "C" decltype(&name) name##_resolver() { return stand_in<name##_name>(decltype(&name){}); } \
  extern "C" std::remove_pointer_t<decltype(&name)> name##_entry __asm__(#name)                     \
      __attribute__((ifunc(#name "_resolver")));

TRACED_RUNTIME_CALLS

#define TRACE_DRIVER(name)                                     \
  if (static constexpr char text[] = #name; wanted == text) {  \
    return driver_stand_in<text>(decltype(&name){}, function); \
  }

namespace {

void* traced_driver_function(std::string_view wanted, void* function) {
  TRACED_DRIVER_CALLS
  return function;
}

template <typename... Parameters>
cudaError_t look_up(const char* lookup, const char* name, void** function, Parameters... rest) {
  record(std::string{lookup} + '\n');
  const auto real = reinterpret_cast<cudaError_t (*)(const char*, void**, Parameters...)>(::dlsym(RTLD_NEXT, lookup));
  const cudaError_t status = real(name, function, rest...);
  if (status == cudaSuccess && *function != nullptr) {
    *function = traced_driver_function(name, *function);
  }
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult* found) {
  return look_up("cudaGetDriverEntryPointByVersion", name, function, version, flags, found);
}
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* found) {
  return look_up("cudaGetDriverEntryPoint", name, function, flags, found);
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(bugprone-macro-parentheses, readability-redundant-declaration, *-avoid-c-arrays)
