#include "avro/schema.h"

namespace calve::avro {
namespace {

using Op = SkipStep::Op;

// A longer program is called rather than copied, so that a type used many times stays small.
constexpr size_t kMaxInlinedSteps = 4;

void SkipArray(const SkipProgram& item, Cursor& cursor) {
  while (int64_t count = cursor.ItemCount()) {
    if (item.empty()) continue;
    if (count > cursor.remaining()) return cursor.Fail();
    // A manifest is mostly arrays of these two shapes: counts by column, and bounds by column.
    if (item.size() == 1 && item[0].op == Op::kLongs) {
      cursor.SkipLongs(count * item[0].count);
    } else if (item.size() == 2 && item[0].op == Op::kLongs && item[1].op == Op::kBytes &&
               item[0].count == 1 && item[1].count == 1) {
      cursor.SkipKeyedBytes(count);
    } else {
      for (; count > 0 && !cursor.failed(); --count) Skip(item, cursor);
    }
  }
}

}  // namespace

SkipProgram CompileSkip(const Node& node) {
  SkipProgram program;
  switch (node.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      return {{Op::kFixed, 1}};
    case Kind::kFloat:
      return {{Op::kFixed, 4}};
    case Kind::kDouble:
      return {{Op::kFixed, 8}};
    case Kind::kFixed:
      if (node.size > 0) program.push_back({Op::kFixed, node.size});
      break;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum:
      return {{Op::kLongs}};
    case Kind::kBytes:
    case Kind::kString:
      return {{Op::kBytes}};
    case Kind::kUnion:
      return {{Op::kUnion, 1, &node}};
    case Kind::kArray:
      return {{Op::kArray, 1, node.children.back().node.get()}};
    case Kind::kMap:
      return {{Op::kMap, 1, node.children.back().node.get()}};
    case Kind::kRecord:
      for (const Child& field : node.children) AppendSkip(*field.node, program);
      break;
  }
  return program;
}

void AppendSkip(const Node& node, SkipProgram& program) {
  if (node.skip.size() > kMaxInlinedSteps) return program.push_back({Op::kRecord, 1, &node});
  for (const SkipStep& step : node.skip) {
    if (step.node == nullptr && !program.empty() && program.back().op == step.op) {
      program.back().count += step.count;
    } else {
      program.push_back(step);
    }
  }
}

void Skip(const SkipProgram& program, Cursor& cursor) {
  for (const SkipStep& step : program) {
    switch (step.op) {
      case Op::kFixed:
        cursor.Fixed(step.count);
        break;
      case Op::kLongs:
        cursor.SkipLongs(step.count);
        break;
      case Op::kBytes:
        for (int64_t i = 0; i < step.count; ++i) cursor.Bytes();
        break;
      case Op::kUnion:
        if (const Node* value = step.node->Enter(cursor)) Skip(value->skip, cursor);
        break;
      case Op::kArray:
        SkipArray(step.node->skip, cursor);
        break;
      case Op::kMap:
        cursor.ForEachItem([&] {
          cursor.Bytes();
          Skip(step.node->skip, cursor);
        });
        break;
      case Op::kRecord:
        Skip(step.node->skip, cursor);
        break;
    }
  }
}

}  // namespace calve::avro
