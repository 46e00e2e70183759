#include "workload/replay_file.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "memcert/common/document.hpp"
#include "memcert/common/text.hpp"
#include "workload/model.hpp"

namespace memcert::stress {
namespace {

constexpr std::string_view replay_magic = "memcert-replay";
constexpr std::string_view replay_version = "1";

void check_heading(std::string_view line) {
  const std::vector<std::string> words = split(to_lower(line), " \t");
  if (words.size() != 2 || words[0] != replay_magic) {
    throw InputError{fmt::format("a replay file starts with '{} {}'", replay_magic, replay_version)};
  }
  if (words[1] != replay_version) {
    throw InputError{fmt::format("the file has format {}, and this memcert reads format {}",
                                 printable(words[1].substr(0, 20)), replay_version)};
  }
}

// Takes the first line off the text, and gives it without its comment.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return trim(line.substr(0, line.find('#')));
}

}  // namespace

std::string format_replay(const Workload& workload, std::string_view remarks) {
  std::string text = fmt::format("{} {}\n", replay_magic, replay_version);
  for (const std::string& remark : split(remarks, "\r\n")) {
    text += fmt::format("# {}\n", remark);
  }
  for (const Operation& operation : workload) {
    text += to_string(operation) + '\n';
  }
  return text;
}

Workload parse_replay(std::string_view text, const std::string& path) {
  const Source source = Source::of(path, std::string{text});
  text = source.text;
  Model model{Traits::of_any_device()};
  Workload workload;
  bool has_heading = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.empty()) {
      continue;
    }
    try {
      if (!has_heading) {
        check_heading(line);
        has_heading = true;
        continue;
      }
      workload.push_back(parse_operation(line));
      if (const Objection objection = model.try_apply(workload.back())) {
        throw InputError{fmt::format("this is not allowed here: {}", *objection)};
      }
    } catch (const InputError& error) {
      throw InputError{fmt::format("{}:{}: {}", path, number, error.what())};
    }
  }
  if (workload.empty()) {
    throw InputError{path + ": the file holds no operation"};
  }
  return workload;
}

}  // namespace memcert::stress
