#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/store.h"
#include "stream/decryption.h"
#include "stream/unit.h"

namespace calve::stream {

/// The parts of one file that a unit has fetched. Copies share the bytes. Not thread-safe.
class FileBytes {
 public:
  /// A recorded size is believed only so far, since memory is set aside for it.
  static constexpr int64_t kMaxUncheckedRead = 32 << 20;

  /// `recorded_size` only shapes the first request, and may be wrong.
  FileBytes(std::string uri, int64_t recorded_size, io::AccessHints hints, Edition edition = {});

  /// With a key the file is an AES GCM Stream, and sizes and ranges are those of its plaintext. It
  /// has no tail to ask for. Call it before all else.
  void DecryptWith(std::optional<encryption::FileKey> key,
                   std::shared_ptr<runtime::MemoryAccount> memory);

  const std::string& uri() const { return uri_; }
  /// The true size once anything has been added; until then, the recorded one.
  int64_t size() const { return size_; }
  /// The same before any decryption, as a manifest records it.
  int64_t stored_size() const { return stored_size_; }
  const io::AccessHints& hints() const { return hints_; }
  const Edition& edition() const { return edition_; }

  /// Takes what a `Wait` from this object brought. If that is not authentic, nothing more is asked
  /// for, and `Want` and `Get` fail.
  void Add(std::vector<io::ReadResult> fetched);

  /// Asks for the file's last bytes, or nothing once its end is here.
  std::optional<Wait> WantTail(int64_t length) const;
  /// Asks for the whole file, or nothing if it is all here. Ask until there is nothing: a file that
  /// is longer than recorded takes two rounds.
  std::optional<Wait> WantAll() const;
  /// Asks for those of `ranges` that are not here, merged over small gaps; nothing if all are.
  /// Fails on a range outside the file.
  Result<std::optional<Wait>> Want(std::vector<io::ByteRange> ranges,
                                   std::optional<int64_t> merge_gap = std::nullopt) const;

  /// The bytes of a range that was asked for, with no copy.
  Result<std::shared_ptr<arrow::Buffer>> Get(io::ByteRange range) const;
  /// The same where they may lie in several parts, which are added to `parts`.
  void GetParts(io::ByteRange range, std::vector<io::ReadResult>& parts) const;
  bool Has(io::ByteRange range) const;

  /// Lets go of all bytes, unless they are the whole file.
  void DropParts();

 private:
  Wait WaitFor(std::vector<io::ByteRange> ranges) const;
  const std::pair<const int64_t, std::shared_ptr<arrow::Buffer>>* Find(io::ByteRange range) const;

  std::string uri_;
  int64_t size_;
  int64_t stored_size_;
  bool size_is_true_ = false;
  io::AccessHints hints_;
  Edition edition_;
  std::shared_ptr<const Decryption> decryption_;
  Status failure_;
  /// By offset. No part lies inside another.
  std::map<int64_t, std::shared_ptr<arrow::Buffer>> parts_;
};

}  // namespace calve::stream
