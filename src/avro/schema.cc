#include "avro/schema.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/json.h"

namespace calve::avro {
namespace {

constexpr int kMaxDepth = 256;
// A few lines that name a type and use it twice can stand for an exponential number of nodes.
constexpr int64_t kMaxReusedNodes = 100'000;

// In the order of `Kind`.
constexpr std::array<std::string_view, 14> kKindNames = {
    "null",   "boolean", "int",  "long",   "float", "double", "bytes",
    "string", "fixed",   "enum", "record", "array", "map",    "union"};

std::optional<Kind> FindKind(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

std::optional<int32_t> FindInt(const Json& object, std::string_view key) {
  const std::optional<Json> member = object.Find(key);
  if (!member) return std::nullopt;
  const Result<int32_t> value = member->AsInt32();
  return value.ok() ? std::optional(*value) : std::nullopt;
}

std::string FindString(const Json& object, std::string_view key, std::string_view otherwise = "") {
  const std::optional<Json> member = object.Find(key);
  return std::string(member ? member->AsString().ValueOr(otherwise) : otherwise);
}

NodePtr Finish(Node parts) {
  auto node = std::make_shared<Node>(std::move(parts));
  node->skip = CompileSkip(*node);
  return node;
}

class Parser {
 public:
  Result<NodePtr> Parse(const Json& json, const std::string& space, int depth) {
    ARROW_RETURN_NOT_OK(Reach(depth));
    if (json.is_string()) return Resolve(json, space, depth);
    ++nodes_;
    if (json.is_array()) return ParseUnion(json, space, depth);
    ARROW_ASSIGN_OR_RAISE(const Json type, json.Get("type"));
    const std::optional<Kind> kind = FindKind(FindString(json, "type"));
    if (!kind || *kind == Kind::kUnion) return Parse(type, space, depth + 1);

    Node node{.kind = *kind,
              .logical_type = FindString(json, "logicalType"),
              .scale = FindInt(json, "scale")};
    if (*kind == Kind::kArray) {
      ARROW_RETURN_NOT_OK(
          AddChild(json, "items", {"element", FindInt(json, "element-id")}, space, depth, node));
    } else if (*kind == Kind::kMap) {
      node.children.push_back({"key", FindInt(json, "key-id"), Finish({.kind = Kind::kString})});
      ARROW_RETURN_NOT_OK(
          AddChild(json, "values", {"value", FindInt(json, "value-id")}, space, depth, node));
    } else if (*kind >= Kind::kFixed) {
      return ParseNamed(json, space, depth, std::move(node));
    }
    return Finish(std::move(node));
  }

 private:
  struct Named {
    NodePtr node;
    int64_t nodes = 0;
    int height = 0;
  };

  Status Reach(int depth) {
    deepest_ = std::max(deepest_, depth);
    if (depth <= kMaxDepth) return Status::OK();
    return Status::Invalid("types are nested more than ", kMaxDepth, " deep");
  }

  Result<NodePtr> Resolve(const Json& json, const std::string& space, int depth) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view name, json.AsString());
    if (const std::optional<Kind> kind = FindKind(name); kind && *kind < Kind::kFixed) {
      ++nodes_;
      return Finish({.kind = *kind});
    }
    auto found = named_.find(space + "." + std::string(name));
    if (found == named_.end()) found = named_.find(std::string(name));
    if (found == named_.end()) {
      return json.Error("the type '" + std::string(name) + "' is undefined or recursive");
    }
    const Named& named = found->second;
    nodes_ += named.nodes;
    reused_nodes_ += named.nodes;
    if (reused_nodes_ > kMaxReusedNodes) return json.Error("named types are reused too often");
    ARROW_RETURN_NOT_OK(Reach(depth + named.height));
    return named.node;
  }

  Status AddChild(const Json& json, std::string_view key, Child child, const std::string& space,
                  int depth, Node& parent) {
    ARROW_ASSIGN_OR_RAISE(const Json type, json.Get(key));
    ARROW_ASSIGN_OR_RAISE(child.node, Parse(type, space, depth + 1));
    parent.children.push_back(std::move(child));
    return Status::OK();
  }

  Result<NodePtr> ParseUnion(const Json& json, const std::string& space, int depth) {
    Node node{.kind = Kind::kUnion};
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> branches, json.AsArray());
    for (const Json& branch : branches) {
      ARROW_ASSIGN_OR_RAISE(NodePtr type, Parse(branch, space, depth + 1));
      if (type->kind == Kind::kUnion) return branch.Error("a union cannot hold a union");
      node.children.push_back({.node = std::move(type)});
    }
    return Finish(std::move(node));
  }

  Status ParseMembers(const Json& json, const std::string& space, int depth, Node& node) {
    if (node.kind == Kind::kFixed) {
      node.size = FindInt(json, "size").value_or(-1);
      return node.size < 0 ? json.Error("a fixed needs a size") : Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> members,
                          json.GetArray(node.kind == Kind::kEnum ? "symbols" : "fields"));
    for (const Json& member : members) {
      if (node.kind == Kind::kEnum) {
        ARROW_ASSIGN_OR_RAISE(const std::string_view symbol, member.AsString());
        node.symbols.emplace_back(symbol);
        continue;
      }
      // Java keeps a name that it had to escape under this key.
      Child field{FindString(member, "iceberg-field-name", FindString(member, "name")),
                  FindInt(member, "field-id")};
      ARROW_RETURN_NOT_OK(AddChild(member, "type", std::move(field), space, depth, node));
    }
    return Status::OK();
  }

  Result<NodePtr> ParseNamed(const Json& json, const std::string& outer, int depth, Node node) {
    std::string name = FindString(json, "name");
    std::string space = FindString(json, "namespace", outer);
    if (const size_t dot = name.rfind('.'); dot != std::string::npos) {
      space = name.substr(0, dot);
    } else if (!space.empty()) {
      name = space + "." + name;
    }
    const int64_t nodes_before = nodes_;
    const int deepest_before = std::exchange(deepest_, depth);
    ARROW_RETURN_NOT_OK(ParseMembers(json, space, depth, node));
    NodePtr finished = Finish(std::move(node));
    named_[name] = {finished, nodes_ - nodes_before + 1, deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return finished;
  }

  std::unordered_map<std::string, Named> named_;
  int64_t nodes_ = 0;
  int64_t reused_nodes_ = 0;
  int deepest_ = 0;
};

}  // namespace

const Node& Node::OnlyBranch() const {
  const Node* only = nullptr;
  for (const Child& branch : children) {
    if (branch.node->kind == Kind::kNull) continue;
    if (only != nullptr) return *this;
    only = branch.node.get();
  }
  if (only != nullptr) return *only;
  return children.empty() ? *this : *children.front().node;
}

std::string Node::ToString() const {
  std::string text(kKindNames[static_cast<size_t>(kind)]);
  if (kind == Kind::kFixed) text += "[" + std::to_string(size) + "]";
  if (!logical_type.empty()) text += " (" + logical_type + ")";
  return text;
}

Result<NodePtr> ParseSchema(std::string_view json) {
  const Result<JsonDocument> document = JsonDocument::Parse(json);
  Result<NodePtr> root =
      document.ok() ? Parser().Parse(document->root(), "", 0) : document.status();
  if (!root.ok()) return Within("bad Avro schema", root.status());
  return root;
}

}  // namespace calve::avro
