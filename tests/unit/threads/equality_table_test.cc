#include "read/deletes/equality_table.h"

#include <arrow/builder.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/results.h"
#include "threads/warehouse.h"

namespace calve::read {
namespace {

using test::Ok;

constexpr int64_t kKeys = 6000;

// The multiples of `step`, as numbers or as texts.
std::array<ArrayPtr, 1> Multiples(int64_t step, bool as_text) {
  arrow::Int64Builder numbers;
  arrow::StringBuilder texts;
  for (int64_t key = 0; key < kKeys; key += step) {
    EXPECT_TRUE((numbers.Append(key) & texts.Append(std::to_string(key))).ok());
  }
  return {Ok(as_text ? texts.Finish() : numbers.Finish())->data()};
}

TEST(EqualityTable, KeepsTheHighestRankWhateverTheOrderOfThreads) {
  for (const bool as_text : {false, true}) {
    EqualityTable table;
    test::OnThreads([&](int number) {
      const auto rank = static_cast<Rank>(number % 3 + 1);
      const auto keys = Multiples(rank, as_text);
      EXPECT_TRUE(table.Add(keys, {}, rank, {}));
      std::vector<uint8_t> keep(keys.front()->length, 1);
      EXPECT_EQ(table.Apply(keys, rank - 1, keep), std::ssize(keep));
    });
    EXPECT_EQ(table.size(), kKeys);
    std::vector<uint8_t> keep(kKeys, 1);
    table.Apply(Multiples(1, as_text), /*data_rank=*/1, keep);
    for (int64_t key = 0; key < kKeys; ++key)
      EXPECT_EQ(keep[key] == 0, key % 2 == 0 || key % 3 == 0);
  }
}

TEST(KeyMap, TellsApartKeysOfOneHash) {
  const std::string long_text(300, 'x');
  const std::vector<Key> keys = {{7, std::nullopt}, {7, ""}, {7, "a"}, {7, long_text}, {8, {}}};
  KeyMap map;
  for (size_t i = 0; i < keys.size(); ++i) {
    map.Reserve(1, 0);
    EXPECT_EQ(map.RankOf(keys[i]), 0);
    map.Raise(keys[i], i + 1);
  }
  for (size_t i = 0; i < keys.size(); ++i) EXPECT_EQ(map.RankOf(keys[i]), i + 1);
}

}  // namespace
}  // namespace calve::read
