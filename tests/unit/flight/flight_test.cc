#include "calve/flight.h"

#include <array>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Failure;
using test::Ok;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAreArray;

class FlightApi : public test::CountingTable {
 protected:
  std::unique_ptr<FlightServer> Start(std::vector<std::string> workers = {}, Router router = {}) {
    return Ok(FlightServer::Start(runtime, {.listen = "127.0.0.1:0",
                                            .tables = {{"t", folder.path() + "/v1.metadata.json"}},
                                            .workers = std::move(workers),
                                            .router = std::move(router),
                                            .secret = "sixteen bytes or more"}));
  }
};

TEST_F(FlightApi, TheRouterChoosesWhoRunsEachShard) {
  const std::array workers = {Start(), Start(), Start()};
  // The last worker gets the shard with the first file, and the first worker all the others.
  const auto coordinator = Start({workers[0]->uri(), workers[1]->uri(), workers[2]->uri()},
                                 [&](const Shard& shard, size_t count) -> Result<size_t> {
                                   const FileGroup tasks = shard.groups().front();
                                   return tasks.front().uri() == DataFile(0) ? count - 1 : 0;
                                 });
  std::vector<int64_t> values;
  test::TakeAll(ReadFlight(coordinator->uri() + "/t", {.streams = 3}), values);
  EXPECT_THAT(values, UnorderedElementsAreArray(every_row));

  std::vector<int64_t> rows;
  for (const auto& worker : workers) {
    worker->Drain(std::chrono::minutes(5));
    rows.push_back(worker->metrics().rows);
  }
  EXPECT_THAT(rows, ElementsAre(4 * kRowsPerFile, 0, 2 * kRowsPerFile));
  EXPECT_EQ(coordinator->metrics().rows, 0);
}

TEST_F(FlightApi, ARoutersFailureReachesTheClient) {
  const auto worker = Start();
  const auto failure = [&](Router router) {
    return Failure(ReadFlight(Start({worker->uri()}, std::move(router))->uri() + "/t"));
  };
  EXPECT_THAT(failure([](auto&&...) { return Status::Invalid("no room"); }), HasSubstr("no room"));
  EXPECT_THAT(failure([](auto&&...) { return size_t{1}; }), HasSubstr("chose worker 1"));
  EXPECT_THAT(failure([](auto&&...) -> size_t { throw std::runtime_error("thrown"); }),
              HasSubstr("thrown"));
}

TEST_F(FlightApi, AReaderThatIsCancelledOrDroppedLeavesNothingOnTheServer) {
  const auto server = Start();
  std::vector<int64_t> values;
  const auto cancelled = Ok(ReadFlight(server->uri() + "/t"));
  ASSERT_TRUE(test::TakeBatch(*cancelled, values));
  cancelled->Cancel();
  EXPECT_TRUE(cancelled->Next().status().IsCancelled());
  ASSERT_TRUE(test::TakeBatch(*Ok(ReadFlight(server->uri() + "/t")), values));
  Ok(Ok(ReadFlight(server->uri() + "/t"))->Close());
  server->Drain(std::chrono::minutes(5));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(FlightApi, ThreadsThatShareAReaderGetEachRowOnce) {
  const auto worker = Start();
  const auto coordinator = Start({worker->uri(), worker->uri()});
  const auto reader = ReadFlight(coordinator->uri() + "/t", {.batch_size = 1});
  std::vector<int64_t> mine;
  std::vector<int64_t> others;
  std::jthread other([&] { test::TakeAll(reader, others); });
  test::TakeAll(reader, mine);
  other.join();
  mine.insert(mine.end(), others.begin(), others.end());
  EXPECT_THAT(mine, UnorderedElementsAreArray(every_row));
}

}  // namespace
}  // namespace calve
