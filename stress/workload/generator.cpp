// Decides what an episode is about. Each favours a few kinds of memory and a few opcodes, because an even mixture
// seldom does any one thing often enough to exhaust a table or a counter.

#include "workload/generator.hpp"

#include <algorithm>
#include <array>
#include <variant>

#include "workload/builder.hpp"
#include "workload/scenarios.hpp"

namespace memcert::stress {
namespace {

using Action = std::variant<Opcode, Scenario>;

struct WeightedOpcode {
  Opcode opcode;
  unsigned weight;
};

// clang-format off
constexpr auto weighted_opcodes = std::to_array<WeightedOpcode>({
    {Opcode::allocate, 90},             {Opcode::free, 80},                 {Opcode::fill, 30},
    {Opcode::memset, 30},               {Opcode::copy, 35},                 {Opcode::verify, 30},
    {Opcode::get_attributes, 15},       {Opcode::synchronize, 6},           {Opcode::destroy_stream, 10},
    {Opcode::mem_get_info, 4},          {Opcode::import_buffer, 25},        {Opcode::close, 10},
    {Opcode::export_buffer, 4},         {Opcode::attach, 15},               {Opcode::prefetch, 6},
    {Opcode::advise, 4},                {Opcode::remap, 4},                 {Opcode::toggle_read_only, 4},
    {Opcode::release_handle, 2},        {Opcode::parallel_malloc, 3},       {Opcode::trim, 6},
    {Opcode::release_threshold, 3},     {Opcode::reuse_policy, 1},          {Opcode::pool_usage, 4},
    {Opcode::allocate_too_much, 8},     {Opcode::destroy_pool, 2},          {Opcode::last_error, 4},
    {Opcode::fork, 3},                  {Opcode::start, 25},                {Opcode::exit, 1},
    {Opcode::kill, 1},                  {Opcode::flip, 10},                 {Opcode::get_address_range, 8},
});
// clang-format on

// Kinds of memory, and the opcodes that matter most to them.
struct Focus {
  std::vector<Kind> kinds;
  std::vector<Opcode> opcodes;
};

// Each kind as often as its weight says.
std::vector<Kind> kinds_of(std::initializer_list<Family> families) {
  std::vector<Kind> kinds;
  for (std::size_t index = 0; index < kind_table.size(); ++index) {
    if (const KindInfo& info = kind_table.at(index); std::ranges::count(families, info.family) != 0) {
      kinds.insert(kinds.end(), info.weight, static_cast<Kind>(index));
    }
  }
  return kinds;
}

const std::vector<Focus>& focuses() {
  static const std::vector<Focus> all{
      {kinds_of({Family::device, Family::peer, Family::variable, Family::array}),
       {Opcode::import_buffer, Opcode::close, Opcode::export_buffer}},
      {kinds_of({Family::managed}), {Opcode::attach, Opcode::prefetch, Opcode::advise}},
      {kinds_of({Family::heap}), {Opcode::parallel_malloc}},
      {kinds_of({Family::pool}),
       {Opcode::import_buffer, Opcode::close, Opcode::trim, Opcode::release_threshold, Opcode::reuse_policy,
        Opcode::pool_usage, Opcode::destroy_pool}},
      {kinds_of({Family::host, Family::pageable}), {}},
      {kinds_of({Family::vmm, Family::graph}),
       {Opcode::import_buffer, Opcode::close, Opcode::remap, Opcode::toggle_read_only, Opcode::release_handle,
        Opcode::trim}},
  };
  return all;
}

// Each of these lists an element as often as it is wanted.
std::vector<Kind> kinds_for(const Focus& chosen, Rng& rng) {
  std::vector<Kind> kinds{Kind::device};
  for (const Focus& focus : focuses()) {
    const bool joins = chosen.kinds.empty() || rng.one_in(6);
    for (unsigned shares = focus.kinds == chosen.kinds ? 4 : static_cast<unsigned>(joins); shares > 0; --shares) {
      kinds.insert(kinds.end(), focus.kinds.begin(), focus.kinds.end());
    }
  }
  return kinds;
}

std::vector<Action> actions_for(const Focus& chosen, Rng& rng) {
  constexpr std::array essential{Opcode::allocate, Opcode::free, Opcode::verify, Opcode::start};
  std::vector<Action> actions;
  const auto add = [&](const Action& action, std::size_t weight, bool is_favoured, bool is_essential) {
    const unsigned random_factor = is_essential ? 1 : rng.choose({0U, 1U, 1U, 1U, 1U, 1U, 1U, 3U});
    actions.insert(actions.end(), weight * (is_favoured ? 5 : 1) * random_factor, action);
  };
  for (const auto& [opcode, weight] : weighted_opcodes) {
    add(opcode, weight, std::ranges::count(chosen.opcodes, opcode) != 0, std::ranges::count(essential, opcode) != 0);
  }
  for (const Scenario& scenario : scenarios()) {
    add(scenario, scenario.weight, scenario.family && chosen.kinds == kinds_of({*scenario.family}), false);
  }
  return actions;
}

// A new process gets some data at once, so that damage by another process shows.
bool start_and_allocate(Builder& builder) {
  Rng& rng = builder.rng();
  const bool on_second_gpu = builder.state().traits.has(Capability::multi_gpu) && rng.one_in(8);
  const std::optional<unsigned> process = on_second_gpu
                                              ? builder.add_process({.other_device = true})
                                              : builder.start(rng.one_in(3) ? rng.choose({16_MiB, 64_MiB}) : 0);
  if (process) {
    for (const Kind kind : {Kind::device, builder.any_kind()}) {
      builder.allocate_and_fill(*process, kind, builder.boundary_size(kind));
    }
  }
  return process.has_value();
}

void allocate_too_much(Builder& builder, Operation request) {
  Rng& rng = builder.rng();
  request.kind = rng.one_in(3) ? Kind::device : request.kind;
  request.value = rng.below(request.kind == Kind::device ? beyond_total + 1 : 2);
  if (builder.add(request)) {
    if (rng.one_in(2)) {  // a good call must leave the error standing
      builder.add({.opcode = Opcode::synchronize, .process = request.process, .thread = request.thread});
    }
    builder.add(builder.propose(Opcode::last_error, rng.one_in(2) ? request.process : builder.any_process()));
    builder.add({.opcode = Opcode::last_error, .process = request.process, .thread = request.thread});
    builder.allocate_and_fill(request.process, request.kind,
                              builder.boundary_size(request.kind));  // a refusal must not last
  }
}

void attempt(Builder& builder, Opcode opcode) {
  Rng& rng = builder.rng();
  Operation operation = builder.propose(opcode, builder.any_process());
  switch (opcode) {
    case Opcode::start:
      start_and_allocate(builder);
      return;
    case Opcode::exit:
    case Opcode::kill:
    case Opcode::fork:
      // Not at once, while the others hold little data.
      if (builder.workload().size() > 30 && builder.add(operation)) {
        builder.verify_all();
      }
      return;
    case Opcode::allocate:
      return builder.allocate_and_fill(operation.process, operation.kind, builder.boundary_size(operation.kind));
    case Opcode::allocate_too_much:
      return allocate_too_much(builder, operation);
    case Opcode::parallel_malloc:
      operation.bytes = rng.choose<std::size_t>({1, 17, 40, 257, 3073, 4096, 4097});
      operation.value = rng.choose({2U, 33U, 64U, 400U});
      break;
    case Opcode::trim:
      operation.bytes = rng.choose({0_MiB, 0_MiB, 1_MiB, 64_MiB});
      operation.value = rng.below(2U);
      break;
    case Opcode::release_threshold:
      operation.value = rng.choose({0U, 22U, 33U, 64U});
      break;
    case Opcode::reuse_policy:
      operation.value = rng.below(8U);
      break;
    case Opcode::destroy_pool:
      operation.value = rng.below(2U);
      break;
    case Opcode::synchronize:
    case Opcode::destroy_stream:
    case Opcode::pool_usage:
    case Opcode::last_error:
    case Opcode::mem_get_info:
      break;
    default:
      return builder.use_some_buffer(opcode);
  }
  if (!builder.add(operation)) {
    return;
  }
  if (opcode == Opcode::destroy_pool || (opcode == Opcode::trim && rng.one_in(3))) {
    builder.verify_all(operation.process);
  } else if (rng.one_in(2)) {
    builder.use_some_buffer(Opcode::verify);
  }
}

}  // namespace

Workload generate(std::uint64_t seed, std::uint64_t episode, std::size_t operations, const Traits& traits) {
  // The focus rotates, so that a few episodes reach every one. One more position mixes them evenly.
  const std::size_t turn = (seed + episode) % (focuses().size() + 1);
  const Focus chosen = turn < focuses().size() ? focuses()[turn] : Focus{};
  Rng rng{seed, episode};
  const std::vector<Action> actions = actions_for(chosen, rng);
  std::vector<Kind> kinds = kinds_for(chosen, rng);
  std::erase_if(kinds, [&traits](Kind kind) { return !traits.meets_needs_of(kind); });
  Builder builder{rng, traits, kinds, operations};

  for (std::size_t tries = 0; !builder.is_full() && tries < operations * 100; ++tries) {
    if ((builder.state().processes.size() < 2 && start_and_allocate(builder)) || builder.state().processes.empty()) {
      continue;
    }
    if (const Action action = builder.rng().choose(actions); std::holds_alternative<Opcode>(action)) {
      attempt(builder, std::get<Opcode>(action));
    } else {
      std::get<Scenario>(action).add_to(builder);
    }
  }
  builder.verify_all();
  return builder.workload();
}

}  // namespace memcert::stress
