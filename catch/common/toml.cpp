#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "memcert/common/document.hpp"
#include "memcert/common/text.hpp"

namespace memcert {
namespace {

[[noreturn]] void refuse_nesting(std::uint32_t line) {
  throw DocumentError(line, fmt::format("values are nested more than {} deep", most_nesting));
}

// toml++ limits the depth of brackets but not of dotted keys, and recurses once for each dot.
void refuse_long_dotted_keys(std::string_view text) {
  constexpr std::size_t most_dots = 4 * most_nesting;  // leaves room for prose in a multi-line string
  constexpr std::size_t most_in_a_line = 2000;         // wherever they stand, as triple quotes can mislead this scan
  std::uint32_t line = 1;
  std::size_t dots = 0;
  std::size_t dots_in_line = 0;
  char closing = '\0';
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '\n') {
      ++line;
      dots = dots_in_line = 0;
      closing = '\0';
    } else if (character == '.' && ++dots_in_line > most_in_a_line) {
      throw DocumentError(line, fmt::format("the line has more than {} dots", most_in_a_line));
    } else if (closing == '"' && character == '\\' && text.substr(index + 1, 1) != "\n") {
      ++index;
    } else if (closing != '\0') {
      closing = character == closing ? '\0' : closing;
    } else if (character == '"' || character == '\'') {
      closing = character;
    } else if (character == '#') {
      closing = '\n';
    } else if (character == ',' || character == '=') {
      dots = 0;
    } else if (character == '.' && ++dots > most_dots) {
      refuse_nesting(line);
    }
  }
}

std::string iso_date(const toml::date& date) {
  return fmt::format("{:04}-{:02}-{:02}", date.year, unsigned{date.month}, unsigned{date.day});
}

Value convert(const toml::node& node, std::size_t depth) {
  const std::uint32_t line = std::max<std::uint32_t>(node.source().begin.line, 1);
  if (depth > most_nesting) {
    refuse_nesting(line);
  }
  Value value;
  if (const auto* table = node.as_table()) {
    value = Value::table();
    for (const auto& [key, member] : *table) {
      value.set(to_lower(key.str()), convert(member, depth + 1));
    }
  } else if (const auto* array = node.as_array()) {
    value = Value::array();
    for (const toml::node& item : *array) {
      value.add(convert(item, depth + 1));
    }
  } else if (const auto* text = node.as_string()) {
    value = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value = real->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value = boolean->get();
  } else if (const auto* date = node.as_date()) {
    value = iso_date(date->get());
  } else if (const auto* moment = node.as_date_time()) {
    value = iso_date(moment->get().date);
  } else {
    throw DocumentError(line, "a time of day has no meaning here");
  }
  value.set_line(line);
  return value;
}

}  // namespace

Value parse_toml(std::string_view text) {
  refuse_long_dotted_keys(text);
  try {
    return convert(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    throw DocumentError(error.source().begin.line, fmt::format("this is not TOML: {}", error.description()));
  }
}

}  // namespace memcert
