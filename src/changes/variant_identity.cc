#include "changes/variant_identity.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "format/variant.h"

namespace calve::changes {
namespace {

using format::VariantType;
using format::VariantValue;

void PutExactNumber(format::Int128 unscaled, int scale, Scratch& out) {
  for (; scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  const bool is_narrow = unscaled == static_cast<int64_t>(unscaled);
  out.Put(is_narrow ? VariantType::kDecimal8 : VariantType::kDecimal16);
  out.Put(static_cast<uint8_t>(scale));
  is_narrow ? out.Put(static_cast<int64_t>(unscaled)) : out.Put(unscaled);
}

Status PutVariant(const format::VariantMetadata& keys, const VariantValue& value, int depth,
                  Scratch& out);

Status PutMembers(const format::VariantMetadata& keys, const VariantValue& parent, int depth,
                  Scratch& out) {
  if (depth >= format::kMaxVariantDepth) return Status::Invalid("a variant is nested too deeply");
  ARROW_ASSIGN_OR_RAISE(const auto members, parent.Members());
  std::vector<std::pair<std::string_view, size_t>> order(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    order[i].second = i;
    if (parent.type() != VariantType::kObject) continue;
    ARROW_ASSIGN_OR_RAISE(order[i].first, keys.Key(members[i].key_id));
  }
  // Writers disagree on the order of keys outside ASCII.
  std::ranges::sort(order);
  out.Put(parent.type());
  out.PutLength(members.size());
  for (const auto& [name, place] : order) {
    out.PutText(name);
    ARROW_RETURN_NOT_OK(PutVariant(keys, members[place].value, depth + 1, out));
  }
  return Status::OK();
}

Status PutVariant(const format::VariantMetadata& keys, const VariantValue& value, int depth,
                  Scratch& out) {
  switch (value.type()) {
    case VariantType::kObject:
    case VariantType::kArray:
      return PutMembers(keys, value, depth, out);
    case VariantType::kInt8:
    case VariantType::kInt16:
    case VariantType::kInt32:
    case VariantType::kInt64:
      PutExactNumber(value.integer(), 0, out);
      break;
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16:
      PutExactNumber(value.unscaled(), value.scale(), out);
      break;
    case VariantType::kFloat:
    case VariantType::kDouble:
      out.Put(value.type());
      out.Put(std::isnan(value.real()) ? std::numeric_limits<double>::quiet_NaN() : value.real());
      break;
    case VariantType::kString:
      out.Put(value.type());
      out.PutText(value.payload());
      break;
    default:
      // The rest have one encoding each.
      out.Put(value.type());
      out.PutText(value.bytes());
  }
  return Status::OK();
}

}  // namespace

Status PutVariantIdentity(std::string_view metadata, std::string_view value, Scratch& out) {
  ARROW_ASSIGN_OR_RAISE(const auto keys, format::VariantMetadata::Parse(metadata));
  ARROW_ASSIGN_OR_RAISE(const auto root, VariantValue::Parse(value));
  return PutVariant(keys, root, 0, out);
}

}  // namespace calve::changes
