#include "task/entry_json.h"

#include <fmt/format.h>

#include "format/literal_text.h"

namespace calve::task {

using format::Content;
using format::ContentFile;

Result<ContentFile> DataFileFromJson(Json json, const ScanContext& context,
                                     format::BoundsInJson bounds) {
  ARROW_ASSIGN_OR_RAISE(ContentFile file, format::ContentFileFromJson(json, context.specs, bounds));
  if (file.content != Content::kData) {
    return json.Get("content")->Error("a delete file stands where the data file belongs");
  }
  if (file.is_deletion_vector())
    return json.Get("file-format")->Error("a Puffin file holds no rows");
  return file;
}

Result<ContentFile> DeleteFileFromJson(Json json, const ScanContext& context,
                                       format::BoundsInJson bounds) {
  ARROW_ASSIGN_OR_RAISE(ContentFile file, format::ContentFileFromJson(json, context.specs, bounds));
  if (file.content == Content::kData) {
    return json.Get("content")->Error("a data file stands where a delete file belongs");
  }
  if (file.content == Content::kEqualityDeletes && file.equality_ids.empty()) {
    return json.Error("equality deletes need equality-ids, the columns that they match");
  }
  if (file.is_deletion_vector()) {
    if (file.content != Content::kPositionDeletes) {
      return json.Get("file-format")->Error("a Puffin file holds only position deletes");
    }
    for (const char* key : {"referenced-data-file", "content-offset", "content-size-in-bytes"}) {
      ARROW_RETURN_NOT_OK(json.Get(key));
    }
    if (file.content_offset < 0 || file.content_size < 0) {
      return json.Error("the offset and size of a deletion vector cannot be negative");
    }
  }
  return file;
}

void WriteFileMembers(JsonWriter& out, const ContentFile& file, const ScanContext& context) {
  const format::PartitionSpec& spec = *context.specs.at(file.spec_id);
  if (!file.key_metadata) return format::WriteContentFileMembers(out, file, spec);
  ContentFile sealed = file;
  sealed.key_metadata = context.KeyToWrite(*file.key_metadata);
  format::WriteContentFileMembers(out, sealed, spec);
}

Result<std::string> ReadHex(Json json, std::string_view key) {
  std::string_view text;
  ARROW_RETURN_NOT_OK(json.Read(key, text));
  if (std::optional<std::string> bytes = format::ParseHex(text)) return *std::move(bytes);
  return json.Get(key)->Error("expected pairs of hexadecimal digits");
}

Status AddDelete(ScanTask& task, format::ContentFilePtr file, Json json) {
  // The folders may be spelled differently. The loader compares them, after relocation.
  const auto name = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  if (file->is_deletion_vector() && name(*file->referenced_data_file) != name(task.file->path)) {
    return json.Error(fmt::format("this deletion vector is for {}, not for the task's data file",
                                  *file->referenced_data_file));
  }
  task.deletes.push_back(std::move(file));
  return Status::OK();
}

Status ReadRange(Json json, ScanTask& task) {
  ARROW_RETURN_NOT_OK(json.Read("start", task.start));
  ARROW_RETURN_NOT_OK(json.Read("length", task.length));
  const int64_t size = task.file->file_size;
  const bool starts_inside = task.start >= 0 && task.start <= size;
  if (starts_inside && task.length >= 0 && task.length <= size - task.start) return Status::OK();
  return json.Get(starts_inside ? "length" : "start")
      ->Error(fmt::format("a range of {} bytes from {} is outside the file, which has {} bytes",
                          task.length, task.start, size));
}

}  // namespace calve::task
