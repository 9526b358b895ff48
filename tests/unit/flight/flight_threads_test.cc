#include "calve/flight.h"
#include "support/results.h"
#include "threads/warehouse.h"

namespace calve {
namespace {

using test::Ok;
using FlightThreads = test::Warehouse;

TEST_F(FlightThreads, ClientsShareACoordinatorAndItsWorkers) {
  const Runtime runtime({.threads = 4, .cache = true});
  const auto start = [&](std::vector<std::string> workers) {
    return Ok(FlightServer::Start(runtime, {.listen = "127.0.0.1:0",
                                            .tables = {{"t", kMetadata}},
                                            .storage = Storage(),
                                            .workers = std::move(workers),
                                            .secret = "sixteen bytes or more"}));
  };
  const auto first = start({});
  const auto second = start({});
  const auto coordinator = start({first->uri(), second->uri()});
  const std::string table = coordinator->uri() + "/t";
  test::OnThreads([&](int number) {
    ExpectLiveRows(ReadFlight(table, {.ordered = number % 2 == 0, .streams = 3}));
    // One that is dropped part way, and a look at the totals while others add to them.
    Ok(Ok(ReadFlight(table, {.batch_size = 1}))->Next());
    EXPECT_EQ(coordinator->metrics().rows, 0);
    EXPECT_GE(first->metrics().rows, 0);
  });
}

}  // namespace
}  // namespace calve
