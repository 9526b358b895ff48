#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "expr/expr.h"
#include "format/content_file.h"
#include "task/delete_list.h"
#include "task/scan_context.h"

namespace calve::task {

/// A byte range of one data file, with all that is needed to read it right. A plain value whose
/// parts are immutable and shared.
struct ScanTask {
  ScanContextPtr context;
  format::ContentFilePtr file;
  /// All that apply to the file, whatever the range.
  DeleteList deletes;
  /// The task owns the row groups whose midpoint the range covers, the ORC stripes that start in
  /// it, and the Avro blocks whose preceding sync marker starts in it, as in Java.
  int64_t start = 0;
  int64_t length = 0;
  /// What the file's partition leaves of the scan's filter. Never null.
  expr::ExprPtr residual;
  /// How a parsed task spelled `residual`, so that it can be passed on unchanged. Else null.
  std::shared_ptr<const std::string> residual_json = nullptr;
  /// Whether the manifest's metrics say that every row passes `residual`. The file itself overrules
  /// them, so this serves only estimates and files that are not opened. The JSON does not have it.
  bool metrics_prove_residual = false;

  /// As far as the manifest tells.
  bool passes_every_row() const {
    return metrics_prove_residual || residual->op == expr::Op::kTrue;
  }
  /// The rows that the task will give, where the manifest alone tells. It may be wrong.
  std::optional<int64_t> recorded_rows() const {
    const bool is_known = context->trust_record_counts && file->record_count > 0 &&
                          is_whole_file() && deletes.empty() && passes_every_row();
    return is_known ? std::optional(file->record_count) : std::nullopt;
  }

  /// A range that ends at the recorded size runs to the true end, since that size may be wrong.
  bool reaches_end() const {
    return start + length >= file->file_size && (length > 0 || start == 0);
  }
  bool Owns(int64_t offset) const {
    return offset >= start && (reaches_end() || offset < start + length);
  }
  bool is_whole_file() const { return start == 0 && reaches_end(); }
};

}  // namespace calve::task
