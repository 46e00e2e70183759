#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "fixture_run.hpp"
#include "memcert/common/errors.hpp"
#include "memcert/common/posix.hpp"
#include "memcert/common/settings.hpp"
#include "memcert/common/spec.hpp"
#include "memcert/common/text.hpp"
#include "paths.hpp"

namespace memcert::selftest {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;

constexpr std::string_view good_spec = R"(format = 1
feature = "heap"

[[requirement]]
id = "HEAP-001"
text = "Blocks do not overlap."
needs = ["device_heap"]
cuda = { level = "Documented", source = "a guide" }
hip = { level = "observed", source = "a test", since = "5.3", before = "7" }
)";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result{text};
  for (std::size_t at = result.find(from); at != std::string::npos; at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

std::vector<Requirement> load(const std::string& text) {
  const ScratchFolder folder;
  write_file_atomically(folder / "heap.toml", text);
  return load_spec(folder.path());
}

}  // namespace

TEST_CASE("common.spec.opens_as_people_save_it") {
  const Requirement requirement =
      load("\xef\xbb\xbf" + replaced(replaced(good_spec, "needs", "Needs"), "\n", "\r\n\r\n")).at(0);
  CHECK(requirement.id == "HEAP-001");
  CHECK(requirement.needs == std::vector{Capability::device_heap});
  CHECK(requirement.cuda.level == Level::documented);
  CHECK_FALSE(requirement.hip.covers({.major = 5, .minor = 2}));
  CHECK(requirement.hip.covers({.major = 5, .minor = 3}));
  CHECK(requirement.hip.covers({.major = 6, .minor = 10}));
  CHECK_FALSE(requirement.hip.covers({.major = 7, .minor = 0}));
}

TEST_CASE("common.spec.errors_name_line_and_cause") {
  const auto refused = [](std::string_view from, std::string_view to, const std::string& message) {
    CHECK_THROWS_WITH(load(replaced(good_spec, from, to)), EndsWith("heap.toml:" + message));
  };
  refused("format = 1", "format = 2", "1: format 2 is newer than this memcert, which reads format 1");
  refused("device_heap", "device_heep", "7: unknown capability 'device_heep'; did you mean device_heap?");
  refused("HEAP-001", "FORK-001", "5: the id 'FORK-001' must be the feature 'heap', a hyphen and a number");
  refused("Documented", "sure", "8: 'level' must be one of: documented, essential, observed, undefined");
  refused("\"5.3\"", "5.3", "9: 'since' must be a text in quotes, not a number");
  refused(", source = \"a guide\"", "", "8: 'source' is missing");
  refused("a guide", " ", "8: 'source' is empty");
  refused("needs", replaced(std::string(100'000, 'a'), "a", "a.") + "a", "7: values are nested more than 32 deep");
  refused("needs", "need", "7: unknown key 'need'; did you mean needs?");
}

TEST_CASE("common.spec.one_requirement_reads_as_in_the_whole_file") {
  const Words folders{source_dir() + "/spec"};
  const std::vector<Requirement> all = load_spec(folders.front());
  REQUIRE(all.size() > 500);
  for (const Requirement& requirement : all) {
    INFO(requirement.id);
    CHECK((find_requirement(folders, requirement.id) == requirement));
  }
}

TEST_CASE("common.spec.one_requirement_is_found_in_any_layout") {
  const ScratchFolder folder;
  const std::string first{good_spec};
  const std::string second = replaced(first.substr(first.find("[[")), "HEAP-001", "HEAP-002");
  const auto find_second = [&](const std::string& table) {
    write_file_atomically(folder / "heap.toml", first + table);
    return find_requirement(Words{folder.path()}, "HEAP-002");
  };
  CHECK(find_second(replaced(second, "\n", "\r\n")).id == "HEAP-002");
  CHECK(find_second(replaced(second, "[[requirement]]", "  [[ requirement ]]")).id == "HEAP-002");
  CHECK(find_second(replaced(second, "\"Blocks do not overlap.\"", "'''a\n[[requirement]]'''")).text ==
        "a\n[[requirement]]");
  CHECK_THROWS_WITH(find_second(replaced(second, "Documented", "sure")), ContainsSubstring("heap.toml:14: 'level'"));
  CHECK_THROWS_WITH(find_second(second + second), EndsWith("heap.toml:17: the id 'HEAP-002' is used twice"));
  CHECK_THROWS_WITH(find_second(""), EndsWith("did you mean HEAP-001?"));
}

TEST_CASE("common.settings.switches_take_any_spelling") {
  for (const char* on : {"1", "true", "YES", " On\r"}) {
    CHECK(parse_switch("X", on));
  }
  for (const char* off : {"0", "False", "no", "OFF"}) {
    CHECK_FALSE(parse_switch("X", off));
  }
  CHECK_THROWS_AS(parse_switch("X", "2"), InputError);
}

TEST_CASE("common.text.printable_keeps_text_and_escapes_the_rest") {
  CHECK(printable("naïve\t✓ 😀\n") == "naïve\t✓ 😀\n");
  CHECK(printable(std::string{"a\0b", 3}) == "a\\x00b");
  CHECK(printable("\xc0\xaf") == "\\xc0\\xaf");           // overlong
  CHECK(printable("\xed\xa0\x80") == "\\xed\\xa0\\x80");  // a surrogate
  CHECK(printable("\xef\xbf\xbf") == "\\xef\\xbf\\xbf");  // not allowed in XML
  CHECK(printable("\xe2\x9c") == "\\xe2\\x9c");           // cut

  std::mt19937 random{settings().seed};
  for (int round = 0; round < 200; ++round) {
    std::string bytes(20, ' ');
    for (char& byte : bytes) {
      byte = static_cast<char>(random());
    }
    CHECK(printable(printable(bytes)) == printable(bytes));
  }
}

TEST_CASE("common.text.near_names_and_sizes") {
  const Words names{"discrete", "integrated", "minimal", "two-gpus", "two-gpus-no-peer"};
  CHECK(near_names("Discreet", names) == Words{"discrete"});
  CHECK(near_names("two-gpu", names) == Words{"two-gpus", "two-gpus-no-peer"});
  CHECK(suggestion("banana", names).empty());
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(std::uint64_t{3} << 29U) == "1.5 GiB");
}

}  // namespace memcert::selftest
