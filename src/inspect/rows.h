#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "format/type.h"

// Metadata tables are small, so they are put together as literals, row by row.
namespace calve::inspect {

using format::Literal;
using Row = std::vector<Literal>;
using Rows = std::vector<Row>;
using Columns = std::vector<format::Field>;
using TableReader = std::shared_ptr<arrow::RecordBatchReader>;

format::Field Column(std::string name, format::TypePtr type);
format::Field Column(std::string name, format::TypeId type);
format::Field ListColumn(std::string name, format::TypePtr element);
/// Its keys are strings.
format::Field MapColumn(std::string name, format::TypeId value);

inline Literal Cell(bool value) { return Literal::Boolean(value); }
inline Literal Cell(int32_t value) { return Literal::Integer(value); }
inline Literal Cell(int64_t value) { return Literal::Integer(value); }
/// Bytes that are not UTF-8, such as a bound cut inside a character, are given as hex.
Literal Cell(const std::string& text);
Literal Cell(const char* text) = delete;
template <typename T>
Literal Cell(const std::optional<T>& value) {
  return value ? Cell(*value) : Literal();
}
/// Null for the empty string.
Literal CellOrNull(const std::string& text);
/// A timestamptz; null where it is out of range.
Literal TimeCell(int64_t millis);
/// The same for people to read.
std::string TimeText(int64_t millis);
/// A bound in the spec's binary form, as text: hex where `type` is null or does not fit it.
Literal BoundCell(const format::Type* type, const std::optional<std::string>& bound);

/// Gives the next few rows, and none at the end.
using NextRows = std::function<Result<Rows>()>;
/// The names of top-level columns.
using Needed = std::set<std::string, std::less<>>;

/// A metadata table that has not been read. The cells of a column that is not needed may be null.
struct Source {
  /// With field ids of no meaning.
  Columns columns;
  /// Called once. It may block for manifest lists.
  std::function<Result<NextRows>(const Needed&)> open;
};

Source SourceOf(Columns columns, Rows rows);

/// The first failure of `next` is repeated.
TableReader MakeReader(const Columns& columns, NextRows next);

}  // namespace calve::inspect
