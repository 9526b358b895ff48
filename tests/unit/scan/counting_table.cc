#include "scan/counting_table.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include <numeric>

#include "format/literal_binary.h"
#include "read/columns/arrow_types.h"
#include "support/avro_writer.h"
#include "support/results.h"

namespace calve::test {

std::vector<int64_t> Counting(int64_t count) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

bool TakeBatch(Reader& reader, std::vector<int64_t>& values) {
  const auto batch = Ok(reader.Next());
  if (batch == nullptr) return false;
  const auto column = std::static_pointer_cast<arrow::Int64Array>(batch->column(0));
  values.insert(values.end(), column->raw_values(), column->raw_values() + column->length());
  return true;
}

void TakeAll(const Result<std::shared_ptr<Reader>>& reader, std::vector<int64_t>& values) {
  while (TakeBatch(*Ok(reader), values)) {
  }
}

CountingTable::CountingTable() {
  std::vector<std::string> manifests;
  manifests.reserve(kFiles);
  for (int64_t i = 0; i < kFiles; ++i) manifests.push_back(WriteManifest(i));
  const std::string list = folder.Write("list", AvroFile(R"({"type":"record","name":"m","fields":[
        {"name":"manifest_path","type":"string"},{"name":"partition_spec_id","type":"int"}]})",
                                                         manifests));
  folder.Write("v1.metadata.json",
               fmt::format(R"({{"format-version":1,"location":"{}","partition-spec":[],
        "schema":{{"fields":[{{"id":1,"name":"n","type":"long","required":false}}]}},"current-snapshot-id":1,
        "snapshots":[{{"snapshot-id":1,"timestamp-ms":0,"manifest-list":"{}"}}]}})",
                           folder.path(), list));
}

Scan CountingTable::NewScan(const ScanOptions& options) const {
  return Ok(Ok(Table::Open(runtime, folder.path() + "/v1.metadata.json")).NewScan(options));
}

std::string CountingTable::DataFile(int64_t number) const {
  return fmt::format("{}/{}.parquet", folder.path(), number);
}

std::string CountingTable::WriteManifest(int64_t number) const {
  const format::TypePtr type = format::Primitive(format::TypeId::kLong);
  const std::string path = DataFile(number);
  arrow::Int64Builder builder;
  for (const int64_t row : Counting(kRowsPerFile)) {
    Ok(builder.Append(number * kRowsPerFile + row));
  }
  const auto rows = arrow::Table::Make(read::ToArrowSchema({{1, "n", type, false, {}, {}, {}}}),
                                       {Ok(builder.Finish())});
  Ok(parquet::arrow::WriteTable(*rows, arrow::default_memory_pool(),
                                Ok(arrow::io::FileOutputStream::Open(path)), 2));

  const std::string least =
      format::LiteralToBinary(*type, format::Literal::Integer(number * kRowsPerFile));
  const std::string entry = AvroLong(1) + AvroBytes(path) + AvroBytes("PARQUET") +
                            AvroLong(kRowsPerFile) +
                            AvroLong(static_cast<int64_t>(std::filesystem::file_size(path))) +
                            AvroLong(1) + AvroLong(1) + AvroBytes(least) + AvroLong(0);
  const std::string manifest =
      AvroFile(R"({"type":"record","name":"e","fields":[{"name":"status","type":"int"},
        {"name":"data_file","type":{"type":"record","name":"f","fields":[{"name":"file_path","type":"string"},
        {"name":"file_format","type":"string"},{"name":"partition","type":{"type":"record","name":"p","fields":[]}},
        {"name":"record_count","type":"long"},{"name":"file_size_in_bytes","type":"long"},
        {"name":"lower_bounds","type":{"type":"array","items":{"type":"record","name":"b","fields":[
        {"name":"key","type":"int"},{"name":"value","type":"bytes"}]}}}]}}]})",
               {entry});
  return AvroBytes(folder.Write(fmt::format("{}.avro", number), manifest)) + AvroLong(0);
}

}  // namespace calve::test
