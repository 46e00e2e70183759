#include "executor/dispatch.hpp"

#include "executor/calls/arrays.hpp"
#include "executor/calls/contents.hpp"
#include "executor/calls/device_heap.hpp"
#include "executor/calls/device_memory.hpp"
#include "executor/calls/free_memory.hpp"
#include "executor/calls/host_leaks.hpp"
#include "executor/calls/host_memory.hpp"
#include "executor/calls/ipc.hpp"
#include "executor/calls/managed_memory.hpp"
#include "executor/calls/pools.hpp"
#include "executor/calls/process.hpp"
#include "executor/calls/streams.hpp"
#include "executor/calls/transfers.hpp"
#include "executor/calls/variables.hpp"
#include "executor/calls/virtual_memory.hpp"
#include "workload/calls.hpp"

namespace memcert::stress {

static_assert(variable_bytes == most_variable_bytes);
static_assert(scratch_bytes >= most_malloc_threads * sizeof(HeapSlot) && scratch_bytes >= most_residue_bytes);

void execute(const Step& step) {
  static constexpr std::array functions{MEMCERT_WORKER_CALLS};
  functions.at(static_cast<std::size_t>(step.call))(step);
}

}  // namespace memcert::stress
