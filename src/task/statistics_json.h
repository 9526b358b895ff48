#pragma once

#include "format/json.h"
#include "format/json_writer.h"
#include "task/statistics.h"

namespace calve::task {

void WriteStatistics(format::JsonWriter& out, const Statistics& statistics,
                     const format::Schema& schema);
Result<Statistics> StatisticsFromJson(format::Json json, const format::Schema& schema);

}  // namespace calve::task
