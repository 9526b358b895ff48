#include <atomic>

#include "catalog/opened_catalog.h"
#include "io/scripted_server.h"
#include "runtime/commons.h"
#include "support/results.h"

namespace calve::catalog {
namespace {

using test::Ok;
using test::ScriptedServer;

constexpr int kHour = 3600;

struct SkippingClock final : runtime::Clock {
  double Now() const override { return runtime::SteadyClock().Now() + skipped; }
  std::atomic<int> skipped = 0;
};

// A REST catalog whose tokens say when they were given, and hold for an hour.
class Logins : public testing::Test {
 protected:
  Logins() {
    resources->clock = clock;
    resources->commons = std::make_shared<runtime::Commons>(clock, 0);
  }

  ScriptedServer::Reply Answer(const ScriptedServer::Request& request) {
    const int now = clock->skipped;
    if (request.target == "/v1/oauth/tokens") {
      ++tokens;
      return ScriptedServer::Answer(200, R"({"access_token":")" + std::to_string(now) + "\"}");
    }
    const int given = std::stoi(request.headers.at("authorization").substr(sizeof "Bearer"));
    EXPECT_LT(now - given, kHour);
    if (request.target == "/v1/config") ++configs;
    return ScriptedServer::Answer(
        request.target.find("/forbidden/") != std::string::npos ? 403 : 200, "{}");
  }

  OpenedCatalog Open() {
    return Ok(
        OpenCatalog(resources, {.properties = {{"uri", server.url()}, {"credential", "a:b"}}}));
  }

  std::atomic<int> tokens = 0;
  std::atomic<int> configs = 0;
  std::shared_ptr<SkippingClock> clock = std::make_shared<SkippingClock>();
  ScriptedServer server{[this](const auto& request, size_t) { return Answer(request); }};
  ResourcesPtr resources = runtime::MakeResources({});
};

TEST_F(Logins, AreRenewedOverDays) {
  const OpenedCatalog opened = Open();
  for (int hour = 0; hour < 72; ++hour, clock->skipped += kHour) {
    Ok(opened.catalog->Tables({"db"}));
    Ok(Open().catalog->Tables({"db"}));
  }
  EXPECT_EQ(tokens, 72);
  EXPECT_EQ(configs, 12);
}

TEST_F(Logins, AreMadeAnewSoonAfterAFailure) {
  const OpenedCatalog opened = Open();
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(opened.catalog->Tables({"forbidden"}).ok());
  EXPECT_EQ(configs, 1);
  clock->skipped = 10;
  Ok(opened.catalog->Tables({"db"}));
  EXPECT_EQ(configs, 2);
}

TEST_F(Logins, OutliveTheRefusalOfATable) {
  const OpenedCatalog opened = Open();
  EXPECT_TRUE(io::IsAccessDenied(opened.OpenTable({{"forbidden"}, "t"}, {}).status()));
  clock->skipped = 10;
  Ok(opened.catalog->Tables({"db"}));
  EXPECT_EQ(configs, 1);
}

TEST_F(Logins, DoNotKeepTheirRuntimeAlive) {
  Open();
  const std::weak_ptr commons = resources->commons;
  resources.reset();
  EXPECT_TRUE(commons.expired());
}

}  // namespace
}  // namespace calve::catalog
