#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "format/content_file.h"
#include "read/deletes/equality_table.h"
#include "stream/unit.h"

namespace calve::read {

/// Sees what is loaded into one `DeleteSet`, and lives as long as that. Called from any thread.
class DeleteObserver {
 public:
  virtual ~DeleteObserver() = default;

  /// The unit to run in place of `load`. If it ends without having run that to its end, the set
  /// must not be used for a data file that `file` applies to.
  virtual stream::UnitPtr Wrap(const format::ContentFile& file, stream::UnitPtr load) = 0;
  /// Some keys of a file, as they enter the set's table.
  virtual void OnKeys(const format::ContentFile& file, EqualityTable::Keys keys,
                      int64_t sequence_number) = 0;
  /// All of a file has been read, and it held so many deletes.
  virtual void OnRead(const format::ContentFile& file, int64_t count) = 0;
  /// Counted with the set's own.
  virtual int64_t bytes() const = 0;
};

using MakeDeleteObserver = std::function<std::unique_ptr<DeleteObserver>()>;

}  // namespace calve::read
