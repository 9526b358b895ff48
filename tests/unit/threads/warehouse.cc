#include "threads/warehouse.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <latch>
#include <thread>

#include "read/columns/arrow_types.h"
#include "scan/counting_table.h"
#include "support/avro_writer.h"
#include "support/results.h"

namespace calve::test {
namespace {

constexpr int kThreads = 4;
constexpr int64_t kDataFiles = 12;
constexpr int64_t kRowsInEach = 20;
constexpr int kData = 0;
constexpr int kPositions = 1;
constexpr int kKeys = 2;

// The row numbers from `first` up to `end`, `step` apart.
std::shared_ptr<arrow::Array> Series(int64_t first, int64_t end, int64_t step) {
  arrow::Int64Builder builder;
  for (int64_t value = first; value < end; value += step) Ok(builder.Append(value));
  return Ok(builder.Finish());
}

}  // namespace

void OnThreads(const std::function<void(int)>& body) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      try {
        body(number);
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
}

// Of each data file's rows, positions delete the first three, and keys the next three.
Warehouse::Warehouse() {
  const format::Field n{1, "n", format::Primitive(format::TypeId::kLong)};
  const std::vector<format::Field> place = {
      {2147483546, "file_path", format::Primitive(format::TypeId::kString)},
      {2147483545, "pos", n.type}};
  std::vector<std::string> manifests;
  for (int64_t file = 0; file < kDataFiles; ++file) {
    const auto rows = Series(file * kRowsInEach, (file + 1) * kRowsInEach, 1);
    manifests.push_back(Manifest(0, {Entry(kData, fmt::format("data{:02}", file), {n}, {rows})}));
  }
  for (int64_t row = 0; row < 3; ++row) {
    arrow::StringBuilder paths;
    arrow::Int64Builder positions;
    for (int64_t file = 0; file < kDataFiles; ++file) {
      Ok(paths.Append(fmt::format("s3://bucket/data{:02}", file)));
      Ok(positions.Append(row));
    }
    manifests.push_back(
        Manifest(1, {Entry(kPositions, fmt::format("positions{}", row), place,
                           {Ok(paths.Finish()), Ok(positions.Finish())}),
                     Entry(kKeys, fmt::format("keys{}", row), {n},
                           {Series(row + 3, kDataFiles * kRowsInEach, kRowsInEach)})}));
  }
  live_rows = Counting(kDataFiles * kRowsInEach);
  std::erase_if(live_rows, [](int64_t row) { return row % kRowsInEach < 6; });

  Put("list", AvroFile(R"({"type":"record","name":"m","fields":[
      {"name":"manifest_path","type":"string"},{"name":"partition_spec_id","type":"int"},
      {"name":"content","type":"int"},{"name":"sequence_number","type":"long"}]})",
                       manifests));
  Put("v1.metadata.json", R"({"format-version":2,"table-uuid":"u","location":"s3://bucket",
      "last-updated-ms":0,"current-schema-id":0,"default-spec-id":0,
      "partition-specs":[{"spec-id":0,"fields":[]}],"schemas":[{"type":"struct","schema-id":0,
      "fields":[{"id":1,"name":"n","type":"long","required":false}]}],
      "current-snapshot-id":1,"snapshots":[{"snapshot-id":1,"sequence-number":2,"timestamp-ms":0,
      "manifest-list":"s3://bucket/list"}]})");
  store_ = std::make_unique<ScriptedServer>(std::bind_front(&Warehouse::Serve, this));
}

StorageOptions Warehouse::Storage(bool has_keys) const {
  StorageOptions options{.properties = {{"s3.endpoint", store_->url()},
                                        {"s3.region", "eu-north-1"},
                                        {"s3.proxy-uri", ""},
                                        {"s3.retry.min-wait-ms", "0"}}};
  if (has_keys) {
    options.properties.insert({{"s3.access-key-id", "id"}, {"s3.secret-access-key", "secret"}});
  }
  return options;
}

void Warehouse::ExpectLiveRows(const arrow::Result<std::shared_ptr<Reader>>& reader) const {
  std::vector<int64_t> rows;
  TakeAll(reader, rows);
  std::ranges::sort(rows);
  EXPECT_EQ(rows, live_rows);
}

std::string Warehouse::Put(const std::string& name, std::string bytes) {
  return objects_.emplace("s3://bucket/" + name, std::move(bytes)).first->first;
}

std::string Warehouse::Entry(int content, const std::string& name,
                             const std::vector<format::Field>& fields,
                             const arrow::ArrayVector& columns) {
  const auto sink = Ok(arrow::io::BufferOutputStream::Create());
  Ok(parquet::arrow::WriteTable(*arrow::Table::Make(read::ToArrowSchema(fields), columns),
                                arrow::default_memory_pool(), sink, 5));
  const auto file = Ok(sink->Finish());
  return AvroLong(1) + AvroLong(content) + AvroBytes(Put(name, file->ToString())) +
         AvroBytes("PARQUET") + AvroLong(columns[0]->length()) + AvroLong(file->size()) +
         (content == kKeys ? AvroLong(1) + AvroLong(1) : "") + AvroLong(0);
}

std::string Warehouse::Manifest(int content, const std::vector<std::string>& entries) {
  const std::string file = AvroFile(R"({"type":"record","name":"e","fields":[
      {"name":"status","type":"int"},{"name":"data_file","type":{"type":"record","name":"f","fields":[
      {"name":"content","type":"int"},{"name":"file_path","type":"string"},
      {"name":"file_format","type":"string"},
      {"name":"partition","type":{"type":"record","name":"p","fields":[]}},
      {"name":"record_count","type":"long"},{"name":"file_size_in_bytes","type":"long"},
      {"name":"equality_ids","type":{"type":"array","items":"int"}}]}}]})",
                                    entries);
  return AvroBytes(Put(fmt::format("manifest{}", objects_.size()), file)) + AvroLong(0) +
         AvroLong(content) + AvroLong(1 + content);
}

ScriptedServer::Reply Warehouse::Serve(const ScriptedServer::Request& request, size_t number) {
  if (const auto reply = intercept ? intercept(number) : std::nullopt) return *reply;
  const auto token = request.headers.find("x-amz-security-token");
  if (token != request.headers.end() && token->second == "stale") {
    ++stale_requests;
    return ScriptedServer::Answer(400, "<Error><Code>ExpiredToken</Code></Error>");
  }
  // Too few in all to use up the retries of one request. A test's own faults come alone: a request
  // that fails before an outage and in it would pass for one bad object.
  if (!intercept) {
    if (number == 7 || number == 30) return ScriptedServer::Answer(503, "");
    if (number == 19) return {.then = ScriptedServer::Reply::Then::kReset};
  }
  const auto object = objects_.find("s3:/" + request.target);
  if (object == objects_.end()) return ScriptedServer::Answer(404, "");
  return ScriptedServer::Answer(200, object->second);
}

}  // namespace calve::test
