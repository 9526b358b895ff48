#include <libdeflate.h>

#include "avro/small_inflater.h"
#include "format/literal_text.h"
#include "harness.h"
#include "support/avro_writer.h"
#include "targets.h"
#include "task/statistics.h"
#include "task/task_json.h"

// The head's "role" is that of the file: "rows", "list", "manifest", "deletes" or "deflate". Where
// the head has an "avro" schema, the file is only the records of one block, so its framing cannot
// break.
namespace calve::fuzz {
namespace {

using test::AvroBytes;
using test::AvroLong;

Result<std::string> Container(Json head, std::string_view records) {
  const std::optional<Json> schema = head.Find("avro");
  if (!schema) return std::string(records);
  int64_t count = 0;
  ARROW_RETURN_NOT_OK(head.Read("count", count));
  return test::AvroHeader(schema->ToString()) + test::AvroBlock(count, records);
}

std::string ListOf(const std::map<std::string, std::string>& files) {
  std::vector<std::string> records;
  for (const auto& [name, bytes] : files) {
    const int64_t holds_deletes = name == "deletes" ? 1 : 0;
    records.push_back(AvroBytes(name) + AvroLong(0) + AvroLong(holds_deletes) +
                      AvroLong(1 + holds_deletes) + AvroLong(1) + AvroLong(100));
  }
  return test::AvroFile(R"({"type": "record", "name": "m", "fields": [
    {"name": "manifest_path", "type": "string"}, {"name": "partition_spec_id", "type": "int"},
    {"name": "content", "type": "int"}, {"name": "sequence_number", "type": "long"},
    {"name": "added_snapshot_id", "type": "long"}, {"name": "first_row_id", "type": "long"}]})",
                        records);
}

// "other" is the manifest of the other kind, in hex, so that deletes meet data files.
Result<std::map<std::string, std::string>> FilesAround(Json head, const std::string& role,
                                                       const std::string& file) {
  std::map<std::string, std::string> files = {{role, file}};
  if (role == "list") return files;
  std::string other;
  ARROW_RETURN_NOT_OK(head.ReadOptional("other", other));
  if (const std::optional<std::string> records = format::ParseHex(other);
      records && !other.empty()) {
    ARROW_ASSIGN_OR_RAISE(files[role == "deletes" ? "manifest" : "deletes"],
                          Container(head, *records));
  }
  files.emplace("list", ListOf(files));
  return files;
}

Status CheckPlan(plan::PlanRequest request, const stream::Execution& execution) {
  const task::ScanContextPtr context = request.context;
  request.metrics_to_keep = task::MeasuredColumns(*context);
  const auto source = plan::PlanTasks(std::move(request), execution);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<task::ScanTask> tasks, source->Next());
    if (tasks.empty()) return Status::OK();
    task::Measure(*context, {tasks});
    task::TaskToJson(tasks.front());
    ARROW_RETURN_NOT_OK(CheckConstants(tasks.back()));
  }
}

Status CheckInflater(std::string_view stream) {
  constexpr size_t kRoom = 4096;
  std::vector<char> ours(kRoom);
  const std::optional<size_t> size = std::make_unique<avro::SmallInflater>()->Inflate(stream, ours);
  if (!size) return Status::Invalid("the stream is left to libdeflate");
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  ours.resize(*size);
  std::vector<char> theirs(*size);
  Require(libdeflate_deflate_decompress(state.get(), stream.data(), stream.size(), theirs.data(),
                                        theirs.size(), nullptr) == LIBDEFLATE_SUCCESS &&
              ours == theirs,
          "a block inflates as libdeflate has it");
  return Status::OK();
}

}  // namespace

Status Avro(std::string_view input) {
  ARROW_ASSIGN_OR_RAISE(const Case given, Case::Parse(input));
  const Json head = given.head.root();
  ARROW_ASSIGN_OR_RAISE(const std::string file, Container(head, given.file));
  std::string role;
  ARROW_RETURN_NOT_OK(head.Read("role", role));
  if (role == "deflate") return CheckInflater(given.file);
  if (role == "rows") return CheckDataFile(head, format::FileFormat::kAvro, file);

  ARROW_ASSIGN_OR_RAISE(const Json metadata, head.Get("table"));
  ARROW_ASSIGN_OR_RAISE(const auto table, format::ParseTableMetadata(metadata.ToString()));
  std::string filter;
  ARROW_RETURN_NOT_OK(head.ReadOptional("filter", filter));
  const ScanOptions options{.filter = filter};
  ARROW_ASSIGN_OR_RAISE(const plan::PlanRequest request, RequestFor(table, options));
  ARROW_ASSIGN_OR_RAISE(auto files, FilesAround(head, role, file));
  const inspect::Subject subject{table, "", request.choice, ExecutionOver(std::move(files))};
  if (role == "list") {
    CheckTable(inspect::ManifestsTable(subject, inspect::Span::kChosenSnapshot));
  } else if (head.Has("inspect")) {
    CheckTable(inspect::FilesTable(subject, {}));
    CheckTable(inspect::FilesTable(subject, {.includes_deleted = true}));
    CheckTable(inspect::PartitionsTable(subject));
    return Status::OK();
  }
  return CheckPlan(request, subject.execution);
}

}  // namespace calve::fuzz
