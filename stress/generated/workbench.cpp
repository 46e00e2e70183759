// Checks, contents and the host's side of things.

#include "generated/workbench.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "memcert/memcert.hpp"

namespace memcert::stress {
namespace {

struct Claims {
  std::mutex mutex;
  std::map<unsigned, std::size_t> bytes;  // by block
};

Claims& claims() {
  static Claims instance;
  return instance;
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void check_apart(const void* pointer, std::size_t bytes) {
  for (const auto& [number, held] : claims().bytes) {
    if (address_of(pointer) < address_of(block[number]) + held &&
        address_of(block[number]) < address_of(pointer) + bytes) {
      miss(Symptom::wrong_address, fmt::format("{} new bytes at {} overlap the {} of block {} at {}", bytes, pointer,
                                               held, number, block[number]));
    }
  }
}

void check_intact(const Comparison& comparison) {
  must_succeed(comparison.status, "verifying by a kernel");
  if (!comparison.intact()) {
    miss(Symptom::wrong_data, describe(comparison));
  }
}

// Undoes the last step of Pattern::word(), which leaves a multiple of the word's index.
std::uint64_t unmixed(std::uint64_t word) { return word ^ (word >> 29U) ^ (word >> 58U); }

// Of an odd number, modulo 2^64. Each round doubles the count of right bits.
std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) {
    inverse *= 2 - (odd * inverse);
  }
  return inverse;
}

// Whoever else uses the device may really have filled it.
bool device_is_short_of_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  const gpuError_t status = gpuMemGetInfo(&free, &total);
  return status == gpuSuccess ? free < std::min(1_GiB, total / 2) : status == gpuErrorMemoryAllocation;
}

bool is_pending(gpuError_t status, std::string_view query) {
  if (status != gpuErrorNotReady) {
    must_succeed(status, query);
    return false;
  }
  std::this_thread::sleep_for(std::chrono::microseconds{50});
  return true;
}

struct DescriptorMessage {
  char byte = 0;
  iovec payload{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &payload, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

CallInProgress::CallInProgress(const char* text) {
  activity->previous = activity->latest.exchange(text);
  activity->in_progress = true;
}

CallInProgress::~CallInProgress() { activity->in_progress = false; }

std::string_view name_of_call(std::string_view text) { return text.substr(0, text.find('(')); }

void miss(Symptom symptom, std::string message) {
  throw Finding{.symptom = symptom, .message = std::move(message)};  // NOLINT(hicpp-exception-baseclass)
}

void must_succeed(gpuError_t status, std::string_view call) {
  if (status != gpuSuccess) {
    const bool excused = status == gpuErrorMemoryAllocation && device_is_short_of_memory();
    miss(excused ? Symptom::no_room : Symptom::call_failed,
         fmt::format("{} gave {}", name_of_call(call), describe(status)));
  }
}

void expect_true(bool held, std::string_view condition) {
  if (!held) {
    miss(Symptom::wrong_answer, fmt::format("expected {}", condition));
  }
}

void* at(unsigned number, std::size_t offset) { return byte_offset(block.at(number), offset); }

void* device_at(unsigned number, std::size_t offset) {
  return device_address.at(number) != nullptr ? byte_offset(device_address.at(number), offset) : at(number, offset);
}

void churn_device(std::size_t bytes, std::uint64_t rounds) {
  for (void* pointer = nullptr; rounds > 0; --rounds) {
    MUST(gpuMalloc(&pointer, bytes));
    MUST(gpuFree(pointer));
  }
}

void churn_pool(std::size_t bytes, std::uint64_t rounds, gpuStream_t queue) {
  for (void* pointer = nullptr; rounds > 0; --rounds) {
    MUST(gpuMallocAsync(&pointer, bytes, queue));
    MUST(gpuFreeAsync(pointer, queue));
  }
}

void claim_range(unsigned number, std::size_t bytes, std::size_t alignment) {
  void* const pointer = block.at(number);
  if (pointer == nullptr || address_of(pointer) % alignment != 0) {
    miss(Symptom::wrong_address,
         fmt::format("the block at {} is null, or not aligned to {} bytes", pointer, alignment));
  }
  if (bytes != 0) {
    const std::scoped_lock lock{claims().mutex};
    check_apart(pointer, bytes);
    claims().bytes[number] = bytes;
  }
}

void forget_range(unsigned number) {
  const std::scoped_lock lock{claims().mutex};
  claims().bytes.erase(number);
}

void expect_unclaimed(const void* pointer, std::size_t bytes) {
  const std::scoped_lock lock{claims().mutex};
  check_apart(pointer, bytes);
}

Pattern pattern(unsigned owner, std::uint64_t start) {
  return owner == 0 ? Pattern::repeating(static_cast<std::uint8_t>(start)) : Pattern{owner}.from(start);
}

void fill_on_host(void* data, std::size_t bytes, Pattern contents) {
  const CallInProgress writing{"a write by the host"};
  must_succeed(fill(on_host(data, bytes), contents), "filling on the host");
}

void verify_on_host(void* data, std::size_t bytes, Pattern expected) {
  const CallInProgress reading{"a read by the host"};
  check_intact(compare(on_host(data, bytes), expected));
}

void verify_on_device(void* data, std::size_t bytes, Pattern expected, gpuStream_t queue) {
  const CallInProgress reading{"the calls that verify by a kernel"};
  check_intact(compare(on_device(data, bytes, queue), expected));
}

void copy_slices(gpuPitchedPtr to, gpuPitchedPtr from, gpuExtent extent) {
  MUST(gpuMemcpy3D(to, from, extent, gpuMemcpyDeviceToDevice));
}

// Looks for three successive words of a pattern that is not the owner's, and reports no byte of what it sees.
void expect_no_residue(const void* data, std::size_t bytes, unsigned owner) {
  constexpr std::uint64_t words_of_an_owner = std::uint64_t{1} << 48U;
  const std::uint64_t own_first = unmixed(Pattern{owner}.word(0));
  const std::uint64_t stride = unmixed(Pattern{owner}.word(1)) - own_first;
  std::array<std::uint64_t, 3> words{};
  for (std::size_t offset = 0; offset + sizeof words <= bytes; offset += sizeof words) {
    std::memcpy(words.data(), static_cast<const std::byte*>(data) + offset, sizeof words);
    const std::uint64_t first = unmixed(words[0]);
    if (unmixed(words[1]) == first + stride && unmixed(words[2]) == first + (2 * stride) &&
        (first - own_first) * inverse_of(stride) >= words_of_an_owner) {
      miss(Symptom::residue, fmt::format("another process's pattern lies {} bytes into the range", offset));
    }
  }
}

Staging::Staging(std::size_t bytes, Pattern contents)
    : bytes_(bytes), memory_(std::make_unique_for_overwrite<std::byte[]>(bytes)) {  // NOLINT(*-avoid-c-arrays)
  fill_on_host(memory_.get(), bytes, contents);
}

Staging::~Staging() { ::explicit_bzero(memory_.get(), bytes_); }

// Nothing is ordered by this. It only keeps a stream busy, so that work which ought to wait behind it can overtake.
void stall(void* /*unused*/) { std::this_thread::sleep_for(std::chrono::milliseconds{2}); }

gpuEvent_t recorded_event(gpuStream_t queue) {
  gpuEvent_t event = nullptr;
  MUST(gpuEventCreateWithFlags(&event, gpuEventDisableTiming));
  MUST(gpuEventRecord(event, queue));
  return event;
}

void poll_stream(gpuStream_t queue) {
  while (is_pending(NOTED(gpuStreamQuery(queue)), "gpuStreamQuery")) {
  }
}

void poll_event(gpuEvent_t event) {
  while (is_pending(NOTED(gpuEventQuery(event)), "gpuEventQuery")) {
  }
}

void launch_capture(gpuStream_t queue, unsigned launches) {
  gpuGraph_t graph = nullptr;
  gpuGraphExec_t executable = nullptr;
  MUST(gpuStreamEndCapture(queue, &graph));
  MUST(gpuGraphInstantiateWithFlags(&executable, graph, 0));
  for (unsigned launch = 0; launch < launches; ++launch) {
    MUST(gpuGraphLaunch(executable, queue));
  }
  MUST(gpuGraphExecDestroy(executable));
  MUST(gpuGraphDestroy(graph));
}

void* map_pages(std::size_t offset, std::size_t bytes) {
  void* pages = ::mmap(nullptr, offset + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw_errno("cannot map memory to register");
  }
  return byte_offset(pages, offset);
}

void unmap_pages(void* data, std::size_t bytes) {
  const std::size_t offset = address_of(data) % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (::munmap(static_cast<std::byte*>(data) - offset, offset + bytes) != 0) {
    throw_errno("cannot unmap memory that was registered");
  }
}

// The one kind of fork that the vendors allow a process whose runtime has started.
void fork_and_exec() {
  const CallInProgress forking{"fork"};
  const pid_t child = ::fork();
  if (child == 0) {
    ::execl("/bin/sh", "sh", "-c", ":", nullptr);
    ::_exit(0);
  }
  while (child < 0 || ::waitpid(child, nullptr, 0) < 0) {
    if (child < 0 || errno != EINTR) {
      throw_errno("cannot run a child");
    }
  }
}

void send_descriptor(int descriptor) {
  DescriptorMessage message;
  cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  if (::sendmsg(board->socket[0], &message.header, 0) != 1) {
    throw_errno("cannot send a descriptor");
  }
}

int receive_descriptor() {
  DescriptorMessage message;
  if (::recvmsg(board->socket[1], &message.header, MSG_CMSG_CLOEXEC) != 1 || message.header.msg_controllen == 0) {
    throw_errno("cannot receive a descriptor");
  }
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof descriptor);
  return descriptor;
}

std::size_t free_figure() {
  std::size_t free = 0;
  std::size_t total = 0;
  MUST(gpuMemGetInfo(&free, &total));
  return free;
}

// Our own processes are idle meanwhile, so a figure that keeps moving is somebody else's doing, and is not judged.
// Memory may come back in many steps, though.
void await_figure(std::size_t reference, std::int64_t least, std::int64_t most, int patience_seconds) {
  constexpr unsigned most_moves = 2;
  constexpr unsigned later_looks = 3;
  const bool awaits_return = least == INT64_MIN;
  const auto measure = [&] { return static_cast<std::int64_t>(reference) - static_cast<std::int64_t>(free_figure()); };
  std::int64_t taken = measure();
  unsigned moves = 0;
  const auto is_decided = [&] {
    const std::int64_t before = std::exchange(taken, measure());
    moves += taken > before || (taken < before && !awaits_return) ? 1 : 0;
    return (taken >= least && taken <= most) || moves > most_moves;
  };
  if (!eventually(is_decided, std::chrono::seconds{patience_seconds})) {
    miss(Symptom::accounting, fmt::format("the free figure fell by {} bytes, and should have fallen by {} {}", taken,
                                          taken < least ? "at least" : "at most", taken < least ? least : most));
  }
  // Noise can put one reading within the bounds by chance.
  const unsigned earlier_moves = moves;
  for (unsigned look = 0; look < later_looks; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    static_cast<void>(is_decided());  // only its count of moves matters now
  }
  ++(moves > std::min(earlier_moves, most_moves) ? board->figures_unjudged : board->figures_judged);
}

}  // namespace memcert::stress
