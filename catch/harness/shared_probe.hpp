#pragma once

// CTest starts a supervisor for each case, and a probe for each would double the runtime's starts. So the cases of one
// CTest run, which MEMCERT_CTEST_RUN names, share the first answer. It lies among CTest's own temporary files.

#include <optional>

#include "harness/survey.hpp"

namespace memcert {

// Nothing unless a case of this run, with the very same environment, has left an answer.
[[nodiscard]] std::optional<Survey> shared_probe();

// An answer with a problem is not kept, as the next case may find it mended.
void share_probe(const Survey& survey);

}  // namespace memcert
