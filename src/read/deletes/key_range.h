#pragma once

#include <vector>

#include "plan/value_range.h"
#include "read/deletes/key_rows.h"
#include "read/file_format.h"

namespace calve::read {

/// The span of each part of a key over some data files, as their manifests record it. Not
/// thread-safe.
class KeyRange {
 public:
  void Widen(const task::ScanTask& task, const std::vector<FieldPath>& key);
  /// Holds for the keys that none of the files has. False where they may have any.
  expr::ExprPtr Outside(const std::vector<FieldPath>& key) const;

 private:
  /// Empty before the first file.
  std::vector<plan::ValueRange> parts_;
};

/// Whether a delete file's bounds allow a key for which `outside` holds.
bool MayHaveKeys(const expr::ExprPtr& outside, const format::ContentFile& file);

/// Whether an open file itself shows that `outside` holds for none of its rows. Only then may keys
/// be left out for it, since its manifest could be wrong.
bool ProvesNoKeys(const expr::ExprPtr& outside, const FileReader& file, task::ScanTask task);

/// A 0 for each key for which `outside` holds, and else a 1.
std::vector<uint8_t> KeysInside(const expr::ExprPtr& outside, const std::vector<FieldPath>& key,
                                KeyArrays parts);

}  // namespace calve::read
