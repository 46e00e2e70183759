#include "workload/model.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "memcert/common/errors.hpp"

namespace memcert::stress {
namespace {

template <typename T>
bool intersect(const std::set<T>& left, const std::set<T>& right) {
  return std::ranges::any_of(left, [&](const T& element) { return right.contains(element); });
}

}  // namespace

bool Model::Footprint::meets(const Footprint& other) const {
  return alone || other.alone || intersect(threads, other.threads) || intersect(streams, other.streams) ||
         intersect(allocations, other.allocations) || intersect(whole_processes, other.processes) ||
         intersect(processes, other.whole_processes);
}

void Model::Footprint::merge(Footprint& other) {
  threads.merge(other.threads);
  streams.merge(other.streams);
  allocations.merge(other.allocations);
  processes.merge(other.processes);
  whole_processes.merge(other.whole_processes);
}

Objection Model::try_apply(const Operation& operation) {
  if (const Objection objection = objection_to(operation, state_)) {
    return objection;
  }
  const Premises premises = premises_of(operation, state_);
  if ((premises & state_.traits.avoided).any()) {
    return "the vendor does not promise what it relies on";
  }
  state_.relied_on |= premises;
  op_ = operation;
  footprint_ = {};
  if (op_.verb != Verb::start && !has_known_cost()) {
    process().unsettled = true;
  }
  const std::size_t first_turn = script_.size();
  apply();
  schedule(first_turn);
  ++applied_;
  return std::nullopt;
}

Script Model::finish() {
  while (!state_.processes.empty()) {
    op_ = {.verb = Verb::exit, .process = state_.processes.rbegin()->first};
    apply();
  }
  return std::move(script_);
}

void Model::apply() {
  switch (op_.verb) {
    case Verb::start:
      return start();
    case Verb::exit:
      return end(Call::exit_process, Call::await_exit);
    case Verb::kill:
      return end(Call::kill_process, Call::await_kill);
    case Verb::reset:
      return reset();
    case Verb::fork:
      take_whole_process();
      return emit({.call = Call::fork_and_exec});
    case Verb::allocate:
      return allocate();
    case Verb::free:
      return free_block(op_.block, op_.via);
    case Verb::export_block:
      ++origin_of(op_.block).exports;
      return emit({.call = Call::export_memory, .block = op_.block});
    case Verb::import_block:
      return import_block();
    case Verb::close:
      return close_import(op_.block);
    case Verb::fill:
      return fill();
    case Verb::set:
      return set();
    case Verb::copy:
      return copy();
    case Verb::set_box:
    case Verb::copy_box:
      return write_box();
    case Verb::verify:
      return verify();
    case Verb::inspect:
      return inspect();
    case Verb::query:
      return query();
    case Verb::attach:
      return attach();
    case Verb::prefetch:
      return prefetch();
    case Verb::advise:
      return advise();
    case Verb::remap:
      finish_work_on(op_.block);
      block().read_only = false;
      return emit({.call = Call::remap_physical, .block = op_.block});
    case Verb::protect:
      finish_work_on(op_.block);
      block().read_only = !block().read_only;
      return emit({.call = Call::protect_physical, .block = op_.block, .value = block().read_only});
    case Verb::release:
      footprint_.allocations.insert(block().origin);
      block().has_handle = false;
      return emit({.call = Call::release_physical, .block = op_.block});
    case Verb::swarm:
      use_heap();
      return emit(
          {.call = Call::swarm_on_heap, .stream = use_stream(op_.stream), .bytes = op_.bytes, .value = op_.value});
    case Verb::churn:
      return churn();
    case Verb::stall:
      return emit({.call = Call::stall_stream, .stream = use_stream(op_.stream)});
    case Verb::wait:
      return wait_for({op_.process, use_stream(op_.stream)});
    case Verb::renew:
      return renew_stream();
    case Verb::trim:
      return trim();
    case Verb::threshold:
      return set_threshold();
    case Verb::reuse:
      return set_reuse_rules();
    case Verb::counters:
      return check_counters();
    case Verb::destroy_pool:
      return destroy_pool();
    case Verb::overask:
      return overask();
    case Verb::last_error:
      return check_last_error();
    case Verb::weigh:
      return weigh();
    case Verb::mark:
      return mark();
    case Verb::balance:
      return balance();
  }
}

// Kernels, heaps, streams and managed memory may each cost the device an amount that no vendor states.
bool Model::has_known_cost() const {
  switch (op_.verb) {
    case Verb::allocate:
    case Verb::churn:
      return op_.kind == Kind::device || op_.kind == Kind::vmm ||
             (state_.traits.is_cuda() && (op_.kind == Kind::pool || op_.kind == Kind::graph));
    case Verb::import_block:
      return state_.blocks.at(op_.source).since_mark && state_.blocks.at(op_.source).kind != Kind::own_pool;
    case Verb::free:
      return state_.blocks.at(op_.block).since_mark &&
             (op_.via != Via::blocking || !is_stream_ordered(state_.blocks.at(op_.block).kind));
    case Verb::set:
      return state_.blocks.at(state_.blocks.at(op_.block).origin).since_mark;
    case Verb::overask:
      return op_.kind == Kind::device;
    case Verb::reset:
      return op_.bytes == 0;
    case Verb::close:
    case Verb::fork:
    case Verb::weigh:
    case Verb::balance:
      return true;
    default:
      return false;
  }
}

void Model::schedule(std::size_t first_turn) {
  if (script_.size() == first_turn) {
    return;
  }
  if (!state_.traits.has(Capability::concurrent_managed_access)) {
    take_whole_process();  // one thread's kernel would close the memory that another is touching
  }
  footprint_.alone = footprint_.alone || script_.size() > first_turn + 1;
  if (op_.together && !footprint_.meets(round_)) {
    script_.back().after = script_[first_turn - 1].after;
    round_.merge(footprint_);
  } else {
    round_ = footprint_;
  }
}

void Model::emit_in(unsigned process, const Step& step) {
  emit_on(process, process == op_.process ? op_.thread : 0, step);
}

void Model::emit_on(unsigned process, unsigned thread, const Step& step) {
  footprint_.threads.emplace(process, thread);
  footprint_.processes.insert(process);
  if (script_.empty() || script_.back().operation != applied_ || script_.back().process != process ||
      script_.back().thread != thread) {
    script_.push_back({.process = process, .thread = thread, .after = script_.size(), .operation = applied_});
  }
  script_.back().steps.push_back(step);
}

Block& Model::origin_of(unsigned number) {
  const unsigned origin = state_.blocks.at(number).origin;
  footprint_.allocations.insert(origin);
  return state_.blocks.at(origin);
}

std::vector<unsigned> Model::blocks_where(const std::function<bool(unsigned, const Block&)>& wanted) const {
  std::vector<unsigned> numbers;
  for (const auto& [number, each] : state_.blocks) {
    if (wanted(number, each)) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

Workload legal_part(const Workload& workload, const Traits& traits) {
  Model model{traits};
  Workload legal;
  for (const Operation& operation : workload) {
    if (!model.try_apply(operation)) {
      legal.push_back(operation);
    }
  }
  return legal;
}

Workload without_avoided(const Workload& workload, const Traits& traits) {
  Model model{traits};
  Workload plain;
  for (const Operation& operation : workload) {
    std::vector<Operation> forms{operation};
    if (!objection_to(operation, model.state())) {
      std::ranges::copy(plainer_forms(operation, traits.host_page_bytes), std::back_inserter(forms));
    }
    const auto applied =
        std::ranges::find_if(forms, [&model](const Operation& form) { return !model.try_apply(form); });
    if (applied != forms.end()) {
      plain.push_back(*applied);
    }
  }
  return plain;
}

Premises premises_of(const Workload& workload, const Traits& traits) {
  Model model{traits};
  for (const Operation& operation : workload) {
    static_cast<void>(model.try_apply(operation));  // one that is not allowed relies on nothing
  }
  return model.state().relied_on;
}

Script script_of(const Workload& workload, const Traits& traits) {
  Model model{traits};
  for (const Operation& operation : workload) {
    if (const Objection objection = model.try_apply(operation)) {
      throw InputError{fmt::format("'{}' is not allowed on this device: {}", to_string(operation), *objection)};
    }
  }
  return model.finish();
}

}  // namespace memcert::stress
