#include "output/formatter.h"

#include <arrow/util/binary_view_util.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <arrow/util/ree_util.h>

#include <type_traits>

#include "format/time_units.h"
#include "output/escape.h"
#include "output/extension_name.h"
#include "output/scalar_text.h"
#include "output/variant_json.h"

namespace calve::output {
namespace {

using arrow::Type;

constexpr int64_t kMillisPerDay = 1000 * format::kSecondsPerDay;

// Buffers that come from another engine need not be aligned.
template <typename T>
T Load(const Cell& cell, int buffer = 1, int64_t ahead = 0) {
  T value;
  const uint8_t* at = cell.array().buffers[buffer].data + (cell.position() + ahead) * sizeof(T);
  std::memcpy(static_cast<void*>(&value), at, sizeof(T));
  return value;
}

template <typename T>
const T& TypeOf(const Cell& cell) {
  const arrow::DataType* type = cell.array().type;
  if (type->id() == Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  }
  return static_cast<const T&>(*type);
}

// `Write` is a lambda that captures nothing and cannot fail.
template <typename Write>
Formatter Leaf(Shape shape, Write /*write*/, int digits = 0) {
  const auto append = [](const Cell& cell, TextBuffer& out) {
    Write{}(cell, out);
    return Status::OK();
  };
  return {.shape = shape, .append = append, .digits = digits};
}

template <typename T>
Formatter Integer() {
  return Leaf(Shape::kInteger, [](const Cell& cell, TextBuffer& out) {
    AppendInteger(std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{Load<T>(cell)}, out);
  });
}

template <typename T>
Formatter Real() {
  return Leaf(Shape::kReal, [](const Cell& cell, TextBuffer& out) {
    using Shown = std::conditional_t<std::is_same_v<T, double>, double, float>;
    AppendReal(static_cast<Shown>(Load<T>(cell)), out);
  });
}

template <typename T>
Formatter Decimal(const arrow::DataType& type) {
  const auto write = [](const Cell& cell, TextBuffer& out) {
    if constexpr (std::is_same_v<T, arrow::Decimal256>) {
      AppendDecimal(Load<T>(cell).ToIntegerString(), cell.formatter().digits, out);
    } else {
      AppendDecimal(format::Int128{Load<T>(cell)}, cell.formatter().digits, out);
    }
  };
  return Leaf(Shape::kDecimal, write, static_cast<const arrow::DecimalType&>(type).scale());
}

template <typename WithUnit>
int FractionDigits(const arrow::DataType& type) {
  return 3 * static_cast<int>(static_cast<const WithUnit&>(type).unit());
}

template <typename T>
Formatter Time(const arrow::DataType& type) {
  const auto write = [](const Cell& cell, TextBuffer& out) {
    AppendTime(Load<T>(cell), cell.formatter().digits, out);
  };
  return Leaf(Shape::kToken, write, FractionDigits<arrow::TimeType>(type));
}

Formatter Timestamp(const arrow::DataType& type) {
  const auto write = [](const Cell& cell, TextBuffer& out) {
    AppendTimestamp(Load<int64_t>(cell), cell.formatter().digits, cell.formatter().is_utc, out);
  };
  Formatter formatter = Leaf(Shape::kToken, write, FractionDigits<arrow::TimestampType>(type));
  formatter.is_utc = !static_cast<const arrow::TimestampType&>(type).timezone().empty();
  return formatter;
}

Result<Formatter> Temporal(const arrow::DataType& type) {
  const auto token = [](auto write, int digits = 0) { return Leaf(Shape::kToken, write, digits); };
  switch (type.id()) {
    case Type::DATE32:
      return token([](const Cell& cell, TextBuffer& out) { AppendDate(Load<int32_t>(cell), out); });
    case Type::DATE64:
      return token([](const Cell& cell, TextBuffer& out) {
        AppendDate(format::FloorDiv(Load<int64_t>(cell), kMillisPerDay), out);
      });
    case Type::TIME32:
      return Time<int32_t>(type);
    case Type::TIME64:
      return Time<int64_t>(type);
    case Type::TIMESTAMP:
      return Timestamp(type);
    case Type::DURATION:
      return token(
          [](const Cell& cell, TextBuffer& out) {
            AppendInterval(0, 0, Load<int64_t>(cell), cell.formatter().digits, out);
          },
          FractionDigits<arrow::DurationType>(type));
    case Type::INTERVAL_MONTHS:
      return token([](const Cell& cell, TextBuffer& out) {
        AppendInterval(Load<int32_t>(cell), 0, 0, 0, out);
      });
    case Type::INTERVAL_DAY_TIME:
      return token([](const Cell& cell, TextBuffer& out) {
        const auto value = Load<arrow::DayTimeIntervalType::DayMilliseconds>(cell);
        AppendInterval(0, value.days, value.milliseconds, 3, out);
      });
    case Type::INTERVAL_MONTH_DAY_NANO:
      return token([](const Cell& cell, TextBuffer& out) {
        const auto value = Load<arrow::MonthDayNanoIntervalType::MonthDayNanos>(cell);
        AppendInterval(value.months, value.days, value.nanoseconds, 9, out);
      });
    default:
      return Status::NotImplemented("values of type ", type.ToString(), " cannot be shown as text");
  }
}

template <typename Offset>
std::string_view OffsetBytes(const Cell& cell) {
  const auto begin = Load<Offset>(cell);
  return {cell.array().buffers[2].data_as<char>() + begin,
          static_cast<size_t>(Load<Offset>(cell, 1, 1) - begin)};
}

std::string_view ViewBytes(const Cell& cell) {
  const auto* views = cell.array().buffers[1].data_as<arrow::BinaryViewType::c_type>();
  return arrow::util::FromBinaryView(views[cell.position()],
                                     cell.array().GetVariadicBuffers().data());
}

std::string_view FixedBytes(const Cell& cell) {
  const int64_t width = TypeOf<arrow::FixedSizeBinaryType>(cell).byte_width();
  return {cell.array().buffers[1].data_as<char>() + cell.position() * width,
          static_cast<size_t>(width)};
}

Formatter Bytes(Shape shape, std::string_view (*bytes)(const Cell&)) {
  Formatter formatter = Leaf(shape, [](const Cell& cell, TextBuffer& out) {
    if (cell.shape() == Shape::kText) return out.Append(cell.bytes());
    if (cell.shape() == Shape::kHex) return AppendHex(cell.bytes(), out);
    AppendUuid(cell.bytes(), out);
  });
  formatter.bytes = bytes;
  return formatter;
}

Result<Formatter> Primitive(const arrow::DataType& type, std::string_view extension) {
  switch (type.id()) {
    case Type::NA:
      return Formatter{};
    case Type::BOOL:
      return Leaf(Shape::kBoolean, [](const Cell& cell, TextBuffer& out) {
        const bool value = arrow::bit_util::GetBit(cell.array().buffers[1].data, cell.position());
        out.Append(value ? std::string_view("true") : std::string_view("false"));
      });
      // clang-format off
    case Type::INT8: return Integer<int8_t>();
    case Type::INT16: return Integer<int16_t>();
    case Type::INT32: return Integer<int32_t>();
    case Type::INT64: return Integer<int64_t>();
    case Type::UINT8: return Integer<uint8_t>();
    case Type::UINT16: return Integer<uint16_t>();
    case Type::UINT32: return Integer<uint32_t>();
    case Type::UINT64: return Integer<uint64_t>();
    case Type::HALF_FLOAT: return Real<arrow::util::Float16>();
    case Type::FLOAT: return Real<float>();
    case Type::DOUBLE: return Real<double>();
    case Type::DECIMAL32: return Decimal<int32_t>(type);
    case Type::DECIMAL64: return Decimal<int64_t>(type);
    case Type::DECIMAL128: return Decimal<format::Int128>(type);
    case Type::DECIMAL256: return Decimal<arrow::Decimal256>(type);
    case Type::STRING: return Bytes(Shape::kText, OffsetBytes<int32_t>);
    case Type::LARGE_STRING: return Bytes(Shape::kText, OffsetBytes<int64_t>);
    case Type::STRING_VIEW: return Bytes(Shape::kText, ViewBytes);
    case Type::BINARY: return Bytes(Shape::kHex, OffsetBytes<int32_t>);
    case Type::LARGE_BINARY: return Bytes(Shape::kHex, OffsetBytes<int64_t>);
    case Type::BINARY_VIEW: return Bytes(Shape::kHex, ViewBytes);
      // clang-format on
    case Type::FIXED_SIZE_BINARY: {
      const bool is_uuid = extension == kUuidExtension && type.byte_width() == 16;
      return Bytes(is_uuid ? Shape::kToken : Shape::kHex, FixedBytes);
    }
    default:
      return Temporal(type);
  }
}

Status AppendElements(const Cell& cell, int64_t begin, int64_t end, TextBuffer& out) {
  out.Append('[');
  for (int64_t i = begin; i < end; ++i) {
    if (i > begin) out.Append(',');
    ARROW_RETURN_NOT_OK(cell.Child(0, i).AppendJson(out));
  }
  out.Append(']');
  return Status::OK();
}

template <typename Offset>
Status AppendList(const Cell& cell, TextBuffer& out) {
  return AppendElements(cell, Load<Offset>(cell), Load<Offset>(cell, 1, 1), out);
}

template <typename Offset>
Status AppendListView(const Cell& cell, TextBuffer& out) {
  const int64_t begin = Load<Offset>(cell);
  return AppendElements(cell, begin, begin + Load<Offset>(cell, 2), out);
}

Status AppendFixedList(const Cell& cell, TextBuffer& out) {
  const int64_t size = TypeOf<arrow::FixedSizeListType>(cell).list_size();
  return AppendElements(cell, cell.position() * size, (cell.position() + 1) * size, out);
}

Status AppendStruct(const Cell& cell, TextBuffer& out) {
  const std::vector<Formatter>& fields = cell.formatter().children;
  out.Append('{');
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) out.Append(',');
    out.Append(fields[i].json_key);
    ARROW_RETURN_NOT_OK(cell.Child(i, cell.position()).AppendJson(out));
  }
  out.Append('}');
  return Status::OK();
}

Status AppendStringMap(const Cell& cell, TextBuffer& out) {
  const int64_t begin = Load<int32_t>(cell);
  const int64_t end = Load<int32_t>(cell, 1, 1);
  out.Append('{');
  for (int64_t i = begin; i < end; ++i) {
    if (i > begin) out.Append(',');
    const Cell entry = cell.Child(0, i);
    const Cell key = entry.Child(0, entry.position());
    if (key.is_null()) return Status::Invalid("a map has a null key");
    AppendJsonString(key.bytes(), out);
    out.Append(':');
    ARROW_RETURN_NOT_OK(entry.Child(1, entry.position()).AppendJson(out));
  }
  out.Append('}');
  return Status::OK();
}

Status AppendVariant(const Cell& cell, TextBuffer& out) {
  const auto& type = TypeOf<arrow::StructType>(cell);
  const size_t metadata_at = type.field(0)->name() == "metadata" ? 0 : 1;
  const Cell metadata = cell.Child(metadata_at, cell.position());
  const Cell value = cell.Child(1 - metadata_at, cell.position());
  if (value.is_null()) {
    out.Append("null");
    return Status::OK();
  }
  return cell.formatter().variant->Append(metadata.is_null() ? "" : metadata.bytes(), value.bytes(),
                                          out);
}

template <typename Index>
Cell FollowDictionary(const Cell& cell) {
  return cell.Child(0, static_cast<int64_t>(Load<Index>(cell)));
}

Cell FollowUnion(const Cell& cell) {
  const auto& type = TypeOf<arrow::UnionType>(cell);
  const bool is_dense = type.mode() == arrow::UnionMode::DENSE;
  return cell.Child(type.child_ids()[Load<uint8_t>(cell)],
                    is_dense ? Load<int32_t>(cell, 2) : cell.position());
}

Cell FollowRun(const Cell& cell) {
  return cell.Child(1, arrow::ree_util::FindPhysicalIndex(cell.array(), cell.position(), 0));
}

Result<Formatter> MakeFormatter(const arrow::Field& field);

Result<Formatter> Dictionary(const arrow::DictionaryType& type) {
  Formatter formatter{.shape = Shape::kIndirect};
  ARROW_ASSIGN_OR_RAISE(formatter.children.emplace_back(),
                        MakeFormatter(arrow::Field("", type.value_type())));
  // An index is never negative, so its sign does not matter.
  const int width = type.index_type()->byte_width();
  formatter.follow = FollowDictionary<uint64_t>;
  if (width == 1) formatter.follow = FollowDictionary<uint8_t>;
  if (width == 2) formatter.follow = FollowDictionary<uint16_t>;
  if (width == 4) formatter.follow = FollowDictionary<uint32_t>;
  return formatter;
}

bool IsUnshreddedVariant(const arrow::DataType& type, const std::vector<Formatter>& children) {
  const auto& fields = static_cast<const arrow::StructType&>(type);
  return children.size() == 2 && fields.GetFieldIndex("metadata") >= 0 &&
         fields.GetFieldIndex("value") >= 0 && children[0].shape == Shape::kHex &&
         children[1].shape == Shape::kHex;
}

Result<Formatter> Nested(const arrow::DataType& type, std::string_view extension) {
  Formatter formatter{.shape = Shape::kNested};
  for (const auto& field : type.fields()) {
    ARROW_ASSIGN_OR_RAISE(formatter.children.emplace_back(), MakeFormatter(*field));
  }
  switch (type.id()) {
      // clang-format off
    case Type::LIST: formatter.append = AppendList<int32_t>; break;
    case Type::LARGE_LIST: formatter.append = AppendList<int64_t>; break;
    case Type::LIST_VIEW: formatter.append = AppendListView<int32_t>; break;
    case Type::LARGE_LIST_VIEW: formatter.append = AppendListView<int64_t>; break;
    case Type::FIXED_SIZE_LIST: formatter.append = AppendFixedList; break;
      // clang-format on
    case Type::MAP: {
      std::vector<Formatter>& entry = formatter.children[0].children;
      entry[0].json_key = R"("key":)";
      entry[1].json_key = R"("value":)";
      formatter.append = entry[0].shape == Shape::kText ? AppendStringMap : AppendList<int32_t>;
      break;
    }
    case Type::STRUCT:
      formatter.append = AppendStruct;
      if (extension == kVariantExtension && IsUnshreddedVariant(type, formatter.children)) {
        formatter.append = AppendVariant;
        formatter.variant = std::make_shared<VariantJson>();
      }
      break;
    default:
      formatter.shape = Shape::kIndirect;
      formatter.follow = type.id() == Type::RUN_END_ENCODED ? FollowRun : FollowUnion;
  }
  return formatter;
}

Result<Formatter> ForType(const arrow::DataType& type, std::string_view extension) {
  if (type.id() == Type::EXTENSION) {
    return ForType(*static_cast<const arrow::ExtensionType&>(type).storage_type(), extension);
  }
  if (type.id() == Type::DICTIONARY) {
    return Dictionary(static_cast<const arrow::DictionaryType&>(type));
  }
  return arrow::is_nested(type.id()) ? Nested(type, extension) : Primitive(type, extension);
}

Result<Formatter> MakeFormatter(const arrow::Field& field) {
  ARROW_ASSIGN_OR_RAISE(Formatter formatter, ForType(*field.type(), ExtensionName(field)));
  TextBuffer key;
  AppendJsonString(field.name(), key);
  key.Append(':');
  formatter.json_key = key.view();
  return formatter;
}

}  // namespace

Result<std::vector<Formatter>> MakeFormatters(const arrow::Schema& schema) {
  std::vector<Formatter> formatters;
  for (const auto& field : schema.fields()) {
    ARROW_ASSIGN_OR_RAISE(formatters.emplace_back(), MakeFormatter(*field));
  }
  return formatters;
}

Status Cell::AppendJson(TextBuffer& out) const {
  if (is_null()) {
    out.Append("null");
    return Status::OK();
  }
  switch (shape()) {
    case Shape::kText:
      AppendJsonString(bytes(), out);
      return Status::OK();
    case Shape::kReal: {
      // Only NaN and the infinities end in a letter; they are written again, as strings.
      const size_t start = out.size();
      ARROW_RETURN_NOT_OK(AppendText(out));
      if (out.view().back() <= '9') return Status::OK();
      out.Truncate(start);
      [[fallthrough]];
    }
    case Shape::kDecimal:
    case Shape::kToken:
    case Shape::kHex:
      out.Append('"');
      ARROW_RETURN_NOT_OK(AppendText(out));
      out.Append('"');
      return Status::OK();
    default:
      return AppendText(out);
  }
}

}  // namespace calve::output
