#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "check/health.h"
#include "stream/stream.h"

namespace calve::check {

/// Leads one check: it feeds the listing's files to a stream, a bounded distance ahead, and turns
/// what comes out into findings, in the same order every time. Not thread-safe.
class Checker {
 public:
  /// `subject` must outlive it.
  explicit Checker(const Subject& subject);

  /// Null at the end. Blocks. After a failure, it can only be destroyed.
  Result<std::shared_ptr<arrow::RecordBatch>> Next();

 private:
  Status Step();
  Status Feed();
  Status Begin();
  Status Start(ListedFile listed);
  Status Take(const Examined& examined);
  Status ReportOn(DeleteFile& deletes);
  Status Finish();
  void RecordTimes() const;

  const Subject& subject_;
  /// The subject's, with no columns.
  task::ScanContextPtr context_;
  Report report_;
  DeleteFiles deletes_;
  Health health_;
  std::unique_ptr<Listing> listing_;
  bool listed_all_ = false;
  /// The first of the delete files that has not been looked at since the data files ended.
  size_t next_unread_ = 0;
  bool ended_data_ = false;
  /// The weight of what the stream has been given, and has not given back.
  int64_t under_way_ = 0;

  // Each refers to those above it. Null once the check has ended.
  std::optional<read::TaskUnits> units_;
  std::unique_ptr<stream::Stream> stream_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace calve::check
