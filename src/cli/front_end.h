#pragma once

#include <arrow/result.h>

#include <string_view>

namespace calve::cli {

/// Makes no difference.
enum class Lookup { kProgramFirst, kOwnFirst };

/// The address of `symbol` in the library of a front end, `sql` or `flight`. These are loaded on
/// demand so that no other command waits for them. A missing one's error says where to get it.
arrow::Result<void*> LoadFrontEnd(std::string_view name, const char* symbol, Lookup lookup);

}  // namespace calve::cli
