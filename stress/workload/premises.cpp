#include "workload/premises.hpp"

#include <array>

#include <fmt/core.h>

#include "workload/state.hpp"

namespace memcert::stress {
namespace {

struct PremiseText {
  std::string_view requirement;  // empty if none states it
  std::string_view text;
};

// In the order of Premise.
constexpr auto premise_texts = std::to_array<PremiseText>({
    {"DEVMEM-022", "a copy that infers its direction"},
    {"DEVMEM-030", "a query of device memory"},
    {"HOST-012", "a query of pinned memory"},
    {"POOL-010", "a query of a pool's block"},
    {"IPC-009", "a query of an import"},
    {"HOST-007", "an impossible request for pinned memory"},
    {"HOST-015", "registering a part of a page"},
    {"MANAGED-012", "a copy or set of managed memory"},
    {"MANAGED-005", "host access to managed memory after an event"},
    {"ATTACH-002", "an attachment that gives the block's size"},
    {"ATTACH-017", "managed memory that is allocated for the host"},
    {"IPC-011", "a second open of one handle"},
    {"POOL-008", "an ordinary free of a pool's block"},
    {"POOL-009", "a stream-ordered free of an ordinary block"},
    {"POOL-056", "the return of memory after such a free"},
    {"POOL-055", "the default pool after a reset"},
    {"VMM-008", "a second mapping of one allocation"},
    {"VMM-011", "a mapping that outlives its handle"},
    {"", "a pool's counters after an ordinary free"},
    {"", "importing a pool's block again after freeing it"},
});
static_assert(premise_texts.size() == premise_count);

class PremiseFinder {
 public:
  PremiseFinder(const Operation& operation, const State& state) : op_(operation), state_(state) {}

  Premises find() {
    switch (op_.verb) {
      case Verb::allocate:
        in_allocation();
        break;
      case Verb::free:
        in_free(state_.blocks.at(op_.block));
        break;
      case Verb::import_block:
        in_import(state_.blocks.at(op_.source));
        break;
      case Verb::copy:
        in_access(state_.blocks.at(op_.source));
        [[fallthrough]];
      case Verb::fill:
      case Verb::set:
      case Verb::verify:
        in_access(state_.blocks.at(op_.block));
        break;
      case Verb::inspect:
        rely(Premise::copy_of_managed_memory, op_.via != Via::kernel && is_managed(state_.blocks.at(op_.block).kind));
        break;
      case Verb::query:
        in_query(state_.blocks.at(op_.block));
        break;
      default:
        rely(Premise::attachment_by_size, op_.verb == Verb::attach);
        rely(Premise::mapping_without_handle, op_.verb == Verb::release);
        rely(Premise::impossible_pinned_request, op_.verb == Verb::overask && op_.kind == Kind::pinned);
        rely(Premise::counters_after_ordinary_free, op_.verb == Verb::counters && process().context.may_overcount);
    }
    return found_;
  }

 private:
  void rely(Premise premise, bool does) {
    if (does) {
      found_.set(static_cast<std::size_t>(premise));
    }
  }

  [[nodiscard]] const Process& process() const { return state_.processes.at(op_.process); }

  void in_allocation() {
    const std::size_t page = state_.traits.host_page_bytes;
    rely(Premise::unaligned_registration,
         op_.kind == Kind::registered && (op_.value % page != 0 || op_.bytes % page != 0));
    rely(Premise::host_attached_from_the_start, op_.kind == Kind::managed_host);
    rely(Premise::pool_after_reset, op_.kind == Kind::pool && process().was_reset);
  }

  void in_free(const Block& block) {
    const bool ordered_ordinary = op_.via == Via::async && block.kind == Kind::device;
    rely(Premise::ordinary_free_of_pool_block, op_.via == Via::blocking && is_pooled(block.kind));
    rely(Premise::ordered_free_of_ordinary_block, ordered_ordinary);
    rely(Premise::ordered_free_gives_memory_back, ordered_ordinary && block.since_mark);
  }

  void in_import(const Block& source) {
    const bool is_open = !views_of(state_, op_.source, op_.process).empty();
    rely(Premise::second_open, is_open && source.kind == Kind::device);
    rely(Premise::second_mapping, is_open && source.kind == Kind::vmm);
    rely(Premise::renewed_pool_import, source.kind == Kind::own_pool && source.importers[op_.process]);
  }

  void in_access(const Block& block) {
    const bool by_call = op_.via == Via::blocking || op_.via == Via::async;
    rely(Premise::inferred_direction, by_call && op_.verb != Verb::set && !op_.directed);
    rely(Premise::copy_of_managed_memory, by_call && is_managed(block.kind));
    rely(Premise::host_access_after_event, op_.via == Via::host && is_managed(block.kind) && op_.order == Order::event);
  }

  void in_query(const Block& block) {
    rely(Premise::device_query, block.kind == Kind::device || block.kind == Kind::pitched);
    rely(Premise::host_query, is_page_locked(block.kind));
    rely(Premise::pool_query, is_pooled(block.kind));
    rely(Premise::import_query, block.origin != op_.block);
  }

  // NOLINTBEGIN(cppcoreguidelines-avoid-const-or-ref-data-members): it lives for one call
  const Operation& op_;
  const State& state_;
  // NOLINTEND(cppcoreguidelines-avoid-const-or-ref-data-members)
  Premises found_;
};

}  // namespace

Premises premises_of(const Operation& operation, const State& state) { return PremiseFinder{operation, state}.find(); }

std::vector<Operation> plainer_forms(const Operation& operation, std::size_t host_page_bytes) {
  Operation plain = operation;
  plain.directed = true;
  plain.order = plain.order == Order::event ? Order::stream : plain.order;
  if (plain.verb == Verb::allocate && plain.kind == Kind::registered) {
    plain.value = 0;
    plain.bytes = (plain.bytes + host_page_bytes - 1) / host_page_bytes * host_page_bytes;
  } else if (plain.verb == Verb::allocate && plain.kind == Kind::managed_host) {
    plain.kind = Kind::managed;
  }
  std::vector<Operation> forms{tidied(plain)};
  for (const Via via : {Via::kernel, Via::async, Via::blocking}) {
    plain.via = via;
    forms.push_back(tidied(plain));
  }
  return forms;
}

Premises unpromised_premises(const std::function<bool(std::string_view)>& is_promised) {
  Premises unpromised;
  for (std::size_t index = 0; index < premise_count; ++index) {
    const std::string_view requirement = premise_texts.at(index).requirement;
    unpromised[index] = requirement.empty() || !is_promised(requirement);
  }
  return unpromised;
}

std::string in_words(const Premises& premises) {
  std::string text;
  for (std::size_t index = 0; index < premise_count; ++index) {
    if (const auto& [requirement, words] = premise_texts.at(index); premises[index]) {
      text.append(text.empty() ? "" : ", and ").append(words);
      text += requirement.empty() ? "" : fmt::format(" ({})", requirement);
    }
  }
  return text;
}

}  // namespace memcert::stress
