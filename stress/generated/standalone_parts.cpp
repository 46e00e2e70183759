// The twins of workbench.hpp, as text. They favour brevity over speed, since a vendor's engineer is to read them.

#include <array>

#include "generated/standalone.hpp"

namespace memcert::stress {
namespace {

constexpr ProgramPart frame{"script", R"(
#if HIP
#include <hip/hip_runtime.h>
#else
#include <cuda.h>
#include <cuda_runtime.h>
#endif
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fprintf(stderr, " (line %d)\n", __LINE__), _exit(failure_status()))
#define EXPECT(...) ((__VA_ARGS__) ? void() : FAIL("expected %s", #__VA_ARGS__))
#define MUST(...) do { if (int status = screened(__VA_ARGS__)) FAIL("%s gave error %d", #__VA_ARGS__, status); } while (0)

// Shared by all processes.
struct Board {
  std::atomic<int> turns_ended;
  std::atomic<bool> leaving[64], cannot_run;
  size_t marked_figure, noted_figure;
  gpuIpcMemHandle_t memory_handle[4096];
  gpuIpcEventHandle_t event_handle[64];
  gpuMemPoolPtrExportData pool_block;
  int socket[2];
};
Board* board;

// No driver or device for the first process, or no code for this GPU, is not the defect.
int screened(int status) {
  const bool no_device = board->turns_ended <= 1 && (status == 34 || status == 35 || status == 100);
  if (no_device || status == 209 || status == 222) board->cannot_run = true;
  return status;
}
int failure_status() { return board == MAP_FAILED || board->cannot_run ? 2 : 1; }

// Each process's own.
int device = 0;
size_t known_total;
void* block[4096];
void* device_address[4096];
gpuStream_t stream[5] = {nullptr, nullptr, nullptr, nullptr, gpuStreamPerThread};
gpuEvent_t ipc_event[64];
gpuMemPool_t pool[65];

// The first process never calls the runtime. It forks the others, and each of their threads runs script() too.
constexpr int coordinator = 64;
int this_process = coordinator;
thread_local int this_thread = 0;
pid_t workers[64];
std::vector<std::thread> threads;
static void script();

void watch_workers() {
  for (int process = 0; process < 64; ++process) {
    siginfo_t end{};
    if (workers[process] == 0 || waitid(P_PID, workers[process], &end, WEXITED | WNOHANG | WNOWAIT) != 0) continue;
    if (end.si_pid != 0 && !board->leaving[process]) FAIL("process %d ended early with %d", process, end.si_status);
  }
}

// True only in the named thread, once `after` turns have ended.
struct Turn {
  bool mine;
  Turn(int process, int thread, int after) : mine(process == this_process && thread == this_thread) {
    for (; mine && board->turns_ended < after; usleep(20)) {
      if (process == coordinator) watch_workers();
    }
  }
  ~Turn() { board->turns_ended += mine; }
  explicit operator bool() const { return mine; }
};

void fork_worker(int process) {
  EXPECT((workers[process] = fork()) >= 0);
  if (workers[process] != 0) return;
  EXPECT(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
  this_process = process;
  for (int thread : {1, 2}) threads.emplace_back([thread] { this_thread = thread; script(); });
  script();
}

void leave() {
  for (std::thread& thread : threads) thread.join();
  board->leaving[this_process] = true;
  ++board->turns_ended;
}

void await_worker(int process, int expected) {
  int ending = 0;
  EXPECT(waitpid(workers[process], &ending, 0) > 0);
  if (ending != expected) FAIL("process %d ended with wait status %d", process, ending);
  workers[process] = 0;
}

int main() {
  board = static_cast<Board*>(mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  EXPECT(board != MAP_FAILED && socketpair(AF_UNIX, SOCK_DGRAM, 0, board->socket) == 0);
  signal(SIGALRM, [](int) { FAIL("hung"); });
  alarm(120);
  script();
  puts("the defect did not show");
}
)"};

constexpr ProgramPart addresses{"at(", R"(
void* at(int number, size_t offset) { return static_cast<char*>(block[number]) + offset; }
void* device_at(int number, size_t offset) {
  return device_address[number] ? static_cast<char*>(device_address[number]) + offset : at(number, offset);
}
)"};

constexpr ProgramPart ranges{"claim forget_range", R"(
// Live ranges are aligned, and no two of a process overlap.
std::mutex claims_mutex;
std::map<int, size_t> claims;

void expect_unclaimed(void* pointer, size_t bytes) {
  for (auto [number, held] : claims) {
    if (bytes != 0 && pointer < at(number, held) && block[number] < static_cast<char*>(pointer) + bytes) {
      FAIL("%zu new bytes at %p overlap the %zu of block %d at %p", bytes, pointer, held, number, block[number]);
    }
  }
}
void claim_range(int number, size_t bytes, size_t alignment) {
  EXPECT(block[number] != nullptr && uintptr_t(block[number]) % alignment == 0);
  std::lock_guard<std::mutex> lock(claims_mutex);
  expect_unclaimed(block[number], bytes);
  if (bytes != 0) claims[number] = bytes;
}
void forget_range(int number) {
  std::lock_guard<std::mutex> lock(claims_mutex);
  claims.erase(number);
}
)"};

constexpr ProgramPart patterns{"pattern(", R"(
// Bytes that depend on their owner and their place. Owner 0 repeats the byte `start`.
constexpr uint64_t stride = 0x9e3779b97f4a7c15;
struct Pattern {
  uint64_t owner, start;
  __host__ __device__ uint8_t operator[](size_t offset) const {
    const uint64_t place = start + offset;
    return owner == 0 ? start : ((owner << 48) + place / 8) * stride >> place % 8 * 8;
  }
};
Pattern pattern(uint64_t owner, uint64_t start) { return {owner, start}; }

void fill_on_host(void* data, size_t bytes, Pattern contents) {
  for (size_t i = 0; i < bytes; ++i) static_cast<uint8_t*>(data)[i] = contents[i];
}
void verify_on_host(void* data, size_t bytes, Pattern expected) {
  for (size_t i = 0; i < bytes; ++i) {
    if (static_cast<uint8_t*>(data)[i] != expected[i]) FAIL("byte %zu of %zu at %p is wrong", i, bytes, data);
  }
}
)"};

constexpr ProgramPart staging{"Staging", R"(
// Pageable memory that is overwritten when it goes.
struct Staging {
  mutable std::vector<char> memory;
  Staging(size_t bytes, Pattern contents) : memory(bytes) { fill_on_host(data(), bytes, contents); }
  ~Staging() { explicit_bzero(data(), memory.size()); }
  void* data() const { return memory.data(); }
};
)"};

constexpr ProgramPart residue{"expect_no_residue", R"(
void expect_no_residue(void* data, size_t bytes, uint64_t owner) {
  constexpr uint64_t inverse_of_stride = 0xf1de83e19937733d;
  const uint64_t* words = static_cast<uint64_t*>(data);
  for (size_t i = 0; i + 3 <= bytes / 8; ++i) {
    const bool is_pattern = words[i + 1] == words[i] + stride && words[i + 2] == words[i + 1] + stride;
    if (is_pattern && words[i] * inverse_of_stride >> 48 != owner) FAIL("another process's pattern is at word %zu", i);
  }
}
)"};

constexpr ProgramPart launching{"launch( launch_fill launch_copy verify_on_device", R"(
struct Shape { size_t blocks, threads; };
Shape shape_of(void* data, size_t bytes) {
  const size_t units = (bytes - std::min<size_t>(-uintptr_t(data) % 16, bytes)) / 16;
  return units <= 32 ? Shape{1, 32} : Shape{(units + 4095) / 4096, 256};
}
template <typename... Parameters>
gpuError_t launch(void (*kernel)(Parameters...), Shape shape, gpuStream_t queue, Parameters... arguments) {
  void* addresses[] = {&arguments...};
  return gpuLaunchKernel(reinterpret_cast<void*>(kernel), shape.blocks, shape.threads, addresses, 0, queue);
}
__device__ size_t thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ size_t thread_count() { return gridDim.x * blockDim.x; }
)"};

constexpr ProgramPart filling{"launch_fill", R"(
__global__ void fill_kernel(void* data, size_t bytes, Pattern contents) {
  for (size_t i = thread_index(); i < bytes; i += thread_count()) static_cast<uint8_t*>(data)[i] = contents[i];
}
gpuError_t launch_fill(void* data, size_t bytes, Pattern contents, gpuStream_t queue) {
  return launch(fill_kernel, shape_of(data, bytes), queue, data, bytes, contents);
}
)"};

constexpr ProgramPart copying{"launch_copy", R"(
__global__ void copy_kernel(void* to, void* from, size_t bytes) {
  for (size_t i = thread_index(); i < bytes; i += thread_count()) {
    static_cast<char*>(to)[i] = static_cast<char*>(from)[i];
  }
}
gpuError_t launch_copy(void* to, void* from, size_t bytes, gpuStream_t queue) {
  return launch(copy_kernel, shape_of(to, bytes), queue, to, from, bytes);
}
)"};

constexpr ProgramPart verifying{"verify_on_device", R"(
struct Tally { unsigned long long right_bytes, unused[2]; };
__device__ Tally tallies[3];  // one for each host thread
__global__ void clear_kernel(int thread) { tallies[thread].right_bytes = 0; }
__global__ void verify_kernel(void* data, size_t bytes, Pattern expected, int thread) {
  unsigned long long right = 0;
  for (size_t i = thread_index(); i < bytes; i += thread_count()) right += static_cast<uint8_t*>(data)[i] == expected[i];
  atomicAdd(&tallies[thread].right_bytes, right);
}
void verify_on_device(void* data, size_t bytes, Pattern expected, gpuStream_t queue) {
  Tally* on_device = nullptr;
  Tally tally{};
  MUST(launch(clear_kernel, {1, 1}, queue, this_thread));
  MUST(launch(verify_kernel, shape_of(data, bytes), queue, data, bytes, expected, this_thread));
  MUST(gpuGetSymbolAddress(reinterpret_cast<void**>(&on_device), tallies));
  MUST(gpuMemcpyAsync(&tally, on_device + this_thread, sizeof tally, gpuMemcpyDeviceToHost, queue));
  MUST(launch(clear_kernel, {1, 1}, queue, this_thread));
  MUST(gpuStreamSynchronize(queue));
  if (tally.right_bytes != bytes) FAIL("a kernel finds %llu of %zu bytes at %p right", tally.right_bytes, bytes, data);
}
)"};

constexpr ProgramPart stalling{"stall,", R"(
void stall(void*) { usleep(2000); }
)"};

constexpr ProgramPart events{"recorded_event", R"(
gpuEvent_t recorded_event(gpuStream_t queue) {
  gpuEvent_t event;
  MUST(gpuEventCreateWithFlags(&event, gpuEventDisableTiming));
  MUST(gpuEventRecord(event, queue));
  return event;
}
)"};

constexpr ProgramPart polling{"poll_", R"(
bool is_pending(gpuError_t status) {
  if (status != gpuErrorNotReady && status != gpuSuccess) FAIL("a query gave error %d", status);
  return status == gpuErrorNotReady;
}
void poll_stream(gpuStream_t queue) { while (is_pending(gpuStreamQuery(queue))) usleep(50); }
void poll_event(gpuEvent_t event) { while (is_pending(gpuEventQuery(event))) usleep(50); }
)"};

constexpr ProgramPart churning{"churn_", R"(
void churn_device(size_t bytes, int rounds) {
  for (void* pointer = nullptr; rounds > 0; --rounds) {
    MUST(gpuMalloc(&pointer, bytes));
    MUST(gpuFree(pointer));
  }
}
void churn_pool(size_t bytes, int rounds, gpuStream_t queue) {
  for (void* pointer = nullptr; rounds > 0; --rounds) {
    MUST(gpuMallocAsync(&pointer, bytes, queue));
    MUST(gpuFreeAsync(pointer, queue));
  }
}
)"};

constexpr ProgramPart slices{"copy_slices", R"(
void copy_slices(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent) {
  gpuMemcpy3DParms parameters{};
  parameters.dstPtr = to;
  parameters.srcPtr = from;
  parameters.extent = extent;
  parameters.kind = gpuMemcpyDeviceToDevice;
  MUST(gpuMemcpy3D(&parameters));
}
)"};

constexpr ProgramPart graphs{"launch_capture", R"(
void launch_capture(gpuStream_t queue, int launches) {
  gpuGraph_t graph;
  gpuGraphExec_t executable;
  MUST(gpuStreamEndCapture(queue, &graph));
  MUST(gpuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < launches; ++i) MUST(gpuGraphLaunch(executable, queue));
  MUST(gpuGraphExecDestroy(executable));
  MUST(gpuGraphDestroy(graph));
}
)"};

constexpr ProgramPart pages{"map_pages", R"(
void* map_pages(size_t offset, size_t bytes) {
  void* pages = mmap(nullptr, offset + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(pages != MAP_FAILED);
  return static_cast<char*>(pages) + offset;
}
void unmap_pages(void* data, size_t bytes) {
  const size_t offset = uintptr_t(data) % getpagesize();
  EXPECT(munmap(static_cast<char*>(data) - offset, offset + bytes) == 0);
}
)"};

constexpr ProgramPart forking{"fork_and_exec", R"(
void fork_and_exec() {
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", ":", nullptr));
  EXPECT(child > 0 && waitpid(child, nullptr, 0) == child);
}
)"};

constexpr ProgramPart descriptors{"_descriptor(", R"(
struct Message {
  char byte = 0;
  iovec payload{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{nullptr, 0, &payload, 1, control, sizeof control, 0};
  int& descriptor() { return *reinterpret_cast<int*>(CMSG_DATA(CMSG_FIRSTHDR(&header))); }
};
void send_descriptor(int descriptor) {
  Message message;
  *CMSG_FIRSTHDR(&message.header) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  message.descriptor() = descriptor;
  EXPECT(sendmsg(board->socket[0], &message.header, 0) == 1);
}
int receive_descriptor() {
  Message message;
  EXPECT(recvmsg(board->socket[1], &message.header, MSG_CMSG_CLOEXEC) == 1);
  return message.descriptor();
}
)"};

constexpr ProgramPart table{"heap_table", R"(
constexpr size_t heap_table_bytes = 16384;
void* heap_table;
)"};

constexpr ProgramPart heap{"heap_allocate heap_grants run_on_heap", R"(
struct Slot { char* pointer; size_t unused[2]; };

// A thread for each slot: it allocates `bytes`, or frees if that is 0.
__global__ void heap_kernel(Slot* slots, size_t count, size_t bytes, bool by_operator) {
  if (thread_index() >= count) return;
  char*& slot = slots[thread_index()].pointer;
  if (bytes != 0) slot = by_operator ? new char[bytes] : static_cast<char*>(malloc(bytes));
  else if (by_operator) delete[] slot;
  else free(slot);
}
void run_on_heap(void** pointers, size_t count, size_t bytes, bool by_operator, gpuStream_t queue) {
  std::vector<Slot> slots(count);
  for (size_t i = 0; i < count; ++i) slots[i].pointer = static_cast<char*>(pointers[i]);
  MUST(gpuMemcpyAsync(heap_table, slots.data(), count * sizeof(Slot), gpuMemcpyHostToDevice, queue));
  MUST(launch(heap_kernel, {(count + 63) / 64, 64}, queue, static_cast<Slot*>(heap_table), count, bytes, by_operator));
  MUST(gpuMemcpyAsync(slots.data(), heap_table, count * sizeof(Slot), gpuMemcpyDeviceToHost, queue));
  MUST(gpuStreamSynchronize(queue));
  for (size_t i = 0; i < count; ++i) pointers[i] = slots[i].pointer;
}
void heap_allocate(int number, size_t bytes, bool by_new, size_t live_bytes, gpuStream_t queue) {
  run_on_heap(&block[number], 1, bytes, by_new, queue);
  if (block[number] == nullptr) FAIL("a heap that holds %zu bytes refused %zu more", live_bytes, bytes);
}
bool heap_grants(size_t bytes, gpuStream_t queue) {
  void* slot = nullptr;
  run_on_heap(&slot, 1, bytes, false, queue);
  return slot != nullptr;
}
void heap_free(int number, bool by_delete, gpuStream_t queue) { run_on_heap(&block[number], 1, 0, by_delete, queue); }
)"};

constexpr ProgramPart swarm{"heap_swarm", R"(
void heap_swarm(size_t count, size_t bytes, gpuStream_t queue) {
  std::vector<void*> slots(count);
  run_on_heap(slots.data(), count, bytes, false, queue);
  std::sort(slots.begin(), slots.end());
  for (size_t i = 0; i < count; ++i) {
    if (slots[i] == nullptr) continue;
    EXPECT(i + 1 == count || static_cast<char*>(slots[i]) + bytes <= slots[i + 1]);
    expect_unclaimed(slots[i], bytes);
  }
  run_on_heap(slots.data(), count, 0, false, queue);
}
)"};

constexpr ProgramPart hints{"prefetch( advise(", R"(
#if HIP
int place(bool host) { return host ? hipCpuDeviceId : device; }
#define PREFETCH_FLAGS
#else
 #if CUDART_VERSION >= 13000
cudaMemLocation place(bool host) { return {host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, host ? 0 : device}; }
#define PREFETCH_FLAGS 0,
 #else
int place(bool host) { return host ? cudaCpuDeviceId : device; }
#define PREFETCH_FLAGS
 #endif
#endif
void prefetch(void* data, size_t bytes, bool to_host, gpuStream_t queue) {
  MUST(gpuMemPrefetchAsync(data, bytes, place(to_host), PREFETCH_FLAGS queue));
}
void advise(void* data, size_t bytes, int advice, bool for_host) {
  MUST(gpuMemAdvise(data, bytes, gpuMemoryAdvise(advice), place(for_host)));
}
)"};

constexpr ProgramPart pools{"create_pool pool_attribute", R"(
void create_pool(int number, bool shareable) {
  gpuMemPoolProps properties{};
  properties.allocType = gpuMemAllocationTypePinned;
  properties.handleTypes = shareable ? gpuMemHandleTypePosixFileDescriptor : gpuMemHandleTypeNone;
  properties.location = {gpuMemLocationTypeDevice, device};
  MUST(gpuMemPoolCreate(&pool[number], &properties));
}
uint64_t pool_attribute(int number, gpuMemPoolAttr attribute) {
  uint64_t value = 0;
  MUST(gpuMemPoolGetAttribute(pool[number], attribute, &value));
  return value;
}
)"};

constexpr ProgramPart pool_sharing{"send_pool", R"(
void send_pool(int number) {
  int descriptor = -1;
  MUST(gpuMemPoolExportToShareableHandle(&descriptor, pool[number], gpuMemHandleTypePosixFileDescriptor, 0));
  send_descriptor(descriptor);
}
void receive_pool(int number) {
  void* descriptor = reinterpret_cast<void*>(intptr_t{receive_descriptor()});
  MUST(gpuMemPoolImportFromShareableHandle(&pool[number], descriptor, gpuMemHandleTypePosixFileDescriptor, 0));
  const gpuMemAccessDesc access{{gpuMemLocationTypeDevice, device}, gpuMemAccessFlagsProtReadWrite};
  MUST(gpuMemPoolSetAccess(pool[number], &access, 1));
}
)"};

// Both vendors give the constants the same numbers.
constexpr ProgramPart virtual_memory{"physical_create", R"(
#if HIP
#define VMM(name) hipMem##name
#define VMM_TYPE(name) hipMem##name
using Address = void*;
using Handle = hipMemGenericAllocationHandle_t;
#else
// The driver's calls are reached through the runtime, so that the program need not link libcuda.
void* driver_function(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found;
 #if CUDART_VERSION >= 12050
  MUST(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &found));
 #else
  MUST(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, &found));
 #endif
  return function;
}
#define VMM(name) reinterpret_cast<decltype(&cuMem##name)>(driver_function("cuMem" #name))
#define VMM_TYPE(name) CUmem##name
using Address = CUdeviceptr;
using Handle = CUmemGenericAllocationHandle;
#endif
const auto as_descriptor = VMM_TYPE(AllocationHandleType)(1);
const VMM_TYPE(Location) on_device{VMM_TYPE(LocationType)(1), device};
struct { Handle handle; size_t bytes; int descriptor; } physical[4096];

VMM_TYPE(AllocationProp) pinned_on_device(bool shareable) {
  VMM_TYPE(AllocationProp) properties{};
  properties.type = VMM_TYPE(AllocationType)(1);
  properties.location = on_device;
#if HIP
  if (shareable) properties.requestedHandleType = as_descriptor;
#else
  if (shareable) properties.requestedHandleTypes = as_descriptor;
#endif
  return properties;
}
size_t in_granules(size_t bytes) {
  const auto properties = pinned_on_device(false);
  size_t granule = 0;
  MUST(VMM(GetAllocationGranularity)(&granule, &properties, VMM_TYPE(AllocationGranularity_flags)(0)));
  return (bytes + granule - 1) / granule * granule;
}
void physical_create(int number, size_t bytes, bool shareable) {
  const auto properties = pinned_on_device(shareable);
  bytes = in_granules(bytes);
  MUST(VMM(Create)(&physical[number].handle, bytes, &properties, 0));
}
void physical_protect(int number, bool read_only) {
  VMM_TYPE(AccessDesc) access{on_device, decltype(access.flags)(read_only ? 1 : 3)};
  MUST(VMM(SetAccess)(Address(block[number]), physical[number].bytes, &access, 1));
}
void physical_map(int number, size_t bytes) {
  physical[number].bytes = in_granules(bytes);
  MUST(VMM(AddressReserve)(reinterpret_cast<Address*>(&block[number]), physical[number].bytes, 0, Address{}, 0));
  MUST(VMM(Map)(Address(block[number]), physical[number].bytes, 0, physical[number].handle, 0));
  physical_protect(number, false);
  if (physical[number].descriptor != 0) EXPECT(close(physical[number].descriptor) == 0);
}
void physical_remap(int number) {
  MUST(VMM(Unmap)(Address(block[number]), physical[number].bytes));
  MUST(VMM(Map)(Address(block[number]), physical[number].bytes, 0, physical[number].handle, 0));
  physical_protect(number, false);
}
void physical_unmap(int number) {
  MUST(VMM(Unmap)(Address(block[number]), physical[number].bytes));
  MUST(VMM(AddressFree)(Address(block[number]), physical[number].bytes));
}
void physical_release(int number) { MUST(VMM(Release)(physical[number].handle)); }
void physical_alias(int number, int source) { physical[number].handle = physical[source].handle; }
)"};

constexpr ProgramPart virtual_memory_sharing{"physical_send", R"(
void physical_send(int number) {
  int descriptor = -1;
  MUST(VMM(ExportToShareableHandle)(&descriptor, physical[number].handle, as_descriptor, 0));
  send_descriptor(descriptor);
  EXPECT(close(descriptor) == 0);
}
void physical_receive(int number) {
  physical[number].descriptor = receive_descriptor();
  void* argument = reinterpret_cast<void*>(intptr_t{physical[number].descriptor});
#if HIP
  if (HIP_VERSION < 70100000) argument = &physical[number].descriptor;
#endif
  MUST(VMM(ImportFromShareableHandle)(&physical[number].handle, argument, as_descriptor));
}
)"};

constexpr ProgramPart figure{"free_figure", R"(
// These need the device to themselves.
size_t free_figure() {
  size_t available = 0, total = 0;
  MUST(gpuMemGetInfo(&available, &total));
  return available;
}
void await_figure(size_t reference, int64_t least, int64_t most, int patience_seconds) {
  for (int poll = 0;; ++poll, usleep(10000)) {
    const long long taken = int64_t(reference) - int64_t(free_figure());
    if (taken >= least && taken <= most) return;
    if (poll == patience_seconds * 100) FAIL("the free figure fell by %lld bytes, which is out of bounds", taken);
  }
}
)"};

constexpr std::array parts{
    frame,       addresses, ranges, patterns, staging,  residue, launching,    filling,        copying,
    verifying,   stalling,  events, polling,  churning, slices,  graphs,       pages,          forking,
    descriptors, table,     heap,   swarm,    hints,    pools,   pool_sharing, virtual_memory, virtual_memory_sharing,
    figure};

}  // namespace

std::span<const ProgramPart> program_parts() { return parts; }

}  // namespace memcert::stress
