// The matrix cases that run on the model: one for each table and kind of memory, or each table and feature.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "executor/campaign.hpp"
#include "executor/defect_files.hpp"
#include "executor/room.hpp"
#include "memcert/memcert.hpp"
#include "workload/tables.hpp"

namespace memcert::stress {
namespace {

// Each table costs time in every run, so the rarer kinds have few.
enum class Tables : std::uint8_t { paths_and_histories, all_but_gigabytes, all };

constexpr Tables few = Tables::paths_and_histories;
constexpr Tables large = Tables::all;

struct SubjectRow {
  std::string_view feature;
  std::string_view name;
  Subject subject;
  std::string_view contents;    // the requirements that its bytes rest on
  std::string_view comes_back;  // and that of its return, if a history can show it
  Tables tables = Tables::all_but_gigabytes;
};

// clang-format off
constexpr auto common_rows = std::to_array<SubjectRow>({
    {"devmem",  "device",            {Kind::device},              "DEVMEM-001 GRAPH-081",         "ACCOUNTING-003", large},
    {"devmem",  "pitched",           {Kind::pitched},             "DEVMEM-014",                   ""},
    {"devmem",  "pageable",          {Kind::pageable},            "DEVMEM-021",                   "",               large},
    {"devmem",  "variable",          {Kind::variable},            "DEVMEM-054",                   ""},
    {"devmem",  "peer",              {Kind::peer},                "DEVMEM-045",                   "ACCOUNTING-003"},
    {"host",    "pinned",            {Kind::pinned},              "HOST-003 GRAPH-080",           "HOST-081",       large},
    {"host",    "write_combined",    {Kind::write_combined},      "HOST-002",                     "HOST-081"},
    {"host",    "registered",        {Kind::registered},          "HOST-014",                     "",               large},
    {"host",    "pinned_mapped",     {Kind::pinned_mapped},       "HOST-002 HOST-080",            "HOST-081"},
    {"host",    "registered_mapped", {Kind::registered_mapped},   "HOST-014 HOST-080",            ""},
    {"managed", "global",            {Kind::managed},             "MANAGED-002",                  "MANAGED-080",    large},
    {"managed", "host",              {Kind::managed_host},        "MANAGED-002",                  "MANAGED-080"},
    {"heap",    "malloc",            {Kind::heap},                "HEAP-001",                     "HEAP-008"},
    {"heap",    "new",               {Kind::heap_new},            "HEAP-010",                     ""},
    {"pool",    "default",           {Kind::pool},                "POOL-001",                     "POOL-028",       large},
    {"pool",    "explicit",          {Kind::explicit_pool},       "POOL-001",                     "POOL-028",       large},
    {"pool",    "imported",          {Kind::explicit_pool, true}, "POOL-040",                     "POOL-049",       large},
    {"vmm",     "own",               {Kind::vmm},                 "VMM-001",                      "VMM-023",        large},
    {"vmm",     "imported",          {Kind::vmm, true},           "VMM-034",                      "VMM-040",        large},
    {"graph",   "allocation",        {Kind::graph},               "GRAPH-004",                    "GRAPH-025",      large},
    {"ipc",     "imported",          {Kind::device, true},        "IPC-003",                      "IPC-018",        large},
});
// clang-format on

constexpr auto subject_rows = [] {
  constexpr std::size_t first_rare = static_cast<std::size_t>(last_common_kind) + 1;
  std::array<SubjectRow, common_rows.size() + kind_table.size() - first_rare> rows{};
  auto* next = std::ranges::copy(common_rows, rows.data()).out;
  for (std::size_t index = first_rare; index < kind_table.size(); ++index) {
    const auto& [feature, name, contents, comes_back] = kind_table.at(index).matrix;
    *next++ = {feature, name, {static_cast<Kind>(index)}, contents, comes_back, few};
  }
  return rows;
}();
static_assert(std::ranges::count(subject_rows, std::string_view{}, &SubjectRow::contents) == 0,
              "each of the rarer kinds needs `.matrix` in kinds.hpp");

using MakeTable = Table (*)(Subjects, const Traits&);

template <Table (*Make)(Subjects, const Traits&, Room)>
Table with_room(Subjects subjects, const Traits& traits) {
  need(Capability::discrete_memory);
  if (std::ranges::any_of(subjects, is_page_locked, &Subject::kind)) {
    need(Capability::large_pinned_memory);
  }
  Traits unbounded = traits;
  unbounded.budget = std::numeric_limits<std::size_t>::max();
  Table table = Make(subjects, unbounded, measure_room());
  if (table.cells.empty()) {
    skip_case("the device lacks this kind of memory, or 3 GiB of free memory, or for host memory 7 GiB on the host");
  }
  return table;
}

struct MatrixCase {
  std::string name;
  std::string tags;
  std::string requirements;
  MakeTable make;
  std::vector<Subject> subjects;
  std::string_view unless_leak{};
};

std::vector<MatrixCase> list_matrix_cases() {
  std::vector<MatrixCase> all;
  // Rows that give one name share a case, which has the first one's requirements.
  const auto add = [&all](const SubjectRow& row, const std::string& suffix, std::string_view requirements,
                          MakeTable make, std::string_view labels) -> MatrixCase& {
    const std::string name = fmt::format("{}.matrix.{}", row.feature, suffix);
    auto found = std::ranges::find(all, name, &MatrixCase::name);
    if (found == all.end()) {
      found = all.insert(
          found, {name, fmt::format("[{}][matrix]{}", row.feature, labels), std::string{requirements}, make, {}});
    }
    found->subjects.push_back(row.subject);
    for (const auto& [holds, tag] :
         {std::pair{row.subject.imported, "[multiproc]"}, {row.subject.kind == Kind::peer, "[multigpu]"}}) {
      found->tags += holds && found->tags.find(tag) == std::string::npos ? tag : "";
    }
    return *found;
  };
  for (const SubjectRow& row : subject_rows) {
    const std::string name{row.name};
    const std::string_view own = row.contents.substr(0, row.contents.find(' '));
    add(row, "paths." + name, row.contents, data_paths, "");
    if (row.tables != few) {
      add(row, "sizes." + name, own, small_sizes, "");
    }
    if (!row.comes_back.empty()) {
      // The heap's leak shows as a failed allocation, and the others' in a reading of free memory.
      const bool is_counted = !is_heap(row.subject.kind);
      MatrixCase& made = add(row, "histories." + name, fmt::format("{} {}", row.comes_back, own), histories,
                             is_counted ? "[accounting][exclusive]" : "");
      made.unless_leak = is_counted ? own : "";
    }
    if (row.tables == few) {
      continue;
    }
    if (row.tables == large) {
      add(row, "sizes.gigabytes", own, with_room<large_sizes>, "[exclusive]");
    }
    if (row.subject.kind != Kind::peer) {
      add(row, "caller.other_thread_or_stream", own, other_thread_and_stream, "[exclusive]");
    }
    if (!is_heap(row.subject.kind)) {
      add(row, "caller.other_device", "DEVMEM-081", other_current_device, "[multigpu][exclusive]");
    }
  }
  std::vector<Subject> own_kinds;
  for (const SubjectRow& row : subject_rows) {
    if (row.tables != few && !row.subject.imported && row.subject.kind != Kind::peer) {
      own_kinds.push_back(row.subject);
    }
  }
  all.push_back({"devmem.matrix.process.first_call", "[devmem][matrix]", "DEVMEM-001", first_calls, own_kinds});
  all.push_back({"fork.matrix.process.after_another", "[fork][matrix][multiproc]", "DEVMEM-001", after_another_process,
                 own_kinds});
  all.push_back({"devmem.matrix.process.after_reset_or_refusal", "[devmem][matrix]", "DEVMEM-038",
                 after_reset_or_refusal, own_kinds});
  all.push_back(
      {"devmem.matrix.process.on_second_gpu", "[devmem][matrix][multigpu]", "DEVMEM-041", on_second_gpu, own_kinds});
  // One case for all, so that no two hold their gigabytes at once.
  all.push_back({"devmem.matrix.sizes.long_copies",
                 "[devmem][host][managed][matrix][exclusive]",
                 "DEVMEM-021",
                 with_room<long_copies>,
                 {{Kind::device}, {Kind::pinned}, {Kind::registered}, {Kind::pageable}, {Kind::managed}}});
  return all;
}

const std::vector<MatrixCase>& matrix_cases() {
  static const std::vector<MatrixCase> all = list_matrix_cases();
  return all;
}

void run_matrix_case(const MatrixCase& wanted) {
  Campaign campaign = with_environment({.shrink_seconds = 10, .attempts = 1});
  campaign.budget = std::min<std::uint64_t>(campaign.budget, runtime().total_bytes / 2);
  campaign.judged = std::string_view{wanted.requirements}.substr(0, wanted.requirements.find(' '));
  campaign.unless_leak = wanted.unless_leak;
  if (const std::optional<std::string> parent = environment_value("MEMCERT_DEFECTS_DIR");
      parent && campaign.folder.empty()) {
    campaign.folder = *parent + '/' + wanted.name;
    remove_defect_files(campaign.folder);  // of an earlier attempt
  }
  if (wanted.tags.find("[multigpu]") != std::string::npos) {
    need(Capability::multi_gpu);
  }
  if (const std::optional<Capability> needed = info_of(wanted.subjects.front().kind).needs) {
    need(*needed);
  }
  Table table = wanted.make(wanted.subjects, traits_for(campaign));
  if (table.cells.empty()) {
    skip_case("the vendor defines no cell of this table on this device");
  }
  note("cells", std::to_string(table.cells.size()));
  campaign.cells = std::move(table.cells);
  campaign.budget = std::numeric_limits<std::uint64_t>::max();
  run_replay(table.workload, campaign);
  if (!campaign.excluded.empty()) {
    inconclusive("MEMCERT_STRESS_EXCLUDE left cells out");
  }
}

// A case's body takes no argument, so each index has a function of its own.
template <std::size_t... Index>
std::vector<CaseRegistration> register_matrix_cases(std::index_sequence<Index...> /*indices*/) {
  constexpr std::array bodies{+[] { run_matrix_case(matrix_cases().at(Index)); }...};
  std::vector<CaseRegistration> made;
  for (const MatrixCase& each : matrix_cases()) {
    made.emplace_back(each.name.c_str(), each.tags.c_str(), each.requirements.c_str(), bodies.at(made.size()),
                      std::source_location::current());
  }
  return made;
}

const std::vector<CaseRegistration> matrix_registrations =
    register_matrix_cases(std::make_index_sequence<6 * subject_rows.size()>{});

}  // namespace
}  // namespace memcert::stress
