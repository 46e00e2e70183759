#include "generated/defect_files.hpp"

#include <unistd.h>

#include <cerrno>

#include "generated/standalone.hpp"
#include "memcert/common/posix.hpp"
#include "workload/replay_file.hpp"

namespace memcert::stress {

void DefectFiles::remove_earlier() const {
  for (const std::string& path : {replay_path(), program_path(Vendor::cuda), program_path(Vendor::hip)}) {
    if (!folder_.empty() && ::unlink(path.c_str()) != 0 && errno != ENOENT) {
      throw_errno("cannot remove " + path);
    }
  }
}

void DefectFiles::save(const Workload& workload, const Traits& traits, const std::string& remarks) const {
  if (!folder_.empty()) {
    write_file_atomically(replay_path(), format_replay(workload, remarks));
    write_file_atomically(program_path(traits.vendor), standalone_program(workload, traits, remarks));
  }
}

std::string DefectFiles::names(const Traits& traits) const {
  return folder_.empty() ? "" : replay_path() + " and " + program_path(traits.vendor);
}

}  // namespace memcert::stress
