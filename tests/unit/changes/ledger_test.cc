#include "changes/ledger.h"

#include <map>
#include <string>

#include "io/temporary_folder.h"
#include "support/results.h"

// Real hashes seldom collide, so these tests choose them.
namespace calve::changes {
namespace {

using test::Ok;

class LedgerTest : public testing::TestWithParam<int64_t> {
 protected:
  void Enter(uint64_t hash, const std::string& key, const std::string& row, int64_t count,
             Rule rule) {
    const auto end = static_cast<uint32_t>(key.size() + row.size());
    Scratch bytes;
    bytes.Put(Record{hash, count, static_cast<uint32_t>(key.size()), end, end});
    bytes.PutBytes(key + row);
    bytes.Extend(alignof(Record));
    auto* const record = reinterpret_cast<Record*>(bytes.data());
    if (Ok(ledger_.Enter({&record, 1}, rule)).front() != 0) Note({record});
  }

  // Counts by row; an update is one entry, "before>after".
  std::map<std::string, int64_t> Finish(Rule rule) {
    for (std::unique_ptr<Bucket>& bucket : Ok(ledger_.TakeBuckets())) {
      for (Drain drain(std::move(bucket), rule, storage_, GetParam()); !drain.is_done();) {
        for (const Outcome& outcome : Ok(drain.Step())) Note(outcome);
      }
    }
    EXPECT_EQ(storage_.memory->used(), 0);
    return outcomes_;
  }

 private:
  void Note(const Outcome& outcome) {
    std::string name(outcome.record->values());
    if (outcome.after != nullptr) name.append(">").append(outcome.after->values());
    outcomes_[name] += outcome.record->count;
  }

  const test::TemporaryFolder folder_;
  const Storage storage_{
      std::make_shared<io::SpillFile>(folder_.path(), "rows"),
      std::make_shared<runtime::MemoryAccount>(std::make_shared<runtime::MemoryBudget>(1))};
  Ledger ledger_{storage_.Allowing(GetParam())};
  std::map<std::string, int64_t> outcomes_;
};

// The hashes differ only in their last bit, so a spilled bucket is split until no bits are left.
TEST_P(LedgerTest, RowsWithOneHashCancelOnlyIfTheyAreEqual) {
  std::map<std::string, int64_t> expected;
  for (int i = 0; i < 100; ++i) Enter(i % 2, "", std::to_string(i), -1, Rule::kNet);
  for (int i = 30; i < 130; ++i) Enter(i % 2, "", std::to_string(i), 1, Rule::kCancel);
  for (int i = 0; i < 30; ++i) {
    expected[std::to_string(i)] = -1;
    expected[std::to_string(i + 100)] = 1;
  }
  EXPECT_EQ(Finish(Rule::kNet), expected);
}

TEST_P(LedgerTest, KeysWithOneHashPairOnlyIfTheyAreEqual) {
  Enter(7, "a", "a1", -1, Rule::kPair);
  Enter(7, "b", "b1", -1, Rule::kPair);
  Enter(7, "c", "c1", 1, Rule::kPair);
  Enter(7, "b", "b2", 1, Rule::kPair);
  Enter(7, "a", "a2", 1, Rule::kPair);
  Enter(7, "b", "b3", 1, Rule::kPair);
  const std::map<std::string, int64_t> expected = {
      {"a1>a2", -1}, {"b1", -1}, {"b2", 1}, {"b3", 1}, {"c1", 1}};
  EXPECT_EQ(Finish(Rule::kPair), expected);
}

INSTANTIATE_TEST_SUITE_P(SpilledAndNot, LedgerTest, testing::Values(1, 1 << 20));

}  // namespace
}  // namespace calve::changes
