#include "memcert/common/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "memcert/common/posix.hpp"
#include "memcert/common/text.hpp"

namespace memcert {
namespace {

std::string_view kind_name(Value::Kind kind) {
  switch (kind) {
    case Value::Kind::null:
      return "null";
    case Value::Kind::boolean:
      return "true or false";
    case Value::Kind::integer:
      return "a whole number";
    case Value::Kind::real:
      return "a number";
    case Value::Kind::text:
      return "a text in quotes";
    case Value::Kind::array:
      return "a list";
    case Value::Kind::table:
      break;
  }
  return "a table";
}

const std::vector<Value>& no_values() {
  static const std::vector<Value> none;
  return none;
}

}  // namespace

InputError DocumentError::in_file(std::string_view path) const {
  return InputError{fmt::format("{}:{}: {}", path, line_, what())};
}

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(bool value) : kind_(Kind::boolean), integer_(value ? 1 : 0) {}
Value::Value(int value) : kind_(Kind::integer), integer_(value) {}
Value::Value(std::int64_t value) : kind_(Kind::integer), integer_(value) {}
Value::Value(double value) : kind_(Kind::real), real_(value) {}
Value::Value(const char* text) : kind_(Kind::text), text_(text) {}
Value::Value(std::string_view text) : kind_(Kind::text), text_(text) {}
Value::Value(std::string text) : kind_(Kind::text), text_(std::move(text)) {}
Value::Value(const std::vector<std::string>& texts) : kind_(Kind::array), children_(texts.begin(), texts.end()) {}

Value::Value(std::uint64_t value)
    : kind_(Kind::integer),
      integer_(static_cast<std::int64_t>(value)),
      beyond_signed_(value > std::numeric_limits<std::int64_t>::max()) {}

Value Value::array() {
  Value value;
  value.kind_ = Kind::array;
  return value;
}

Value Value::table(std::initializer_list<Member> members) {
  Value value;
  value.kind_ = Kind::table;
  for (const Member& member : members) {
    value.set(member.key, std::move(member.value));
  }
  return value;
}

void Value::add(Value item) { children_.push_back(std::move(item)); }

void Value::set(std::string_view key, Value member) {
  member.key_ = key;
  add(std::move(member));
}

void Value::set_unless_empty(std::string_view key, Value text_or_container) {
  if (!text_or_container.text_.empty() || !text_or_container.children_.empty()) {
    set(key, std::move(text_or_container));
  }
}

void Value::refuse(const std::string& cause) const { throw DocumentError(line_, cause); }

void Value::expect(Kind kind) const {
  if (kind_ != kind) {
    const std::string subject = key_.empty() ? "this value" : fmt::format("'{}'", key_);
    refuse(fmt::format("{} must be {}, not {}", subject, kind_name(kind), kind_name(kind_)));
  }
}

bool Value::boolean() const {
  expect(Kind::boolean);
  return integer_ != 0;
}

bool Value::negative() const { return integer_ < 0 && !beyond_signed_; }

std::uint64_t Value::count() const {
  expect(Kind::integer);
  if (negative()) {
    refuse(fmt::format("'{}' must not be negative", key_));
  }
  return static_cast<std::uint64_t>(integer_);
}

double Value::number() const {
  if (kind_ == Kind::integer) {
    return negative() ? static_cast<double>(integer_) : static_cast<double>(count());
  }
  expect(Kind::real);
  return real_;
}

const std::string& Value::text() const {
  expect(Kind::text);
  return text_;
}

std::string Value::spelling() const {
  if (kind_ == Kind::integer) {
    return negative() ? std::to_string(integer_) : std::to_string(count());
  }
  return text();
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> all;
  all.reserve(children_.size());
  for (const Value& item : items()) {
    all.push_back(item.text());
  }
  return all;
}

const std::vector<Value>& Value::items() const {
  expect(Kind::array);
  return children_;
}

const std::vector<Value>& Value::members() const {
  expect(Kind::table);
  return children_;
}

const Value* Value::find(std::string_view key) const {
  const Value* found = nullptr;
  for (const Value& member : members()) {
    if (member.key_ == key) {
      if (found != nullptr) {
        member.refuse(fmt::format("'{}' is given twice", key));
      }
      found = &member;
    }
  }
  return found == nullptr || found->kind_ == Kind::null ? nullptr : found;
}

const Value& Value::at(std::string_view key) const {
  const Value* member = find(key);
  if (member == nullptr) {
    refuse(fmt::format("'{}' is missing", key));
  }
  return *member;
}

std::string Value::required_text(std::string_view key) const {
  const Value& member = at(key);
  const std::string_view words = trim(member.text());
  if (words.empty()) {
    member.refuse(fmt::format("'{}' is empty", key));
  }
  return std::string{words};
}

bool Value::boolean_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr && member->boolean();
}

std::uint64_t Value::count_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->count() : 0;
}

double Value::number_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->number() : 0;
}

std::string Value::text_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->spelling() : std::string{};
}

std::vector<std::string> Value::texts_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->texts() : std::vector<std::string>{};
}

const std::vector<Value>& Value::items_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->items() : no_values();
}

const std::vector<Value>& Value::members_at(std::string_view key) const {
  const Value* member = find(key);
  return member != nullptr ? member->members() : no_values();
}

void Value::allow_only(std::initializer_list<std::string_view> keys) const {
  const std::vector<std::string> allowed{keys.begin(), keys.end()};
  for (const Value& member : members()) {
    if (!contains(allowed, member.key_)) {
      member.refuse(unknown_name("key", member.key_, allowed));
    }
  }
}

void Value::require_format(std::string_view what) const {
  const Value* format = kind_ == Kind::table ? find("format") : nullptr;
  if (format == nullptr || format->kind_ != Kind::integer || format->number() < 1) {
    (format != nullptr ? format : this)
        ->refuse(fmt::format("this is not {}: it must set 'format' to the number 1", what));
  }
  if (format->count() > 1) {
    format->refuse(fmt::format("format {} is newer than this memcert, which reads format 1", format->count()));
  }
}

Source Source::load(const std::string& path, std::size_t most_bytes) { return of(path, read_file(path, most_bytes)); }

Source Source::of(std::string path, std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    throw InputError(fmt::format("{}:1: the file is UTF-16; save it as UTF-8", path));
  }
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; bytes.starts_with(byte_order_mark)) {
    bytes.erase(0, byte_order_mark.size());
  }
  return {.path = std::move(path), .text = std::move(bytes)};
}

}  // namespace memcert
