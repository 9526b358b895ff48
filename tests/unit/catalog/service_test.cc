#include "catalog/service.h"

#include "io/blocking.h"
#include "support/results.h"

namespace calve::catalog {
namespace {

using test::Failure;
using test::Ok;
using testing::HasSubstr;

// Stands for a pool whose every thread waits for a signed request.
struct TakenThreads final : runtime::Executor {
  void Submit(std::function<void()> job) override {
    ADD_FAILURE() << "this job would never run";
    job();
  }
};

TEST(AwaitCredentials, GetsCredentialsWhileTheRuntimesThreadsWaitForThem) {
  const runtime::Resources resources{.clock = std::make_shared<runtime::SteadyClock>(),
                                     .blocking = std::make_shared<TakenThreads>(),
                                     .waiting = runtime::MakeThreadPool(1)};
  const auto provider =
      io::RenewedCredentials(resources, [] { return io::Credentials{"assumed"}; });
  EXPECT_EQ(Ok(io::AwaitCredentials(*provider))->access_key_id, "assumed");
}

TEST(Service, BlanksOutSecretHeadersInAnyLetterCase) {
  const auto service = Ok(MakeService({}, io::Settings({{"header.X-API-Key", "first"},
                                                        {"header.X-Auth-Token", "second"},
                                                        {"header.Authorization", "Bearer third"},
                                                        {"header.Cookie", "id=fourth"},
                                                        {"header.X-Tenant", "fifth"}})));
  EXPECT_EQ(service->Quotable("first second third id=fourth fifth"),
            "***** ****** ***** ********* fifth");
}

TEST(Service, ForgetsOldSecretsButNotThoseOfItsSettings) {
  io::Service service({}, {{"token", "lasting"}});
  for (int i = 0; i < 1000; ++i) service.NoteSecrets({{"token", "<t" + std::to_string(i) + ">"}});
  EXPECT_EQ(service.Quotable("lasting <t0> <t999>"), "******* <t0> ******");
}

TEST(Service, TakesAnHourForATokenOfNoStatedLifetime) {
  const io::Service service(io::Transport{});
  const io::HttpResponse reply{.status = 200, .body = R"({"access_token": "a"})"};
  EXPECT_EQ(Ok(service.ParseToken({}, reply, "")).lifetime, 3600);
}

TEST(AwsIdentity, NamesTheSettingsOfItsService) {
  const io::Settings settings(Properties{{"glue.region", "s3.x/y"}});
  EXPECT_THAT(Failure(io::ParseAwsIdentity(settings, "glue")),
              HasSubstr("glue.region is 's3.x/y'"));
}

TEST(Service, RefusesATimeOutThatWouldEndEveryRequest) {
  for (const char* key : {"rest.client.connection-timeout-ms", "rest.client.socket-timeout-ms"}) {
    for (const char* value : {"0", "9223372036854775807"}) {
      EXPECT_THAT(Failure(MakeService({}, io::Settings(Properties{{key, value}}))), HasSubstr(key));
    }
  }
}

TEST(Service, TakesNothingButAnObjectForAReply) {
  const io::Service service(io::Transport{});
  for (const char* body : {"[]", "null", R"("busy")"}) {
    EXPECT_THAT(Failure(service.Parse({}, {.status = 200, .body = body})),
                HasSubstr("not a JSON object"));
  }
}

}  // namespace
}  // namespace calve::catalog
