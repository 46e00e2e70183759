#pragma once

#include <string>

#include "memcert/common/document.hpp"
#include "memcert/common/installation.hpp"

namespace memcert::cli {

// The reference runtime's faults and profiles, as its build describes them.
struct ReferenceCatalogue {
  Value faults;
  Value profiles;
  Value injectable;  // the faults, and the mutations of each entry point

  // Throws InputError if the installation has no reference runtime.
  [[nodiscard]] static ReferenceCatalogue of(const Installation& installation);
};

// Throws InputError, with the near names, unless an entry has this name in some letter case. Returns its own spelling.
[[nodiscard]] std::string known_name(const Value& entries, std::string_view what, const std::string& typed);

}  // namespace memcert::cli
