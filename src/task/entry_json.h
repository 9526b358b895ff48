#pragma once

#include "format/spec_json.h"
#include "task/scan_task.h"

// The parts of a task that task lines and shards spell alike, each checked for what a read needs.
namespace calve::task {

/// Of shards, and of the `calve` key of a task. It rises only where an older reader that ignored
/// the change would give wrong rows.
inline constexpr int32_t kFormatVersion = 1;

/// Checks the format version in the member `key`. `what` is "task" or "shard".
Status CheckVersion(Json json, std::string_view key, std::string_view what,
                    int64_t newest = kFormatVersion);

/// Writes, as one object, whatever differs from a bare schema's defaults. It leaves out the schema,
/// and the spec `written_apart`.
void WriteContext(JsonWriter& out, const ScanContext& context,
                  std::optional<int32_t> written_apart);

/// Puts those parts together again. Java's tasks have no `context`.
Result<ScanContextPtr> ContextFromJson(Json schema, std::optional<Json> spec,
                                       std::optional<Json> context);

Result<format::ContentFile> DataFileFromJson(
    Json json, const ScanContext& context,
    format::BoundsInJson bounds = format::BoundsInJson::kHex);
Result<format::ContentFile> DeleteFileFromJson(
    Json json, const ScanContext& context,
    format::BoundsInJson bounds = format::BoundsInJson::kHex);

/// Adds a delete to a task that has its file. `json` is where the task names it.
Status AddDelete(ScanTask& task, format::ContentFilePtr file, Json json);

/// Reads `start` and `length` into a task that has its file.
Status ReadRange(Json json, ScanTask& task);

/// Without the braces, and with the file's key sealed.
void WriteFileMembers(JsonWriter& out, const format::ContentFile& file, const ScanContext& context);

/// The bytes of a required member.
Result<std::string> ReadHex(Json json, std::string_view key);

}  // namespace calve::task
