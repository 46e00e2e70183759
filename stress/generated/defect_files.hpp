#pragma once

#include <string>

#include "workload/state.hpp"

namespace memcert::stress {

// The replay file and the standalone program in a run's folder. With no folder, nothing is kept.
class DefectFiles {
 public:
  explicit DefectFiles(std::string folder) : folder_(std::move(folder)) {}

  void remove_earlier() const;
  void save(const Workload& workload, const Traits& traits, const std::string& remarks) const;

  // "DIR/defect.replay and DIR/defect.cu", or nothing.
  [[nodiscard]] std::string names(const Traits& traits) const;

 private:
  [[nodiscard]] std::string replay_path() const { return folder_ + "/defect.replay"; }
  [[nodiscard]] std::string program_path(Vendor vendor) const {
    return folder_ + (vendor == Vendor::cuda ? "/defect.cu" : "/defect.hip");
  }

  std::string folder_;
};

}  // namespace memcert::stress
