#include "calve/top.h"

#include <arrow/type.h>
#include <filesystem>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using TopApi = test::CountingTable;

std::vector<SortKey> Falling(const Scan& scan) {
  return {{.column = scan.schema()->field(0)->name(), .descending = true}};
}

TEST_F(TopApi, GivesTheLastRowsAndReturnsTheBudget) {
  for (const int64_t memory_limit : {1, 1 << 30}) {
    runtime = Runtime({.memory_limit = memory_limit, .threads = 3});
    const Scan scan = NewScan({.limit = 13});
    std::vector<int64_t> values;
    test::TakeAll(ReadTop(scan, Falling(scan), {.batch_size = 4}), values);
    EXPECT_EQ(values, std::vector(every_row.rbegin(), every_row.rbegin() + 13));
    EXPECT_EQ(runtime.memory_in_use(), 0);
  }
}

TEST_F(TopApi, ACancelledReadGivesItsRowsOrSaysSo) {
  const Scan scan = NewScan({.limit = 3});
  for (int64_t files = 0; files <= kFiles; ++files) {
    const auto reader = test::Ok(ReadTop(scan, Falling(scan)));
    const std::jthread canceller([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && reader->metrics().files < files) std::this_thread::yield();
      reader->Cancel();
    });
    const auto batch = reader->Next();
    EXPECT_TRUE(batch.ok() ? (*batch)->num_rows() == 3 : batch.status().IsCancelled());
  }
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(TopApi, ALostFileIsAnError) {
  std::filesystem::remove(DataFile(kFiles - 1));
  const Scan scan = NewScan({.limit = 3});
  const auto batch = test::Ok(ReadTop(scan, Falling(scan)))->Next();
  EXPECT_THAT(batch.status().ToString(), testing::HasSubstr(DataFile(kFiles - 1)));
}

}  // namespace
}  // namespace calve
