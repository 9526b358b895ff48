#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/status.h"

// The XML that S3 answers with.
namespace calve::io {

/// Each member is empty where the reply does not have it.
struct S3Error {
  std::string code;
  std::string message;
  std::string region;
  std::optional<int64_t> object_size;
};

S3Error ParseS3Error(std::string_view body);

struct S3ListPage {
  std::vector<std::string> keys;
  /// Empty on the last page.
  std::string next_token;
};

Result<S3ListPage> ParseS3ListPage(std::string_view body);

}  // namespace calve::io
