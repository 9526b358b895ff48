#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/store.h"
#include "stream/unit.h"

namespace calve::stream {

class CachedFile;

/// The parts of one file that a unit has fetched. Copies share the bytes. Not thread-safe.
class FileBytes {
 public:
  /// `recorded_size` only shapes the first request, and may be wrong.
  FileBytes(std::string uri, int64_t recorded_size, io::AccessHints hints);

  const std::string& uri() const { return uri_; }
  /// The true size once anything has been added; until then, the recorded one.
  int64_t size() const { return size_; }

  /// Takes what a `Wait` from this object brought.
  void Add(std::vector<io::ReadResult> fetched);

  /// Asks for the file's end: all of a small file, else enough for most footers. Nothing once that
  /// is here.
  std::optional<Wait> WantTail() const;
  /// Asks for the whole file, or nothing if it is all here. Ask until there is nothing: a file that
  /// is longer than recorded takes two rounds.
  std::optional<Wait> WantAll() const;
  /// Whether a reader of every byte, with this much to spare, does better to start with `WantAll`
  /// than with `WantTail`.
  bool IsWorthFetchingBlind(int64_t most_bytes) const;
  /// Asks for those of `ranges` that are not here, merged over small gaps; nothing if all are.
  /// Fails on a range outside the file.
  Result<std::optional<Wait>> Want(std::vector<io::ByteRange> ranges) const;

  /// The file, where `wait` asks for at most `most_bytes` that can be read from it at once; else
  /// null.
  std::shared_ptr<CachedFile> InPlaceOf(const Wait& wait, int64_t most_bytes) const;

  /// The bytes of a range that was asked for, with no copy.
  Result<std::shared_ptr<arrow::Buffer>> Get(io::ByteRange range) const;
  bool Has(io::ByteRange range) const;

  /// Lets go of all bytes, unless they are the whole file.
  void DropParts();

 private:
  const std::pair<const int64_t, std::shared_ptr<arrow::Buffer>>* Find(io::ByteRange range) const;

  std::string uri_;
  int64_t size_;
  bool size_is_true_ = false;
  io::AccessHints hints_;
  /// By offset. No part lies inside another.
  std::map<int64_t, std::shared_ptr<arrow::Buffer>> parts_;
};

}  // namespace calve::stream
