#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"
#include "threads/warehouse.h"

// Stores, catalogs and delete files, each shared by several threads. These are for TSan above all.
namespace calve {
namespace {

using test::Ok;
using test::OnThreads;
using test::ScriptedServer;

class Threads : public test::Warehouse {
 protected:
  Scan NewScan(const std::string& table, const StorageOptions& options) const {
    return Ok(Ok(Table::Open(runtime, table, options)).NewScan());
  }

  // The first keys that it vends are stale.
  ScriptedServer::Reply ServeRest(const ScriptedServer::Request& request) {
    const auto ends_in = [&](const char* end) {
      return request.target.substr(0, request.target.find('?')).ends_with(end);
    };
    std::string body = R"({"defaults":{},"overrides":{}})";
    if (ends_in("/oauth/tokens")) {
      body = R"({"access_token":"token","token_type":"bearer","expires_in":1})";
    } else if (ends_in("/namespaces")) {
      body = R"({"namespaces":[]})";
    } else if (ends_in("/tables")) {
      body = R"({"identifiers":[{"namespace":["db"],"name":"t"}]})";
    } else if (!ends_in("/config")) {
      body = fmt::format(R"({{"metadata-location":"{}","metadata":{},"storage-credentials":[
          {{"prefix":"s3://bucket","config":{{"s3.access-key-id":"id",
          "s3.secret-access-key":"secret","s3.session-token":"{}"}}}}]}})",
                         kMetadata, metadata(), grants++ == 0 ? "stale" : "fresh");
    }
    return ScriptedServer::Answer(200, body);
  }

  StorageOptions Rest(const ScriptedServer& catalog) const {
    StorageOptions options = Storage(/*has_keys=*/false);
    options.properties.insert({{"type", "rest"}, {"uri", catalog.url()}, {"credential", "a:b"}});
    return options;
  }

  Runtime runtime{{.threads = 4, .cache = true}};
  std::atomic<int> grants = 0;
};

TEST_F(Threads, ReadOneScanAtOnce) {
  const Scan scan = NewScan(kMetadata, Storage());
  OnThreads([&](int number) {
    ExpectLiveRows(scan.Read({.ordered = number % 2 == 0, .batch_size = 3}));
    EXPECT_EQ(Ok(scan.Count()), std::ssize(live_rows));
  });
}

TEST_F(Threads, ShareTheDeletesOfOneReader) {
  const auto reader = NewScan(kMetadata, Storage()).Read({.threads = 4, .callers_decode = true});
  std::mutex mutex;
  std::vector<int64_t> rows;
  OnThreads([&](int /*number*/) {
    std::vector<int64_t> own;
    test::TakeAll(reader, own);
    const std::lock_guard lock(mutex);
    rows.insert(rows.end(), own.begin(), own.end());
  });
  std::ranges::sort(rows);
  EXPECT_EQ(rows, live_rows);
}

TEST_F(Threads, JoinKeysThatDoNotFit) {
  const Runtime tight({.memory_limit = 64 << 10, .threads = 4});
  const Scan scan = Ok(Ok(Table::Open(tight, kMetadata, Storage())).NewScan());
  OnThreads([&](int number) {
    const auto reader = scan.Read({.ordered = number % 2 == 0});
    ExpectLiveRows(reader);
    EXPECT_GT(Ok(reader)->metrics().delete_bytes_spilled, 0);
  });
}

TEST_F(Threads, CancelBesideOthersThatFinish) {
  const Runtime uncached({.threads = 4});
  const Scan scan = Ok(Ok(Table::Open(uncached, kMetadata, Storage())).NewScan());
  OnThreads([&](int number) {
    if (number == 0) return ExpectLiveRows(scan.Read());
    for (int round = 0; round < 5; ++round) {
      const auto reader = Ok(scan.Read({.batch_size = 1}));
      for (int batch = 0; batch < round; ++batch) Ok(reader->Next());
      const std::jthread canceller([&] { reader->Cancel(); });
      const Status status = reader->ToRecordBatches().status();
      EXPECT_TRUE(status.ok() || status.IsCancelled()) << status.ToString();
    }
  });
}

TEST_F(Threads, RenewTheKeysOfOneTable) {
  const ScriptedServer catalog([&](const auto& request, size_t) { return ServeRest(request); });
  const Scan scan = NewScan("db.t", Rest(catalog));
  OnThreads([&](int /*number*/) { ExpectLiveRows(scan.Read()); });
  EXPECT_GT(stale_requests, 0);
}

TEST_F(Threads, UseARestCatalog) {
  const ScriptedServer catalog([&](const auto& request, size_t) { return ServeRest(request); });
  OnThreads([&](int /*number*/) {
    EXPECT_THAT(Ok(ListTables(runtime, "db", Rest(catalog))), testing::ElementsAre("db.t"));
    ExpectLiveRows(NewScan("db.t", Rest(catalog)).Read());
  });
}

TEST_F(Threads, UseGlue) {
  const ScriptedServer glue([&](const auto& /*request*/, size_t) {
    return ScriptedServer::Answer(200, fmt::format(R"({{"Table":{{"Parameters":{{
        "table_type":"ICEBERG","metadata_location":"{}"}}}}}})",
                                                   kMetadata));
  });
  StorageOptions options = Storage();
  options.properties.insert({{"type", "glue"},
                             {"glue.endpoint", glue.url()},
                             {"glue.region", "eu-north-1"},
                             {"glue.access-key-id", "id"},
                             {"glue.secret-access-key", "secret"}});
  OnThreads([&](int /*number*/) { ExpectLiveRows(NewScan("db.t", options).Read()); });
}

}  // namespace
}  // namespace calve
