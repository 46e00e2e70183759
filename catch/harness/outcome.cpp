#include "harness/outcome.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace memcert {
namespace {

Report skip(SkipKind kind, std::string message, std::string_view capability = "") {
  return {.header = {.verdict = Verdict::skip, .skip_kind = kind, .time = Clock::now()},
          .subject = std::string{capability},
          .message = std::move(message)};
}

// Only checks report `fail` or `warn` from a line of the case. A child's bad exit status is a failure at any level.
bool is_missed_check(const Report& finding) {
  return finding.header.line != 0 &&
         (finding.header.verdict == Verdict::fail || finding.header.verdict == Verdict::warn);
}

void apply_level(Report& finding, const Standard& standard) {
  if (finding.requirement.empty() && !standard.requirements.empty()) {
    finding.requirement = standard.requirements.front().id;
  }
  const auto requirement = std::ranges::find(standard.requirements, finding.requirement, &Requirement::id);
  if (requirement != standard.requirements.end() && requirement->basis(standard.vendor).level == Level::observed) {
    finding.header.verdict = Verdict::warn;
  }
  if (standard.strict) {
    finding.header.verdict = Verdict::fail;
  }
}

std::vector<Report> findings_that_count(const Transcript& transcript, const Standard& standard) {
  const bool an_end_is_explained = std::ranges::any_of(transcript.reports(), [](const Report& report) {
    return report.header.ends_process && !report.header.consequence;
  });
  std::vector<Report> findings;
  for (Report report : transcript.reports()) {
    const bool echo =
        (report.header.consequence && an_end_is_explained) || (report.header.in_clean_up && !findings.empty());
    if (report.header.kind != ReportKind::finding || report.header.verdict == Verdict::pass || echo) {
      continue;
    }
    if (is_missed_check(report)) {
      apply_level(report, standard);
    }
    findings.push_back(std::move(report));
  }
  // A peer's absence is noticed before its death is judged, yet the cause should come first.
  std::ranges::stable_partition(findings, [](const Report& finding) { return !finding.header.consequence; });
  return findings;
}

// Among failures the first decides, since what follows may be its doing. A case that was cut short is not a `warn`.
int precedence(const Report& finding) {
  switch (finding.header.verdict) {
    case Verdict::inconclusive:
      return 1;
    case Verdict::skip:
      return 2;
    case Verdict::warn:
      return 3;
    default:
      return 0;
  }
}

}  // namespace

Outcome decide(const Transcript& transcript, const Standard& standard) {
  Outcome outcome;
  outcome.findings = findings_that_count(transcript, standard);
  if (outcome.findings.empty() && transcript.checks_passed == 0) {
    outcome.findings.push_back(
        {.header = {.verdict = Verdict::broken, .time = Clock::now()}, .message = "the case checked nothing"});
  }
  if (!outcome.findings.empty()) {
    // Reports that show only the first few must still show the one that decides.
    std::ranges::stable_sort(outcome.findings, {}, precedence);
    const Report& decisive = outcome.findings.front();
    outcome.verdict = decisive.header.verdict;
    outcome.reason = summarise(decisive);
    if (outcome.verdict == Verdict::skip) {
      outcome.skip_kind = decisive.header.skip_kind;
      outcome.absent_capability = decisive.subject;
    }
  }
  return outcome;
}

std::optional<Report> reason_to_skip(const Requirement& requirement, const RuntimeFacts& facts) {
  const Basis& basis = requirement.basis(facts.vendor);
  if (basis.level == Level::undefined) {
    return skip(SkipKind::undefined, fmt::format("{} leaves {} undefined", to_string(facts.vendor), requirement.id));
  }
  if (!basis.covers(facts.version)) {
    const bool too_old = basis.since && facts.version < *basis.since;
    return skip(SkipKind::version, fmt::format("{} holds {} {} {}, and this is {}", requirement.id,
                                               too_old ? "from" : "before", to_string(facts.vendor),
                                               to_string((too_old ? basis.since : basis.before).value_or(Version{})),
                                               to_string(facts.version)));
  }
  for (const Capability capability : requirement.needs) {
    if (!facts.capabilities.has(capability)) {
      return skip(SkipKind::capability, fmt::format("the device lacks {}", to_string(capability)),
                  to_string(capability));
    }
  }
  for (const Capability capability : requirement.lacks) {
    if (facts.capabilities.has(capability)) {
      return skip(SkipKind::excluded,
                  fmt::format("{} is about devices without {}", requirement.id, to_string(capability)),
                  to_string(capability));
    }
  }
  return std::nullopt;
}

std::string summarise(const Report& finding) {
  if (finding.header.verdict == Verdict::skip) {
    return finding.message;
  }
  std::string text;
  for (const std::string* part : {&finding.role, &finding.subject, &finding.expanded, &finding.message}) {
    if (!part->empty()) {
      text += (text.empty() ? "" : ": ") + *part;
    }
  }
  std::ranges::replace(text, '\n', ' ');
  if (!finding.file.empty()) {
    text += fmt::format(" ({}:{})", finding.file.substr(finding.file.rfind('/') + 1), finding.header.line);
  }
  return text;
}

}  // namespace memcert
