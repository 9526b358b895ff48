#include "output/variant_json.h"

#include <cmath>

#include "calve/output.h"
#include "output/escape.h"
#include "output/scalar_text.h"

namespace calve::output {
namespace {

using format::VariantValue;
using enum format::VariantType;

constexpr int kMicros = 6;
constexpr int kNanos = 9;

void AppendVariantReal(const VariantValue& value, TextBuffer& out) {
  if (value.type() == kFloat) return AppendReal(static_cast<float>(value.real()), out);
  AppendReal(value.real(), out);
}

// The text of a primitive that JSON has no type for.
void AppendToken(const VariantValue& value, TextBuffer& out) {
  switch (value.type()) {
    case kDecimal4:
    case kDecimal8:
    case kDecimal16:
      return AppendDecimal(value.unscaled(), value.scale(), out);
    case kDate:
      return AppendDate(value.integer(), out);
    case kTime:
      return AppendTime(value.integer(), kMicros, out);
    case kTimestamp:
    case kTimestampTz:
      return AppendTimestamp(value.integer(), kMicros, value.type() == kTimestampTz, out);
    case kTimestampNs:
    case kTimestampTzNs:
      return AppendTimestamp(value.integer(), kNanos, value.type() == kTimestampTzNs, out);
    case kUuid:
      return AppendUuid(value.payload(), out);
    case kBinary:
      return AppendHex(value.payload(), out);
    default:
      return AppendVariantReal(value, out);
  }
}

void AppendPrimitive(const VariantValue& value, VariantJson::Decimals decimals, TextBuffer& out) {
  if (value.is_decimal() && decimals == VariantJson::Decimals::kNumbers) {
    return AppendToken(value, out);
  }
  switch (value.type()) {
    case kNull:
      return out.Append("null");
    case kTrue:
      return out.Append("true");
    case kFalse:
      return out.Append("false");
    case kInt8:
    case kInt16:
    case kInt32:
    case kInt64:
      return AppendInteger(value.integer(), out);
    case kString:
      return AppendJsonString(value.payload(), out);
    case kFloat:
    case kDouble:
      if (std::isfinite(value.real())) return AppendVariantReal(value, out);
      [[fallthrough]];
    default:
      out.Append('"');
      AppendToken(value, out);
      out.Append('"');
  }
}

}  // namespace

Status VariantJson::Append(std::string_view metadata, std::string_view value, TextBuffer& out) {
  ARROW_ASSIGN_OR_RAISE(const auto keys, format::VariantMetadata::Parse(metadata));
  ARROW_ASSIGN_OR_RAISE(const auto root, VariantValue::Parse(value));
  members_.clear();
  return AppendValue(keys, root, 0, out);
}

Status VariantJson::AppendValue(const format::VariantMetadata& metadata, VariantValue value,
                                int depth, TextBuffer& out) {
  const bool is_object = value.type() == kObject;
  if (!is_object && value.type() != kArray) {
    AppendPrimitive(value, decimals_, out);
    return Status::OK();
  }
  if (depth == format::kMaxVariantDepth) {
    return Status::Invalid("a variant is nested more than ", depth, " deep");
  }
  const size_t first = members_.size();
  ARROW_RETURN_NOT_OK(value.AppendMembers(members_));
  out.Append(is_object ? '{' : '[');
  for (size_t i = first; i < members_.size(); ++i) {
    if (i > first) out.Append(',');
    if (is_object) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(members_[i].key_id));
      AppendJsonString(key, out);
      out.Append(':');
    }
    ARROW_RETURN_NOT_OK(AppendValue(metadata, members_[i].value, depth + 1, out));
  }
  out.Append(is_object ? '}' : ']');
  while (members_.size() > first) members_.pop_back();
  return Status::OK();
}

}  // namespace calve::output

arrow::Result<std::string> calve::VariantToJson(std::string_view metadata, std::string_view value) {
  output::TextBuffer json;
  output::VariantJson writer(output::VariantJson::Decimals::kNumbers);
  ARROW_RETURN_NOT_OK(writer.Append(metadata, value, json));
  return std::string(json.view());
}
