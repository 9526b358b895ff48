#include "calve/check.h"

#include <arrow/array/array_binary.h>

#include <filesystem>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Ok;
using testing::ElementsAre;

class CheckApi : public test::CountingTable {
 protected:
  Table Open() const { return Ok(Table::Open(runtime, folder.path() + "/v1.metadata.json")); }

  static std::vector<std::string> Kinds(Reader& reader) {
    std::vector<std::string> kinds;
    while (const auto batch = Ok(reader.Next())) {
      const auto& column = static_cast<const arrow::StringArray&>(*batch->GetColumnByName("kind"));
      for (int64_t row = 0; row < column.length(); ++row) kinds.push_back(column.GetString(row));
    }
    return kinds;
  }
};

TEST_F(CheckApi, OutlivesItsTableAndReturnsTheBudget) {
  const auto reader = Ok(Check(Open()));
  EXPECT_EQ(reader->metrics().requests, 0);
  EXPECT_THAT(Kinds(*reader), ElementsAre("small_files", "live_rows", "whole"));
  EXPECT_EQ(Ok(reader->Next()), nullptr);
  EXPECT_EQ(reader->metrics().files_finished, kFiles);
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(CheckApi, TakesNothingFromTheCache) {
  runtime = Runtime({.cache = true});
  std::vector<int64_t> values;
  test::TakeAll(NewScan().Read(), values);
  std::filesystem::remove(DataFile(1));
  std::filesystem::remove(DataFile(4));
  EXPECT_THAT(Kinds(*Ok(Check(Open()))), ElementsAre("missing", "missing", "damaged"));
}

TEST_F(CheckApi, EndsWhenCancelledAtAnyTime) {
  const Table table = Open();
  for (int round = 0; round < 100; ++round) {
    const auto reader = Ok(Check(table, {}, {.batch_size = 1}));
    {
      const std::jthread canceller([&] {
        std::this_thread::sleep_for(std::chrono::microseconds(20 * round));
        reader->Cancel();
      });
      const Status first = reader->Next().status();
      EXPECT_TRUE(first.ok() || first.IsCancelled()) << first;
    }
    EXPECT_TRUE(reader->Next().status().IsCancelled());
    EXPECT_EQ(runtime.memory_in_use(), 0);
  }
}

TEST_F(CheckApi, RefusesBadOptions) {
  EXPECT_THAT(test::Failure(Check(Open(), {.ref = "nowhere"})), testing::HasSubstr("nowhere"));
  EXPECT_THAT(test::Failure(Check(Open(), {}, {.batch_size = 0})),
              testing::HasSubstr("batch size"));
}

}  // namespace
}  // namespace calve
