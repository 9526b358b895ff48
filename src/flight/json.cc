#include "flight/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <charconv>

namespace calve::flight {
namespace {

Members::Value ValueOf(simdjson::dom::element element) {
  if (element.is_bool()) return element.get_bool().value_unsafe();
  if (element.is_int64()) return element.get_int64().value_unsafe();
  if (element.is_string()) return std::string(element.get_string().value_unsafe());
  simdjson::dom::array items;
  if (element.get(items) != simdjson::SUCCESS) return {};
  std::vector<std::string> texts;
  for (const simdjson::dom::element item : items) {
    if (!item.is_string()) return {};
    texts.emplace_back(item.get_string().value_unsafe());
  }
  return texts;
}

struct AsJson {
  std::string operator()(std::monostate /*other*/) const { return "null"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(const std::string& value) const {
    simdjson::builder::string_builder text;
    text.escape_and_append_with_quotes(std::string_view(value));
    return std::string(text.view().value());
  }
  std::string operator()(const std::vector<std::string>& values) const {
    std::vector<std::string> items;
    items.reserve(values.size());
    for (const std::string& value : values) items.push_back((*this)(value));
    return fmt::format("[{}]", fmt::join(items, ","));
  }
};

}  // namespace

Result<Members> Members::Parse(std::string_view json) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(simdjson::padded_string(json)).get(root)) {
    return Status::Invalid("it is not JSON: ", simdjson::error_message(error));
  }
  simdjson::dom::object object;
  if (root.get(object) != simdjson::SUCCESS) return Status::Invalid("it is not a JSON object");
  Members members;
  for (const auto [key, value] : object) {
    if (!value.is_null() && !members.values_.emplace(key, ValueOf(value)).second) {
      return Status::Invalid("\"", key, "\" is given twice");
    }
  }
  return members;
}

std::string Members::ToJson() const {
  std::vector<std::string> members;
  members.reserve(values_.size());
  for (const auto& [key, value] : values_) {
    members.push_back(AsJson()(key) + ':' + std::visit(AsJson(), value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

template <typename Type>
Status Members::TakeAs(const std::string& key, std::string_view kind, std::optional<Type>& target) {
  auto member = values_.extract(key);
  if (member.empty()) return Status::OK();
  Type* value = std::get_if<Type>(&member.mapped());
  if (value == nullptr) return Status::Invalid("\"", key, "\" must be ", kind);
  target = std::move(*value);
  return Status::OK();
}

Status Members::Take(const std::string& key, std::optional<int64_t>& target) {
  const auto member = values_.find(key);
  if (member != values_.end() && std::holds_alternative<std::string>(member->second)) {
    const std::string& text = std::get<std::string>(member->second);
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size()) member->second = number;
  }
  return TakeAs(key, "a 64-bit integer", target);
}

Status Members::Take(const std::string& key, std::optional<bool>& target) {
  return TakeAs(key, "true or false", target);
}

Status Members::Take(const std::string& key, std::optional<std::string>& target) {
  return TakeAs(key, "a string", target);
}

Status Members::Take(const std::string& key, std::optional<std::vector<std::string>>& target) {
  return TakeAs(key, "an array of strings", target);
}

std::optional<std::string> Members::AnyKey() const {
  return values_.empty() ? std::nullopt : std::optional(values_.begin()->first);
}

}  // namespace calve::flight
