#include "plan/delete_index.h"

#include <random>

#include "format/literal_binary.h"
#include "format/metadata_columns.h"
#include "support/results.h"

namespace calve::plan {
namespace {

using format::Content;
using format::ContentFile;
using format::Literal;
using format::TypeId;
using test::Failure;
using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr int32_t kId = 1;
constexpr int32_t kDropped = 7;
enum Spec : uint8_t { kPlain, kById, kByIdAgain, kVoid };

struct File : ContentFile {
  File(Content kind, std::string name, int64_t number) {
    content = kind;
    path = std::move(name);
    sequence_number = number;
    record_count = 10;
    if (kind == Content::kEqualityDeletes) equality_ids = {kId};
  }
  File& In(Spec spec, Literal value) {
    spec_id = spec;
    partition = {std::move(value)};
    return *this;
  }
  File& For(const std::string& data) {
    referenced_data_file = data;
    return *this;
  }
  File& Paths(const std::string& lower, const std::string& upper) {
    metrics = {
        {.field_id = format::kDeletePathColumnId, .lower_bound = lower, .upper_bound = upper}};
    return *this;
  }
  File& Keys(int64_t lower, int64_t upper, int64_t nulls = 0, int32_t id = kId,
             TypeId written_as = TypeId::kLong) {
    const auto bound = [&](int64_t value) {
      return format::LiteralToBinary(*format::Primitive(written_as), Literal::Integer(value));
    };
    if (content == Content::kEqualityDeletes) equality_ids = {id};
    metrics = {{id, {}, 10, nulls, {}, bound(lower), bound(upper)}};
    return *this;
  }
};

File Data(std::string path, int64_t number = 1) {
  return {Content::kData, std::move(path), number};
}
File Positions(std::string path, int64_t number = 2) {
  return {Content::kPositionDeletes, std::move(path), number};
}
File Equalities(std::string path, int64_t number = 2) {
  return {Content::kEqualityDeletes, std::move(path), number};
}
File Vector(std::string path, int64_t number = 2) {
  File file = Positions(std::move(path), number);
  file.format = format::FileFormat::kPuffin;
  return file;
}

Result<task::DeleteList> MatchList(const File& data, const std::vector<File>& deletes,
                                   bool prune = true) {
  const format::TypePtr type = format::Primitive(TypeId::kLong);
  task::ScanContext context{.schema = Ok(format::Schema::Make({{kId, "id", type}})),
                            .dropped_columns = {{kDropped, "old", type}},
                            .prune = prune};
  context.specs[kPlain] = std::make_shared<format::PartitionSpec>();
  for (const Spec id : {kById, kByIdAgain, kVoid}) {
    const auto transform = format::Transform::Parse(id == kVoid ? "void" : "identity");
    context.specs[id] = std::make_shared<format::PartitionSpec>(
        format::PartitionSpec{id, {{kId, 1000, "p", transform, type}}});
  }
  std::vector<format::ContentFilePtr> files;
  files.reserve(deletes.size());
  for (const File& file : deletes) files.push_back(std::make_shared<ContentFile>(file));
  ARROW_ASSIGN_OR_RAISE(const DeleteIndex index,
                        DeleteIndex::Make(files, std::make_shared<task::ScanContext>(context)));
  return index.Match(data);
}

Result<std::vector<std::string>> Match(const File& data, const std::vector<File>& deletes,
                                       bool prune = true) {
  ARROW_ASSIGN_OR_RAISE(const task::DeleteList matches, MatchList(data, deletes, prune));
  std::vector<std::string> paths;
  paths.reserve(matches.size());
  for (const auto& file : matches) paths.push_back(file->path);
  return paths;
}

TEST(DeleteIndex, OnlyEqualityDeletesMustBeStrictlyNewer) {
  EXPECT_THAT(Ok(Match(Data("d", 5), {Equalities("e6", 6), Equalities("e5", 5), Positions("p5", 5),
                                      Positions("p4", 4), Positions("n5", 5).For("d"),
                                      Positions("n4", 4).For("d"), Vector("v4", 4).For("d")})),
              UnorderedElementsAre("e6", "p5", "n5"));
  EXPECT_THAT(Ok(Match(Data("d", 5), {Vector("v5", 5).For("d")})), ElementsAre("v5"));
}

TEST(DeleteIndex, NeedsTheSameSpecAndPartitionUnlessEqualitiesAreGlobal) {
  const Literal one = Literal::Integer(1);
  EXPECT_THAT(
      Ok(Match(Data("d").In(kById, one),
               {Equalities("same").In(kById, one), Equalities("null").In(kById, {}),
                Equalities("other spec").In(kByIdAgain, one), Equalities("global"),
                Equalities("void").In(kVoid, {}), Positions("p same").In(kById, one),
                Positions("p other").In(kById, Literal::Integer(2)), Positions("p plain")})),
      UnorderedElementsAre("same", "global", "void", "p same"));
}

TEST(DeleteIndex, AVectorReplacesThePositionDeletesOfItsFileAlone) {
  const std::vector<File> deletes = {Positions("shared"), Positions("named").For("a"),
                                     Vector("v", 3).For("a"), Equalities("e")};
  EXPECT_THAT(Ok(Match(Data("a"), deletes)), UnorderedElementsAre("v", "e"));
  EXPECT_THAT(Ok(Match(Data("b"), deletes)), UnorderedElementsAre("shared", "e"));
}

TEST(DeleteIndex, PathBoundsMayBeCut) {
  const std::vector<File> deletes = {
      Positions("whole").Paths("dir/m1", "dir/m1"), Positions("cut").Paths("dir/", "dir/"),
      Positions("range").Paths("dir/a", "dir/m"),   Positions("crossed").Paths("z", "a"),
      Positions("other").Paths("dir/m2", "dir/m2"), Positions("below").Paths("dir/a", "dir/l"),
      Positions("above").Paths("dir/n", "dir/z"),   Positions("prefix").For("dir/")};
  EXPECT_THAT(Ok(Match(Data("dir/m1"), deletes)),
              UnorderedElementsAre("whole", "cut", "range", "crossed"));
  EXPECT_THAT(Ok(Match(Data("dir/m1").In(kById, {}), {deletes[1]})), IsEmpty());
}

TEST(DeleteIndex, EqualityDeletesAreRuledOutByTheirKeysAlone) {
  const std::vector<File> deletes = {Equalities("apart").Keys(21, 30),
                                     Equalities("touching").Keys(0, 10, 0, kId, TypeId::kInt),
                                     Equalities("nulls").Keys(21, 30, 1),
                                     Equalities("crossed").Keys(40, 30),
                                     Equalities("dropped").Keys(21, 30, 0, kDropped),
                                     Equalities("unknown")};
  EXPECT_THAT(Ok(Match(Data("d").Keys(10, 20), deletes)),
              UnorderedElementsAre("touching", "crossed", "dropped", "unknown"));
  EXPECT_THAT(Ok(Match(Data("d").Keys(10, 20, 1), deletes)),
              UnorderedElementsAre("touching", "nulls", "crossed", "dropped", "unknown"));
  EXPECT_THAT(Ok(Match(Data("d").Keys(1, 2, 0, kDropped), {deletes[4]})), IsEmpty());
  EXPECT_EQ(Ok(Match(Data("d").Keys(10, 20), deletes, false)).size(), deletes.size());
}

// One delete file alone is never indexed, so each tells what the index must find among them all.
void ExpectSameAsOneByOne(int64_t starts, int64_t widths) {
  std::mt19937 chance(1);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(chance() % bound); };
  const auto with_keys = [&](File file, int32_t id) {
    const int64_t low = below(starts);
    if (below(40) > 0) file.Keys(low, low + below(widths) - 1, below(40) == 0 ? 1 : 0, id);
    return file;
  };
  const auto path = [](int64_t number) { return "d/" + std::to_string(1000 + number); };
  std::vector<File> deletes;
  for (int i = 0; i < 100; ++i) {
    const int64_t low = below(starts);
    const std::string upper = path(low + 1 + below(widths)).substr(0, i % 10 == 0 ? 5 : 6);
    deletes.push_back(Positions("p" + std::to_string(i), below(10)).Paths(path(low), upper));
    deletes.push_back(
        with_keys(Equalities("e" + std::to_string(i), below(10)), i % 25 == 0 ? kDropped : kId));
  }
  size_t matches = 0;
  for (int i = 0; i < 60; ++i) {
    const File data = with_keys(Data(path(below(starts)) + ".parquet", below(6)), kId);
    std::vector<std::string> expected;
    for (const File& one : deletes) {
      if (!Ok(Match(data, {one})).empty()) expected.push_back(one.path);
    }
    EXPECT_THAT(Ok(Match(data, deletes)), testing::UnorderedElementsAreArray(expected));
    matches += expected.size();
  }
  EXPECT_GT(matches, 100U);
}

TEST(DeleteIndex, FindsFewAmongManyAsItDoesOneByOne) { ExpectSameAsOneByOne(1000, 30); }
TEST(DeleteIndex, FindsMostAmongManyAsItDoesOneByOne) { ExpectSameAsOneByOne(100, 2000); }

TEST(DeleteIndex, DeletesThatReachAFileComeAsSharedRuns) {
  std::vector<File> deletes;
  for (int n = 1; n <= 1000; ++n) {
    deletes.push_back(Equalities(std::to_string(n), n).Keys(n == 600 ? 50 : 0, 100));
    deletes.push_back(Positions("p", n));
  }
  const task::DeleteList matches = Ok(MatchList(Data("d", 100).Keys(10, 20), deletes));
  std::vector<std::pair<size_t, size_t>> runs;
  for (const task::DeleteList::Run& run : matches.runs()) {
    EXPECT_NE(run.pool, nullptr);
    runs.emplace_back(run.begin, run.end);
  }
  using testing::Pair;
  EXPECT_THAT(runs, ElementsAre(Pair(99U, 1000U), Pair(100U, 599U), Pair(600U, 1000U)));
}

TEST(DeleteIndex, FailsRatherThanGuess) {
  EXPECT_THAT(Failure(Match(Data("d"), {Vector("v1").For("d"), Vector("v2").For("d")})),
              HasSubstr("two live deletion vectors, in v1 and v2"));
  for (File named : {Positions("p").For("/t/d"), Positions("p").Paths("/t/d", "/t/d"),
                     Vector("p").For("/t/d")}) {
    EXPECT_THAT(Failure(Match(Data("/t/d"), {named.In(kById, {})})),
                HasSubstr("another partition"));
  }
  EXPECT_THAT(Failure(Match(Data("d"), {Vector("v")})), HasSubstr("no referenced_data_file"));
  File keyless = Equalities("e");
  keyless.equality_ids.clear();
  EXPECT_THAT(Failure(Match(Data("d"), {keyless})), HasSubstr("no equality_ids"));
}

}  // namespace
}  // namespace calve::plan
