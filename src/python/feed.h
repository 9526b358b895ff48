#pragma once

#include <arrow/record_batch.h>

#include <atomic>
#include <memory>
#include <stop_token>

#include "calve/reader.h"

namespace calve::python {

/// A reader's batches, for a consumer that signals can interrupt. From the first `Next`, a thread
/// of its own stands in as the reader's caller. It keeps up to two batches ahead, so that decoding
/// never waits for the consumer to wake.
///
/// Thread-safe, and needs no GIL. Destroying it stops the work without waiting.
class Feed {
 public:
  explicit Feed(std::shared_ptr<Reader> reader);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// Null at the end. A failure, which an interruption is too, ends the feed and is repeated.
  arrow::Result<std::shared_ptr<arrow::RecordBatch>> Next();
  /// From now on, SIGINT also interrupts a `Next` on a thread other than the main one.
  void HeedSigint() { heeds_sigint_ = true; }
  /// What `Next` fails with, or OK.
  arrow::Status failure() const;
  /// Stops the work, and waits until its memory is returned.
  void Close();

 private:
  struct Handover;

  arrow::Status CheckProcess() const;
  void Stop(arrow::Status reason);

  const std::shared_ptr<arrow::Schema> schema_;
  const std::shared_ptr<Handover> handover_;
  const std::stop_source stop_;
  const int made_in_;
  std::atomic<bool> heeds_sigint_ = false;
};

}  // namespace calve::python
