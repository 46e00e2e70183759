// Runs the fixture cases, and `memcert plan`, on the reference runtime.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/fixture_run.hpp"
#include "memcert/common/posix.hpp"
#include "paths.hpp"

namespace memcert::selftest {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Finished {
  int status = 0;
  std::string output;
};

// One of this tree's programs, in the surroundings that the harness's own fixtures get.
Finished run_program(const ScratchFolder& folder, const std::string& program, const Words& arguments,
                     const Words& environment = {}) {
  Words command = fixture_command(folder, {}, environment);
  command.back() = build_dir() + "/bin/" + program;
  command.insert(command.end(), arguments.begin(), arguments.end());
  const int status = Started{command, folder / "log"}.wait();
  return {status, text_of(folder / "log")};
}

CaseRecord run_case(const std::string& name, const Words& environment = {}) {
  const ScratchFolder folder;
  UNSCOPED_INFO(run_program(folder, "selftest-memory-fixtures", {name}, environment).output);
  return read_record(folder, name);
}

void check_ending(const std::string& name, const std::string& verdict, const std::string& reason) {
  const CaseRecord record = run_case(name);
  CHECK(record.verdict == verdict);
  CHECK_THAT(record.reason, ContainsSubstring(reason));
}

Finished run_plan(const std::string& buffer, const Words& options = {}, const Words& environment = {},
                  const std::string& top = "") {
  const ScratchFolder folder;
  std::string text = "format = 1\n" + top;
  for (const std::string method : {"first", "second"}) {
    text += "[[method]]\nname = '" + method + "'\nbuffer = [{ size = 300 }, { " + buffer + " }]\n";
  }
  write_file_atomically(folder / "plan.toml", text);
  Words arguments{"plan", folder / "plan.toml"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return run_program(folder, "memcert", arguments, environment);
}

void check_finished(const Finished& finished, int status, const std::string& output) {
  INFO(finished.output);
  CHECK(finished.status == status);
  CHECK_THAT(finished.output, ContainsSubstring(output));
}

}  // namespace

TEST_CASE("memory.allocator.contract_on_a_device") {
  for (const std::string allocator : {"direct", "stream_ordered", "managed", "pinned"}) {
    CHECK(run_case("contract." + allocator).verdict == "pass");
  }
}

TEST_CASE("memory.context.works_on_both_stacks") {
  for (const std::string stack : {"direct", "async"}) {
    for (const std::string name : {"one_budget_for_all_kinds", "pending_frees", "typed_copies", "synchronize_checks",
                                   "times_by_events", "shared_by_threads", "one_for_each_process"}) {
      CHECK(run_case("context." + name, {"MEMCERT_ALLOCATOR=" + stack}).verdict == "pass");
    }
  }
}

TEST_CASE("memory.context.follows_the_settings_and_the_device") {
  // The notes are: device, stack, log lines, budget, large budget, multi-GPU.
  const auto description = [](const Words& environment) {
    const CaseRecord record = run_case("context.describes_itself", environment);
    CHECK(record.verdict == "pass");
    return record.notes;
  };
  CHECK(description({}) == Words{"0", "direct", "0", "1 GiB", "4 GiB", "no"});
  CHECK(description({"MEMCERT_PROFILE=minimal"}) == Words{"0", "direct", "0", "384 MiB", "384 MiB", "no"});
  CHECK(description({"MEMCERT_PROFILE=two-gpus", "MEMCERT_DEVICE=1", "MEMCERT_ALLOCATOR=async"}) ==
        Words{"1", "async", "1", "1 GiB", "4 GiB", "yes"});
  CHECK(run_case("context.describes_itself", {"MEMCERT_PROFILE=minimal", "MEMCERT_ALLOCATOR=async"}).verdict == "skip");
}

TEST_CASE("memory.context.misuse_breaks_the_case") {
  check_ending("ending.over_budget", "broken", "over budget: 11 bytes asked for, with 0 of 10 in use");
  check_ending("ending.leak", "broken", "leak: 123 bytes");
  check_ending("ending.leak_in_a_child", "broken", "leak: 45 bytes");
  check_ending("ending.configured_too_late", "broken", "before the first use");
  check_ending("ending.churn_without_room", "broken", "churn() needs live_bytes");
}

TEST_CASE("memory.context.required_fails_and_optional_skips") {
  check_ending("ending.required", "fail", "multi_gpu");
  check_ending("ending.optional", "skip", "multi_gpu");
  CHECK(run_case("ending.required", {"MEMCERT_PROFILE=two-gpus"}).verdict == "pass");
  CHECK(run_case("ending.optional", {"MEMCERT_PROFILE=two-gpus"}).verdict == "pass");
}

TEST_CASE("memory.plan_command.runs_a_plan_as_a_case") {
  const ScratchFolder folder;
  const Words arguments{
      "plan", source_dir() + "/examples/plans/transformer.toml", "--processes", "3", "--out", folder / "report"};
  check_finished(run_program(folder, "memcert", arguments), 0, "pattern.plan.file");
  CHECK_THAT(text_of(folder / "report/results.json"), ContainsSubstring(R"("runtime_starts": 3)"));
  CHECK(run_plan("size = 5000, device = 'managed'").status == 0);
  CHECK(run_plan("size = 0, device = 'gpu'").status == 0);
  CHECK(run_plan("size = 5000", {"--processes", "2"}, {}, "share_arenas = true\n").status == 0);
}

TEST_CASE("memory.plan_command.refuses_a_plan_without_buffers") {
  const ScratchFolder folder;
  write_file_atomically(folder / "plan.toml", "format = 1\n[[method]]\nname = 'idle'\n");
  check_finished(run_program(folder, "memcert", {"plan", folder / "plan.toml"}), 2, "no method has a buffer");
}

TEST_CASE("memory.plan_command.reads_a_pipe") {
  const ScratchFolder folder;
  Words command = fixture_command(folder, {});
  command.back() = "sh";
  command.insert(command.end(), {"-c", R"(cat "$1" | "$0" plan /dev/stdin)", build_dir() + "/bin/memcert",
                                 source_dir() + "/examples/plans/transformer.toml"});
  CHECK(Started{command, folder / "log"}.wait() == 0);
}

TEST_CASE("memory.plan_command.fails_where_the_runtime_does") {
  check_finished(run_plan("size = '300 MiB', device = 'gpu'", {}, {"MEMCERT_PROFILE=minimal"}), 1,
                 "method 'second', buffer 2");
  const Words sharing{"MEMCERT_FAULT=devmem.shared-between-processes"};
  CHECK(run_plan("size = 5000, device = 'gpu'", {}, sharing).status == 0);
  check_finished(run_plan("size = 5000, device = 'gpu'", {"--processes", "2"}, sharing), 1, "holds its pattern");
}

TEST_CASE("memory.plan_command.refuses_what_it_cannot_try") {
  check_finished(run_plan("size = -1"), 2, "plan.toml:4: 'size' must be");
  check_finished(run_plan("size = 1", {"--processes", "9"}), 2, "--processes");
  check_finished(run_plan("size = 1, device = 'gpu'", {}, {}, "share_arenas = true\n"), 2, "not supported");
  check_finished(run_plan("size = '1000000 GiB'"), 3, "this host");
  check_finished(run_plan("size = 1, device = 'gpu', index = 5"), 3, "device 5");
}

}  // namespace memcert::selftest
