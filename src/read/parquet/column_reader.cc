#include "read/parquet/column_reader.h"

#include <arrow/type.h>

#include <algorithm>
#include <cstring>

#include "read/parquet/shredded_variant.h"

namespace calve::read::parquet_format {
namespace {

// A node's slots in one batch.
struct Slots {
  Validity validity;
  // One byte for each slot, zero where the node has no value. Empty where all have one.
  std::vector<uint8_t> present;
};

bool IsSlot(const NodeLevels& node, uint8_t repetition, uint8_t definition) {
  return (repetition <= node.repetition) & (definition >= node.slot_definition);
}

Result<Slots> FindSlots(const ColumnLayout::Node& node, const Levels& levels) {
  if (levels.definition.empty()) return Slots{{levels.count}};
  const uint8_t* const repetition = levels.repetition.data();
  const uint8_t* const definition = levels.definition.data();
  const auto is_slot = [=, of = node.levels](int64_t i) {
    return IsSlot(of, repetition[i], definition[i]);
  };
  const auto is_empty_slot = [=, defined = node.levels.definition](int64_t i) {
    return is_slot(i) & (definition[i] < defined);
  };
  if (!levels.repetition.empty() && CountPassing(levels.count, is_empty_slot) == 0)
    return Slots{{CountPassing(levels.count, is_slot)}};

  std::vector<uint8_t> slots = levels.definition;
  if (!levels.repetition.empty()) {
    uint8_t* out = slots.data();
    for (int64_t i = 0, count = levels.count; i < count; ++i) {
      *out = definition[i];
      out += is_slot(i) ? 1 : 0;
    }
    slots.resize(out - slots.data());
  }
  // Under a null parent, Arrow wants a required field blank rather than null.
  const uint8_t blank_below = node.required ? node.levels.parent_definition : 0;
  const uint8_t defined = node.levels.definition;
  std::vector<uint8_t> valid(slots.size());
  std::ranges::transform(slots, valid.begin(),
                         [=](uint8_t level) { return (level >= defined) | (level < blank_below); });
  std::ranges::transform(slots, slots.begin(), [=](uint8_t level) { return level >= defined; });
  ARROW_ASSIGN_OR_RAISE(Validity validity, Validity::FromBytes(valid));
  return Slots{std::move(validity), std::move(slots)};
}

std::vector<int32_t> FindOffsets(NodeLevels list, const Levels& levels, int64_t length) {
  // From here on, it is faster to search for the end of each list than to look at each entry.
  constexpr int64_t kLongList = 64;
  const uint8_t* const repetition = levels.repetition.data();
  const uint8_t* const definition = levels.definition.data();
  const auto is_element = [=, deepest = static_cast<uint8_t>(list.repetition + 1)](int64_t i) {
    return (repetition[i] <= deepest) & (definition[i] > list.definition);
  };
  std::vector<int32_t> offsets(length + 1);
  const int64_t count = levels.count;
  if (list.repetition == 0 && list.slot_definition == 0 && count > kLongList * length) {
    for (int64_t slot = 0, first = 0; slot < length; ++slot) {
      const void* const next = std::memchr(repetition + first + 1, 0, count - first - 1);
      const int64_t end = next ? static_cast<const uint8_t*>(next) - repetition : count;
      const int64_t elements =
          CountPassing(end - first, [=](int64_t i) { return is_element(first + i); });
      offsets[slot + 1] = offsets[slot] + static_cast<int32_t>(elements);
      first = end;
    }
    return offsets;
  }
  int32_t* slot = offsets.data();
  int32_t elements = 0;
  for (int64_t i = 0; i < count; ++i) {
    *slot = elements;
    slot += IsSlot(list, repetition[i], definition[i]) ? 1 : 0;
    elements += is_element(i) ? 1 : 0;
  }
  offsets[length] = elements;
  return offsets;
}

// A struct that is read for a filter has one field, and may have a dictionary at its bottom.
ArrowTypePtr TypeWith(const ArrowTypePtr& storage, const std::vector<ArrayPtr>& children) {
  if (children.size() != 1 || children[0]->type == storage->field(0)->type()) return storage;
  return arrow::struct_({storage->field(0)->WithType(children[0]->type)});
}

}  // namespace

std::unique_ptr<ValueDecoder> MakeDecoder(const ColumnLayout::Leaf& leaf) {
  const std::optional<Conversion>& conversion = leaf.conversion;
  if (!conversion) return nullptr;
  const bool is_fixed = conversion->stored_width != Conversion::kVariable &&
                        conversion->output_width != Conversion::kVariable &&
                        conversion->output_width <= kWidestFixed;
  auto decoder = is_fixed ? MakeFixedDecoder(*conversion) : MakeBinaryDecoder(*conversion);
  decoder->KeepIndices(leaf.keeps_indices);
  return decoder;
}

ColumnReader::ColumnReader(const FileSchema& schema, const ColumnLayout& layout,
                           std::vector<ChunkBytes> chunks)
    : layout_(layout) {
  leaves_.reserve(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i) {
    leaves_.emplace_back(schema.leaf(layout.leaves[i].index), std::move(chunks[i]),
                         MakeDecoder(layout.leaves[i]));
  }
}

Result<int64_t> ColumnReader::WidestEntry(size_t leaf) {
  ARROW_RETURN_NOT_OK(layout_.Named(leaves_[leaf].Start()));
  const ValueDecoder* values = leaves_[leaf].values();
  return values ? values->widest_entry() : 0;
}

Result<ArrayPtr> ColumnReader::Read(int64_t first_row, const Selection& rows) {
  Result<ArrayPtr> array = ReadRows(first_row, rows);
  return array.ok() ? array : layout_.Named(array.status());
}

Result<ArrayPtr> ColumnReader::ReadRows(int64_t first_row, const Selection& rows) {
  // Inside a list, rows and values no longer line up, so the selection comes last there.
  const bool selects_last = std::ranges::any_of(leaves_, &LeafReader::is_repeated);
  const Selection decoded = selects_last ? Selection::All(rows.total) : rows;
  for (LeafReader& leaf : leaves_) ARROW_RETURN_NOT_OK(leaf.Read(first_row, decoded));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, Build(layout_.root, decoded.count));
  return selects_last ? Select(array, rows) : array;
}

Result<ArrayPtr> ColumnReader::Build(const Node& node, int64_t length) {
  if (node.kind == Node::Kind::kConstant) {
    return constants_.try_emplace(&node, node.type, node.constant).first->second.Get(length);
  }
  if (node.kind == Node::Kind::kShreddedVariant) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr group, Build(node.children[0], length));
    return Unshred(*node.shredding, *group, node.storage);
  }
  LeafReader& leaf = leaves_[node.leaf];
  ARROW_ASSIGN_OR_RAISE(const Slots slots, FindSlots(node, leaf.levels()));
  if (slots.validity.length != length) {
    return Status::Invalid("its leaves disagree about their rows: the file is damaged");
  }
  if (node.kind == Node::Kind::kLeaf) {
    return leaf.values()->Finish(node.storage, slots.validity, slots.present);
  }
  if (node.kind == Node::Kind::kStruct) {
    ARROW_ASSIGN_OR_RAISE(const auto children, BuildChildren(node, length));
    return MakeStruct(TypeWith(node.storage, children), slots.validity, children);
  }
  std::vector<int32_t> offsets = FindOffsets(node.levels, leaf.levels(), length);
  ARROW_ASSIGN_OR_RAISE(auto children, BuildChildren(node, offsets.back()));
  return MakeRepeated(node.storage, slots.validity, std::move(offsets), std::move(children));
}

Result<std::vector<ArrayPtr>> ColumnReader::BuildChildren(const Node& node, int64_t length) {
  std::vector<ArrayPtr> children(node.children.size());
  for (size_t i = 0; i < children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(children[i], Build(node.children[i], length));
  }
  return children;
}

}  // namespace calve::read::parquet_format
