#include <sys/socket.h>

#include <array>
#include <latch>

#include "io/http/range_receiver.h"
#include "io/remote_fixture.h"

namespace calve::io {
namespace {

using test::Failure;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using S3Test = RemoteTest;

Reply Page(const std::string& contents) {
  return Answer(200, "<ListBucketResult>" + contents + "</ListBucketResult>", "");
}

TEST_F(S3Test, ReadsEveryRangeWithOneRequestOnOneConnection) {
  Serve(Faithful);
  test::ExpectRightRanges(*store_, kUri, "s3a://bucket/empty");
  EXPECT_EQ(server_->requests().size(), 24);
  EXPECT_EQ(server_->connections(), 1);
  test::ExpectDestinationIsUsedAndReleased(*store_, kUri);
}

TEST_F(S3Test, ReadsEveryRangeFromOddServers) {
  const auto with_416 = [](const std::string& more) {
    return [more](const Request& request, size_t) {
      Reply reply = Faithful(request);
      if (!reply.bytes.starts_with("HTTP/1.1 416")) return reply;
      return Error(416, "InvalidRange", fmt::format(fmt::runtime(more), ObjectOf(request).size()));
    };
  };
  const std::map<std::string, ScriptedServer::Script> servers = {
      {"ignores Range",
       [](const Request& request, size_t) { return Answer(200, ObjectOf(request), ""); }},
      {"ignores Range, in chunks",
       [](const Request& request, size_t) {
         std::string bytes = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
         for (const char c : ObjectOf(request)) bytes += fmt::format("1\r\n{}\r\n", c);
         return Reply{bytes + "0\r\n\r\n"};
       }},
      {"416 with the size in its body", with_416("<ActualObjectSize>{}</ActualObjectSize>")},
      {"416 with no size", with_416("")},
  };
  for (const auto& [name, script] : servers) {
    SCOPED_TRACE(name);
    Serve(script);
    test::ExpectRightRanges(*store_, kUri, "s3://bucket/empty");
  }
}

TEST_F(S3Test, LeavesTheRestOfAnObjectThatWasNotAskedFor) {
  // The body never ends, so only a client that stops listening can succeed.
  Serve([](const Request&, size_t) {
    return Reply{"HTTP/1.1 200 OK\r\nContent-Length: 9000000000\r\n\r\n01234" +
                 std::string(1 << 20, 'x')};
  });
  const ReadResult read = Ok(Start().get());
  EXPECT_EQ(read.bytes->ToString(), "234");
  EXPECT_EQ(read.object_size, 9'000'000'000);
}

TEST(RangeReceiver, HoldsLittleOfALargeObjectOfUnknownSize) {
  constexpr int64_t kPieces = 1000;
  const std::string piece = "0123456789" + std::string(65'526, 'x');
  const int64_t size = kPieces * std::ssize(piece);
  HttpResponse response;
  response.status = 200;
  response.headers = {{"transfer-encoding", "chunked"}};
  const arrow::MemoryPool& pool = *arrow::default_memory_pool();
  for (const auto& [range, expected] :
       {std::pair{ByteRange{size / 2 - 2, 5}, "xx012"}, {{ByteRange::kTail, 5}, "xxxxx"}}) {
    RangeReceiver receiver(range, Ok(arrow::AllocateBuffer(range.length)));
    const int64_t before = pool.bytes_allocated();
    for (int64_t i = 0; i < kPieces; ++i) ASSERT_TRUE(receiver.Take(response, piece));
    EXPECT_LT(pool.bytes_allocated() - before, size / 100);
    const ReadResult read = Ok(receiver.Finish(response));
    EXPECT_EQ(read.bytes->ToString(), expected);
    EXPECT_EQ(read.object_size, size);
  }
}

TEST_F(S3Test, EscapesKeysOnceAndNeverTidiesThem) {
  Serve(Faithful);
  for (const auto& [key, sent] :
       std::map<std::string, std::string>{{"t=1%3A2/a+b c#?", "t%3D1%253A2/a%2Bb%20c%23%3F"},
                                          {"/a//b/./c/../\xC3\xA9~", "/a//b/./c/../%C3%A9~"}}) {
    EXPECT_EQ(Read("s3n://bucket/" + key), "234");
    EXPECT_EQ(server_->requests().back().target, "/bucket/" + sent);
  }
}

TEST_F(S3Test, SignsWithTheTokenUnlessAnonymous) {
  Serve(Faithful, {{"s3.region", "eu-west-1"}});
  Read();
  EXPECT_THAT(Header(0, "authorization"),
              AllOf(HasSubstr("AWS4-HMAC-SHA256 Credential=the-id/"),
                    HasSubstr("/eu-west-1/s3/aws4_request"), HasSubstr("x-amz-security-token")));
  EXPECT_EQ(Header(0, "x-amz-security-token"), "the-token");

  Serve(Faithful, {{"s3.anonymous", "True"}});
  Read();
  EXPECT_EQ(Header(0, "authorization") + Header(0, "x-amz-security-token"), "");
}

TEST_F(S3Test, PutsTheBucketInTheHostAndGoesThroughAProxy) {
  Serve(Faithful);
  Connect(server_->url(), {{"s3.endpoint", "http://store.invalid"},
                           {"s3.path-style-access", "false"},
                           {"s3.proxy-uri", server_->url()}});
  EXPECT_EQ(Read("s3://bucket/a/../b"), "234");
  EXPECT_EQ(server_->requests().at(0).target, "http://bucket.store.invalid/a/../b");
}

TEST_F(S3Test, RetriesPassingFaultsAndGivesUpOnLastingOnes) {
  const std::string head = "HTTP/1.1 206 OK\r\nContent-Range: bytes 2-4/10\r\n";
  const std::map<std::string, Reply> faults = {
      {"HTTP 503 SlowDown", Error(503, "SlowDown")},
      {"HTTP 500", Answer(500, "<html>", "")},
      {"HTTP 429", Answer(429, "", "")},
      {"RequestTimeout", Error(400, "RequestTimeout")},
      {"reset", {head, Reply::Then::kReset}},
      {"hung up without a reply", {"", Reply::Then::kClose}},
      {"cut short", {head + "Content-Length: 3\r\n\r\nx", Reply::Then::kClose}},
      {"ends at byte 3, not 5", {head + "\r\nx", Reply::Then::kClose}},
      {"ends at byte 4, not 5", Answer(206, "xx", "Content-Range: bytes 2-3/10\r\n")},
      {"starts at byte 3, not 2", Answer(206, "xxx", "Content-Range: bytes 3-5/10\r\n")},
      {"Content-Range, 'bytes 2-4/*'", Answer(206, "xxx", "Content-Range: bytes 2-4/*\r\n")},
      {"Content-Range, ''", Answer(206, "xxx", "")},
      {"how long", {"HTTP/1.1 200 OK\r\n\r\nxxxxxx", Reply::Then::kClose}},
      {"HTTP 204", Answer(204, "", "")},
      {"HTTP 416", Answer(416, "", "Content-Range: bytes */10\r\n")},
  };
  for (const auto& entry : faults) {
    SCOPED_TRACE(entry.first);
    const auto script = [&entry](const Request& request, size_t number) {
      return number < 4 ? entry.second : Faithful(request);
    };
    Serve(script);
    EXPECT_EQ(Read(), "234");
    EXPECT_EQ(metrics().requests, 5);
    EXPECT_EQ(metrics().retries, 4);

    Serve(script, {{"s3.retry.num-retries", "2"}});
    EXPECT_THAT(Failure(Start().get()),
                AllOf(HasSubstr(kUri), HasSubstr(entry.first), HasSubstr("after 3 attempts")));
  }
}

// The faithful reply for this version of the object, less its last `cut` bytes.
Reply Versioned(const Request& request, const std::string& etag, size_t cut = 0) {
  std::string bytes = Faithful(request).bytes;
  bytes.insert(bytes.find("\r\n") + 2, "ETag: " + etag + "\r\n");
  bytes.resize(bytes.size() - cut);
  return {bytes, cut > 0 ? Reply::Then::kClose : Reply::Then::kStayOpen};
}

TEST_F(S3Test, ResumesARangeWhereItBrokeOff) {
  struct Case {
    ByteRange range;
    std::string bytes, second, third;
  };
  for (const auto& [range, bytes, second, third] :
       std::vector<Case>{{{2, 5}, "23456", "bytes=4-6", "bytes=6-6"},
                         {{}, "0123456789", "bytes=7-9", "bytes=9-9"},
                         {{ByteRange::kTail, 6}, "456789", "bytes=7-9", "bytes=9-9"}}) {
    Serve([](const Request& request, size_t number) {
      return Versioned(request, "a", std::array{3, 1, 0}.at(number));
    });
    EXPECT_EQ(Ok(StartRead(*store_, kUri, range, context_).get()).bytes->ToString(), bytes);
    EXPECT_EQ(Header(1, "range"), second);
    EXPECT_EQ(Header(2, "range"), third);
    EXPECT_EQ(metrics().bytes, std::ssize(bytes));
  }
}

TEST_F(S3Test, NeverJoinsTwoVersionsOfAnObject) {
  for (const std::string old : {"old", "W/new", ""}) {
    Serve([old](const Request& request, size_t number) {
      if (number > 0) return Versioned(request, old == "old" ? "new" : old);
      Reply reply = Versioned(request, old, 1);
      reply.bytes.back() = 'x';
      return reply;
    });
    EXPECT_EQ(Read(), "234") << old;
  }
}

TEST_F(S3Test, ARangeThatGetsSomewhereKeepsItsRetries) {
  static constexpr int64_t kPiece = 100'000;
  static constexpr int64_t kSize = 5 * kPiece;
  Serve(
      [](const Request&, size_t number) {
        const int64_t first = static_cast<int64_t>(number) * kPiece;
        return Reply{fmt::format("HTTP/1.1 206 OK\r\nETag: a\r\nContent-Length: {}\r\n"
                                 "Content-Range: bytes {}-{}/{}\r\n\r\n{}",
                                 kSize - first, first, kSize - 1, kSize,
                                 std::string(kPiece, test::kDigits.at(number))),
                     Reply::Then::kClose};
      },
      {{"s3.retry.num-retries", "1"}});
  const std::string bytes = Ok(ReadWhole(*store_, kUri))->ToString();
  ASSERT_EQ(bytes.size(), kSize);
  for (int piece = 0; piece < 5; ++piece) {
    EXPECT_TRUE(bytes.substr(piece * kPiece, kPiece) == std::string(kPiece, test::kDigits[piece]));
  }
}

TEST_F(S3Test, EndsAnAttemptThatStalls) {
  const std::string half = Faithful({.headers = {{"range", "bytes=2-4"}}}).bytes;
  for (const std::string& sent : {std::string(), half.substr(0, half.size() - 1)}) {
    Serve([sent](const Request&, size_t) { return Reply{sent}; },
          {{"s3.request-timeout", "0.02"}, {"s3.retry.num-retries", "1"}});
    EXPECT_THAT(Failure(Start().get()), HasSubstr("stalled for 0.02 s; gave up after 2 attempts"));
  }
}

TEST_F(S3Test, SoonGivesUpOnARefusedConnection) {
  const Descriptor closed(socket(AF_INET, SOCK_STREAM, 0));
  const std::string endpoint = test::BindToLoopback(closed);
  Connect(endpoint);
  EXPECT_THAT(Failure(Start().get()), AllOf(HasSubstr(kUri), HasSubstr("after 5 attempts"),
                                            HasSubstr(endpoint), HasSubstr("s3.endpoint")));
}

TEST_F(S3Test, RefusalsFailAtOnceWithARemedyAndNoSecret) {
  const std::string echo = "<Message>the-secret and the-token\nare wrong</Message>";
  const std::map<std::string, Reply> refusals = {
      {"credentials from s3.access-key-id", Error(403, "AccessDenied", echo)},
      {"no such object", Error(404, "NoSuchKey")},
      {"bucket's name", Error(404, "NoSuchBucket")},
      {"renew the credentials", Error(400, "ExpiredToken", echo)},
      {"clock", Error(403, "RequestTimeTooSkewed")},
      {"HTTP 302; check s3.endpoint", Answer(302, "", "Location: /elsewhere\r\n")},
      {"HTTP 301; check s3.endpoint", Answer(301, "", "x-amz-bucket-region: a/b\r\n")},
  };
  for (const auto& entry : refusals) {
    Serve([&entry](const Request&, size_t) { return entry.second; });
    const Status status = Start().get().status();
    EXPECT_THAT(status.message(),
                AllOf(HasSubstr(kUri), HasSubstr(entry.first), Not(HasSubstr("\n")),
                      Not(HasSubstr("the-secret")), Not(HasSubstr("the-token"))));
    EXPECT_EQ(IsNotFound(status), entry.first == "no such object");
    EXPECT_EQ(IsAccessDenied(status), entry.first.starts_with("credentials"));
    EXPECT_EQ(server_->requests().size(), 1);
  }
}

TEST_F(S3Test, SendsNothingForAMalformedLocation) {
  Serve(Faithful);
  for (const char* uri : {"s3:/bucket/key", "s3:///key", "s3://a?b/key", "s3://../key",
                          "s3://id:the-secret@bucket/key"}) {
    EXPECT_THAT(Failure(Start(uri).get()),
                AllOf(HasSubstr("expected s3://BUCKET/KEY"), Not(HasSubstr("the-secret"))));
  }
  EXPECT_TRUE(IsNotFound(Start("s3://bucket/").get().status()));
  EXPECT_EQ(server_->connections(), 0);
}

TEST_F(S3Test, LearnsEachBucketsRegionOnce) {
  for (const Reply& moved :
       {Answer(301, "", "X-Amz-Bucket-Region: eu-north-1\r\n"),
        Error(400, "AuthorizationHeaderMalformed", "<Region>eu-north-1</Region>")}) {
    Serve([moved](const Request& request, size_t) {
      const char* region = request.target.starts_with("/far/") ? "/eu-north-1/" : "/us-east-1/";
      const bool right = request.headers.at("authorization").find(region) != std::string::npos;
      return right ? Faithful(request) : moved;
    });
    EXPECT_EQ(Read("s3://far/a") + Read("s3://far/b") + Read("s3://near/c"), "234234234");
    EXPECT_EQ(metrics().requests, 4);
  }
}

TEST_F(S3Test, RenewsCredentialsThatTheStoreFindsExpired) {
  provider_ = RenewedCredentials(*runtime::MakeResources({}), [count = 0]() mutable {
    return Credentials{"id", "secret", "token" + std::to_string(++count)};
  });
  Serve([](const Request& request, size_t number) {
    return number == 1 ? Faithful(request) : Error(400, "ExpiredToken");
  });
  EXPECT_EQ(Read(), "234");
  EXPECT_EQ(Header(1, "x-amz-security-token"), "token2");
  EXPECT_THAT(Failure(Start().get()), HasSubstr("ExpiredToken"));
  EXPECT_EQ(metrics().requests, 4);
}

TEST_F(S3Test, ListsEveryPage) {
  const std::vector<Reply> pages = {
      Page("<EncodingType>url</EncodingType><Contents><Key>a+b/</Key></Contents>"
           "<Contents><Key>a+b/x%2B+y</Key></Contents><IsTruncated>true</IsTruncated>"
           "<CommonPrefixes><Prefix>a+b/sub/</Prefix></CommonPrefixes>"
           "<NextContinuationToken>t/+=</NextContinuationToken>"),
      Answer(200, "<ListBucketResult><Contents><Key>a b/cut</Key></Contents>", ""),
      Page("<Contents><Key>a b/%20&amp;+</Key></Contents><IsTruncated>false</IsTruncated>")};
  Serve([pages](const Request&, size_t number) { return pages.at(number); });
  EXPECT_THAT(Ok(StartList(*store_, "s3://bucket/a b").get()).names, ElementsAre("x+ y", "%20&+"));
  EXPECT_EQ(server_->requests().at(2).target,
            "/bucket/?continuation-token=t%2F%2B%3D&delimiter=%2F&encoding-type=url&list-type=2"
            "&prefix=a%20b%2F");
}

TEST_F(S3Test, NeverGivesAShortListing) {
  const std::string more = "<IsTruncated>true</IsTruncated>";
  const std::map<std::string, Reply> replies = {
      {"incomplete", Page(more)},
      {"circle", Page(more + "<NextContinuationToken>t</NextContinuationToken>")},
      {"does not hold the bucket", Error(404, "NoSuchKey")},
      {"not a listing", Answer(200, "<html/>", "")}};
  for (const auto& entry : replies) {
    Serve([&entry](const Request&, size_t) { return entry.second; });
    EXPECT_THAT(Failure(StartList(*store_, "s3://bucket/t").get()),
                AllOf(HasSubstr("s3://bucket/t"), HasSubstr(entry.first)));
  }
}

TEST_F(S3Test, FillsItsConnectionsAndReusesThem) {
  constexpr int kConnections = 64;
  std::latch all_in_flight(kConnections);
  Serve(
      [&](const Request& request, size_t number) {
        if (number < kConnections) all_in_flight.arrive_and_wait();
        return Faithful(request);
      },
      {{"s3.max-connections", std::to_string(kConnections)}});
  std::vector<std::future<Result<ReadResult>>> reads(1000);
  for (auto& read : reads) read = Start();
  for (auto& read : reads) EXPECT_EQ(Ok(read.get()).bytes->ToString(), "234");
  EXPECT_EQ(server_->connections(), kConnections);
  EXPECT_EQ(metrics().requests, 1000);
  EXPECT_EQ(metrics().bytes, 3000);
  server_.reset();
}

TEST_F(S3Test, QueuesFirstInFirstOut) {
  Serve(Faithful, {{"s3.max-connections", "1"}});
  std::future<Result<ReadResult>> last;
  for (int i = 0; i < 20; ++i) last = Start(fmt::format("s3://b/{}", i));
  Ok(last.get());
  for (int i = 0; i < 20; ++i) EXPECT_EQ(server_->requests().at(i).target, fmt::format("/b/{}", i));
}

TEST_F(S3Test, ConsumersTakeTurnsAndEachGetsItsEarliestFirst) {
  std::latch all_queued(1);
  Serve(
      [&](const Request& request, size_t /*number*/) {
        all_queued.wait();
        return Faithful(request);
      },
      {{"s3.max-connections", "1"}});
  std::vector<std::future<Result<ReadResult>>> reads;
  for (const int name : {10, 13, 12, 11, 22, 21}) {
    context_.rank = {static_cast<uintptr_t>(name / 10), {name % 10}};
    reads.push_back(Start(fmt::format("s3://b/{}", name)));
  }
  all_queued.count_down();
  for (auto& read : reads) Ok(read.get());
  std::string order;
  for (const Request& request : server_->requests()) order += request.target.substr(2);
  EXPECT_EQ(order, "/10/21/11/22/12/13");
  server_.reset();
}

TEST_F(S3Test, StopsRequestsInFlightAndQueuedButNotOthers) {
  Serve([](const Request& request, size_t number) { return number ? Faithful(request) : Reply{}; },
        {{"s3.max-connections", "1"}});
  auto in_flight = Start();
  auto queued = Start();
  auto other = StartRead(*store_, kUri);
  server_->AwaitRequests(1);
  stop_.request_stop();
  EXPECT_TRUE(in_flight.get().status().IsCancelled());
  EXPECT_TRUE(queued.get().status().IsCancelled());
  EXPECT_TRUE(Start().get().status().IsCancelled());
  EXPECT_EQ(Ok(other.get()).object_size, 10);
  EXPECT_EQ(metrics().requests, 1);
}

TEST_F(S3Test, StopsARequestThatWaitsToRetry) {
  Serve([](const Request& request,
           size_t number) { return number ? Faithful(request) : Error(503, "SlowDown"); },
        {{"s3.max-connections", "1"},
         {"s3.retry.min-wait-ms", "100000000"},
         {"s3.retry.max-wait-ms", "100000000"}});
  auto waiting = Start();
  // With one connection, this ends only after the first attempt has.
  EXPECT_EQ(Read(), "234");
  stop_.request_stop();
  EXPECT_TRUE(waiting.get().status().IsCancelled());
}

TEST_F(S3Test, DestructionCancelsWhatIsUnderWay) {
  Serve(Stall);
  auto read = Start();
  server_->AwaitRequests(1);
  store_.reset();
  EXPECT_TRUE(read.get().status().IsCancelled());
}

TEST_F(S3Test, ACallbackMayDestroyTheStore) {
  Serve(Stall);
  auto other = StartRead(*store_, kUri);
  store_->Read({.uri = kUri, .context = context_},
               [&](const Result<ReadResult>&) { store_.reset(); });
  server_->AwaitRequests(2);
  stop_.request_stop();
  EXPECT_TRUE(other.get().status().IsCancelled());
  EXPECT_EQ(store_, nullptr);
}

}  // namespace
}  // namespace calve::io
