#include "run/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "io/files.hpp"

namespace memcert::cli {
namespace {

// Calls `visit` with each whole line and its number, and returns how many bytes those lines take.
template <typename Visit>
off_t for_each_whole_line(const std::string& path, Visit visit) {
  std::ifstream file{path};
  off_t bytes = 0;
  std::uint32_t number = 0;
  // A file system may fill the part that it had not yet written with zero bytes.
  for (std::string line; std::getline(file, line) && !file.eof() && line.find('\0') == std::string::npos;) {
    visit(line, ++number);
    bytes += static_cast<off_t>(line.size()) + 1;
  }
  if (!file.is_open() || file.bad()) {
    throw_errno("cannot read " + path);
  }
  return bytes;
}

void replay_entry(const Value& entry, std::vector<CaseResult>& cases, Journal::Replay& replay) {
  const std::string& name = entry.at("case").text();
  CaseResult& result = case_named(cases, name);
  const std::string& event = entry.at("event").text();
  replay.unfinished.erase(name);
  if (event == "start") {
    replay.unfinished.insert(name);
  } else if (event == "interruption") {
    add_interruption(result);
  } else {
    add_attempt(result, read_case_result(entry.at("record")));
  }
  replay.seconds = entry.number_at("seconds");
}

}  // namespace

CaseResult& case_named(std::vector<CaseResult>& cases, const std::string& name) {
  const auto found = std::ranges::lower_bound(cases, name, {}, &CaseResult::name);
  if (found == cases.end() || found->name != name) {
    throw std::runtime_error(name + " is not a case of this run");
  }
  return *found;
}

Journal::Journal(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_ || ftruncate(file_.get(), for_each_whole_line(path_, [](const std::string&, std::uint32_t) {})) != 0) {
    throw_errno("cannot write " + path_);
  }
}

bool Journal::empty() const { return lseek(file_.get(), 0, SEEK_END) == 0; }

Journal::Replay Journal::replay(std::vector<CaseResult>& cases) const {
  Replay replay;
  for_each_whole_line(path_, [&](const std::string& line, std::uint32_t number) {
    try {
      replay_entry(parse_json(line), cases, replay);
    } catch (const DocumentError& error) {
      throw DocumentError(number, error.what()).in_file(path_);
    }
  });
  return replay;
}

void Journal::append(const Value& entry) {
  write_all(file_.get(), to_json(entry, JsonLayout::one_line), path_);
  if (fdatasync(file_.get()) != 0) {
    throw_errno("cannot write " + path_);
  }
}

void Journal::note_start(const std::string& name, double seconds) {
  append(Value::table({{"event", "start"}, {"case", name}, {"seconds", seconds}}));
}

void Journal::note_attempt(const CaseResult& record, double seconds) {
  append(Value::table(
      {{"event", "attempt"}, {"case", record.name}, {"seconds", seconds}, {"record", case_result_value(record)}}));
}

void Journal::note_interruption(const std::string& name, double seconds) {
  append(Value::table({{"event", "interruption"}, {"case", name}, {"seconds", seconds}}));
}

}  // namespace memcert::cli
