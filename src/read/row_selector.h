#pragma once

#include <memory>
#include <span>
#include <vector>

#include "read/deletes/delete_loader.h"
#include "read/window.h"

namespace calve::read {

/// Decides which rows of one file are given. `Request`, `Settle`, `Prepare` and `Survey` are called
/// in that order; the rest then from any threads at once.
class RowSelector {
 public:
  struct Requested {
    /// To be done beside the fetch of the footer.
    Works works;
    /// Whether no row is likely to be read, so that even a small file is not worth fetching whole.
    bool footer_may_suffice = false;
  };

  struct Needs {
    /// Those that `Select` asks its window for.
    std::vector<FieldPath> fields;
    /// Whether windows must have their rows' true positions.
    bool positions = false;
    /// Whether many row groups will have no row selected, so that other columns are best put off.
    bool keeps_few = false;
  };

  virtual ~RowSelector() = default;

  /// What it will ask the loader for. Called once, before all else.
  virtual std::vector<WantedKeysPtr> WantKeys(const task::ScanTask& task) = 0;
  virtual Result<Requested> Request(const task::ScanTask& task, DeleteLoader* loader) = 0;
  /// The works are done, and the file is open. Called again after any works that it gives.
  virtual Result<Works> Settle(const FileReader& file) = 0;
  /// The file has this size.
  virtual Result<Needs> Prepare(const FileReader& file, int64_t size) = 0;

  /// Shows it the task's row groups, before it is asked about any.
  virtual void Survey(std::span<const std::unique_ptr<RowGroupReader>> /*groups*/,
                      const FileProjection& /*projection*/) {}
  /// Where it knows beforehand that no other rows will be selected. Else null.
  virtual const RowSet* OnlyRows() const { return nullptr; }
  /// Whether none of these rows can be selected, so that they need not be fetched.
  virtual bool RulesOut(RowSpan rows, runtime::Recorder& recorder) = 0;
  /// The rows to give, which must pass the window's filter. It may be asked again for rows that it
  /// has selected some of, or failed on.
  virtual Result<Selection> Select(Window& window) = 0;
  /// One more column for the batch of the rows just selected, or null.
  virtual Result<ArrayPtr> ExtraColumn(const Window& /*window*/, const Selection& /*selected*/) {
    return nullptr;
  }
};

/// What a scan gives: the rows that pass the filter, and that none of the task's deletes takes.
std::shared_ptr<RowSelector> SelectLiveRows();

}  // namespace calve::read
