#include "io/remote_fixture.h"

namespace calve::io {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class GcsAndAzureTest : public RemoteTest {
 protected:
  void Open(ScriptedServer::Script script, bool azure) {
    server_ = std::make_unique<ScriptedServer>(std::move(script));
    const Settings settings({{"gcs.service.host", server_->url()},
                             {"gcs.oauth2.token", "the-token"},
                             {"adls.connection-string.acc", server_->url() + "/acc?sig=the-token"},
                             {"http-client.proxy-endpoint", ""}},
                            {});
    store_ = Ok((azure ? OpenAzureStore : OpenGcsStore)(*resources_, settings, provider_));
    root_ = azure ? "abfss://box@acc.dfs.core.windows.net/" : "gs://box/";
  }
  std::string Target(size_t request) { return server_->requests().at(request).target; }

  const std::shared_ptr<runtime::Resources> resources_ = runtime::MakeResources({});
  std::string root_;
};

TEST_F(GcsAndAzureTest, ReadEveryRange) {
  for (const bool azure : {false, true}) {
    Open(Faithful, azure);
    test::ExpectRightRanges(*store_, root_ + "digits", root_ + "empty");
  }
  // Azure has no ranges that count from the end.
  for (Request request : server_->requests())
    EXPECT_THAT(request.headers["range"], Not(HasSubstr("=-")));
}

TEST_F(GcsAndAzureTest, OnAzureATailThatIsAllOfAnObjectTakesOneRequest) {
  Open(Faithful, true);
  Ok(StartRead(*store_, root_ + "digits", {ByteRange::kTail, 10}).get());
  EXPECT_EQ(server_->requests().size(), 1);
}

TEST_F(GcsAndAzureTest, OnAzureARecordedSizeSavesARequestAndAWrongOneDoesNoHarm) {
  for (int64_t recorded = 0; recorded < 20; ++recorded) {
    SCOPED_TRACE(recorded);
    Open(Faithful, true);
    std::string memory(4, '.');
    ReadRequest request{.uri = root_ + "digits",
                        .range = {ByteRange::kTail, 4},
                        .destination = arrow::MutableBuffer::Wrap(memory.data(), memory.size()),
                        .recorded_size = recorded};
    const ReadResult read = Ok(AsFuture<Result<ReadResult>>([&](auto done) {
                                 store_->Read(std::move(request), std::move(done));
                               }).get());
    EXPECT_EQ(read.bytes->ToString(), "6789");
    EXPECT_EQ(read.object_size, 10);
    EXPECT_EQ(server_->requests().size() == 1, recorded == 10);
  }
}

TEST_F(GcsAndAzureTest, EscapeKeysOnce) {
  Open(Faithful, false);
  Read(root_ + "a%3A//../+ #?");
  EXPECT_EQ(Target(0), "/download/storage/v1/b/box/o/a%253A%2F%2F..%2F%2B%20%23%3F?alt=media");
  EXPECT_EQ(Header(0, "authorization"), "Bearer the-token");
  Open(Faithful, true);
  Read(root_ + "a%3A//../+ #?");
  EXPECT_EQ(Target(0), "/acc/box/a%253A//../%2B%20%23%3F?sig=the-token");
}

TEST_F(GcsAndAzureTest, ListEveryPageAndNoOtherReply) {
  const std::vector<std::string> pages[] = {
      {R"({"kind":"storage#objects","items":[{"name":"t/a"}],"nextPageToken":"m+"})", "{}",
       R"({"kind":"storage#objects","items":[{"name":"t/%20"}]})"},
      {"<EnumerationResults><Blobs><Blob><Name>t/a</Name></Blob></Blobs>"
       "<NextMarker>m+</NextMarker></EnumerationResults>",
       "<html/>",
       "<EnumerationResults><Blobs><Blob><Name Encoded=\"true\">t/%2520</Name></Blob></Blobs>"
       "<NextMarker/></EnumerationResults>"}};
  for (const bool azure : {false, true}) {
    Open(
        [bodies = pages[azure]](const Request&, size_t n) { return Answer(200, bodies.at(n), ""); },
        azure);
    EXPECT_THAT(Ok(StartList(*store_, root_ + "t").get()).names, ElementsAre("a", "%20"));
    EXPECT_THAT(Target(2), HasSubstr("=m%2B&prefix=t%2F"));
  }
}

TEST_F(GcsAndAzureTest, RenewVendedTokensThatAreRefusedAndQuoteNone) {
  for (const bool azure : {false, true}) {
    provider_ = RenewedCredentials(*resources_, [count = 0]() mutable {
      return Credentials{.token = "sig=secret" + std::to_string(++count)};
    });
    const Reply refusal = azure ? Error(403, "AuthenticationFailed", "<Message>secret3</Message>")
                                : Answer(401, R"({"error":{"message":"sig=secret3"}})", "");
    Open([refusal](const Request& request,
                   size_t n) { return n == 1 ? Faithful(request) : refusal; },
         azure);
    EXPECT_EQ(Read(root_ + "k"), "234");
    EXPECT_THAT(azure ? Target(1) : Header(1, "authorization"), HasSubstr("secret2"));
    const Status status = Start(root_ + "k").get().status();
    EXPECT_TRUE(IsAccessDenied(status));
    EXPECT_THAT(status.message(), AllOf(HasSubstr(root_ + "k"), Not(HasSubstr("secret"))));
  }
}

}  // namespace
}  // namespace calve::io
