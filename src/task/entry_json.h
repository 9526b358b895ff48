#pragma once

#include "format/content_file_json.h"
#include "task/scan_task.h"

// The parts of a task that task lines and shards spell alike, each checked for what a read needs.
namespace calve::task {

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

}  // namespace calve::task
