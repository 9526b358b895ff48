#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace calve::check {

enum class Severity : uint8_t { kFault, kAdvice, kInfo };

/// One row of the result. Empty text becomes null. Its views are of string literals.
struct Finding {
  Severity severity = Severity::kFault;
  std::string_view kind;
  std::string_view file_type;
  std::string file;
  std::string partition;
  std::optional<int64_t> recorded;
  std::optional<int64_t> actual;
  std::optional<int64_t> files;
  std::optional<int64_t> bytes;
  std::string message;
  std::string_view remedy;
};

/// The findings that wait for the reader, and a count of all. Not thread-safe.
class Findings {
 public:
  static std::shared_ptr<arrow::Schema> Schema();

  void Add(Finding finding);
  /// Removes the first `most`, or all if they are fewer.
  Result<std::shared_ptr<arrow::RecordBatch>> Take(int64_t most);

  int64_t waiting() const { return std::ssize(waiting_); }
  int64_t faults() const { return faults_; }
  int64_t advice() const { return advice_; }

 private:
  std::deque<Finding> waiting_;
  int64_t faults_ = 0;
  int64_t advice_ = 0;
};

/// `1 file`, `1,200 files`.
std::string Counted(int64_t count, std::string_view noun);

}  // namespace calve::check
