#include "sql/arrow_range.h"

#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/hugeint.hpp>
#include <duckdb/common/types/interval.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <limits>

namespace calve::sql {
namespace {

using duckdb::idx_t;
using duckdb::Interval;

// Some rows of a vector, of which only those that are not null count.
struct Stretch {
  const duckdb::RecursiveUnifiedVectorFormat& vector;
  idx_t first;
  idx_t count;
  const std::string& name;

  // `visit` gets a row, and the place of its value.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (idx_t row = first; row < first + count; ++row) {
      const idx_t place = vector.unified.sel->get_index(row);
      if (vector.unified.validity.RowIsValid(place)) visit(row, place);
    }
  }

  template <typename T>
  const T& At(idx_t place) const {
    return duckdb::UnifiedVectorFormat::GetData<T>(vector.unified)[place];
  }

  template <typename T, typename Fits>
  void Require(const Fits& fits, const char* otherwise) const {
    ForEach([&](idx_t /*row*/, idx_t place) {
      if (fits(At<T>(place))) return;
      throw duckdb::InvalidInputException("the result's column " + name + " has " + otherwise +
                                          ", which Arrow cannot hold; cast it to VARCHAR");
    });
  }

  void Check() const;
  void CheckChild(size_t child, idx_t from, idx_t size) const {
    Stretch{vector.children[child], from, size, name}.Check();
  }
};

bool HasAtMost38Digits(duckdb::hugeint_t value) {
  const duckdb::hugeint_t limit = duckdb::Hugeint::POWERS_OF_TEN[38];
  return value < limit && value > -limit;
}

bool FitsInNanoseconds(const duckdb::interval_t& interval) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max() / Interval::NANOS_PER_MICRO;
  return interval.micros <= kMost && interval.micros >= -kMost;
}

void Stretch::Check() const {
  using enum duckdb::LogicalTypeId;
  const duckdb::LogicalType& type = vector.logical_type;
  switch (type.id()) {
    case DATE:
      return Require<duckdb::date_t>(duckdb::Date::IsFinite, "an infinite date");
    case TIMESTAMP_SEC:
    case TIMESTAMP_MS:
    case TIMESTAMP:
    case TIMESTAMP_NS:
    case TIMESTAMP_TZ:
      return Require<duckdb::timestamp_t>(duckdb::Timestamp::IsFinite, "an infinite timestamp");
    case TIME:
    case TIME_NS: {
      const int64_t day = type.id() == TIME ? Interval::MICROS_PER_DAY : Interval::NANOS_PER_DAY;
      return Require<int64_t>([&](int64_t time) { return time != day; }, "the time 24:00:00");
    }
    case INTERVAL:
      return Require<duckdb::interval_t>(FitsInNanoseconds, "an interval of over 2,562,047 hours");
    case HUGEINT:
    case DECIMAL:
      if (type.InternalType() != duckdb::PhysicalType::INT128) return;
      return Require<duckdb::hugeint_t>(HasAtMost38Digits, "a number of 39 digits");
    case LIST:
    case MAP:
      return ForEach([&](idx_t /*row*/, idx_t place) {
        const auto& list = At<duckdb::list_entry_t>(place);
        CheckChild(0, list.offset, list.length);
      });
    case ARRAY: {
      const idx_t size = duckdb::ArrayType::GetSize(type);
      return ForEach([&](idx_t /*row*/, idx_t place) { CheckChild(0, place * size, size); });
    }
    default:
      // The fields of a struct or a union are null where it is.
      for (size_t i = 0; i < vector.children.size(); ++i) CheckChild(i, first, count);
  }
}

}  // namespace

void CheckArrowRange(duckdb::Vector& column, idx_t count, const std::string& name) {
  duckdb::RecursiveUnifiedVectorFormat vector;
  duckdb::Vector::RecursiveToUnifiedFormat(column, count, vector);
  Stretch{vector, 0, count, name}.Check();
}

}  // namespace calve::sql
