#pragma once

#include <string_view>
#include <vector>

#include "base/status.h"
#include "format/variant.h"
#include "output/text_buffer.h"

namespace calve::output {

/// Writes variants as JSON, each primitive as a column of its type would be. Not thread-safe: it
/// keeps its working memory between values.
class VariantJson {
 public:
  enum class Decimals { kStrings, kNumbers };

  explicit VariantJson(Decimals decimals = Decimals::kStrings) : decimals_(decimals) {}

  Status Append(std::string_view metadata, std::string_view value, TextBuffer& out);

 private:
  Status AppendValue(const format::VariantMetadata& metadata, format::VariantValue value, int depth,
                     TextBuffer& out);

  Decimals decimals_;
  /// Those of every container that is being written, outermost first.
  std::vector<format::VariantMember> members_;
};

}  // namespace calve::output
