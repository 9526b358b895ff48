#include "catalog/service.h"

#include "io/blocking.h"
#include "io/scripted_server.h"
#include "support/results.h"

namespace calve::catalog {
namespace {

using test::Failure;
using test::Ok;
using test::ScriptedServer;
using testing::HasSubstr;

// Stands for a pool whose every thread waits for a signed request.
struct TakenThreads final : runtime::Executor {
  void Submit(std::function<void()> job) override {
    ADD_FAILURE() << "this job would never run";
    job();
  }
};

TEST(AwsSigner, GetsItsKeysWhileTheRuntimesThreadsWaitForThem) {
  const ScriptedServer sts([](const ScriptedServer::Request&, size_t) {
    return ScriptedServer::Answer(
        200,
        "<Reply><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId></Credentials>"
        "</AssumeRoleResult></Reply>");
  });
  const runtime::Resources resources{.clock = std::make_shared<runtime::SteadyClock>(),
                                     .blocking = std::make_shared<TakenThreads>()};
  const AwsSigner signer = Ok(FindAwsSigner(resources,
                                            io::Settings({{"rest.access-key-id", "id"},
                                                          {"rest.secret-access-key", "secret"},
                                                          {"rest.role-arn", "reader"},
                                                          {"rest.proxy-uri", ""},
                                                          {"sts.endpoint", sts.url()}}),
                                            "rest.", "glue", "eu-north-1"));
  auto keys = io::AsFuture<Result<io::CredentialsPtr>>(
      [&](auto done) { signer.credentials->Get("", {}, std::move(done)); });
  EXPECT_EQ(Ok(keys.get())->access_key_id, "assumed");
}

TEST(Service, BlanksOutSecretHeadersInAnyLetterCase) {
  const auto service = Ok(Service::Make({{"header.X-API-Key", "first"},
                                         {"header.X-Auth-Token", "second"},
                                         {"header.Authorization", "Bearer third"},
                                         {"header.Cookie", "id=fourth"},
                                         {"header.X-Tenant", "fifth"}}));
  EXPECT_EQ(service->Quotable("first second third id=fourth fifth"),
            "***** ****** ***** ********* fifth");
}

TEST(Service, RefusesATimeOutThatWouldEndEveryRequest) {
  for (const char* key : {"rest.client.connection-timeout-ms", "rest.client.socket-timeout-ms"}) {
    for (const char* value : {"0", "9223372036854775807"}) {
      EXPECT_THAT(Failure(Service::Make({{key, value}})), HasSubstr(key));
    }
  }
}

TEST(Service, TakesNothingButAnObjectForAReply) {
  const Service service({}, {});
  for (const char* body : {"[]", "null", R"("busy")"}) {
    EXPECT_THAT(Failure(service.Parse({}, {.status = 200, .body = body})),
                HasSubstr("not a JSON object"));
  }
}

}  // namespace
}  // namespace calve::catalog
