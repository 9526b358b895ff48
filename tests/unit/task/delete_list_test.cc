#include "task/delete_list.h"

#include <gmock/gmock.h>

#include <random>

#include "task/delete_checklist.h"
#include "task/delete_difference.h"

namespace calve::task {
namespace {

using format::Content;
using format::ContentFile;
using format::ContentFilePtr;
using ::testing::ElementsAreArray;
using Files = std::vector<ContentFilePtr>;

DeleteList::Pool MakePool(Content content, const std::string& prefix, size_t size) {
  Files files;
  for (size_t n = 0; n < size; ++n) {
    files.push_back(std::make_shared<ContentFile>(
        ContentFile{.content = content, .path = prefix + std::to_string(n)}));
  }
  return std::make_shared<Files>(files);
}

// A list of random runs, beside a plain vector of the same files.
struct Sample {
  Sample(std::mt19937& chance, const std::vector<DeleteList::Pool>& pools) {
    for (size_t runs = chance() % 5; runs > 0; --runs) {
      const DeleteList::Pool& pool = pools[chance() % pools.size()];
      const size_t begin = chance() % 3 * 10;
      const size_t end = begin + chance() % 20;
      list.Append({pool, begin, end});
      for (size_t place = begin; place < end; ++place) files.push_back((*pool)[place]);
    }
  }

  DeleteList list;
  Files files;
};

Files FilesOf(const DeleteList& list) { return {list.begin(), list.end()}; }

TEST(DeleteList, BehavesAsAVectorDoes) {
  const std::vector pools = {MakePool(Content::kPositionDeletes, "p", 40),
                             MakePool(Content::kEqualityDeletes, "e", 40)};
  std::mt19937 chance(1);
  for (int round = 0; round < 200; ++round) {
    Sample a(chance, pools);
    EXPECT_EQ(FilesOf(a.list), a.files);
    EXPECT_EQ(a.list.size(), a.files.size());
    EXPECT_EQ(a.list.empty(), a.files.empty());
    std::erase_if(a.files, [](const auto& file) { return file->path[0] == 'p'; });
    EXPECT_EQ(FilesOf(a.list.OfKind(Content::kEqualityDeletes)), a.files);
  }
}

TEST(DeleteDifference, LeavesWhatSetsOfNamesDo) {
  Files shuffled = *MakePool(Content::kEqualityDeletes, "e", 60);
  std::rotate(shuffled.begin() + 5, shuffled.begin() + 25, shuffled.end());
  shuffled[12] = shuffled[11];
  const std::vector<DeleteList::Pool> pools = {MakePool(Content::kEqualityDeletes, "e", 40),
                                               std::make_shared<Files>(shuffled)};
  std::mt19937 chance(1);
  for (int round = 0; round < 500; ++round) {
    Sample a(chance, pools);
    const Sample b(chance, pools);
    std::erase_if(a.files, [&](const auto& file) {
      return std::ranges::any_of(b.files,
                                 [&](const auto& other) { return other->path == file->path; });
    });
    EXPECT_EQ(FilesOf(DeleteDifference().Without(a.list, b.list)), a.files);
  }
}

TEST(DeleteDifference, GoesByNameAndKeepsRunsShared) {
  const DeleteList::Pool pool = MakePool(Content::kEqualityDeletes, "e", 100);
  DeleteList all;
  all.Append({pool, 0, 100});
  DeleteList some;
  some.Append({pool, 0, 20});
  some.Append({MakePool(Content::kEqualityDeletes, "e", 100), 50, 97});

  DeleteDifference difference;
  const DeleteList rest = difference.Without(all, some);
  Files expected(pool->begin() + 20, pool->begin() + 50);
  expected.insert(expected.end(), pool->begin() + 97, pool->end());
  EXPECT_EQ(FilesOf(rest), expected);
  EXPECT_EQ(rest.runs().front().pool, pool);
  EXPECT_TRUE(difference.Without(some, all).empty());
  EXPECT_TRUE(difference.Without(all, all).empty());
}

TEST(DeleteChecklist, VisitsWhatIsNotTickedOff) {
  const DeleteList::Pool pool = MakePool(Content::kEqualityDeletes, "e", 200);
  std::mt19937 chance(1);
  std::vector<bool> ticked(pool->size());
  DeleteChecklist checklist;
  for (int round = 0; round < 200; ++round) {
    const size_t begin = chance() % 100;
    const size_t end = begin + chance() % 101;
    std::vector<size_t> expected;
    for (size_t place = begin; place < end; ++place) {
      if (!ticked[place]) expected.push_back(place);
    }
    std::vector<size_t> visited;
    checklist.VisitOpen(DeleteList::Run{pool, begin, end}, [&](const ContentFilePtr& file) {
      const bool tick = chance() % 10 == 0;
      ticked[visited.emplace_back(&file - pool->data())] = tick;
      return tick;
    });
    EXPECT_THAT(visited, ElementsAreArray(expected));
  }
}

}  // namespace
}  // namespace calve::task
