#include <sys/stat.h>

#include "io/open_store.h"
#include "io/range_cases.h"
#include "io/relocate.h"
#include "io/temporary_folder.h"

namespace calve::io {
namespace {

using test::Failure;
using test::Ok;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LocalStoreTest : public testing::Test {
 protected:
  test::TemporaryFolder folder_;
  std::string digits_ = folder_.Write("a%20 #?:/digits", test::kDigits);
  std::shared_ptr<Store> store_ =
      OpenStore(runtime::MakeResources({}), Settings(Properties{}), nullptr);
};

TEST_F(LocalStoreTest, ReadsEveryRange) {
  test::ExpectRightRanges(*store_, digits_, folder_.Write("empty", ""));
  test::ExpectDestinationIsUsedAndReleased(*store_, digits_);
}

TEST_F(LocalStoreTest, TakesEverySpellingLiterallyAndCounts) {
  const auto recorder = std::make_shared<runtime::Recorder>();
  for (const char* start : {"", "file:", "file://", "FILE://", "file:///", "file://localhost"}) {
    EXPECT_EQ(Ok(ReadWhole(*store_, start + digits_, {{}, recorder}))->ToString(), test::kDigits);
  }
  EXPECT_EQ(recorder->Read().requests, 6);
  EXPECT_EQ(recorder->Read().bytes, 60);
}

TEST_F(LocalStoreTest, FailuresNameTheFile) {
  for (const std::string& missing : {digits_ + "x", digits_ + "/x", folder_.path()}) {
    const Status status = ReadWhole(*store_, missing).status();
    EXPECT_TRUE(IsNotFound(Within("elsewhere", status)));
    EXPECT_THAT(status.message(), HasSubstr(missing));
  }
  const std::string pipe = folder_.path() + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(Failure(ReadWhole(*store_, pipe)), HasSubstr("not a regular file"));
  EXPECT_THAT(Failure(ReadWhole(*store_, digits_ + '\0' + "x")), HasSubstr("NUL"));
  for (const ByteRange range : {ByteRange{-2, 1}, {0, -2}, {-1, -1}, {INT64_MAX, 1}}) {
    EXPECT_THAT(Failure(StartRead(*store_, digits_, range).get()), HasSubstr("cannot read"));
  }
}

TEST_F(LocalStoreTest, RefusesOtherSchemesByName) {
  for (const std::string scheme : {"hdfs", "viewfs", "ftp"}) {
    const Status status = ReadWhole(*store_, scheme + "://127.0.0.1/t").status();
    EXPECT_TRUE(status.IsNotImplemented());
    EXPECT_THAT(status.message(), AllOf(HasSubstr("'" + scheme + "'"), HasSubstr("a relocation")));
    EXPECT_TRUE(StartList(*store_, scheme + ":/t").get().status().IsNotImplemented());
  }
}

TEST_F(LocalStoreTest, BadS3SettingsFailOnlyS3) {
  store_ = OpenStore(runtime::MakeResources({}),
                     Settings(Properties{{"s3.endpoint", "ftp://127.0.0.1"}}), nullptr);
  EXPECT_EQ(Ok(ReadWhole(*store_, digits_))->size(), 10);
  EXPECT_THAT(Failure(ReadWhole(*store_, "s3://b/k")), HasSubstr("s3://b/k: s3.endpoint must"));
}

TEST_F(LocalStoreTest, ListsFilesOnly) {
  folder_.Write("b", "");
  folder_.Write("a", "");
  EXPECT_THAT(Ok(StartList(*store_, "file:" + folder_.path()).get()).names, ElementsAre("a", "b"));
  EXPECT_THAT(Ok(StartList(*store_, folder_.path() + "/none").get()).names, IsEmpty());
  EXPECT_THAT(Ok(StartList(*store_, digits_).get()).names, IsEmpty());
}

TEST_F(LocalStoreTest, StoppedCallsAreCancelled) {
  std::stop_source source;
  source.request_stop();
  EXPECT_TRUE(ReadWhole(*store_, digits_, {source.get_token()}).status().IsCancelled());
  EXPECT_TRUE(
      StartList(*store_, folder_.path(), {source.get_token()}).get().status().IsCancelled());
}

TEST_F(LocalStoreTest, RelocationCoversReadsListsAndHints) {
  const auto moved = Relocate(store_, {{"hdfs://host/t", folder_.path()}});
  folder_.Write("f", "moved");
  EXPECT_EQ(Ok(ReadWhole(*moved, "hdfs://host/t/f"))->ToString(), "moved");
  EXPECT_THAT(Ok(StartList(*moved, "hdfs://host/t").get()).names, ElementsAre("f"));
  EXPECT_EQ(moved->Hints("hdfs://host/t/f").useful_read_ahead, 4 << 20);
}

TEST(Relocation, MatchesWholeSegmentsOfAnySpelling) {
  struct Case {
    std::string from, uri, expected;
  };
  for (const auto& [from, uri, expected] : std::vector<Case>{
           {"s3://b/t", "s3://b/t/f", "/new/f"},
           {"s3://b/t/", "s3a://b/t/f", "/new/f"},
           {"s3n://b/t", "s3://b/t", "/new"},
           {"s3://b/t", "s3://b/t//a%20 b/../f", "/new//a%20 b/../f"},
           {"s3://b/t", "s3://b/t2/f", "s3://b/t2/f"},
           {"s3://b/t", "gs://b/t/f", "gs://b/t/f"},
           {"s3://", "s3a://b/f", "/new/b/f"},
           {"file:/t", "/t/f", "/new/f"},
           {"/t", "file:///t/f", "/new/f"},
           {"/", "file:/t/f", "/new/t/f"},
           {"./t", "t/f", "/new/f"},
           {"t/", "./t/f", "/new/f"},
           {"t", "file://t/f", "/new/f"},
           {"t", "/t/f", "/t/f"},
           {".", "t/f", "/new/t/f"},
           {".", "/t/f", "/t/f"},
           {"./", "s3://b/f", "s3://b/f"},
       }) {
    EXPECT_EQ(Relocated({{from, "/new/"}}, uri), expected) << from << " on " << uri;
  }
}

TEST(Relocation, LongestPrefixWinsAndAppliesOnce) {
  const std::vector<Relocation> all = {{"/t/data", "/t/x"}, {"file:///t/", "/a"}, {"/", "/b"}};
  EXPECT_EQ(Relocated(all, "/t/data/f"), "/t/x/f");
  EXPECT_EQ(Relocated(all, "/t/metadata/f"), "/a/metadata/f");
}

}  // namespace
}  // namespace calve::io
