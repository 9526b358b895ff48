#pragma once

#include <cstdint>
#include <vector>

#include "avro/cursor.h"

namespace calve::avro {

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

/// The program of a node that has its final address, and whose children have their programs.
SkipProgram CompileSkip(const Node& node);

/// Extends `program` to pass over a value of this type too.
void AppendSkip(const Node& node, SkipProgram& program);

void Skip(const SkipProgram& program, Cursor& cursor);

}  // namespace calve::avro
