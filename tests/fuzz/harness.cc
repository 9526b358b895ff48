#include "harness.h"

#include <arrow/array/array_base.h>
#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include "expr/parse.h"
#include "inspect/selection.h"
#include "read/task_units.h"
#include "scan/state.h"
#include "stream/inline_unit.h"
#include "support/avro_writer.h"
#include "support/results.h"
#include "support/scripted.h"

namespace calve::fuzz {
namespace {

// A few bytes can hold billions of rows.
constexpr int64_t kMostRows = 2000;

const Runtime& SharedRuntime() {
  static const Runtime kRuntime({.memory_limit = 64 << 20, .threads = 1});
  return kRuntime;
}

// The same buffers, in types that allow any value: text, decimals and times are passed on as
// stored.
std::shared_ptr<arrow::ArrayData> AllowingAnyValue(const arrow::ArrayData& original) {
  std::shared_ptr<arrow::ArrayData> data = original.Copy();
  std::shared_ptr<arrow::DataType>& type = data->type;
  if (type->id() == arrow::Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType&>(*type).storage_type();
  }
  arrow::FieldVector fields = type->fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    data->child_data[i] = AllowingAnyValue(*data->child_data[i]);
    fields[i] = fields[i]->WithType(data->child_data[i]->type);
  }
  if (type->id() == arrow::Type::DICTIONARY) {
    data->dictionary = AllowingAnyValue(*data->dictionary);
    type = arrow::dictionary(arrow::int32(), data->dictionary->type);
  } else if (type->id() == arrow::Type::STRING) {
    type = arrow::binary();
  } else if (type->id() == arrow::Type::TIME64 || arrow::is_decimal(type->id())) {
    type = arrow::fixed_size_binary(type->byte_width());
  } else if (type->id() == arrow::Type::STRUCT) {
    type = arrow::struct_(fields);
  } else if (type->id() == arrow::Type::LIST) {
    type = arrow::list(fields[0]);
  } else if (type->id() == arrow::Type::MAP) {
    type = std::make_shared<arrow::MapType>(fields[0]);
  }
  return data;
}

void CheckBatch(const arrow::RecordBatch& batch) {
  test::Ok(batch.Validate());
  for (const auto& column : batch.column_data()) {
    test::Ok(arrow::MakeArray(AllowingAnyValue(*column))->ValidateFull());
  }
}

// Steps on this thread, so that an input always takes the same path.
Status RunToEnd(stream::Unit& unit, std::string_view file) {
  std::vector<io::ReadResult> fetched;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const stream::Step step, unit.Advance(std::exchange(fetched, {})));
    const auto* wait = std::get_if<stream::Wait>(&step);
    if (wait == nullptr) return Status::OK();
    for (const io::ByteRange& wanted : wait->ranges) {
      const io::ByteRange range = io::Clip(wanted, std::ssize(file));
      const std::string_view bytes = file.substr(range.offset, range.length);
      fetched.push_back({arrow::Buffer::FromVector(std::vector<char>(bytes.begin(), bytes.end())),
                         range.offset, std::ssize(file)});
    }
  }
}

}  // namespace

void Require(bool is_kept, std::string_view promise) {
  if (!is_kept) throw std::logic_error("a promise is broken: " + std::string(promise));
}

Result<Case> Case::Parse(std::string_view input) {
  const size_t end = input.find('\0');
  if (end == std::string_view::npos) return Status::Invalid("there is no file");
  ARROW_ASSIGN_OR_RAISE(auto head, JsonDocument::Parse(input.substr(0, end)));
  return Case{std::move(head), input.substr(end + 1)};
}

stream::Execution ExecutionOver(std::map<std::string, std::string> files) {
  const auto store = std::make_shared<test::ScriptedStore>();
  store->files = std::move(files);
  store->answer_at_once = true;
  return {SharedRuntime().resources(), store};
}

Result<plan::PlanRequest> RequestFor(const format::TableMetadataPtr& table,
                                     const ScanOptions& options) {
  plan::PlanRequest request{.table = table, .filter = expr::True()};
  ARROW_ASSIGN_OR_RAISE(request.choice, plan::ChooseSnapshot(*table, options));
  ARROW_ASSIGN_OR_RAISE(
      request.context, scan::MakeContext({.loaded = {.metadata = table}}, request.choice, options));
  if (!options.filter.empty()) {
    ARROW_ASSIGN_OR_RAISE(
        request.filter, expr::Bind(*options.filter.node(), *request.context->readable_schema, {}));
  }
  return request;
}

void CheckTable(const Result<inspect::Source>& source) {
  if (!source.ok()) return;
  const Result<inspect::TableReader> reader = inspect::ReadSelected(*source, {});
  if (!reader.ok()) return;
  std::shared_ptr<arrow::RecordBatch> batch;
  while ((*reader)->ReadNext(&batch).ok() && batch) CheckBatch(*batch);
}

Result<arrow::RecordBatchVector> ReadRows(const task::ScanTask& task, std::string_view file,
                                          const ReadOptions& options) {
  ARROW_ASSIGN_OR_RAISE(auto units,
                        read::TaskUnits::Make(ExecutionOver({}), task.context, options, true));
  ARROW_ASSIGN_OR_RAISE(read::KeyedUnit keyed, units.UnitFor(task));
  arrow::RecordBatchVector batches;
  int64_t rows = 0;
  const auto take = [&](const stream::Item& item) {
    batches.push_back(std::static_pointer_cast<arrow::RecordBatch>(item.value));
    rows += std::min(item.rows, kMostRows);
    return rows < kMostRows ? Status::OK() : Status::Cancelled("enough rows");
  };
  stream::InlineUnit whole(std::move(keyed.unit), take, [] { return Status::OK(); });
  const Status status = Guarded([&] { return RunToEnd(whole, file); });
  for (const auto& batch : batches) CheckBatch(*batch);
  ARROW_RETURN_NOT_OK(status);
  return batches;
}

std::string BlankFile(int64_t rows) {
  constexpr std::string_view kSchema = R"({"type": "record", "name": "r", "fields": [
    {"name": "blank", "type": "boolean", "field-id": 987654321}]})";
  return test::AvroHeader(kSchema) + test::AvroBlock(rows, std::string(rows, '\0'));
}

Status CheckConstants(task::ScanTask task) {
  const std::string bytes = BlankFile(3);
  auto file = std::make_shared<format::ContentFile>(*task.file);
  file->format = format::FileFormat::kAvro;
  file->record_count = 3;
  file->file_size = std::ssize(bytes);
  task.file = std::move(file);
  task.deletes = {};
  task.start = 0;
  task.length = std::ssize(bytes);
  return ReadRows(task, bytes).status();
}

}  // namespace calve::fuzz
