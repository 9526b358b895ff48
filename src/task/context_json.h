#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/json.h"
#include "base/json_writer.h"
#include "task/scan_context.h"

namespace calve::task {

/// Of shards, and of the `calve` key of a task. It rises only where an older reader that ignored
/// the change would give wrong rows.
inline constexpr int32_t kFormatVersion = 1;

/// Checks the format version in the member `key`. `what` is "task" or "shard".
Status CheckVersion(Json json, std::string_view key, std::string_view what);

/// Writes, as one object, whatever differs from a bare schema's defaults. It leaves out the schema,
/// and the spec `written_apart`.
void WriteContext(JsonWriter& out, const ScanContext& context,
                  std::optional<int32_t> written_apart);

/// Puts those parts together again. Java's tasks have no `context`.
Result<ScanContextPtr> ContextFromJson(Json schema, std::optional<Json> spec,
                                       std::optional<Json> context);

}  // namespace calve::task
