// The model, the generator and the shrinker, with no runtime.

#include <algorithm>
#include <random>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "memcert/common/text.hpp"
#include "workload/generator.hpp"
#include "workload/model.hpp"
#include "workload/shrinker.hpp"

namespace memcert::stress {
namespace {

using Calls = std::vector<Call>;

Workload workload_of(std::string_view lines) {
  Workload workload;
  for (const std::string& line : split(lines, ";")) {
    workload.push_back(parse_operation(line));
  }
  return workload;
}

Traits without(Capability capability) {
  Traits traits = Traits::of_any_device();
  traits.capabilities.set(capability, false);
  return traits;
}

// The calls of the last operation.
Calls last_calls(const std::string& lines, const Traits& traits = Traits::of_any_device()) {
  const Workload workload = workload_of(lines);
  Calls calls;
  for (const Turn& turn : script_of(workload, traits)) {
    if (turn.operation + 1 == workload.size()) {
      std::ranges::transform(turn.steps, std::back_inserter(calls), &Step::call);
    }
  }
  return calls;
}

std::string_view objection_to_last(const std::string& lines, const Traits& traits = Traits::of_any_device()) {
  Model model{traits};
  Objection objection;
  for (const Operation& operation : workload_of(lines)) {
    REQUIRE_FALSE(objection);
    objection = model.try_apply(operation);
  }
  return objection.value_or("none");
}

bool has_opcode(const Workload& workload, Opcode opcode) {
  return std::ranges::count(workload, opcode, &Operation::opcode) != 0;
}

}  // namespace

TEST_CASE("stress model: contents agree with a plain array of bytes") {
  constexpr std::size_t size = 64;
  using Bytes = std::array<std::pair<unsigned, std::uint64_t>, size>;  // owner and place; {0, 0} is unknown
  std::array<Contents, 2> contents;
  std::array<Bytes, 2> plain{};
  std::mt19937 random{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp): a test is to repeat
  for (std::uint64_t round = 1; round < 1000; ++round) {
    const std::size_t to = random() % 2;
    const std::size_t bytes = random() % 24;
    const std::size_t offset = random() % (size - bytes + 1);
    const std::size_t from = random() % (size - bytes + 1);
    const auto owner = static_cast<unsigned>(random() % 4);
    const bool copies = owner == 3;
    if (copies) {
      contents.at(to).copy(offset, contents.at(1 - to), from, bytes);
    } else {
      contents.at(to).write({offset, bytes, owner, round * size});
    }
    for (std::size_t index = 0; index < bytes; ++index) {
      plain.at(to).at(offset + index) =
          copies ? plain.at(1 - to).at(from + index) : std::pair{owner, (round * size) + (owner == 0 ? 0 : index)};
    }
    Bytes read{};
    for (const Segment& segment : contents.at(to).read(0, size)) {
      for (std::size_t index = 0; index < segment.bytes; ++index) {
        read.at(segment.offset + index) = {segment.owner, segment.start + (segment.owner == 0 ? 0 : index)};
      }
    }
    REQUIRE(read == plain.at(to));
  }
}

TEST_CASE("stress model: it adds the waits and closes that the vendors require") {
  const std::string filled =
      "start process=0; start process=1; allocate process=0 buffer=0 kind=device bytes=8;"
      "fill process=0 buffer=0 via=kernel bytes=8;";
  CHECK(last_calls(filled + "verify process=0 buffer=0 via=kernel bytes=8") == Calls{Call::verify_by_kernel});
  CHECK(last_calls(filled + "verify process=0 buffer=0 via=kernel bytes=8 stream=2 sync=event") ==
        Calls{Call::create_stream, Call::order_streams, Call::verify_by_kernel});
  CHECK(last_calls(filled + "import process=1 buffer=1 source=0; free process=0 buffer=0") ==
        Calls{Call::wait_for_stream, Call::untrack_range, Call::close_memory, Call::untrack_range, Call::free_device});
  CHECK(last_calls(filled + "import process=1 buffer=1 source=0; kill process=0") ==
        Calls{Call::wait_for_device, Call::untrack_range, Call::close_memory, Call::kill_process, Call::await_kill});

  const std::string touch =
      filled + "allocate process=0 buffer=1 kind=managed bytes=8; fill process=0 buffer=1 via=host bytes=8";
  CHECK(last_calls(touch) == Calls{Call::fill_by_host});
  CHECK(last_calls(touch, without(Capability::concurrent_managed_access)) ==
        Calls{Call::wait_for_device, Call::fill_by_host});
}

TEST_CASE("stress model: it knows what an operation relies on") {
  const auto relied_on = [](const std::string& lines) {
    return in_words(assumptions_of(workload_of("start process=0; start process=1;" + lines), Traits::of_any_device()));
  };
  CHECK(relied_on("allocate process=0 buffer=0 kind=registered bytes=8192").empty());
  CHECK(relied_on("allocate process=0 buffer=0 kind=registered bytes=8192 value=8").ends_with("(HOST-015)"));
  CHECK(relied_on("allocate process=0 buffer=0 kind=registered bytes=8191").ends_with("(HOST-015)"));

  const std::string imported =
      "allocate process=0 buffer=0 kind=explicit_pool bytes=8; import process=1 buffer=1 source=0;";
  CHECK(relied_on(imported + "pool_usage process=0 kind=explicit_pool").empty());
  CHECK(relied_on(imported + "close process=1 buffer=1; import process=1 buffer=2 source=0") ==
        "importing a pool's buffer again after freeing it");
  CHECK(relied_on(imported + "free process=0 buffer=0; pool_usage process=0 kind=explicit_pool") ==
        "an ordinary free of a pool's buffer (POOL-008), and a pool's usage attributes after an ordinary free");
}

TEST_CASE("stress model: doing without the assumptions keeps the checks") {
  Traits careful = Traits::of_any_device();
  careful.avoided.set();
  CHECK(without_avoided(
            workload_of(
                "start process=0; allocate process=0 buffer=0 kind=registered bytes=5000 value=8;"
                "fill process=0 buffer=0 via=async bytes=9; get_attributes process=0 buffer=0;"
                "allocate process=0 buffer=1 kind=managed_host bytes=9; verify process=0 buffer=1 via=async bytes=9;"
                "allocate process=0 buffer=2 kind=pool bytes=9; free process=0 buffer=2"),
            careful) ==
        workload_of("start process=0; allocate process=0 buffer=0 kind=registered bytes=8192;"
                    "fill process=0 buffer=0 via=async bytes=9 explicit_direction=1;"
                    "allocate process=0 buffer=1 kind=managed bytes=9; verify process=0 buffer=1 bytes=9 via=kernel "
                    "explicit_direction=1;"
                    "allocate process=0 buffer=2 kind=pool bytes=9; free process=0 buffer=2 via=async"));
}

TEST_CASE("stress model: doing without an assumption keeps an event that has no part in it") {
  Traits careful = Traits::of_any_device();
  careful.avoided.set();
  const std::string buffers =
      "start process=0; allocate process=0 buffer=0 kind=device bytes=9;"
      "allocate process=0 buffer=1 kind=managed bytes=9;";
  CHECK(without_avoided(workload_of(buffers + "verify process=0 buffer=0 via=async bytes=9 sync=event;"
                                              "verify process=0 buffer=1 via=host bytes=9 sync=event"),
                        careful) ==
        workload_of(buffers + "verify process=0 buffer=0 via=async bytes=9 sync=event explicit_direction=1;"
                              "verify process=0 buffer=1 via=host bytes=9 explicit_direction=1"));
}

TEST_CASE("stress model: before HIP 5.5 a process's free memory need not count another's buffers") {
  const Workload workload = workload_of(
      "start process=0; start process=1; begin_leak_check process=0;"
      "allocate process=1 buffer=0 kind=device bytes=167772160; mem_get_info process=0");
  Traits hip = Traits::of_any_device();
  hip.vendor = Vendor::hip;
  for (const int minor : {4, 5}) {
    CAPTURE(minor);
    hip.version = {.major = 5, .minor = minor};
    const Script script = script_of(workload, hip);
    const auto turn_with = [&script](Call call) {
      return *std::ranges::find_if(script, [call](const Turn& turn) { return turn.steps.back().call == call; });
    };
    CHECK(turn_with(Call::expect_free_memory_fell).process == (minor == 4 ? 1 : 0));
    CHECK(turn_with(Call::expect_mem_info).steps.back().bytes == (minor == 4 ? 0 : 160_MiB));
    CHECK(objection_to_last("start process=0; start process=1; begin_leak_check process=0; end_leak_check process=1",
                            hip) == (minor == 4 ? "each process has its own count of free memory" : "none"));
  }
}

TEST_CASE("stress exclusion: it covers an operation of which all its words hold") {
  const std::string buffers =
      "start process=0; start process=1; allocate process=0 buffer=0 kind=device bytes=64;"
      "allocate process=0 buffer=1 kind=vmm bytes=64; allocate process=0 buffer=2 kind=pool bytes=64 stream=2;";
  struct Row {
    std::string exclusion;
    std::string covered;
    std::string spared;
  };
  const std::string set = "memset process=0 buffer=0 via=async bytes=3 value=1";
  const std::string free = "free process=0 buffer=2 via=async stream=";
  for (const auto& [exclusion, covered, spared] : std::vector<Row>{
           {"reset", "reset process=0", "kill process=0"},
           {"memset via=blocking", "memset process=0 buffer=0 via=blocking bytes=3 value=1", set},
           {"via=blocking", "free process=0 buffer=0", "synchronize process=0"},
           {"memset unaligned", set + " offset=4", set + " offset=8"},
           {"kind=heap", "allocate process=0 buffer=3 kind=heap bytes=1",
            "allocate process=0 buffer=3 kind=pool bytes=1"},
           {"free kind=vmm", "free process=0 buffer=1", "free process=0 buffer=0"},
           {"import kind=vmm", "import process=1 buffer=3 source=1", "import process=1 buffer=3 source=0"},
           {"free other_stream", free + "3", free + "2"},
           {"free other_stream", "destroy_stream process=0 stream=2;" + free + "2",
            "free process=0 buffer=0 via=async stream=3"},
       }) {
    CAPTURE(exclusion);
    const Traits traits = excluding(Traits::of_any_device(), parse_exclusions(exclusion));
    CHECK(objection_to_last(buffers + covered, traits) == "the step is excluded");
    CHECK(objection_to_last(buffers + spared, traits) == "none");
  }
}

TEST_CASE("stress exclusion: without interprocess events, processes still wait for each other") {
  const std::string handed_over =
      "start process=0; start process=1; allocate process=0 buffer=0 kind=device bytes=8;"
      "import process=1 buffer=1 source=0; fill process=0 buffer=0 via=kernel bytes=8;"
      "verify process=1 buffer=1 via=kernel bytes=8 sync=event";
  CHECK(last_calls(handed_over).front() == Call::create_ipc_event);
  CHECK(last_calls(handed_over, excluding(Traits::of_any_device(), parse_exclusions("IPC_events"))) ==
        Calls{Call::wait_for_event, Call::verify_by_kernel});
}

TEST_CASE("stress exclusion: a bad one is refused with its cause") {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"sett", "'sett' is no operation or capability; use one of start, "},
           {"memset colour=red", "'colour' is no field; use one of process, "},
           {"kind=vm", "'vm' is no value of kind"},
           {"memset via=", "'' is no value of via"},
           {"memset via=host via=async", "via is given twice"},
           {"exit kind=pool", "that operation has no field kind"},
           {"free unaligned", "that operation is never unaligned"},
           {"memset reset", "after the first word come only"},
       }) {
    CHECK_THROWS_WITH(parse_exclusions("fork, " + text),
                      Catch::Matchers::StartsWith("cannot exclude '" + text + "': " + cause));
  }
}

TEST_CASE("stress generator: it does without any one operation") {
  for (unsigned number = 1; number < opcode_count; ++number) {  // nothing can do without `start`
    const auto opcode = static_cast<Opcode>(number);
    const std::string name = split(to_string(Operation{.opcode = opcode}), " ").front();
    CAPTURE(name);
    const Workload workload = generate(6, 0, 400, excluding(Traits::of_any_device(), parse_exclusions(name)));
    CHECK(workload.size() >= 400);
    CHECK_FALSE(has_opcode(workload, opcode));
  }
}

TEST_CASE("stress generator: it uses every assumption, and can do without them all") {
  Traits careful = Traits::of_any_device();
  careful.avoided.set();
  Assumptions used;
  for (std::uint64_t seed = 1; seed <= 42; ++seed) {
    used |= assumptions_of(generate(seed, 0, 400, Traits::of_any_device()), Traits::of_any_device());
    const Workload workload = generate(seed, 0, 400, careful);
    CHECK(workload.size() >= 400);
    CHECK(in_words(assumptions_of(workload, Traits::of_any_device())).empty());
  }
  INFO(in_words(~used));
  CHECK(used.all());
}

TEST_CASE("stress model: only independent operations run side by side") {
  const auto run_together = [](const std::string& second) {
    const Script script =
        script_of(workload_of("start process=0; allocate process=0 buffer=0 kind=device bytes=8;" + second),
                  Traits::of_any_device());
    return std::ranges::find(script, 1, &Turn::operation)->after ==
           std::ranges::find(script, 2, &Turn::operation)->after;
  };
  CHECK(run_together("allocate process=0 thread=1 buffer=1 kind=device bytes=8 concurrent=1"));
  CHECK_FALSE(run_together("allocate process=0 thread=1 buffer=1 kind=device bytes=8"));
  CHECK_FALSE(run_together("allocate process=0 buffer=1 kind=device bytes=8 concurrent=1"));
  CHECK_FALSE(run_together("free process=0 thread=1 buffer=0 concurrent=1"));
}

TEST_CASE("stress model: it refuses what the vendor leaves undefined") {
  const std::string heap = "start process=0; reset process=0; allocate process=0 buffer=0 kind=heap bytes=8";
  Traits hip = Traits::of_any_device();
  hip.vendor = Vendor::hip;
  CHECK(objection_to_last(heap) == "none");
  CHECK(objection_to_last(heap, hip) == "HIP's heap does not survive a reset");
  CHECK(objection_to_last(heap, without(Capability::device_heap)) == "the device lacks that kind of memory");
  CHECK(objection_to_last(heap + "; fill process=0 buffer=0 via=blocking bytes=8") ==
        "only kernels may touch a heap buffer");
  CHECK(objection_to_last(heap + "; fill process=0 buffer=0 via=kernel bytes=9") ==
        "the range is not within the buffer");
  CHECK(objection_to_last("start process=0; start process=1", without(Capability::multi_process)) ==
        "the device admits one process");
  CHECK(objection_to_last("start process=0; begin_leak_check process=0; start process=1; end_leak_check process=0") ==
        "a running process has taken an unknown amount of memory during the leak check");
}

TEST_CASE("stress model: it checks a pool's usage attributes only where they are certain") {
  const std::string used = "start process=0; allocate process=0 buffer=0 kind=pool bytes=8;";
  const std::string trim = "trim process=0 kind=pool value=1";
  CHECK(last_calls(used + "free process=0 buffer=0 via=async;" + trim) ==
        Calls{Call::wait_for_device, Call::trim_pool, Call::expect_nothing_reserved});
  CHECK(last_calls(used + trim) == Calls{Call::wait_for_device, Call::trim_pool});
  CHECK(last_calls(used + "free process=0 buffer=0;" + trim) == Calls{Call::trim_pool});
  CHECK(last_calls("start process=0; trim process=0 kind=explicit_pool value=1") ==
        Calls{Call::create_pool, Call::wait_for_device, Call::trim_pool});
}

TEST_CASE("stress model: a copy states its direction only on request, and calls managed memory the device's") {
  const auto direction_of = [](const std::string& to, const std::string& from, const std::string& explicit_direction) {
    const Script script = script_of(
        workload_of("start process=0; allocate process=0 buffer=0 bytes=8 kind=" + to +
                    "; allocate process=0 buffer=1 bytes=8 kind=" + from +
                    "; copy process=0 buffer=0 source=1 via=blocking bytes=8 explicit_direction=" + explicit_direction),
        Traits::of_any_device());
    return std::ranges::find(script, 3, &Turn::operation)->steps.back().direction;
  };
  CHECK(direction_of("device", "pinned", "0") == Direction::inferred);
  CHECK(direction_of("device", "pinned", "1") == Direction::host_to_device);
  CHECK(direction_of("registered", "vmm", "1") == Direction::device_to_host);
  CHECK(direction_of("device", "managed", "1") == Direction::device_to_device);
}

TEST_CASE("stress model: a region changes its rows and nothing between them") {
  Model model{Traits::of_any_device()};
  for (const Operation& operation :
       workload_of("start process=0; allocate process=0 buffer=0 kind=device bytes=4096;"
                   "memset_3d process=0 buffer=0 offset=512 bytes=3 rows=1 slices=2 value=7")) {
    REQUIRE_FALSE(model.try_apply(operation));
  }
  CHECK(model.state().buffers.at(0).contents.segments() == std::vector<Segment>{{512, 3, 0, 7}, {1024, 3, 0, 7}});
  CHECK(model.try_apply(parse_operation("memset_3d process=0 buffer=0 bytes=3 rows=3 slices=3 value=7")) ==
        "the range is not within the buffer");
}

TEST_CASE("stress model: a pool's buffer is open once in a process, and is closed before its pool and its exporter") {
  const std::string shared =
      "start process=0; start process=1; allocate process=0 buffer=0 kind=explicit_pool bytes=8;"
      "import process=1 buffer=1 source=0;";
  CHECK(objection_to_last(shared + "import process=1 buffer=2 source=0") ==
        "the process has imported the buffer already");
  CHECK(last_calls(shared + "destroy_pool process=0") ==
        Calls{Call::untrack_range, Call::free_async, Call::wait_for_stream, Call::destroy_pool, Call::destroy_pool});
}

TEST_CASE("stress generator: a seed decides the workload, and a few seeds reach every opcode and call") {
  const Traits traits = Traits::of_any_device();
  CHECK(generate(1, 0, 100, traits) == generate(1, 0, 100, traits));
  CHECK(generate(1, 0, 100, traits) != generate(2, 0, 100, traits));
  CHECK(generate(1, 0, 100, traits) != generate(1, 1, 100, traits));

  std::set<Opcode> opcodes;
  std::set<Call> calls;
  for (std::uint64_t seed = 1; seed <= 140; ++seed) {
    const Workload workload = generate(seed, 0, 400, traits);
    std::ranges::transform(workload, std::inserter(opcodes, opcodes.end()), &Operation::opcode);
    for (const Turn& turn : script_of(workload, traits)) {
      std::ranges::transform(turn.steps, std::inserter(calls, calls.end()), &Step::call);
    }
  }
  CHECK(opcodes.size() == opcode_count);
  for (std::size_t call = 0; call < call_names.size(); ++call) {
    CAPTURE(call_names.at(call));
    CHECK(calls.contains(static_cast<Call>(call)));
  }
}

TEST_CASE("stress generator: a long workload does not run out of processes") {
  Traits traits = Traits::of_any_device();
  traits.processes = 3;
  for (std::uint64_t seed = 0; seed < 7; ++seed) {
    CHECK(generate(seed, 0, 6000, traits).size() >= 6000);
  }
}

TEST_CASE("stress generator: it keeps to the bounds on processes and memory") {
  Traits traits = Traits::of_any_device();
  traits.processes = 2;
  traits.budget = 3_MiB;
  for (std::uint64_t seed = 0; seed < 7; ++seed) {
    Model model{Traits::of_any_device()};
    for (const Operation& operation : generate(seed, 0, 300, traits)) {
      REQUIRE_FALSE(model.try_apply(operation));
      std::size_t live = 0;
      for (const auto& [number, buffer] : model.state().buffers) {
        live += buffer.origin == number ? buffer.bytes : 0;
      }
      REQUIRE(live <= traits.budget);
      REQUIRE(model.state().processes.size() <= traits.processes);
    }
  }
}

TEST_CASE("stress shrinker: it keeps only what the failure needs, and tries only legal workloads") {
  const Traits traits = Traits::of_any_device();
  const Trial fails_at_close = [&](const Workload& workload) -> std::optional<std::size_t> {
    REQUIRE(legal_part(workload, traits) == workload);
    const auto close = std::ranges::find(workload, Opcode::close, &Operation::opcode);
    return close == workload.end() ? std::nullopt : std::optional<std::size_t>{close - workload.begin()};
  };
  Workload found;
  for (std::uint64_t seed = 0; !has_opcode(found, Opcode::close); ++seed) {
    found = generate(seed, 0, 300, traits);
  }
  const Workload shrunk = shrink(found, found.size(), traits, fails_at_close, [] { return false; });
  CHECK(has_opcode(shrunk, Opcode::close));
  CHECK(shrunk.size() <= 5);  // two starts at most, the allocation, its import and the close
  CHECK(shrink(found, found.size(), traits, fails_at_close, [] { return true; }) == found);
}

}  // namespace memcert::stress
