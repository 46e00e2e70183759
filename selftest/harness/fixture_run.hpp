#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "memcert/common/scratch_folder.hpp"

namespace memcert::selftest {

using Words = std::vector<std::string>;

// A program that the test started. It is killed if the test ends first.
class Started {
 public:
  Started(const Words& command, const std::string& output_file);
  Started(const Started&) = delete;
  Started& operator=(const Started&) = delete;
  Started(Started&&) = delete;
  Started& operator=(Started&&) = delete;
  ~Started();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int wait();  // the exit status, or 128 plus the signal

 private:
  pid_t pid_ = 0;
};

struct CaseRecord {
  int exit_status = 0;
  std::string verdict;
  std::string reason;
  std::string output;
  std::string skip_kind;
  Words requirements;  // of the findings
  Words finding_verdicts;
  Words notes;     // their values
  Words timeline;  // "role event detail"
  Words benchmarks;
};

// The fixture binary on the reference runtime, with records and locks in the folder and no other MEMCERT_ setting.
[[nodiscard]] Words fixture_command(const ScratchFolder& folder, const Words& arguments, const Words& environment = {});

[[nodiscard]] CaseRecord read_record(const ScratchFolder& folder, const std::string& name);
[[nodiscard]] CaseRecord run_fixture(const std::string& name, const Words& environment = {}, const Words& options = {});

[[nodiscard]] std::string text_of(const std::string& path);
[[nodiscard]] bool is_running(pid_t pid);
[[nodiscard]] bool comes_true(const std::function<bool()>& condition);

}  // namespace memcert::selftest
