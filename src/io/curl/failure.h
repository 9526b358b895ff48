#pragma once

#include <curl/curl.h>

#include <string>

#include "io/http/message.h"

namespace calve::io {

struct TransferFailure {
  HttpResponse::Outcome outcome;
  std::string cause;
};

/// What libcurl's `code` means, in calve's words: its own are cryptic, change between releases and
/// may quote a proxy's password. `easy` is the handle that failed, or null if there was none.
TransferFailure ExplainFailure(CURLcode code, CURL* easy, const HttpOptions& options);

}  // namespace calve::io
