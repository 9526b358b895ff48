#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "avro/cursor.h"
#include "base/status.h"

namespace calve::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

struct Node;

/// Every step consumes at least one byte, so no schema makes skipping slower than its input is
/// long.
struct SkipStep {
  enum class Op : uint8_t { kFixed, kLongs, kBytes, kUnion, kArray, kMap, kRecord };

  Op op = Op::kFixed;
  /// Bytes for kFixed, values for kLongs and kBytes.
  int64_t count = 1;
  /// The union or the record, or the type of the array's items or the map's values.
  const Node* node = nullptr;
};

/// Passes over values without allocating. It points into the schema, which must outlive it.
using SkipProgram = std::vector<SkipStep>;

/// A record's field, an array's element, a map's key or value, or a branch of a union.
struct Child {
  std::string name;
  /// The Iceberg field id, where the writer gave one.
  std::optional<int32_t> id;
  std::shared_ptr<const Node> node;
};

/// One type of a writer's schema. Shared as immutable, and so thread-safe.
struct Node {
  Kind kind = Kind::kNull;
  std::string logical_type;
  /// Of a fixed.
  int32_t size = 0;
  /// Of a decimal.
  std::optional<int32_t> scale;
  std::vector<std::string> symbols;
  /// A record's fields; an array's "element"; a map's "key" and "value"; a union's branches.
  std::vector<Child> children;
  /// Empty for a type that takes no bytes.
  SkipProgram skip;

  /// The type of the values that are not null: a union's one other branch, else this node.
  const Node& NonNull() const { return kind == Kind::kUnion ? OnlyBranch() : *this; }

  /// The type of the value at the cursor, once a union's index is consumed. Null for a null value.
  const Node* Enter(Cursor& cursor) const {
    const Node* value = this;
    if (kind == Kind::kUnion) {
      const auto branch = static_cast<uint64_t>(cursor.Long());
      if (branch >= children.size()) cursor.Fail();
      if (cursor.failed()) return nullptr;
      value = children[branch].node.get();
    }
    return value->kind == Kind::kNull ? nullptr : value;
  }

  /// For messages, such as `long (timestamp-micros)`.
  std::string ToString() const;

 private:
  const Node& OnlyBranch() const;
};

using NodePtr = std::shared_ptr<const Node>;

/// Names are not validated, since writers leave invalid ones. A recursive type is refused, as is
/// one that is very deep, or very large once its named types are spelled out.
Result<NodePtr> ParseSchema(std::string_view json);

/// The program of a node that has its final address, and whose children have their programs.
SkipProgram CompileSkip(const Node& node);

/// Extends `program` to pass over a value of this type too.
void AppendSkip(const Node& node, SkipProgram& program);

void Skip(const SkipProgram& program, Cursor& cursor);

}  // namespace calve::avro
