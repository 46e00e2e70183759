#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "judge/certification.hpp"
#include "judge/selection.hpp"
#include "judge/waivers.hpp"
#include "support.hpp"

namespace memcert::cli::test {
namespace {

Results read_text(const std::string& text) { return Source{"r.json", text}.interpret(parse_json, read_results); }

std::string good_results() { return to_json(results_value(vendor_run({judged("heap.a", Verdict::pass)}))); }

std::size_t line_of(const std::string& text, const std::string& part) {
  return 1 + std::ranges::count(text.substr(0, text.find(part)), '\n');
}

const std::string good_waiver = R"(format = 1

[[waiver]]
cases = "heap.*"
reason = "known"
link = "https://example.org/1"
vendor = "cuda"
device = "Big*"
driver = ["580.*", "590.*"]
expires = 2027-03-31
)";

const std::string good_list = R"(format = 1
name = "mine"
version = 2
optional_capabilities = ["vmm"]
cases = ["heap.both", { name = "heap.new", since = "13.0" }, { name = "heap.old", before = "13.0" }]
[cuda]
cases = ["heap.cuda"]
[hip]
cases = ["heap.hip"]
)";

std::vector<Waiver> waivers_with(const std::string& old_part, const std::string& new_part) {
  return read_waivers({"w.toml", replaced(good_waiver, old_part, new_part)});
}

MustPassFile list_with(const std::string& old_part, const std::string& new_part) {
  return {{"l.toml", replaced(good_list, old_part, new_part)}, false};
}

TEST_CASE("cli input: a results file that is cut anywhere is refused with its line") {
  const std::string text = good_results();
  for (std::size_t length = 1; length < text.size() - 1; length += 7) {
    CAPTURE(length);
    const std::string cut = text.substr(0, length);
    const auto line = 1 + std::ranges::count(cut.substr(0, length - 1), '\n');
    REQUIRE_THROWS_WITH(read_text(cut), ContainsSubstring(fmt::format("r.json:{}: the file is cut short", line)));
  }
}

TEST_CASE("cli input: foreign and newer results files are refused") {
  CHECK_THROWS_WITH(read_text(""), "r.json:1: the file is empty");
  CHECK_THROWS_WITH(read_text("<testsuites/>"), ContainsSubstring("r.json:1: this is not JSON"));
  CHECK_THROWS_WITH(read_text("[1, 2]"), ContainsSubstring("not a memcert results file"));
  CHECK_THROWS_WITH(read_text(R"({"format": 1, "tests": []})"), ContainsSubstring("not a memcert results file"));
  CHECK_THROWS_WITH(read_text(good_results() + std::string(9, '\0')), ContainsSubstring("zero byte"));
  CHECK_THROWS_WITH(read_text(replaced(good_results(), R"("format": 1)", R"("format": 2)")),
                    "r.json:2: format 2 is newer than this memcert, which reads format 1");
}

TEST_CASE("cli input: a wrong value in a results file is named with its line") {
  const std::string text = good_results();
  CHECK_THROWS_WITH(read_text(replaced(text, R"("verdict": "pass")", R"("verdict": "passs")")),
                    ContainsSubstring(fmt::format("r.json:{}: unknown verdict 'passs'; did you mean pass",
                                                  line_of(text, "\"verdict\""))));
  CHECK_THROWS_WITH(
      read_text(replaced(text, R"("flaky": false)", R"("flaky": 0)")),
      fmt::format("r.json:{}: 'flaky' must be true or false, not a whole number", line_of(text, "\"flaky\"")));
  CHECK_THROWS_WITH(read_text(replaced(text, R"("flaky": false)", R"("verdict": "fail")")),
                    ContainsSubstring("'verdict' is given twice"));
  CHECK_THROWS_WITH(read_text(replaced(text, R"("shard": null)", R"("shard": {"index": 3, "count": 2})")),
                    ContainsSubstring("there is no shard 3/2"));
  const Results doubled = vendor_run({judged("heap.a", Verdict::fail), judged("heap.a", Verdict::pass)});
  CHECK_THROWS_WITH(read_text(to_json(results_value(doubled))), ContainsSubstring("heap.a appears twice"));
}

TEST_CASE("cli input: a results file cannot call a reference run certified") {
  const std::string certified = replaced(good_results(), R"("certified": false)", R"("certified": true)");
  CHECK(read_text(certified).certified);
  CHECK_THROWS_WITH(read_text(replaced(certified, R"("kind": "vendor")", R"("kind": "reference")")),
                    ContainsSubstring("cannot be certified"));
}

TEST_CASE("cli input: a results file cannot be certified beside reasons why it is not") {
  Results failed = vendor_run({judged("heap.a", Verdict::fail)});
  certify(failed);
  CHECK_FALSE(read_text(to_json(results_value(failed))).certified);
  failed.certified = true;
  CHECK_THROWS_WITH(read_text(to_json(results_value(failed))), ContainsSubstring("beside reasons why it is not"));
}

TEST_CASE("cli input: the members that the contract names are enough") {
  const Results results =
      read_text(R"({"format": 1.0, "runtime": {"kind": "vendor"}, "certified": false, "added later": {},
    "cases": [{"name": "heap.a", "verdict": "warn", "reason": null, "labels": [], "requirements": [], "seconds": 1}]})");
  CHECK(verdicts_of(results) == "heap.a warn");
}

TEST_CASE("cli input: the largest seed survives a results file") {
  Results results = vendor_run({});
  results.machine.seed = UINT64_MAX;
  CHECK(read_text(to_json(results_value(results))).machine.seed == UINT64_MAX);
}

TEST_CASE("cli input: size and nesting are limited") {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(parse_json(nested(most_nesting)).items().size() == 1);
  CHECK_THROWS_WITH(parse_json(nested(most_nesting + 1)), "values are nested more than 32 deep");
  CHECK_THROWS_WITH(parse_json(nested(1'000'000)), "values are nested more than 32 deep");
  CHECK_THROWS_WITH(parse_toml("a = " + nested(40)), "values are nested more than 32 deep");
  CHECK_THROWS_AS(parse_toml("a = " + nested(100'000)), DocumentError);
  CHECK_THROWS_WITH(parse_toml(replaced(std::string(20'000, 'a'), "a", "a.") + "a = 1"),
                    "values are nested more than 32 deep");
  CHECK_THROWS_WITH(parse_toml(R"(x = {a = """ " """, )" + replaced(std::string(100'000, 'b'), "b", "b.") + "b = 1}"),
                    "the line has more than 2000 dots");
  CHECK(parse_toml("a = [" + replaced(std::string(500, 'x'), "x", "1.5, ") + "]").items_at("a").size() == 500);
  CHECK(parse_toml(fmt::format("a = '{0}' # {0}", std::string(1000, '.'))).text_at("a").size() == 1000);
  CHECK_THROWS_WITH(Source::load("/dev/zero", most_toml_bytes), "/dev/zero: larger than the limit of 1 MiB");
}

TEST_CASE("cli input: damaged files are read or refused and never anything else") {
  std::mt19937 random{1};
  std::size_t refusals = 0;
  for (int round = 0; round < 300; ++round) {
    const auto damaged = [&random](std::string text) {
      text[random() % text.size()] = static_cast<char>(random());
      return text.erase(random() % text.size(), random() % 3);
    };
    const auto count_refusal = [&refusals](const auto& read) {
      try {
        read();
      } catch (const InputError&) {
        ++refusals;
      }
    };
    REQUIRE_NOTHROW(count_refusal([&] { return read_text(damaged(good_results())); }));
    REQUIRE_NOTHROW(count_refusal([&] { return read_waivers({"w.toml", damaged(good_waiver)}); }));
    REQUIRE_NOTHROW(count_refusal([&] { return MustPassFile{{"l.toml", damaged(good_list)}, false}; }));
  }
  CHECK(refusals > 450);
}

TEST_CASE("cli input: files are read as people save them") {
  const ScratchFolder scratch;
  const auto saved = [&scratch](const std::string& text) {
    write_file_atomically(scratch.path() + "/file", text);
    return Source::load(scratch.path() + "/file", most_toml_bytes);
  };
  const std::string shouted =
      replaced(replaced(good_waiver, R"(vendor = "cuda")", R"(Vendor = " CUDA ")"), "2027-03-31", "'2027-03-31'");
  const Waiver waiver = read_waivers(saved("\xEF\xBB\xBF" + replaced(shouted, "\n", "\r\n\r\n"))).at(0);
  CHECK(waiver.vendor == "cuda");
  CHECK(waiver.expires == "2027-03-31");
  CHECK(waiver.drivers == Texts{"580.*", "590.*"});
  CHECK(
      verdicts_of(saved("\xEF\xBB\xBF" + replaced(good_results(), "\n", "\r\n")).interpret(parse_json, read_results)) ==
      "heap.a pass");
  CHECK_THROWS_WITH(saved("\xFF\xFE{"), ContainsSubstring("is UTF-16; save it as UTF-8"));
}

TEST_CASE("cli input: a malformed waiver is refused with line and cause") {
  CHECK_THROWS_WITH(waivers_with("\"known\"", "known"), ContainsSubstring("w.toml:5: this is not TOML"));
  CHECK_THROWS_WITH(waivers_with("reason = \"known\"", ""), "w.toml:3: 'reason' is missing");
  CHECK_THROWS_WITH(waivers_with("known", " "), "w.toml:5: 'reason' is empty");
  CHECK_THROWS_WITH(waivers_with("expires", "expire"),
                    ContainsSubstring("w.toml:10: unknown key 'expire'; did you mean expires"));
  CHECK_THROWS_WITH(waivers_with("\"cuda\"", "\"nvidia\""),
                    "w.toml:7: unknown vendor 'nvidia'; choose from cuda, hip, *");
  CHECK_THROWS_WITH(waivers_with("\"580.*\"", "580.65"),
                    ContainsSubstring("w.toml:9: this value must be a text in quotes"));
  CHECK_THROWS_WITH(waivers_with("[[waiver]]", "[waiver]"),
                    ContainsSubstring("w.toml:3: each waiver starts with [[waiver]]"));
  CHECK_THROWS_WITH(waivers_with("format = 1", "format = 2"), ContainsSubstring("w.toml:1: format 2 is newer"));
  for (const char* date : {"'03/04/2027'", "'2027-02-30'", "'never'", "2027"}) {
    CHECK_THROWS_WITH(waivers_with("2027-03-31", date), ContainsSubstring("w.toml:10: 'expires' must be a date"));
  }
}

TEST_CASE("cli input: a list gives each vendor and version its own cases") {
  const MustPassFile file{{"l.toml", good_list}, false};
  CHECK(file.for_runtime({.vendor = "cuda", .version = "13.0"}).cases == Texts{"heap.both", "heap.cuda", "heap.new"});
  CHECK(file.for_runtime({.vendor = "hip", .version = "6.4"}).cases == Texts{"heap.both", "heap.hip", "heap.old"});
  CHECK_FALSE(file.for_runtime({}).allows_warnings);
  CHECK(describe(file.for_runtime({})) == "the mine list, version 2 (not one of the suite's: l.toml)");
}

TEST_CASE("cli input: a malformed list is refused with line and cause") {
  CHECK_THROWS_WITH(list_with("mine", ""), "l.toml:2: 'name' is empty");
  CHECK_THROWS_WITH(list_with("version = 2", ""), "l.toml:1: 'version' is missing");
  CHECK_THROWS_WITH(list_with("\"vmm\"", "\"multi-gpu\""),
                    ContainsSubstring("l.toml:4: unknown capability 'multi-gpu'; did you mean multi_gpu"));
  CHECK_THROWS_WITH(list_with("\"13.0\"", "\"new\""), ContainsSubstring("l.toml:5: 'since' must be a version"));
  CHECK_THROWS_WITH(list_with("before =", "since = '13.0', before ="),
                    ContainsSubstring("l.toml:5: 'since' must be earlier than 'before'"));
  CHECK_THROWS_WITH(list_with("[hip]", "[amd]"), ContainsSubstring("l.toml:8: unknown key 'amd'"));
  CHECK_THROWS_WITH((MustPassFile{{"l.toml", "format = 1\nname = 'x'\nversion = 1"}, false}),
                    "l.toml:1: the list names no case");
  CHECK_THROWS_WITH(
      list_with("heap.hip", "heap.hipp").require_known({"heap.both", "heap.new", "heap.old", "heap.cuda", "heap.hip"}),
      ContainsSubstring("l.toml:9: unknown case 'heap.hipp'; did you mean heap.hip"));
}

TEST_CASE("cli input: a shard is I of N from 1") {
  CHECK(parse_shard("2/3") == Shard{2, 3});
  for (const char* text : {"0/3", "4/3", "1/0", "1", "/", "a/b", "-1/2", "1/2/3", "1/99999999999999999999"}) {
    CHECK_THROWS_WITH(parse_shard(text), ContainsSubstring("--shard takes I/N"));
  }
}

TEST_CASE("cli input: an expression selects what it selects in CTest") {
  const Texts names{"heap.aa.b", "heap.a{2}", "heapxd", "ipc.heap1", "pool.w|x", "vmm.a]"};
  const ScratchFolder scratch;
  std::string tests;
  for (const std::string& name : names) {
    tests += fmt::format("add_test([=[{}]=] true)\n", name);
  }
  write_file_atomically(scratch.path() + "/CTestTestfile.cmake", tests);
  for (const char* expression :
       {"heap", "^heap\\.", "a{2}", "\\d", "[0-9]$", "(ipc|pool)\\.", "\\w\\|", "a+\\.b?", "[]]", "[^a-z.]", "HEAP"}) {
    CAPTURE(expression);
    const std::string listing =
        capture({"ctest", "--test-dir", scratch.path(), "-N", "-R", expression}, {}, 600).output;
    REQUIRE_THAT(listing, ContainsSubstring("Total Tests"));
    for (const std::string& name : names) {
      CAPTURE(name);
      CHECK(CtestPattern{expression}.found_in(name) == (listing.find(": " + name + "\n") != std::string::npos));
    }
  }
  CHECK_THROWS_WITH(CtestPattern{"heap("}, ContainsSubstring("is not a regular expression"));
}

}  // namespace
}  // namespace memcert::cli::test
