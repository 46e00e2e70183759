#include "generated/standalone.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>

#include <fmt/core.h>

#include "generated/calls.hpp"
#include "memcert/common/text.hpp"
#include "workload/model.hpp"

namespace memcert::stress {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

std::string statements_of(const Step& step) {
  // A name that begins another comes after it.
  const auto values = std::to_array<std::pair<std::string_view, std::uint64_t>>({
      {"step.block", step.block},
      {"step.source_offset", step.source_offset},
      {"step.source", step.source},
      {"step.stream", step.stream},
      {"step.peer", step.peer},
      {"step.offset", step.offset},
      {"step.bytes", step.bytes},
      {"step.rows", step.rows},
      {"step.slices", step.slices},
      {"step.owner", step.owner},
      {"step.start", step.start},
      {"step.value", step.value},
  });
  std::string source{source_of(step.call)};
  constexpr std::array kinds{"gpuMemcpyHostToHost", "gpuMemcpyHostToDevice", "gpuMemcpyDeviceToHost",
                             "gpuMemcpyDeviceToDevice", "gpuMemcpyDefault"};
  replace_all(source, "kind_of(step)", kinds.at(static_cast<std::size_t>(step.direction)));
  replace_all(source, "NOTED", "");
  replace_all(source, "step.value != 0", step.value != 0 ? "true" : "false");
  replace_all(source, "step.peer != 0", step.peer != 0 ? "true" : "false");
  replace_all(source, "int(step.value)", "step.value");
  for (const auto& [name, value] : values) {
    replace_all(source, name, fmt::format("{}{}", value, value > std::numeric_limits<int>::max() ? "ULL" : ""));
  }
  const std::vector<std::string> statements = split(source, ";");
  if (statements.size() == 1) {
    return fmt::format("    {};\n", source);
  }
  std::string text = "    {\n";
  for (const std::string& statement : statements) {
    text += fmt::format("      {};\n", trim(statement));
  }
  return text + "    }\n";
}

std::string script_function(const Workload& workload, const Script& script) {
  std::string text = "\nstatic void script() {";
  std::optional<std::size_t> announced;
  for (const Turn& turn : script) {
    if (std::exchange(announced, turn.operation) != turn.operation) {
      text += fmt::format("\n  // {}\n", turn.operation < workload.size() ? to_string(workload[turn.operation])
                                                                          : "The remaining processes exit.");
    }
    text += fmt::format("  if (Turn turn{{{}, {}, {}}}) {{\n",
                        turn.process == coordinator ? "coordinator" : std::to_string(turn.process), turn.thread,
                        turn.after);
    for (const Step& step : turn.steps) {
      text += statements_of(step);
    }
    text += "  }\n";
  }
  return text + "}\n";
}

// Keeps one side of each `#if HIP ... #else ... #endif`. Other conditionals are indented, and stay.
std::string for_vendor(std::string_view text, Vendor vendor) {
  std::string kept;
  bool keeping = true;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (line == "#if HIP\n") {
      keeping = vendor == Vendor::hip;
    } else if (line == "#else\n") {
      keeping = !keeping;
    } else if (line == "#endif\n") {
      keeping = true;
    } else if (keeping) {
      kept += line;
    }
  }
  if (vendor == Vendor::hip) {
    replace_all(kept, "gpuHostAlloc", "hipHostMalloc");
    replace_all(kept, "gpuFreeHost", "hipHostFree");
    replace_all(kept, "gpuPointerAttributes", "hipPointerAttribute_t");
  }
  replace_all(kept, "gpu", to_string(vendor));
  return kept;
}

}  // namespace

std::string standalone_program(const Workload& workload, const Traits& traits, std::string_view remarks) {
  std::string body = script_function(workload, script_of(workload, traits));
  for (const ProgramPart& part : program_parts() | std::views::reverse) {
    const auto is_used = [&](const std::string& name) { return body.find(name) != std::string::npos; };
    if (std::ranges::any_of(split(part.names, " "), is_used)) {
      body.insert(0, part.text);
    }
  }

  std::string heading;
  for (std::string remark : split(printable(remarks), "\n")) {
    std::ranges::replace(remark, '\\', '/');  // at a line's end it would continue the comment
    heading += fmt::format("// {}\n", remark);
  }
  heading += fmt::format("//\n//   {} -o defect && ./defect\n//\n",
                         traits.is_cuda() ? "nvcc defect.cu" : "hipcc -std=c++17 -pthread defect.hip");
  heading +=
      "// It uses the first visible device, and exits with 1 if the defect shows, or with 2 if it cannot run there.\n"
      "// The story is in script(), at the end.\n";
  return heading + for_vendor(body, traits.vendor);
}

}  // namespace memcert::stress
