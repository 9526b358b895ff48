#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

// One footer from those of files that have a row group each. It works on their Thrift and changes
// only positions, so every statistic and index stays as libparquet wrote it.
namespace calve::output {

/// What follows the pages in a file of one row group. A plain value.
struct GroupTail {
  /// `bytes` are all of the file from `start`, which is where its pages end.
  static Result<GroupTail> Make(std::string_view bytes, int64_t start);

  int64_t start = 0;
  std::string page_indexes;
  /// The footer's `RowGroup`.
  std::string group;
};

/// Not thread-safe.
class FooterBuilder {
 public:
  /// The pages of all the row groups end at `start`.
  explicit FooterBuilder(int64_t start) : start_(start) {}

  /// For a row group whose pages are now `shift` bytes later than in their own file.
  Status Add(const GroupTail& tail, int64_t shift);
  /// So far.
  int64_t size() const { return static_cast<int64_t>(page_indexes_.size() + groups_.size()); }
  /// All that follows the pages. `empty_file` has no rows, and gives the schema and the like.
  Result<std::string> Finish(std::string_view empty_file) &&;

 private:
  int64_t start_;
  std::string page_indexes_;
  std::string groups_;
  int64_t group_count_ = 0;
  int64_t rows_ = 0;
};

}  // namespace calve::output
