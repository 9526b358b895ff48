#include "stream/stream.h"

#include <random>
#include <thread>

#include "read/footer_bytes.h"
#include "support/results.h"
#include "support/scripted.h"

namespace calve::stream {
namespace {

using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Names = std::vector<std::string>;

constexpr int64_t kKiB = 1024;

struct Shape {
  int groups = 1;
  int items = 1;
  int64_t group_bytes = kKiB;
  int64_t item_bytes = 100;
  std::vector<std::shared_ptr<SharedWork>> needs;
  bool throws = false;
};

// Fetches its own name, then gives items "NAME.0", "NAME.1" and so on, of ten rows each.
class Group final : public Unit {
 public:
  Group(std::string name, Shape shape) : name_(std::move(name)), shape_(std::move(shape)) {}

  Result<Step> Advance(std::vector<io::ReadResult> fetched) override {
    const int step = step_++;
    if (step == 0) return Wait{name_, {{0, shape_.group_bytes}}};
    if (step == 1) {
      held_ = std::move(fetched);
      return shape_.items > 0 ? Step(Ready{}) : Step(Done{});
    }
    if (shape_.throws) throw std::runtime_error("bad page");
    if (step - 2 == shape_.items) return Done{};
    return Item{std::make_shared<std::string>(name_ + "." + std::to_string(step - 2)), 10,
                shape_.item_bytes};
  }
  const std::string& name() const override { return name_; }

 private:
  std::string name_;
  Shape shape_;
  int step_ = 0;
  std::vector<io::ReadResult> held_;
};

// Fetches its own name, as a footer, then yields groups "NAME0", "NAME1" and so on.
class File final : public Unit {
 public:
  File(std::string name, Shape shape) : name_(std::move(name)), shape_(std::move(shape)) {}

  Result<Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (fetched.empty()) return Wait{name_, {{0, 8}}, std::exchange(shape_.needs, {})};
    Children children;
    for (int i = 0; i < shape_.groups; ++i) {
      children.units.push_back(std::make_unique<Group>(name_ + std::to_string(i), shape_));
    }
    return children;
  }
  const std::string& name() const override { return name_; }

 private:
  std::string name_;
  Shape shape_;
};

// Fetches "NAME0", "NAME1" and so on, one after another, and yields a slice of one item for each.
class Rounds final : public Unit {
 public:
  Rounds(std::string name, int count) : name_(std::move(name)), count_(count) {}

  Result<Step> Advance(std::vector<io::ReadResult> fetched) override {
    Children children;
    if (!std::exchange(is_group_, true)) {
      children.units.push_back(std::make_unique<Rounds>(*this));
      return children;
    }
    const std::string round = name_ + std::to_string(done_);
    if (fetched.empty())
      return Wait{.uri = round, .ranges = {{0, 4}}, .has_sequel = done_ + 1 < count_};
    children.units.push_back(std::make_unique<Slice>(round));
    if (++done_ < count_) children.units.push_back(std::make_unique<Rounds>(*this));
    return children;
  }
  const std::string& name() const override { return name_; }

 private:
  class Slice final : public Unit {
   public:
    explicit Slice(std::string name) : name_(std::move(name)) {}
    Result<Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
      if (++steps_ == 2) return Item{std::make_shared<std::string>(name_), 10, 100};
      return steps_ == 1 ? Step(Ready{}) : Step(Done{});
    }
    const std::string& name() const override { return name_; }

   private:
    std::string name_;
    int steps_ = 0;
  };

  std::string name_;
  int count_;
  int done_ = 0;
  bool is_group_ = false;
};

const std::string& Text(const Item& item) { return *static_cast<std::string*>(item.value.get()); }

class StreamTest : public testing::Test {
 protected:
  void Start(const StreamOptions& options, int64_t memory_limit = kKiB * kKiB * kKiB) {
    resources = std::make_shared<runtime::Resources>(runtime::Resources{
        options.threads, std::make_shared<runtime::MemoryBudget>(memory_limit), clock, pool, pool});
    execution.emplace(resources, store);
    stream.emplace(*execution, options);
  }

  // One file for each letter.
  void AddFiles(std::string_view letters, const Shape& shape = {}) {
    for (const char letter : letters) {
      const std::string name(1, letter);
      store->files[name] = "footer..";
      for (int i = 0; i < shape.groups; ++i) store->files[name + std::to_string(i)] = "data";
      stream->Add(std::make_unique<File>(name, shape));
    }
  }

  std::shared_ptr<SharedWork> Shared(const std::string& name, int64_t bytes) {
    store->files[name] = "deletes";
    return std::make_shared<SharedWork>(
        std::make_unique<Group>(name, Shape{.items = 0, .group_bytes = bytes}));
  }

  // An item, "pending" or "end".
  std::string Poll() {
    const Stream::Polled polled = Ok(stream->Poll());
    if (polled.item) return Text(*polled.item);
    return polled.finished ? "end" : "pending";
  }

  void Answer(const Names& uris) {
    for (const std::string& uri : uris) {
      store->Answer(uri);
      pool->RunAll();
    }
  }

  void AnswerEverything() {
    while (!store->held().empty()) Answer({store->held().front()});
  }

  // Requests as "get NAME" and items, in the order in which they happen. The store answers its
  // oldest read only when the consumer can go no further.
  Names Trace() {
    stream->Close();
    Names trace;
    size_t logged = 0;
    for (std::string event = Poll(); event != "end"; event = Poll()) {
      for (; logged < store->log().size(); ++logged) {
        trace.push_back("get " + store->log()[logged].first);
      }
      if (event == "pending") {
        store->Answer(store->held().at(0));
      } else {
        trace.push_back(event);
      }
    }
    return trace;
  }

  Names Items() {
    Names items = Trace();
    std::erase_if(items, [](const std::string& event) { return event.starts_with("get "); });
    return items;
  }

  void TearDown() override {
    stream.reset();
    pool->RunAll();
    EXPECT_THAT(store->held(), IsEmpty());
    if (resources) {
      EXPECT_EQ(resources->budget->used(), 0);
    }
  }

  std::shared_ptr<test::ScriptedStore> store = std::make_shared<test::ScriptedStore>();
  std::shared_ptr<test::ManualExecutor> pool = std::make_shared<test::ManualExecutor>();
  std::shared_ptr<test::ManualClock> clock = std::make_shared<test::ManualClock>();
  std::shared_ptr<runtime::Resources> resources;
  std::optional<Execution> execution;
  std::optional<Stream> stream;
};

TEST_F(StreamTest, DepthZeroOpensOneFileAfterAnother) {
  Start({.depth = 0});
  AddFiles("ab", {.groups = 2});
  EXPECT_THAT(Trace(), ElementsAre("get a", "get a0", "a0.0", "get a1", "a1.0", "get b", "get b0",
                                   "b0.0", "get b1", "b1.0"));
}

TEST_F(StreamTest, DepthOneOpensTheNextFileWithItsFirstGroup) {
  Start({.depth = 1});
  AddFiles("abc");
  EXPECT_THAT(Trace(), ElementsAre("get a", "get b", "get a0", "get b0", "a0.0", "get c", "b0.0",
                                   "get c0", "c0.0"));
}

TEST_F(StreamTest, AutoOpensEverythingThatFits) {
  Start({});
  AddFiles("abc", {.groups = 2});
  EXPECT_THAT(Trace(),
              ElementsAre("get a", "get b", "get c", "get a0", "get a1", "get b0", "get b1",
                          "get c0", "get c1", "a0.0", "a1.0", "b0.0", "b1.0", "c0.0", "c1.0"));
}

TEST_F(StreamTest, DepthOneIsNeverMoreThanOneFileAheadPerThread) {
  for (const int threads : {1, 2}) {
    const size_t logged_before = store->log().size();
    Start({.threads = threads, .depth = 1});
    AddFiles("abcdefghij", {.groups = 3, .items = 2});
    stream->Close();
    std::set<char> begun;
    size_t most_ahead = 0;
    for (std::string event = Poll(); event != "end"; event = Poll()) {
      pool->RunAll();
      AnswerEverything();
      if (event == "pending") continue;
      begun.insert(event[0]);
      std::set<char> opened;
      for (size_t i = logged_before; i < store->log().size(); ++i) {
        opened.insert(store->log()[i].first[0]);
      }
      most_ahead = std::max(most_ahead, opened.size() - begun.size());
    }
    // Only one thread calls here. The other's own file is open too, and waits for it.
    EXPECT_EQ(most_ahead, threads + (threads - 1));
    EXPECT_EQ(stream->units_finished(), 10);
  }
}

TEST_F(StreamTest, FilesArePreparedWhileTheConsumerIsAway) {
  Start({.depth = 1});
  AddFiles("abc", {.groups = 2});
  EXPECT_THAT(store->held(), IsEmpty());
  EXPECT_EQ(Poll(), "pending");
  Answer({"b"});
  EXPECT_THAT(store->held(), ElementsAre("a", "b0"));
}

TEST_F(StreamTest, AnIdleThreadTakesWorkThatAnotherOpened) {
  Start({.threads = 2, .depth = 1});
  AddFiles("abcd");
  EXPECT_EQ(Poll(), "pending");
  Answer({"c", "c0"});
  std::string taken;
  std::thread([&] { taken = Poll(); }).join();
  EXPECT_EQ(taken, "c0.0");
}

TEST_F(StreamTest, OrderedHoldsLaterItemsBack) {
  Start({.threads = 2, .helpers = 1, .ordered = true});
  AddFiles("ab", {.groups = 2, .items = 2});
  EXPECT_EQ(Poll(), "pending");
  Answer({"b", "b1", "b0", "a", "a1"});
  EXPECT_EQ(Poll(), "pending");
  EXPECT_THAT(Items(), ElementsAre("a0.0", "a0.1", "a1.0", "a1.1", "b0.0", "b0.1", "b1.0", "b1.1"));
}

TEST_F(StreamTest, OrderedGoesOnWhenLaterItemsFillTheirRoom) {
  Start({.threads = 2, .helpers = 1, .ordered = true}, 400 * kKiB);
  AddFiles("ab", {.items = 3, .item_bytes = 500 * kKiB});
  EXPECT_EQ(Poll(), "pending");
  Answer({"b", "b0"});
  EXPECT_THAT(Items(), ElementsAre("a0.0", "a0.1", "a0.2", "b0.0", "b0.1", "b0.2"));
}

TEST_F(StreamTest, AStalledConsumerStopsFetchingAndDecoding) {
  constexpr int64_t kLimit = 1000 * kKiB;
  Start({.threads = 2, .helpers = 1}, kLimit);
  AddFiles("abcdefghijklmnopqrstuvwxyz",
           {.items = 5, .group_bytes = 100 * kKiB, .item_bytes = 20 * kKiB});
  EXPECT_EQ(Poll(), "pending");
  AnswerEverything();
  EXPECT_LT(store->log().size(), 26 + 8);
  EXPECT_GT(execution->memory->used(), kLimit / 2);
  EXPECT_EQ(Items().size(), 26 * 5);
  EXPECT_LE(execution->memory->peak(), kLimit);
}

TEST_F(StreamTest, AUnitLargerThanTheBudgetRunsAlone) {
  Start({}, 100 * kKiB);
  AddFiles("abc", {.group_bytes = 500 * kKiB});
  EXPECT_THAT(Items(), ElementsAre("a0.0", "b0.0", "c0.0"));
  EXPECT_LT(execution->memory->peak(), 600 * kKiB);
}

TEST_F(StreamTest, RunsWhileAnotherExecutionHoldsTheWholeBudget) {
  Start({}, 100 * kKiB);
  const runtime::Reservation other(std::make_shared<runtime::MemoryAccount>(resources->budget),
                                   200 * kKiB);
  AddFiles("ab", {.groups = 2});
  EXPECT_THAT(Items(), ElementsAre("a0.0", "a1.0", "b0.0", "b1.0"));
}

TEST_F(StreamTest, AFailureAheadEndsTheStreamAndItsRequests) {
  Start({});
  AddFiles("abc");
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "a0"});
  store->Answer("c", Status::IOError("c: access denied"));
  EXPECT_THAT(store->held(), IsEmpty());
  EXPECT_EQ(test::Failure(stream->Poll()), "c: access denied");
  EXPECT_EQ(test::Failure(stream->Next()), "c: access denied");
  EXPECT_FALSE(stream->WaitForRoom());
}

TEST_F(StreamTest, AnExceptionBecomesAFailureThatNamesTheFile) {
  Start({});
  AddFiles("ab", {.throws = true});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "a0"});
  EXPECT_EQ(test::Failure(stream->Poll()), "a0: an unexpected failure: bad page");
}

// Throws from its `n`th call, as one that finds no memory would.
class FailingPool final : public runtime::Executor {
 public:
  FailingPool(std::shared_ptr<runtime::Executor> pool, int* calls_left)
      : pool_(std::move(pool)), calls_left_(calls_left) {}

  void Submit(std::function<void()> job) override {
    if ((*calls_left_)-- == 0) throw std::bad_alloc();
    pool_->Submit(std::move(job));
  }

 private:
  std::shared_ptr<runtime::Executor> pool_;
  int* calls_left_;
};

class FailingStore final : public io::Store {
 public:
  FailingStore(std::shared_ptr<io::Store> store, int* calls_left)
      : store_(std::move(store)), calls_left_(calls_left) {}

  void Read(io::ReadRequest request, ReadCallback done) override {
    Count();
    store_->Read(std::move(request), std::move(done));
  }
  void List(std::string, io::CallContext, ListCallback) override {}
  io::AccessHints Hints(std::string_view) const override {
    Count();
    return {.part_size = kKiB / 2};
  }

 private:
  void Count() const {
    if ((*calls_left_)-- == 0) throw std::bad_alloc();
  }

  std::shared_ptr<io::Store> store_;
  int* calls_left_;
};

// A destructor that waited for work which never started would hang here.
TEST_F(StreamTest, LackOfMemoryAtAnyCallEndsTheStream) {
  int failures = 0;
  for (bool has_failed = true; has_failed; ++failures) {
    int calls_left = failures;
    Start({.threads = 2, .helpers = 1});
    resources->compute = std::make_shared<FailingPool>(pool, &calls_left);
    execution.emplace(resources, std::make_shared<FailingStore>(store, &calls_left));
    stream.emplace(*execution, StreamOptions{.threads = 2, .helpers = 1});
    AddFiles("abc", {.groups = 2});
    stream->Close();
    Result<Stream::Polled> polled = stream->Poll();
    for (; polled.ok() && !polled->finished; polled = stream->Poll()) {
      if (!store->held().empty()) Answer({store->held().front()});
    }
    has_failed = calls_left < 0;
    EXPECT_EQ(polled.status().IsOutOfMemory(), has_failed) << failures;
    stream.reset();
    pool->RunAll();
    EXPECT_EQ(execution->memory->used(), 0) << failures;
  }
  EXPECT_GT(failures, 20);
}

TEST_F(StreamTest, ALimitOpensFewFilesAndCancelsThem) {
  Start({.limit = 15});
  AddFiles("abcdefghijklmnopqrstuvwxyz", {.items = 3});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "a0"});
  EXPECT_THAT(store->held(), ElementsAre("b", "c", "d"));
  EXPECT_EQ(Ok(stream->Next()).value_or(Item{}).rows, 10);
  EXPECT_EQ(Ok(stream->Next()).value_or(Item{}).rows, 5);
  EXPECT_THAT(store->held(), IsEmpty());
  EXPECT_EQ(Poll(), "end");
}

TEST_F(StreamTest, ALimitDeepensWhileRowsFallShort) {
  Start({.limit = 1});
  AddFiles("abcdefghijklmnopqrstuvwxyz", {.groups = 0});
  EXPECT_EQ(Poll(), "pending");
  Answer(store->held());
  EXPECT_EQ(store->held().size(), 12);
}

TEST_F(StreamTest, DroppingItCancelsWhatIsOpenAhead) {
  Start({.threads = 2, .helpers = 1});
  AddFiles("abcd", {.groups = 2, .items = 9});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "a0", "b"});
  store->Answer("c");
  EXPECT_THAT(store->held(), ElementsAre("d", "a1", "b0", "b1"));
  EXPECT_GT(resources->budget->used(), 0);
  stream.reset();
  EXPECT_EQ(resources->budget->used(), 0);
}

TEST_F(StreamTest, SharedWorkRunsOnceBesideTheFooters) {
  Start({});
  AddFiles("ab", {.needs = {Shared("x", kKiB)}});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "b"});
  EXPECT_THAT(store->held(), ElementsAre("x"));
  Answer({"x"});
  EXPECT_THAT(store->held(), ElementsAre("a0", "b0"));
}

TEST_F(StreamTest, TheHeadsSharedWorkIsAdmittedOneAtATimeOverBudget) {
  Start({}, 100 * kKiB);
  AddFiles("ab", {.needs = {Shared("x", 500 * kKiB), Shared("y", 500 * kKiB)}});
  EXPECT_THAT(Items(), ElementsAre("a0.0", "b0.0"));
  EXPECT_LT(execution->memory->peak(), 600 * kKiB);
}

TEST_F(StreamTest, TellsExposedWaitsFromHiddenOnes) {
  Start({.threads = 1, .helpers = 1});
  AddFiles("abc");
  stream->Close();
  EXPECT_EQ(Poll(), "pending");
  clock->now += 2;
  Answer({"a", "b", "c"});
  clock->now += 5;
  Answer({"a0", "b0", "c0"});
  clock->now += 100;
  const StreamTimes times = stream->times();
  EXPECT_EQ(times.idle_opening, 2);
  EXPECT_EQ(times.idle_fetching, 5);
  EXPECT_EQ(times.opening, 6);
}

TEST_F(StreamTest, ALongRangeBecomesParallelRequestsAndTheFirstShorterOnes) {
  store->hints.part_size = 400;
  Start({});
  AddFiles("ab", {.group_bytes = 900});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a", "b"});
  EXPECT_EQ(std::ranges::count(store->held(), "a0"), 9);
  EXPECT_EQ(std::ranges::count(store->held(), "b0"), 3);
  EXPECT_EQ(store->log().back().second, (io::ByteRange{600, 300}));
  EXPECT_THAT(Items(), ElementsAre("a0.0", "b0.0"));
}

TEST_F(StreamTest, ReadAheadDeepensWhenAThreadRunsOutOfWork) {
  store->hints.useful_read_ahead = 3 * kKiB;
  Start({});
  AddFiles("a", {.groups = 9});
  EXPECT_EQ(Poll(), "pending");
  Answer({"a"});
  EXPECT_THAT(store->held(), ElementsAre("a0", "a1", "a2"));
  Answer({"a0"});
  EXPECT_EQ(Poll(), "a0.0");
  EXPECT_EQ(Poll(), "pending");
  pool->RunAll();
  EXPECT_THAT(store->held(), ElementsAre("a1", "a2", "a3", "a4", "a5", "a6"));
}

// Any order of answers, at any depth and budget, gives every item once.
TEST_F(StreamTest, SeededSchedulesLoseNothing) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](size_t bound) { return static_cast<int>(random() % bound); };
    StreamOptions options{.threads = 1 + below(3), .ordered = below(2) == 0};
    options.helpers = below(options.threads);
    if (below(2) == 0) options.depth = below(3);
    Start(options, (1 + below(300)) * kKiB);
    const std::vector works{Shared("x", 90 * kKiB), Shared("y", kKiB)};
    Names expected;
    for (const char letter : std::string_view("abcdefg")) {
      const Shape shape{
          below(4), below(4), (1 + below(80)) * kKiB, below(60) * kKiB, {works[below(2)]}};
      AddFiles({&letter, 1}, shape);
      for (int i = 0; i < shape.groups * shape.items; ++i) {
        expected.push_back(letter + std::to_string(i / shape.items) + "." +
                           std::to_string(i % shape.items));
      }
    }
    stream->Close();
    Names items;
    for (std::string event = Poll(); event != "end"; event = Poll()) {
      if (event != "pending") items.push_back(event);
      const Names held = store->held();
      ASSERT_FALSE(event == "pending" && held.empty()) << "the stream is stuck";
      if (!held.empty()) store->Answer(held[below(held.size())]);
      if (below(2) == 0) pool->RunAll();
    }
    if (!options.ordered) std::ranges::sort(items);
    EXPECT_EQ(items, expected);
    TearDown();
  }
}

TEST_F(StreamTest, OrderedFetchesAGroupsRoundsBeforeTheNextGroups) {
  for (const bool collects : {false, true}) {
    Start({.ordered = true, .collects = collects});
    for (const std::string name : {"a", "b"}) {
      for (const char* round : {"0", "1", "2"}) store->files[name + round] = "data";
      stream->Add(std::make_unique<Rounds>(name, 3));
    }
    EXPECT_EQ(Poll(), "pending");
    EXPECT_EQ(store->held(), collects ? (Names{"a0", "b0"}) : Names{"a0"});
    EXPECT_THAT(Items(), ElementsAre("a0", "a1", "a2", "b0", "b1", "b2"));
    EXPECT_EQ(stream->units_finished(), 2);
  }
}

TEST_F(StreamTest, RealThreadsKeepOrderAndStopCleanly) {
  store->answer_at_once = true;
  store->files = {{"f", "footer.."}, {"f0", "data"}, {"f1", "data"}};
  resources = runtime::MakeResources({.memory_limit = 300 * kKiB, .threads = 4});
  for (const int wanted : {12000, 1, 777}) {
    stream.emplace(Execution(resources, store),
                   StreamOptions{.threads = 4, .helpers = 3, .ordered = true});
    std::thread feeder([&] {
      for (int i = 0; i < 3000 && stream->WaitForRoom(); ++i) {
        stream->Add(std::make_unique<File>("f", Shape{.groups = 2, .items = 2}));
      }
      stream->Close();
    });
    const Names cycle{"f0.0", "f0.1", "f1.0", "f1.1"};
    int in_order = 0;
    for (int i = 0; i < wanted; ++i) {
      const std::optional<Item> item = Ok(stream->Next());
      if (item && Text(*item) == cycle[i % 4]) ++in_order;
    }
    stream->Fail(runtime::CancelledStatus());
    feeder.join();
    stream.reset();
    EXPECT_EQ(in_order, wanted);
    EXPECT_EQ(resources->budget->used(), 0);
  }
}

TEST(FileBytes, MergesSmallGapsAndSkipsWhatItHas) {
  FileBytes bytes("f", 5000, {.merge_gap = 10, .whole_file = 6000});
  EXPECT_THAT(read::WantFooter(bytes).value_or(Wait{}).ranges,
              ElementsAre(io::ByteRange{io::ByteRange::kTail, 5000}));
  bytes.Add({{arrow::Buffer::FromString("0123456789"), 990, 1000}});
  EXPECT_EQ(bytes.size(), 1000);
  EXPECT_THAT(Ok(bytes.Want({{50, 5}, {992, 8}, {0, 10}, {20, 10}})).value_or(Wait{}).ranges,
              ElementsAre(io::ByteRange{0, 30}, io::ByteRange{50, 5}));
  EXPECT_EQ(Ok(bytes.Get({992, 3}))->ToString(), "234");
  EXPECT_THAT(test::Failure(bytes.Want({{995, 6}})), HasSubstr("truncated"));
  EXPECT_THAT(test::Failure(bytes.Get({985, 6})), HasSubstr("truncated"));
  EXPECT_THAT(bytes.WantAll().value_or(Wait{}).ranges, ElementsAre(io::ByteRange{0, 1000}));
}

}  // namespace
}  // namespace calve::stream
