#pragma once

// The requirements in spec/: one TOML file a feature. Every loader throws InputError with file, line and cause.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memcert/common/capability.hpp"
#include "memcert/common/vendor.hpp"

namespace memcert {

enum class Level : std::uint8_t { documented, essential, observed, undefined };

[[nodiscard]] std::string_view to_string(Level level);

// What one vendor says about a requirement.
struct Basis {
  Level level = Level::undefined;
  std::string source;
  std::string note;
  std::string hardware;           // what a run on a real GPU showed
  std::optional<Version> since;   // inclusive
  std::optional<Version> before;  // exclusive

  [[nodiscard]] bool covers(Version version) const {
    return (!since || version >= *since) && (!before || version < *before);
  }
  bool operator==(const Basis&) const = default;
};

struct Requirement {
  std::string id;
  std::string feature;
  std::string text;
  std::vector<Capability> needs;
  std::vector<Capability> lacks;
  std::vector<std::string> reports;
  std::string untested;  // why no case covers it
  Basis cuda;
  Basis hip;

  [[nodiscard]] const Basis& basis(Vendor vendor) const { return vendor == Vendor::cuda ? cuda : hip; }
  bool operator==(const Requirement&) const = default;
};

[[nodiscard]] std::span<const std::string_view> feature_labels();

[[nodiscard]] std::vector<Requirement> load_spec_file(const std::string& path);

// Every *.toml directly in the folder, in name order.
[[nodiscard]] std::vector<Requirement> load_spec(const std::string& folder);

// Reads only the file that the id names (HEAP-007 is in heap.toml), from each folder in turn.
[[nodiscard]] Requirement find_requirement(std::span<const std::string> folders, std::string_view id);

}  // namespace memcert
