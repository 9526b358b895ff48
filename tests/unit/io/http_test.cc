#include <set>

#include "io/blocking.h"
#include "io/http/client.h"
#include "io/http/retry.h"
#include "io/scripted_server.h"
#include "support/results.h"

namespace calve::io {
namespace {

using test::ScriptedServer;
using testing::AllOf;

TEST(HttpClient, SendsABodyAndKeepsTheReply) {
  const ScriptedServer server([](const ScriptedServer::Request& request, size_t) {
    return ScriptedServer::Answer(201, request.method + " " + request.body,
                                  "X-Padded:  value \r\n");
  });
  HttpClient client(nullptr, {.proxy = ""});
  const auto send = [&](HttpRequest request) {
    return AsFuture<HttpResponse>(
               [&](auto done) { client.Send(std::move(request), std::move(done)); })
        .get();
  };
  const HttpResponse posted = send({.method = "POST", .url = server.url(), .body = "{}"});
  EXPECT_EQ(posted.status, 201);
  EXPECT_EQ(posted.body, "POST {}");
  EXPECT_EQ(posted.Header("x-padded"), "value");
  // The handle is reused, and must remember nothing.
  EXPECT_EQ(send({.url = server.url()}).body, "GET ");
  EXPECT_EQ(send({.url = server.url(), .headers = {{"A", "b\r\nC: d"}}}).outcome,
            HttpResponse::Outcome::kFailed);
  client.Close();
  EXPECT_EQ(send({.url = server.url()}).outcome, HttpResponse::Outcome::kCancelled);
}

TEST(Backoff, DoublesWithJitterUpToTheLongestWait) {
  std::set<double> first_waits;
  for (int round = 0; round < 20; ++round) {
    Backoff backoff({.retries = 5, .first_wait = 1, .longest_wait = 6});
    for (const double full : {1, 2, 4, 6, 6}) {
      const double wait = backoff.Next({.status = 503}).value_or(-1);
      EXPECT_THAT(wait, AllOf(testing::Ge(full / 2), testing::Le(full)));
      if (full == 1) first_waits.insert(wait);
    }
    EXPECT_EQ(backoff.Next({.status = 503}), std::nullopt);
  }
  EXPECT_GT(first_waits.size(), 1);
  EXPECT_EQ(Backoff({}).Next({.status = 429, .headers = {{"retry-after", "3"}}}), 3);
}

}  // namespace
}  // namespace calve::io
