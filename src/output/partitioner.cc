#include "output/partitioner.h"

#include <ankerl/unordered_dense.h>
#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <climits>

#include "base/escape.h"
#include "output/batch_cells.h"
#include "runtime/recycling_pool.h"

namespace calve::output {
namespace {

constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";
// What Hive escapes, beside control characters.
constexpr std::string_view kSpecialInPath = "\"#%'*/:=?\\{[]^";

// False where `text` is not UTF-8, which readers refuse in a path however it is written.
bool AppendPathText(std::string_view text, bool escape_first, std::string& path) {
  while (!text.empty()) {
    const escape::Character next = escape::Decode(text);
    if (next.code == escape::kNotUtf8) return false;
    if (std::exchange(escape_first, false) || escape::IsControl(next.code) ||
        kSpecialInPath.find(text.front()) != std::string_view::npos) {
      for (const char c : text.substr(0, next.size)) {
        path += fmt::format("%{:02X}", static_cast<uint8_t>(c));
      }
    } else {
      path += text.substr(0, next.size);
    }
    text.remove_prefix(next.size);
  }
  return true;
}

Status AppendFolder(std::string_view prefix, const Cell& cell, std::string& path) {
  const size_t start = path.size();
  path += prefix;
  if (cell.is_null()) {
    path += kNullValue;
  } else {
    TextBuffer text;
    ARROW_RETURN_NOT_OK(cell.AppendText(text));
    if (text.view() == kNullValue) {
      return Status::Invalid("the value ", kNullValue, " cannot name a folder: it stands for null");
    }
    // DuckDB takes this word for null too, unless it is escaped.
    const bool reads_as_null = arrow::internal::AsciiEqualsCaseInsensitive(text.view(), "null");
    if (!AppendPathText(text.view(), reads_as_null, path)) {
      return Status::Invalid("a value that is not UTF-8 cannot name a folder");
    }
  }
  if (path.size() - start > NAME_MAX) {
    return Status::Invalid("a value is too long to name a folder: with the column's name it takes ",
                           path.size() - start, " bytes, and ", NAME_MAX, " is the most");
  }
  path += '/';
  return Status::OK();
}

// Equal exactly where the rows' folders are, and far cheaper to make.
Status AppendKey(const BatchCells& keys, int64_t row, TextBuffer& key) {
  for (size_t column = 0; column < keys.columns(); ++column) {
    const Cell cell = keys.At(column, row);
    const size_t start = key.size();
    if (!cell.is_null()) ARROW_RETURN_NOT_OK(cell.AppendText(key));
    const size_t length = cell.is_null() ? 0 : key.size() - start + 1;
    key.Append({reinterpret_cast<const char*>(&length), sizeof length});
  }
  return Status::OK();
}

// As in a list of columns, double quotes go around an odd name, and are doubled inside it.
std::string Unquoted(std::string_view name) {
  if (name.size() < 2 || name.front() != '"' || name.back() != '"') return std::string(name);
  std::string plain;
  for (size_t at = 1; at + 1 < name.size(); at += name[at] == '"' ? 2 : 1) plain += name[at];
  return plain;
}

Result<int> FindKeyColumn(const arrow::Schema& schema, const std::string& name) {
  const std::vector<int> found = schema.GetAllFieldIndices(name);
  if (found.size() != 1) {
    return Status::KeyError("cannot partition by ", name, ": the result has ",
                            found.empty() ? "no top-level column" : "several columns",
                            " of that name");
  }
  ARROW_ASSIGN_OR_RAISE(const auto formatters,
                        MakeFormatters(arrow::Schema({schema.field(found[0])})));
  if (formatters[0].shape == Shape::kNested || schema.field(found[0])->type()->num_fields() > 0) {
    return Status::TypeError("cannot partition by ", name, ": it is a nested column");
  }
  return found[0];
}

// The exact size, which counts only its part of a sliced buffer, is not known for every type.
int64_t DataBytes(const arrow::RecordBatch& batch) {
  const auto exact = arrow::util::ReferencedBufferSize(batch);
  return exact.ok() ? *exact : arrow::util::TotalBufferSize(batch);
}

// Puts each part's rows together, and says where they are. The parts have their counts already.
Result<std::shared_ptr<arrow::RecordBatch>> Regroup(std::shared_ptr<arrow::RecordBatch> batch,
                                                    const std::vector<size_t>& part_of_row,
                                                    std::vector<SortedBatch::Part>& parts) {
  std::vector<int64_t> next;
  next.reserve(parts.size());
  int64_t first = 0;
  for (SortedBatch::Part& part : parts) {
    next.push_back(part.rows.first = first);
    first += part.rows.count;
  }
  if (std::ranges::is_sorted(part_of_row)) return batch;
  std::vector<int64_t> order(part_of_row.size());
  for (int64_t row = 0; row < batch->num_rows(); ++row) order[next[part_of_row[row]]++] = row;
  const arrow::Int64Array indices(batch->num_rows(), arrow::Buffer::Wrap(order));
  arrow::compute::ExecContext context(runtime::RecyclingPool());
  ARROW_ASSIGN_OR_RAISE(
      const arrow::Datum taken,
      arrow::compute::Take(batch, indices, arrow::compute::TakeOptions::NoBoundsCheck(), &context));
  return taken.record_batch();
}

}  // namespace

Result<Partitioner> Partitioner::Make(const std::shared_ptr<arrow::Schema>& schema,
                                      const std::vector<std::string>& names) {
  Partitioner made;
  made.file_schema_ = schema;
  if (names.empty()) return made;
  for (const std::string& given : names) {
    const std::string name = Unquoted(given);
    ARROW_ASSIGN_OR_RAISE(const int column, FindKeyColumn(*schema, name));
    if (std::ranges::count(made.key_columns_, column) > 0) {
      return Status::KeyError("cannot partition by ", name, " twice");
    }
    made.key_columns_.push_back(column);
    // Readers pass over a folder whose name starts with one of these.
    const bool hides = name.starts_with('_') || name.starts_with('.');
    std::string& prefix = made.prefixes_.emplace_back();
    if (name.empty() || !AppendPathText(name, hides, prefix)) {
      return Status::KeyError("cannot partition by a column whose name is empty or not UTF-8");
    }
    prefix += '=';
  }
  arrow::FieldVector fields;
  for (int column = 0; column < schema->num_fields(); ++column) {
    if (std::ranges::count(made.key_columns_, column) > 0) continue;
    made.file_columns_.push_back(column);
    fields.push_back(schema->field(column));
  }
  if (fields.empty()) {
    return Status::KeyError("cannot partition by every column: none would be left for the files");
  }
  made.file_schema_ = arrow::schema(std::move(fields), schema->metadata());
  return made;
}

Result<SortedBatch> Partitioner::Sort(const std::shared_ptr<arrow::RecordBatch>& batch) const {
  SortedBatch sorted;
  if (batch->num_rows() == 0) return sorted;
  if (key_columns_.empty()) {
    return SortedBatch{{{"", {batch, 0, batch->num_rows()}}}, DataBytes(*batch)};
  }
  ARROW_ASSIGN_OR_RAISE(const auto key_batch, batch->SelectColumns(key_columns_));
  ARROW_ASSIGN_OR_RAISE(BatchCells keys, BatchCells::Make(key_batch->schema()));
  keys.Show(*key_batch);
  ankerl::unordered_dense::map<std::string, size_t> part_of_key;
  std::vector<size_t> part_of_row(batch->num_rows());
  TextBuffer key;
  std::string last_key;
  size_t part = 0;
  for (int64_t row = 0; row < batch->num_rows(); ++row) {
    key.Clear();
    ARROW_RETURN_NOT_OK(AppendKey(keys, row, key));
    if (key.view() != last_key) {
      last_key = key.view();
      part = part_of_key.try_emplace(last_key, sorted.parts.size()).first->second;
    }
    if (part == sorted.parts.size()) {
      std::string& path = sorted.parts.emplace_back().partition;
      for (size_t column = 0; column < keys.columns(); ++column) {
        const Status status = AppendFolder(prefixes_[column], keys.At(column, row), path);
        if (!status.ok()) return keys.InColumn(column, status);
      }
    }
    part_of_row[row] = part;
    ++sorted.parts[part].rows.count;
  }
  ARROW_ASSIGN_OR_RAISE(auto rest, batch->SelectColumns(file_columns_));
  ARROW_ASSIGN_OR_RAISE(rest, Regroup(rest, part_of_row, sorted.parts));
  for (SortedBatch::Part& each : sorted.parts) each.rows.batch = rest;
  sorted.bytes = DataBytes(*rest);
  return sorted;
}

}  // namespace calve::output
