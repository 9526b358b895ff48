#include <arrow/buffer.h>
#include <fmt/format.h>

#include <cstring>

#include "catalog/metadata_file.h"
#include "catalog/open.h"
#include "io/gzipped.h"
#include "io/open_store.h"
#include "io/temporary_folder.h"
#include "io/uri.h"
#include "support/results.h"

namespace calve::catalog {
namespace {

using test::Failure;
using test::Ok;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Files = std::map<std::string, std::string>;

const std::string kTable = "s3://b/t";
const std::string kHint = "version-hint.text";
const std::string kUuid = "0a1b2c3d-0000-4000-8000-000000000001";
const std::string kOtherUuid = "12345678-0000-4000-8000-000000000002";

std::string Metadata(int updated = 1, const std::string& uuid = kUuid,
                     const std::string& location = kTable) {
  return fmt::format(
      R"({{"format-version": 1, "table-uuid": "{0}", "location": "{1}", "last-updated-ms": {2},
           "last-column-id": 0, "schema": {{"type": "struct", "fields": []}}, "partition-spec": [],
           "current-snapshot-id": 1, "snapshots": [{{"snapshot-id": 1, "timestamp-ms": 1,
           "manifest-list": "{3}"}}]}})",
      uuid, location, updated, io::Join(location, "metadata/list.avro"));
}

// Metadata files with these stems, each newer than the one before.
Files Commits(const std::vector<std::string>& stems, Files others = {}) {
  int updated = 0;
  for (const std::string& stem : stems) others[stem + ".metadata.json"] = Metadata(++updated);
  return others;
}

struct MapStore final : io::Store {
  void Read(io::ReadRequest request, ReadCallback done) override {
    reads.push_back(request.uri);
    if (request.uri == broken) return done(Status::IOError(request.uri, ": broken"));
    const auto found = objects.find(request.uri);
    if (found == objects.end())
      return done((may_list ? io::NotFound : io::AccessDenied)(request.uri));
    const int64_t size = std::ssize(found->second);
    const io::ByteRange part = Clip(request.range, size);
    done(io::ReadResult{arrow::Buffer::FromString(found->second.substr(part.offset, part.length)),
                        part.offset, size});
  }

  void List(std::string folder, io::CallContext /*context*/, ListCallback done) override {
    ++lists;
    if (!may_list) return done(io::AccessDenied(folder));
    if (folder == broken) return done(Status::IOError(folder, ": broken"));
    std::vector<std::string> names;
    for (const auto& [uri, contents] : objects) {
      if (io::Parent(uri) == folder) names.emplace_back(io::BaseName(uri));
    }
    done(io::Listing{names});
  }

  io::AccessHints Hints(std::string_view /*uri*/) const override { return {}; }

  Files objects;
  std::string broken;
  bool may_list = true;
  std::vector<std::string> reads;
  int lists = 0;
};

class PathCatalogTest : public testing::Test {
 protected:
  void Fill(const Files& files, const std::string& folder = kTable + "/metadata") {
    store_->objects.clear();
    for (const auto& [name, contents] : files) store_->objects[io::Join(folder, name)] = contents;
  }

  Result<LoadedTable> Load(const std::string& location, std::vector<Relocation> relocations = {}) {
    notices_.clear();
    store_->reads.clear();
    return LoadTableByPath(store_, location,
                           {.relocations = std::move(relocations),
                            .on_notice = [this](const auto& line) { notices_.push_back(line); }});
  }

  std::string Opened(const std::string& location = kTable) {
    return std::string(io::BaseName(Ok(Load(location)).metadata_location));
  }

  std::shared_ptr<MapStore> store_ = std::make_shared<MapStore>();
  std::vector<std::string> notices_;
};

TEST_F(PathCatalogTest, AMetadataFileCostsOneRequest) {
  for (const char* name :
       {"v1.metadata.json", "v1.gz.metadata.json", "x.metadata.json.gz", "a.json"}) {
    for (const std::string& bytes : {Metadata(), test::Gzipped(Metadata())}) {
      Fill({{name, bytes}}, "s3a://b/t/metadata");
      EXPECT_THAT(Ok(Load(io::Join("s3a://b/t/metadata", name))).relocations, IsEmpty());
      EXPECT_EQ(store_->reads.size(), 1);
      EXPECT_EQ(store_->lists, 0);
      EXPECT_THAT(notices_, IsEmpty());
    }
  }
}

TEST_F(PathCatalogTest, AGoodHintMayHaveAnyForm) {
  using namespace std::string_literals;
  for (const std::string& hint :
       {"2"s, "2\n"s, " 2 \r\n"s,
        "\xEF\xBB\xBF"
        "2"s,
        "\xFF\xFE"
        "2\0\r\0\n\0"s,
        "002"s, "\"2\""s, "v2"s, "v2.metadata.json\n"s, "/old/metadata/v2.metadata.json"s}) {
    Fill(Commits({"v1", "v2", "v4"}, {{kHint, hint}}));
    EXPECT_EQ(Opened(), "v2.metadata.json") << hint;
    EXPECT_THAT(notices_, IsEmpty());
  }
}

TEST_F(PathCatalogTest, ChoosesTheCurrentFile) {
  struct Case {
    Files files;
    std::string opened;
    bool guessed;
  };
  const std::string packed = test::Gzipped(Metadata());
  for (const auto& [files, opened, guessed] : std::vector<Case>{
           {Commits({"v8", "v9", "v10", "v12"}, {{kHint, "8"}}), "v10.metadata.json", false},
           {Commits({"v4", "v5"}, {{kHint, "3"}}), "v5.metadata.json", false},
           {Commits({"v1"}, {{kHint, "1"}, {"v2.gz.metadata.json", packed}}), "v2.gz.metadata.json",
            false},
           {{{kHint, "1"}, {"v1.metadata.json.gz", packed}}, "v1.metadata.json.gz", false},
           {Commits({"v1"}, {{kHint, "1"}, {"v1.gz.metadata.json", packed}}), "v1.metadata.json",
            false},
           {Commits({"00001-a", "00002-b"}, {{kHint, "00001-a"}}), "00002-b.metadata.json", true},
           {Commits({"00001-a", "00002-b"}, {{kHint, "1"}}), "00002-b.metadata.json", true},
           {Commits({"00002-a", "00002-b"}, {{kHint, "00002-a"}}), "00002-a.metadata.json", false},
           {Commits({"v1", "v2", "00003-a"}, {{kHint, "1"}}), "00003-a.metadata.json", true},
           {Commits({"v7", "00000-a", "00001-b"}, {{kHint, "7"}}), "00001-b.metadata.json", true},
           {Commits({"00007-a", "v1"}, {{kHint, "1"}}), "v1.metadata.json", false},
           {Commits({"00007-a", "v1"}, {{kHint, "00007-a"}}), "v1.metadata.json", true},
           {Commits({"final", "00000-a"}, {{kHint, "final"}}), "00000-a.metadata.json", true},
           {Commits({"v1", kOtherUuid}, {{kHint, "1"}}), "v1.metadata.json", false},
           {Commits({"00001-a", "00002-b"}, {{kHint, "2"}}), "00002-b.metadata.json", false},
           {Commits({"v1", "vfinal"}, {{kHint, "final"}}), "vfinal.metadata.json", false},
           {Commits({"v9", "v10"}), "v10.metadata.json", true},
           {Commits({"v9", "v10"}, {{kHint, ""}}), "v10.metadata.json", true},
           {Commits({"v9", "v10"}, {{kHint, "no idea"}}), "v10.metadata.json", true},
           {Commits({"v9", "v10"}, {{kHint, "2"}}), "v10.metadata.json", true},
           {Commits({"99999-z", "100000-a"}), "100000-a.metadata.json", true},
           {Commits({"00001-a", "00001-b", "00002-c"}), "00002-c.metadata.json", true},
           {Commits({kOtherUuid, "v1"}), "v1.metadata.json", true},
           {Commits({"v2", "._v3"}, {{"v1.metadata.json", "{"}}), "v2.metadata.json", true},
           {Commits({"only"}), "only.metadata.json", true},
       }) {
    SCOPED_TRACE(testing::PrintToString(files));
    Fill(files);
    EXPECT_EQ(Opened(), opened);
    ASSERT_EQ(notices_.size(), guessed ? 1 : 0);
    if (guessed) {
      EXPECT_THAT(notices_[0], HasSubstr(opened));
    }
  }
}

TEST_F(PathCatalogTest, RefusesToGuess) {
  const std::string other = Metadata(9, kOtherUuid);
  for (const auto& [files, cause] : std::vector<std::pair<Files, std::string>>{
           {Commits({"00001-a", "00001-b"}), "neither has a higher version"},
           {Commits({"first", "second"}), "neither has a higher version"},
           {Commits({"0-a", "1-a", "2-a"}, {{"1-b.metadata.json", other}}), "different tables"},
           {Commits({"v2", "v3", "v4"}, {{"v1.metadata.json", other}}), "different tables"},
           {Commits({"v1", "v7"}, {{"v4.metadata.json", other}}), "different tables"},
           {Commits({"v4", "v5", "00000-a"}), "the second is newer"},
           {Commits({"v1", "v2"}, {{kHint, "3"}}), "names v3, but that metadata file is missing"},
           {Commits({"00001-a"}, {{kHint, "00001-b"}}), "names 00001-b"},
           {{{kHint, "1"}}, "names v1"},
       }) {
    Fill(files);
    EXPECT_THAT(Failure(Load(kTable)),
                AllOf(HasSubstr(kTable), HasSubstr(cause), HasSubstr("name the metadata file")));
  }
}

TEST_F(PathCatalogTest, NeverFallsBackToAnOlderVersion) {
  Fill(Commits({"v1"}, {{kHint, "1"}, {"v2.metadata.json", "{"}}));
  EXPECT_THAT(Failure(Load(kTable)), HasSubstr("v2.metadata.json"));
  Fill(Commits({"v1", "v2"}, {{kHint, "1"}}));
  for (const std::string& name : {kHint, std::string("v2.metadata.json")}) {
    store_->broken = io::Join("s3://b/t/metadata", name);
    EXPECT_EQ(Failure(Load(kTable)), store_->broken + ": broken");
  }
  store_->broken = kTable + "/metadata";
  EXPECT_EQ(Failure(Load(kTable)), store_->broken + ": broken");
}

TEST_F(PathCatalogTest, FollowsAHintWithoutTheRightToList) {
  store_->may_list = false;
  Fill(Commits({"v1"}, {{kHint, "1"}}));
  EXPECT_EQ(Opened(), "v1.metadata.json");
  EXPECT_THAT(notices_, IsEmpty());
  for (const char* later : {"v2", "v2.gz"}) {
    Fill(Commits({"v1", later, "v3"}, {{kHint, "1"}}));
    EXPECT_EQ(Opened(), "v3.metadata.json");
  }
}

TEST_F(PathCatalogTest, TakesAnyWayOfNamingTheFolder) {
  Fill(Commits({"v1"}, {{kHint, "1"}, {"odd", Metadata()}, {"list.avro", "Obj"}}));
  for (const char* ending : {"/", "//", "/metadata", "/metadata/", "/metadata/version-hint.text"}) {
    EXPECT_EQ(Opened(kTable + ending), "v1.metadata.json");
  }
  EXPECT_EQ(Opened(kTable + "/metadata/odd"), "odd");
  for (const std::string place : {"s3://b/none", "s3://b/t/metadata/list.avro"}) {
    EXPECT_THAT(Failure(Load(place)), HasSubstr(place + ": no Iceberg table"));
  }
  for (const char* table : {"s3://b/metadata", "s3://b/t.json", "s3://b"}) {
    Fill(Commits({"v1"}), io::Join(table, "metadata"));
    EXPECT_EQ(Opened(table), "v1.metadata.json");
  }
}

TEST_F(PathCatalogTest, ReadsACopyOnlyWhereItsManifestListIs) {
  const std::string file = "s3://c/copy/metadata/v1.metadata.json";
  Fill(Commits({"v1"}), "s3://c/copy/metadata");
  EXPECT_THAT(Ok(Load(file)).relocations, IsEmpty());
  EXPECT_THAT(notices_, IsEmpty());

  Fill(Commits({"v1"}, {{"list.avro", "Obj"}}), "s3://c/copy/metadata");
  const LoadedTable copy = Ok(Load(file, {{kTable + "/data", "s3://d"}}));
  EXPECT_THAT(copy.relocations, ElementsAre(testing::_, testing::FieldsAre(kTable, "s3://c/copy")));
  EXPECT_THAT(notices_, ElementsAre(AllOf(HasSubstr(kTable), HasSubstr("s3://c/copy"))));
  EXPECT_EQ(store_->reads.size(), 2);

  store_->broken = "s3://c/copy/metadata/list.avro";
  EXPECT_THAT(Failure(Load(file)), HasSubstr("broken"));
}

TEST_F(PathCatalogTest, TheCallersRelocationWinsAndCostsNoRequest) {
  Fill(Commits({"v1"}, {{"list.avro", "Obj"}}), "s3://b/t/copy/metadata");
  for (const char* table : {"s3://b/t", "s3://b/t/copy"}) {
    const LoadedTable loaded =
        Ok(Load(io::Join(table, "metadata/v1.metadata.json"), {{"s3a://b/t/", "s3://b/t/copy"}}));
    EXPECT_EQ(loaded.relocations.size(), 1);
    EXPECT_THAT(store_->reads, ElementsAre("s3://b/t/copy/metadata/v1.metadata.json"));
  }
  EXPECT_THAT(Failure(Load(kTable, {{"", "/x"}})), HasSubstr("empty side"));
}

TEST(PathCatalog, LocalPathsBecomeAbsoluteAndALinkIsNoCopy) {
  const test::TemporaryFolder folder;
  const std::string table = folder.path() + "/t";
  const std::string file =
      folder.Write("t/metadata/v1.metadata.json", Metadata(1, kUuid, "file:" + table));
  folder.Write("t/metadata/list.avro", "Obj");
  std::filesystem::create_directory_symlink(table, folder.path() + "/link");
  const auto store = io::OpenStore(runtime::MakeResources({}), io::Settings(Properties{}), nullptr);
  const StorageOptions options{.relocations = {{"gs://x", "./here"}},
                               .on_notice = [](const auto& line) { ADD_FAILURE() << line; }};

  const LoadedTable loaded = Ok(LoadTableByPath(store, std::filesystem::relative(file), options));
  EXPECT_EQ(loaded.metadata_location, file);
  EXPECT_THAT(loaded.relocations,
              ElementsAre(testing::FieldsAre("gs://x", std::filesystem::current_path() / "here")));
  Ok(LoadTableByPath(store, folder.path() + "/link/metadata/v1.metadata.json", options));
}

TEST(Gzip, InflatesEveryMemberUpToTheLimit) {
  const std::string text(100'000, 'x');
  const std::string packed = test::Gzipped(text);
  EXPECT_TRUE(IsGzip(packed));
  EXPECT_FALSE(IsGzip(text));
  EXPECT_EQ(Ok(Gunzip(packed + test::Gzipped("end"), 100'003)), text + "end");
  EXPECT_THAT(Failure(Gunzip(packed, 99'999)), HasSubstr("limit of 99999"));
  for (const std::string& bad :
       {packed.substr(0, packed.size() - 1), packed + "x", std::string()}) {
    EXPECT_THAT(Failure(Gunzip(bad, 1 << 20)), HasSubstr("damaged"));
  }
}

}  // namespace
}  // namespace calve::catalog
