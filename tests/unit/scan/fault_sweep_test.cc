#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <arrow/util/crc32.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "calve/table.h"
#include "catalog/open.h"
#include "io/open_store.h"
#include "io/temporary_folder.h"
#include "read/columns/arrow_types.h"
#include "runtime/cancellation.h"
#include "scan/state.h"
#include "support/avro_writer.h"
#include "support/results.h"

// Meets each storage call of a small scan with a fault in turn, until a run has no such call.
namespace calve {
namespace {

using test::AvroBytes;
using test::AvroLong;
using test::Ok;
using Values = std::vector<int64_t>;

enum class Fault {
  kOnce,
  kForGood,
  /// The call ends only when it is stopped, and the reader is cancelled meanwhile.
  kCancel,
};

class FaultyStore final : public io::Store {
 public:
  FaultyStore(std::shared_ptr<io::Store> files, Fault fault, int target, io::AccessHints hints)
      : files_(std::move(files)), fault_(fault), target_(target), hints_(hints) {}

  void Read(io::ReadRequest request, ReadCallback done) override {
    if (Spares(Count())) return files_->Read(std::move(request), std::move(done));
    if (fault_ != Fault::kCancel) {
      request.destination.reset();
      return done(Status::IOError("injected"));
    }
    const std::stop_token stop = request.context.stop;
    held_.emplace(stop, [request = std::move(request), done]() mutable {
      request.destination.reset();
      std::exchange(done, nullptr)(runtime::CancelledStatus());
    });
  }

  void List(std::string folder, io::CallContext context, ListCallback done) override {
    if (!Spares(Count())) return done(Status::IOError("injected"));
    files_->List(std::move(folder), std::move(context), std::move(done));
  }

  io::AccessHints Hints(std::string_view /*uri*/) const override { return hints_; }

  bool struck() const { return calls_ > target_; }
  /// Waits for the fault or for `Release`.
  void Await() const { awaited_.wait(false); }
  void Release() {
    awaited_ = true;
    awaited_.notify_all();
  }

 private:
  int Count() {
    const int number = calls_++;
    if (number == target_) Release();
    return number;
  }
  bool Spares(int number) const {
    return number < target_ || (number > target_ && fault_ != Fault::kForGood);
  }

  const std::shared_ptr<io::Store> files_;
  const Fault fault_;
  const int target_;
  const io::AccessHints hints_;
  std::atomic<int> calls_ = 0;
  std::atomic<bool> awaited_ = false;
  std::optional<std::stop_callback<std::function<void()>>> held_;
};

std::string BigEndian(uint32_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

// Rows 0 to 11 in three files of two row groups. A position delete file takes 1 and 6, a deletion
// vector 9, and an equality delete file 3 and 11. The hint lags, so a lost call could hide it all.
class FaultSweep : public testing::TestWithParam<Fault> {
 protected:
  FaultSweep() {
    const format::Field n{1, "n", format::Primitive(format::TypeId::kLong), false, {}, {}, {}};
    const format::Field other{2,  "s", format::Primitive(format::TypeId::kString), false, {},
                              {}, {}};
    const auto data = [&](const char* name, const Values& values) {
      // A column that the table lacks keeps the rows out of the read of the footer.
      arrow::StringBuilder padding;
      for (const int64_t value : values) Ok(padding.Append(fmt::format("{:70000}", value)));
      return Entry(0, WriteParquet(name, {n, other}, {Longs(values), Ok(padding.Finish())}), 4);
    };
    const std::string first = data("a", {0, 1, 2, 3});
    const std::string second = data("b", {4, 5, 6, 7});
    const std::string third = data("c", {8, 9, 10, 11});

    arrow::StringBuilder paths;
    for (const char* name : {"/a", "/b"}) Ok(paths.Append(folder_.path() + name));
    const std::vector<format::Field> pair = {
        {2147483546, "file_path", other.type, false, {}, {}, {}},
        {2147483545, "pos", n.type, false, {}, {}, {}}};
    const std::string positions =
        Entry(1, WriteParquet("positions", pair, {Ok(paths.Finish()), Longs({1, 2})}), 2);
    const std::string equalities = Entry(2, WriteParquet("equalities", {n}, {Longs({3, 11})}), 2);

    const std::string list = folder_.Write(
        "list", test::AvroFile(R"({"type":"record","name":"m","fields":[
          {"name":"manifest_path","type":"string"},{"name":"partition_spec_id","type":"int"},
          {"name":"content","type":"int"},{"name":"sequence_number","type":"long"}]})",
                               {Manifest("m1", 0, {first, second}), Manifest("m2", 0, {third}),
                                Manifest("m3", 1, {positions, equalities}),
                                Manifest("m4", 1, {VectorEntry()})}));
    const std::string common = fmt::format(R"({{"format-version":3,"table-uuid":"u","location":"{}",
      "last-updated-ms":0,"current-schema-id":0,"default-spec-id":0,
      "partition-specs":[{{"spec-id":0,"fields":[]}}],"schemas":[{{"type":"struct","schema-id":0,
      "fields":[{{"id":1,"name":"n","type":"long","required":false}}]}}])",
                                           folder_.path());
    folder_.Write("metadata/version-hint.text", "1");
    folder_.Write("metadata/v1.metadata.json", common + "}");
    folder_.Write("metadata/v2.metadata.json", common + R"(,"current-snapshot-id":1,"snapshots":[
      {"snapshot-id":1,"sequence-number":2,"timestamp-ms":0,"manifest-list":")" +
                                                   list + "\"}]}");
  }

  Scan Open(const Runtime& runtime) const {
    return Ok(Ok(Table::Open(runtime, folder_.path())).NewScan());
  }

  // With `faulty_open`, the calls that find and read the metadata file are among the store's.
  Result<Values> Run(const Scan& plain, const std::shared_ptr<FaultyStore>& store,
                     const ReadOptions& options, bool faulty_open) const {
    if (faulty_open) {
      ARROW_ASSIGN_OR_RAISE(const auto loaded, catalog::LoadTableByPath(store, folder_.path(), {}));
      EXPECT_THAT(loaded.metadata_location, testing::EndsWith("v2.metadata.json"));
    }
    auto table = std::make_shared<scan::TableState>(*plain.state().table);
    table->store = store;
    auto state = std::make_shared<scan::ScanState>(plain.state());
    state->table = std::move(table);
    ARROW_ASSIGN_OR_RAISE(const auto reader, Scan(std::move(state)).Read(options));

    const std::jthread canceller([&] {
      store->Await();
      if (GetParam() == Fault::kCancel && store->struck()) reader->Cancel();
    });
    const Result<arrow::RecordBatchVector> batches = reader->ToRecordBatches();
    store->Release();
    if (!batches.ok()) {
      EXPECT_FALSE(reader->Next().ok());
      return batches.status();
    }
    Values values;
    for (const auto& batch : *batches) {
      const auto& column = static_cast<const arrow::Int64Array&>(*batch->column(0));
      values.insert(values.end(), column.raw_values(), column.raw_values() + column.length());
    }
    return values;
  }

 private:
  static std::shared_ptr<arrow::Array> Longs(const Values& values) {
    arrow::Int64Builder builder;
    Ok(builder.AppendValues(values));
    return Ok(builder.Finish());
  }

  std::string WriteParquet(const std::string& name, const std::vector<format::Field>& fields,
                           const arrow::ArrayVector& columns) const {
    std::string path = folder_.path() + "/" + name;
    Ok(parquet::arrow::WriteTable(*arrow::Table::Make(read::ToArrowSchema(fields), columns),
                                  arrow::default_memory_pool(),
                                  Ok(arrow::io::FileOutputStream::Open(path)), 2));
    return path;
  }

  // `vector` is the three fields that only a deletion vector has.
  static std::string Entry(int content, const std::string& path, int64_t rows,
                           const std::optional<std::array<std::string, 3>>& vector = {}) {
    std::string entry = AvroLong(1) + AvroLong(content) + AvroBytes(path) +
                        AvroBytes(vector ? "PUFFIN" : "PARQUET") + AvroLong(rows) +
                        AvroLong(static_cast<int64_t>(std::filesystem::file_size(path))) +
                        (content == 2 ? AvroLong(1) + AvroLong(1) : "") + AvroLong(0);
    for (int i = 0; i < 3; ++i) entry += vector ? AvroLong(1) + vector->at(i) : AvroLong(0);
    return entry;
  }

  std::string VectorEntry() const {
    // The magic number, one 32-bit bitmap under the key 0, and in it one container with the row 1.
    const std::string body(
        "\xD1\xD3\x39\x64"
        "\1\0\0\0\0\0\0\0"
        "\0\0\0\0"
        "\x3A\x30\0\0"
        "\1\0\0\0"
        "\0\0\0\0"
        "\x10\0\0\0"
        "\1\0",
        34);
    const std::string blob = BigEndian(body.size()) + body +
                             BigEndian(arrow::internal::crc32(0, body.data(), body.size()));
    return Entry(1, folder_.Write("vector", "PFA1" + blob), 1,
                 {{AvroBytes(folder_.path() + "/c"), AvroLong(4), AvroLong(std::ssize(blob))}});
  }

  std::string Manifest(const std::string& name, int content,
                       const std::vector<std::string>& entries) const {
    const std::string file = test::AvroFile(R"({"type":"record","name":"e","fields":[
      {"name":"status","type":"int"},{"name":"data_file","type":{"type":"record","name":"f","fields":[
      {"name":"content","type":"int"},{"name":"file_path","type":"string"},
      {"name":"file_format","type":"string"},
      {"name":"partition","type":{"type":"record","name":"p","fields":[]}},
      {"name":"record_count","type":"long"},{"name":"file_size_in_bytes","type":"long"},
      {"name":"equality_ids","type":{"type":"array","items":"int"}},
      {"name":"referenced_data_file","type":["null","string"]},
      {"name":"content_offset","type":["null","long"]},
      {"name":"content_size_in_bytes","type":["null","long"]}]}}]})",
                                            entries);
    return AvroBytes(folder_.Write(name, file)) + AvroLong(0) + AvroLong(content) +
           AvroLong(1 + content);
  }

  const test::TemporaryFolder folder_;
};

TEST_P(FaultSweep, GivesTheExactRowsOrAnErrorAndReturnsTheBudget) {
  struct Shape {
    const char* name;
    int64_t memory_limit;
    ReadOptions options;
    io::AccessHints hints;
  };
  const io::AccessHints whole{.whole_file = 1 << 20};
  const io::AccessHints in_parts{.part_size = 256 << 10};
  const Fault fault = GetParam();
  for (const Shape& shape : std::vector<Shape>{
           {"whole files", 0, {}, whole},
           {"in parts, ordered", 0, {.ordered = true}, in_parts},
           {"one at a time", 0, {.threads = 1, .open_ahead = 0}, {}},
           {"eager", 0, {.planning = Planning::kEager}, {}},
           {"short of memory", 100'000, {.ordered = true}, {}},
       }) {
    const Runtime runtime({.memory_limit = shape.memory_limit, .threads = 3});
    const Scan scan = Open(runtime);
    // Opening a table cannot be stopped, and is the same for every shape.
    const bool faulty_open = fault != Fault::kCancel && shape.hints.whole_file > 0;
    const auto files = io::MakeLocalStore(runtime.resources()->blocking);
    for (int target = 0;; ++target) {
      SCOPED_TRACE(fmt::format("{}, call {}", shape.name, target));
      const auto store = std::make_shared<FaultyStore>(files, fault, target, shape.hints);
      Result<Values> values = Run(scan, store, shape.options, faulty_open);
      EXPECT_EQ(runtime.memory_in_use(), 0);
      if (values.ok()) {
        if (!shape.options.ordered) std::ranges::sort(*values);
        EXPECT_THAT(*values, testing::ElementsAre(0, 2, 4, 5, 7, 8, 10));
      } else {
        ASSERT_TRUE(store->struck()) << values.status().ToString();
        EXPECT_THAT(values.status().ToString(),
                    testing::HasSubstr(fault == Fault::kCancel ? "Cancelled" : "injected"));
      }
      if (store->struck()) continue;
      // The list, four manifests, and three files each of data and deletes.
      EXPECT_GE(target, 11);
      break;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Faults, FaultSweep,
                         testing::Values(Fault::kOnce, Fault::kForGood, Fault::kCancel));

}  // namespace
}  // namespace calve
