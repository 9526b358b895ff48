#include "read/filter/row_filter.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "format/literal_binary.h"
#include "read/columns/arrow_types.h"
#include "support/predicates.h"
#include "support/results.h"

namespace calve::read {
namespace {

using format::Literal;
using format::TypeId;
using Keep = std::vector<uint8_t>;

template <typename Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

void SetBit(std::string& bitmap, size_t index, bool value) {
  bitmap.resize(index / 8 + 1);
  if (value) bitmap.back() = static_cast<char>(bitmap.back() | (1 << (index % 8)));
}

// Laid out by hand, so that the slot of a null holds a value that might match.
std::shared_ptr<arrow::ArrayData> MakeColumn(const format::Type& type,
                                             const std::vector<Literal>& values,
                                             test::RandomPredicates& random) {
  std::string validity;
  std::string data;
  std::string offsets = BytesOf(int32_t{0});
  for (size_t row = 0; row < values.size(); ++row) {
    SetBit(validity, row, !values[row].is_null());
    Literal slot = values[row];
    while (slot.is_null()) slot = random.Value(type);
    if (type.id == TypeId::kBoolean) {
      SetBit(data, row, slot.boolean());
    } else {
      data += slot.is_decimal() ? BytesOf(slot.decimal()) : LiteralToBinary(type, slot);
    }
    offsets += BytesOf(static_cast<int32_t>(data.size()));
  }
  const bool has_nulls = std::ranges::count(values, Literal()) > 0;
  arrow::BufferVector buffers = {has_nulls ? arrow::Buffer::FromString(validity) : nullptr};
  if (type.id == TypeId::kString || type.id == TypeId::kBinary)
    buffers.push_back(arrow::Buffer::FromString(offsets));
  buffers.push_back(arrow::Buffer::FromString(data));
  return arrow::ArrayData::Make(StorageType(type), std::ssize(values), std::move(buffers));
}

Keep Kept(const expr::ExprPtr& filter, const arrow::ArrayData& column) {
  Keep keep(static_cast<size_t>(column.length), 1);
  FilterRows(*filter, [&](int32_t) -> const arrow::ArrayData& { return column; }, keep);
  return keep;
}

TEST(RowFilter, AgreesWithRowByRowEvaluation) {
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    test::RandomPredicates random(seed);
    const std::vector<const format::Field*> fields = {&random.Column(), &random.Column()};
    const size_t rows = random.Below(random.Below(3) == 0 ? 3 : 70);
    std::map<int32_t, std::vector<Literal>> values;
    std::map<int32_t, std::shared_ptr<arrow::ArrayData>> columns;
    for (const format::Field* field : fields) {
      const size_t offset = random.Below(12);
      std::vector<Literal> all(offset + rows);
      for (Literal& value : all) value = random.Value(*field->type);
      columns[field->id] = MakeColumn(*field->type, all, random)
                               ->Slice(static_cast<int64_t>(offset), static_cast<int64_t>(rows));
      values[field->id].assign(all.begin() + static_cast<ptrdiff_t>(offset), all.end());
    }
    const expr::ExprPtr filter = random.Predicate(fields);
    const int32_t first = fields.front()->id;
    Keep keep(rows);
    Keep expected(rows);
    for (size_t row = 0; row < rows; ++row) {
      ASSERT_TRUE(LiteralAt(*columns[first], *fields.front()->type, static_cast<int64_t>(row)) ==
                  values[first][row])
          << seed;
      keep[row] = random.Below(5) == 0 ? 0 : 1;
      expected[row] =
          test::Matches(*filter, [&](int32_t id) { return values[id][row]; }) ? keep[row] : 0;
    }
    FilterRows(
        *filter, [&](int32_t id) -> const arrow::ArrayData& { return *columns.at(id); }, keep);
    ASSERT_EQ(keep, expected) << seed << ": " << test::Text(filter);
  }
}

TEST(RowFilter, FindsMembersOfALargeSet) {
  test::RandomPredicates random(1);
  const expr::Term term = test::TermOf("l");
  std::vector<Literal> members(100'000);
  for (size_t i = 0; i < members.size(); ++i)
    members[i] = Literal::Integer(static_cast<int64_t>(i) * 3);
  const expr::ExprPtr filter = Predicate(expr::Op::kIn, term, members);
  // Few rows search the set, and many hash it.
  for (const int64_t rows : {100, 10'000}) {
    std::vector<Literal> values;
    Keep expected;
    for (int64_t value = 299'990 - rows; value < 300'010; ++value) {
      values.push_back(Literal::Integer(value));
      expected.push_back(value % 3 == 0 && value < 300'000 ? 1 : 0);
    }
    EXPECT_EQ(Kept(filter, *MakeColumn(*term.type, values, random)), expected);
  }
}

TEST(RowFilter, ComparesWithValuesTooWideForTheColumn) {
  test::RandomPredicates random(1);
  const auto kept = [&](std::string_view name, std::string_view row, expr::Op op,
                        const Literal& value) {
    const expr::Term term = test::TermOf(name);
    return Kept(Predicate(op, term, {value}),
                *MakeColumn(*term.type, {test::ValueOf(name, row)}, random));
  };
  EXPECT_EQ(kept("i", "2147483647", expr::Op::kLt, Literal::Integer(2147483648)), Keep{1});
  EXPECT_EQ(kept("i", "2147483647", expr::Op::kGtEq, Literal::Integer(2147483648)), Keep{0});
  EXPECT_EQ(kept("f", "0.1", expr::Op::kEq, Literal::Real(0.1)), Keep{0});
  EXPECT_EQ(kept("f", "0.1", expr::Op::kGt, Literal::Real(0.1)), Keep{1});
  EXPECT_EQ(kept("f", "0.1", expr::Op::kLtEq, Literal::Real(0.1)), Keep{0});
}

TEST(RowFilter, TestsNestedAndNullColumnsForNull) {
  const arrow::ArrayData structs(arrow::struct_(arrow::FieldVector{}), 3,
                                 {arrow::Buffer::FromString("\x05")});
  EXPECT_EQ(Kept(test::Filter("p IS NULL"), structs), (Keep{0, 1, 0}));
  const arrow::ArrayData nulls(arrow::null(), 2, arrow::BufferVector{nullptr});
  EXPECT_EQ(Kept(test::Filter("i IS NULL AND i IS DISTINCT FROM 1"), nulls), (Keep{1, 1}));
  EXPECT_EQ(Kept(test::Filter("i IS NOT NULL OR i < 1"), nulls), (Keep{0, 0}));
  EXPECT_TRUE(LiteralAt(nulls, *test::TermOf("i").type, 1).is_null());
}

}  // namespace
}  // namespace calve::read
