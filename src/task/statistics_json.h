#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "task/statistics.h"

namespace calve::task {

void WriteStatistics(JsonWriter& out, const Statistics& statistics, const format::Schema& schema);
Result<Statistics> StatisticsFromJson(Json json, const format::Schema& schema);

}  // namespace calve::task
