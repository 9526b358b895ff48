#include "catalog/rest/remote_signer.h"

#include <array>
#include <atomic>
#include <future>
#include <latch>

#include "io/blocking.h"
#include "io/remote/redirect.h"
#include "io/scripted_server.h"
#include "support/results.h"

namespace calve::catalog {
namespace {

using test::Ok;
using test::ScriptedServer;

struct SignersClock final : runtime::Clock {
  double Now() const override { return now; }
  std::atomic<int> now = 0;
};

// A signer that allows caching, and answers once the gate is open.
class RemoteSigning : public testing::Test {
 protected:
  RemoteSigning() {
    resources->clock = clock;
    const io::Settings settings({{"uri", server.url()}}, {});
    signer = MakeRemoteSigner(Ok(RestSession::Unconfigured(resources, settings)), {{server.url()}});
  }

  std::future<Result<io::Signature>> Sign(const std::stop_token& stop = {}) {
    return io::AsFuture<Result<io::Signature>>([&](auto done) {
      signer->Sign({.url = server.url() + "/file", .stop = stop}, "region", std::move(done));
    });
  }

  std::latch gate{1};
  ScriptedServer server{[this](const auto&, size_t) {
    gate.wait();
    return ScriptedServer::Answer(200, R"({"uri":")" + server.url() + R"(","headers":{}})",
                                  "Cache-Control: private\r\n");
  }};
  std::shared_ptr<SignersClock> clock = std::make_shared<SignersClock>();
  std::shared_ptr<runtime::Resources> resources = runtime::MakeResources({});
  std::shared_ptr<io::RequestSigner> signer;
};

TEST_F(RemoteSigning, SharesASignatureForHalfAMinute) {
  std::array together = {Sign(), Sign(), Sign()};
  gate.count_down();
  for (auto& signature : together) Ok(signature.get());
  clock->now = 29;
  Ok(Sign().get());
  EXPECT_EQ(server.requests().size(), 1);
  clock->now = 30;
  Ok(Sign().get());
  EXPECT_EQ(server.requests().size(), 2);
}

TEST_F(RemoteSigning, StopsEachRequestAlone) {
  std::stop_source first_stop;
  std::stop_source second_stop;
  auto first = Sign(first_stop.get_token());
  auto second = Sign(second_stop.get_token());
  auto third = Sign();
  server.AwaitRequests(1);
  second_stop.request_stop();
  EXPECT_TRUE(second.get().status().IsCancelled());
  first_stop.request_stop();
  EXPECT_TRUE(first.get().status().IsCancelled());
  gate.count_down();
  Ok(third.get());
}

TEST(ParseSigning, FindsServiceAndRegionInAwsHosts) {
  const auto resources = runtime::MakeResources({});
  const io::Settings settings({{"rest.sigv4-enabled", "true"}, {"client.region", "own"}}, {});
  for (const auto& [host, found] :
       Properties{{"glue.eu-west-1.amazonaws.com", "glue eu-west-1"},
                  {"glue.cn-north-1.amazonaws.com.cn", "glue cn-north-1"},
                  {"glue-fips.us-gov-west-1.amazonaws.com", "glue us-gov-west-1"},
                  {"vpce-1-a.glue.us-east-2.vpce.amazonaws.com", "glue us-east-2"},
                  {"s3tables.ap-south-1.api.aws", "s3tables ap-south-1"},
                  {"glue.execute-api.us-east-2.amazonaws.com", "execute-api own"},
                  {"glue.site1.example", "execute-api own"}}) {
    const auto signing = Ok(ParseSigning(*resources, settings, "https://" + host + "/iceberg"));
    EXPECT_EQ(signing ? signing->service + " " + signing->region : "", found);
  }
}

TEST(FollowRedirect, KeepsTheLoginOnlyAtItsOrigin) {
  using enum io::Redirected;
  struct Case {
    std::string from;
    std::string location;
    io::Redirected outcome;
  };
  for (const auto& [from, location, outcome] :
       std::vector<Case>{{"https://a.example/x", "https://A.example:443/y", kWhole},
                         {"http://a.example/x", "https://a.example/x", kWhole},
                         {"https://a.example/x", "y?next=https://b.example", kWhole},
                         {"https://a.example/x", "//b.example/x", kWithoutLogin},
                         {"https://a.example/x", "https://a.example:8443/x", kWithoutLogin},
                         {"https://a.example/x", "https://a.example.b.example/x", kWithoutLogin},
                         {"https://a.example/x", "https://b.example\\@a.example/x", kNot},
                         {"https://a.example/x", "https://user@a.example/x", kNot},
                         {"https://a.example/x", "http://a.example/x", kNot},
                         {"https://a.example/x", "file:///x", kNot}}) {
    io::HttpRequest request{.url = from};
    const io::HttpResponse reply{.status = 307, .headers = {{"location", location}}};
    EXPECT_EQ(io::FollowRedirect(reply, request), outcome) << location;
  }
}

}  // namespace
}  // namespace calve::catalog
