#include "run/single_case.hpp"

#include <fmt/core.h>

#include "io/clock.hpp"
#include "io/interrupt.hpp"
#include "io/text.hpp"
#include "judge/certification.hpp"
#include "report/report.hpp"
#include "run/plan.hpp"
#include "run/record.hpp"
#include "suite/probe.hpp"

namespace memcert::cli {
namespace {

Outcome outcome_of(const Ending& ending, double seconds) {
  constexpr int skip_status = 4;
  Outcome outcome{Outcome::Kind::failed, "it " + ending.describe(), seconds};
  if (ending.signal != 0) {
    outcome.kind = Outcome::Kind::killed;
  } else if (ending.code == 0) {
    outcome.kind = Outcome::Kind::passed;
  } else if (ending.code == skip_status) {
    outcome.kind = Outcome::Kind::skipped;
  }
  return outcome;
}

CaseResult attempt(const SingleCase& request, const std::string& binary, const Probe& probe) {
  const ScratchFolder scratch;
  Environment environment = probe.machine.settings;
  environment["MEMCERT_RECORD_DIR"] = scratch.path();
  environment["MEMCERT_PROBE_CACHE"] = scratch.path() + "/probe";
  write_file_atomically(scratch.path() + "/probe", probe.text);

  const Stopwatch running;
  Process process{{binary, request.name}, environment};
  std::string output;
  while (process.pump()) {
    throw_if_interrupted();
    output += process.take_output() + process.take_errors();
    output.erase(0, output.size() - std::min(output.size(), 64_KiB));
    request.while_running();
  }
  request.while_running();
  throw_if_interrupted();

  std::optional<CaseResult> record = read_record(scratch.path(), request.name);
  const bool recorded = record.has_value();
  CaseResult result = reconcile(request.name, std::move(record), outcome_of(process.ending(), running.seconds()));
  if (!recorded) {
    result.output = printable(output);
  }
  return result;
}

}  // namespace

ExitStatus run_single_case(const SingleCase& request) {
  watch_for_interrupts();
  const Installation installation = Installation::of_this_program();
  const std::string binary = fmt::format("{}/{}", installation.bin_dir(), request.binary);
  Environment settings = request.environment;
  settings.merge(variables_of(read_settings()));
  std::optional<OutputFolder> folder;
  if (!request.out.empty()) {
    folder.emplace(request.out, request.overwrite);
  }

  const Stopwatch running;
  const Probe probe = check_machine(binary, settings);
  if (folder) {
    folder->clear();  // now, or a kill would leave an earlier run's verdict to speak for this one
  }
  Results results = begin_results(probe.machine);
  results.selection = {.filter = {.names = request.name}, .cases = 1};
  CaseResult& result = results.cases.emplace_back(
      CaseResult{.name = request.name, .command = repeat_command(probe.machine, binary, request.name)});
  if (!stop_for_machine(results, true)) {
    print(fmt::format("Running {} on {}\n", request.name, describe_runtime(probe.machine)));
    try {
      CaseResult record = attempt(request, binary, probe);
      result.labels = record.labels;
      result.requirements = record.requirements;
      add_attempt(result, std::move(record));
    } catch (const Interrupted& interruption) {
      request.while_running();
      if (const std::string failure = request.failure_so_far(); !failure.empty()) {
        add_attempt(result, {.verdict = Verdict::fail,
                             .reason = fmt::format("{}; then the run was {}", failure, interruption.what())});
      } else {
        result.reason = results.stopped = fmt::format("the run was {}", interruption.what());
        add_interruption(result);
      }
    }
  }
  results.seconds = running.seconds();
  results.obstacles = {{Obstacle::Kind::scope, "it ran a single case"}};
  cite_requirements(results, installation);

  if (folder) {
    write_reports(results, folder->path());
  }
  print(terminal_summary(results, request.out));
  // The user asked for this one thing, so a skip means that it could not be done.
  return result.verdict == Verdict::skip ? ExitStatus::incomplete : exit_status(results);
}

}  // namespace memcert::cli
