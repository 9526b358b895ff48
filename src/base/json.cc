#include "base/json.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace calve {
namespace {

// A struct inside a struct takes three levels, so this admits schemas over 150 deep.
constexpr size_t kMaxDepth = 512;
constexpr size_t kMaxShownBytes = 60;

struct Children {
  size_t first = 0;
  size_t end = 0;
  bool keyed = false;
};

struct Node {
  simdjson::dom::element value;
  std::string_view key;
  size_t parent = 0;
  Children children;
};

Status JsonFailure(simdjson::error_code error) {
  const auto invalid = [](const char* cause) { return Status::Invalid("not valid JSON: ", cause); };
  switch (error) {
    case simdjson::MEMALLOC:
      return Status::OutOfMemory("out of memory");
    case simdjson::CAPACITY:
      return Status::Invalid("the JSON is larger than 4 GiB");
    case simdjson::DEPTH_ERROR:
      return Status::Invalid(fmt::format("the JSON is nested more than {} deep", kMaxDepth));
    case simdjson::EMPTY:
      return invalid("it is empty");
    case simdjson::UTF8_ERROR:
      return invalid("it is not UTF-8");
    case simdjson::UNCLOSED_STRING:
      return invalid("a string has no closing quote");
    case simdjson::UNESCAPED_CHARS:
      return invalid("a string holds a bare control character");
    case simdjson::STRING_ERROR:
      return invalid("a string holds a wrong escape");
    case simdjson::NUMBER_ERROR:
    case simdjson::BIGINT_ERROR:
      return invalid("a number is malformed or too large");
    default:
      return invalid("it is cut short, or a word, comma or bracket is out of place");
  }
}

}  // namespace

// Breadth first, so that siblings are adjacent and a path costs only its own length.
struct Json::Tree {
  simdjson::dom::document document;
  std::vector<Node> nodes;

  void Index(simdjson::dom::element root) {
    nodes.push_back({root, {}, 0, {}});
    for (size_t i = 0; i < nodes.size(); ++i) {
      const simdjson::dom::element value = nodes[i].value;
      const size_t first = nodes.size();
      if (value.is_object()) {
        const simdjson::dom::object members = value.get_object().value_unsafe();
        for (const auto member : members) nodes.push_back({member.value, member.key, i, {}});
      } else if (value.is_array()) {
        const simdjson::dom::array items = value.get_array().value_unsafe();
        for (const auto item : items) nodes.push_back({item, {}, i, {}});
      }
      nodes[i].children = {first, nodes.size(), value.is_object()};
    }
  }

  std::string Path(size_t index) const {
    if (index == 0) return "$";
    const Node& node = nodes[index];
    const Children& siblings = nodes[node.parent].children;
    return siblings.keyed ? fmt::format("{}.{}", Path(node.parent), node.key)
                          : fmt::format("{}[{}]", Path(node.parent), index - siblings.first);
  }

  simdjson::dom::element operator[](size_t index) const { return nodes[index].value; }
};

bool Json::is_null() const { return (*tree_)[index_].is_null(); }
bool Json::is_bool() const { return (*tree_)[index_].is_bool(); }
bool Json::is_integer() const {
  return is_number() && (*tree_)[index_].type() != simdjson::dom::element_type::DOUBLE;
}
bool Json::is_number() const { return (*tree_)[index_].is_number(); }
bool Json::is_string() const { return (*tree_)[index_].is_string(); }
bool Json::is_array() const { return (*tree_)[index_].is_array(); }
bool Json::is_object() const { return (*tree_)[index_].is_object(); }

Result<bool> Json::AsBool() const {
  if (!is_bool()) return Expected("true or false");
  return (*tree_)[index_].get_bool().value_unsafe();
}

Result<int32_t> Json::AsInt32() const {
  int64_t value = 0;
  if ((*tree_)[index_].get(value) != simdjson::SUCCESS || !std::in_range<int32_t>(value)) {
    return Expected("a 32-bit integer");
  }
  return static_cast<int32_t>(value);
}

Result<int64_t> Json::AsInt64() const {
  int64_t value = 0;
  if ((*tree_)[index_].get(value) != simdjson::SUCCESS) return Expected("a 64-bit integer");
  return value;
}

Result<int32_t> Json::AsId() const {
  int64_t value = 0;
  if ((*tree_)[index_].get(value) != simdjson::SUCCESS || value < 0 ||
      !std::in_range<int32_t>(value)) {
    return Expected("an id, which is an integer from 0 to 2147483647");
  }
  return static_cast<int32_t>(value);
}

Result<double> Json::AsDouble() const {
  if (!is_number()) return Expected("a number");
  return (*tree_)[index_].get_double().value_unsafe();
}

Result<std::string_view> Json::AsString() const {
  if (!is_string()) return Expected("a string");
  return (*tree_)[index_].get_string().value_unsafe();
}

Status Json::To(std::string& out) const {
  ARROW_ASSIGN_OR_RAISE(out, AsString());
  return Status::OK();
}

Result<std::vector<Json>> Json::AsArray() const {
  if (!is_array()) return Expected("an array");
  const Children& children = tree_->nodes[index_].children;
  std::vector<Json> items;
  items.reserve(children.end - children.first);
  for (size_t i = children.first; i < children.end; ++i) items.push_back(Json(tree_, i));
  return items;
}

Result<std::vector<std::pair<std::string_view, Json>>> Json::AsObject() const {
  if (!is_object()) return Expected("an object");
  const Children& children = tree_->nodes[index_].children;
  std::vector<std::pair<std::string_view, Json>> members;
  members.reserve(children.end - children.first);
  for (size_t i = children.first; i < children.end; ++i) {
    members.emplace_back(tree_->nodes[i].key, Json(tree_, i));
  }
  return members;
}

std::optional<Json> Json::Member(std::string_view key) const {
  const Children& children = tree_->nodes[index_].children;
  if (!children.keyed) return std::nullopt;
  for (size_t i = children.end; i-- > children.first;) {
    if (tree_->nodes[i].key == key) return Json(tree_, i);
  }
  return std::nullopt;
}

Result<Json> Json::Get(std::string_view key) const {
  if (!is_object()) return Expected("an object");
  const std::optional<Json> member = Member(key);
  if (member && !member->is_null()) return *member;
  return Status::Invalid(fmt::format("{}.{}: required, but {}", tree_->Path(index_), key,
                                     member ? "null" : "missing"));
}

std::optional<Json> Json::Find(std::string_view key) const {
  const std::optional<Json> member = Member(key);
  return member && member->is_null() ? std::nullopt : member;
}

bool Json::Has(std::string_view key) const { return Member(key).has_value(); }

Result<int32_t> Json::GetId(std::string_view key) const {
  ARROW_ASSIGN_OR_RAISE(const Json member, Get(key));
  return member.AsId();
}

Result<std::vector<Json>> Json::GetArray(std::string_view key) const {
  ARROW_ASSIGN_OR_RAISE(const Json member, Get(key));
  return member.AsArray();
}

Result<std::vector<Json>> Json::FindArray(std::string_view key) const {
  const std::optional<Json> member = Find(key);
  if (!member) return std::vector<Json>();
  return member->AsArray();
}

std::string Json::ToString() const { return simdjson::minify((*tree_)[index_]); }

Status Json::Error(std::string_view problem) const {
  return Status::Invalid(fmt::format("{}: {}", tree_->Path(index_), problem));
}

Status Json::Expected(std::string_view what) const {
  std::string found = is_object() ? "an object" : is_array() ? "an array" : ToString();
  if (found.size() > kMaxShownBytes) found = "a long string";
  return Error(fmt::format("expected {}, found {}", what, found));
}

Result<JsonDocument> JsonDocument::Parse(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.empty()) return Status::Invalid("not valid JSON: it is empty");
  auto tree = std::make_shared<Json::Tree>();
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), kMaxDepth);
  if (error == simdjson::SUCCESS) {
    error = parser.parse_into_document(tree->document, text.data(), text.size()).get(root);
  }
  if (error != simdjson::SUCCESS) return JsonFailure(error);
  tree->Index(root);
  return JsonDocument(std::move(tree));
}

Json JsonDocument::root() const { return {tree_.get(), 0}; }

}  // namespace calve
