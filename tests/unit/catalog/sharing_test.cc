#include <fmt/format.h>

#include <atomic>

#include "catalog/rest/vended_store.h"
#include "catalog/shared_metadata.h"
#include "io/blocking.h"
#include "io/scripted_server.h"
#include "runtime/commons.h"
#include "support/results.h"
#include "support/scripted.h"

namespace calve::catalog {
namespace {

// A table that is committed to again and again.
class HeldMetadata : public testing::Test {
 protected:
  // How many versions are held after so many more.
  int64_t Commit(int times) {
    for (int i = 0; i < times; ++i) {
      const std::string text = fmt::format(
          R"({{"format-version":1,"location":"/t","last-updated-ms":{},"last-column-id":0,
               "schema":{{"type":"struct","fields":[]}},"partition-spec":[]}})",
          versions.size());
      versions.emplace_back(test::Ok(shared.Parse("/t/v1.metadata.json", text)));
    }
    return std::ranges::count_if(versions, [](const auto& one) { return !one.expired(); });
  }

  std::shared_ptr<test::ManualClock> clock = std::make_shared<test::ManualClock>();
  SharedMetadata shared{std::make_shared<runtime::Commons>(clock, int64_t{1} << 30), "me"};
  std::vector<std::weak_ptr<const format::TableMetadata>> versions;
};

TEST_F(HeldMetadata, IsBoundedInNumberAndIdleLife) {
  EXPECT_EQ(Commit(520), 512);
  clock->now = 600;
  EXPECT_EQ(Commit(1), 1);
}

TEST_F(HeldMetadata, IsWeighedWithItsKeyAndOverhead) {
  shared = {std::make_shared<runtime::Commons>(clock, 1 << 20), std::string(64 << 10, 'x')};
  EXPECT_EQ(Commit(20), 10);
}

// How often the catalog is asked for one read, where three plans have brought credentials.
int RenewalsAfter(const Status& failure) {
  const test::ScriptedServer server(
      [](const auto&, size_t) { return test::ScriptedServer::Answer(403, ""); });
  const auto asked = std::make_shared<std::atomic<int>>(0);
  VendedStore store(runtime::MakeResources({}), io::Settings({{"s3.endpoint", server.url()}}, {}));
  const Properties expired = {{"s3.access-key-id", "a"},
                              {"s3.secret-access-key", "b"},
                              {"s3.session-token-expires-at-ms", "1"}};
  for (int plan = 0; plan < 3; ++plan) {
    store.Adopt({{"s3://", expired}}, [=](const auto&, const auto&) -> Result<Grants> {
      ++*asked;
      return failure;
    });
  }
  const auto read = [&](auto done) { store.Read({.uri = "s3://lake/file"}, std::move(done)); };
  EXPECT_FALSE(io::AsFuture<Result<io::ReadResult>>(read).get().ok());
  return *asked;
}

TEST(VendedStore, TriesOtherPlansOnlyAfterARefusal) {
  EXPECT_EQ(RenewalsAfter(Status::IOError("HTTP 503")), 1);
  EXPECT_EQ(RenewalsAfter(io::AccessDenied("HTTP 403")), 4);
  EXPECT_EQ(RenewalsAfter(io::NotFound("HTTP 404")), 4);
}

}  // namespace
}  // namespace calve::catalog
