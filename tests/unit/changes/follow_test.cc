#include "calve/follow.h"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Ok;
using testing::HasSubstr;

class FollowTest : public test::CountingTable {
 protected:
  FollowTest() { Commit(1); }

  // Snapshot N has the first N files.
  void Commit(int id) {
    manifests_ += fmt::format(R"({}"{}/{}.avro")", id > 1 ? "," : "", folder.path(), id - 1);
    snapshots_ += fmt::format(R"({}{{"snapshot-id":{},"timestamp-ms":0,"manifests":[{}]}})",
                              id > 1 ? "," : "", id, manifests_);
    folder.Write(fmt::format("t/metadata/v{}.metadata.json", id),
                 fmt::format(R"({{"format-version":1,"location":"{}/t","partition-spec":[],
        "schema":{{"fields":[{{"id":1,"name":"n","type":"long","required":false}}]}},
        "current-snapshot-id":{},"snapshots":[{}]}})",
                             folder.path(), id, snapshots_));
  }

  Result<Follower> Follow(std::chrono::milliseconds interval) const {
    return Follower::Open(Ok(Table::Open(runtime, folder.path() + "/t")),
                          {.checkpoint = checkpoint, .interval = interval});
  }

  const std::string checkpoint = folder.path() + "/checkpoint.json";

 private:
  std::string manifests_;
  std::string snapshots_;
};

TEST_F(FollowTest, TheCheckpointMovesWhenTheNextStepIsAskedFor) {
  const Follower follower = Ok(Follow(std::chrono::milliseconds(1)));
  std::vector<int64_t> values;
  test::TakeAll(Ok(follower.Next())->changes().Read({.ordered = true}), values);
  EXPECT_FALSE(std::filesystem::exists(checkpoint));
  EXPECT_THAT(Follow(std::chrono::hours(1)).status().message(), HasSubstr("another run holds"));
  Commit(2);
  EXPECT_EQ(Ok(follower.Next())->changes().from_snapshot_id(), 1);
  follower.Close();

  const Step again = *Ok(Ok(Follow(std::chrono::hours(1))).Next());
  EXPECT_TRUE(again.is_repeat());
  EXPECT_EQ(again.number(), 1);
  test::TakeAll(again.changes().Read({.ordered = true}), values);
  EXPECT_EQ(values, test::Counting(2 * kRowsPerFile));
}

TEST_F(FollowTest, AStopEndsTheWait) {
  const Follower follower = Ok(Follow(std::chrono::hours(1)));
  Ok(follower.Next());
  const std::jthread waiter([&](const std::stop_token& stop) {
    EXPECT_TRUE(follower.Next(stop).status().IsCancelled());
  });
  while (!std::filesystem::exists(checkpoint)) std::this_thread::yield();
}

}  // namespace
}  // namespace calve
