// What the harness itself costs. No timed part calls the runtime.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "benchmark/timing.hpp"
#include "memcert/common/installation.hpp"
#include "memcert/common/scratch_folder.hpp"
#include "memcert/memcert.hpp"

namespace memcert::benchmark {
namespace {

void meet_parent(Peer& parent) { parent.meet("here"); }

void set_variable(const char* name, const std::string& value) {
  if (::setenv(name, value.c_str(), 1) != 0) {  // NOLINT(concurrency-mt-unsafe): this process has one thread
    throw_errno(std::string{"cannot set "} + name);
  }
}

// Runs this program with one argument, which must succeed.
void run_self(const char* argument, const std::string& output) {
  static const std::string program = this_program_path();
  const UniqueFd file{::open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  const UniqueFd nowhere{::open("/dev/null", O_WRONLY | O_CLOEXEC)};
  const pid_t child = ::fork();
  if (child == 0) {
    if (::dup2(file.get(), STDOUT_FILENO) >= 0 && ::dup2(nowhere.get(), STDERR_FILENO) >= 0) {
      ::execl(program.c_str(), program.c_str(), argument, nullptr);
    }
    ::_exit(127);
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) < 0) {
    throw_errno("cannot run " + program);
  }
  REQUIRE(status == 0);
}

}  // namespace

// It names a requirement because reading one is part of what every conformance case costs.
MEMCERT_CASE("benchmark.harness.empty", "[.][benchmark]", "DEVMEM-001") {
  Child child = fork_child("child", meet_parent);
  child.meet("here");
  CHECK(child.join_any_ending() == Ending::exited(0));
}

MEMCERT_CASE("benchmark.harness.cost", "[benchmark]", "") {
  record("harness/a forked child", "ns", time_each([] { fork_child("child", meet_parent).meet("here"); }));
  record("harness/a spawned child", "ns", time_each([] { spawn_child("child", meet_parent).meet("here"); }));

  // As under `memcert run`: the probe's answer is cached, and a record is written. We hold the real GPU lock ourselves.
  const ScratchFolder folder;
  set_variable("MEMCERT_LOCK_DIR", folder.path());
  set_variable("MEMCERT_RECORD_DIR", folder.path());
  run_self("--memcert-probe", folder.path() + "/probe");
  set_variable("MEMCERT_PROBE_CACHE", folder.path() + "/probe");
  record("harness/an empty two-process case", "ns",
         time_each([] { run_self("benchmark.harness.empty", "/dev/null"); }));
}

}  // namespace memcert::benchmark
