#include "stream/file_bytes.h"

#include <arrow/buffer.h>

#include <algorithm>

namespace calve::stream {
namespace {

// What is asked for of a file whose size is not recorded.
constexpr int64_t kGuessedSize = 1 << 20;

}  // namespace

FileBytes::FileBytes(std::string uri, int64_t recorded_size, io::AccessHints hints, Edition edition)
    : uri_(std::move(uri)),
      size_(recorded_size),
      stored_size_(recorded_size),
      hints_(hints),
      edition_(std::move(edition)) {}

void FileBytes::DecryptWith(std::optional<encryption::FileKey> key,
                            std::shared_ptr<runtime::MemoryAccount> memory) {
  if (!key) return;
  decryption_ = std::make_shared<Decryption>(*std::move(key), size_, std::move(memory));
  size_ = decryption_->recorded_size();
}

Wait FileBytes::WaitFor(std::vector<io::ByteRange> ranges) const {
  if (decryption_) {
    for (io::ByteRange& range : ranges) range = decryption_->Stored(range);
  }
  return {
      .uri = uri_, .ranges = std::move(ranges), .recorded_size = stored_size_, .edition = edition_};
}

void FileBytes::Add(std::vector<io::ReadResult> fetched) {
  for (io::ReadResult& part : fetched) {
    stored_size_ = part.object_size;
    if (decryption_) failure_ &= decryption_->Plain(part).Value(&part);
    if (!failure_.ok()) return;
    size_ = part.object_size;
    size_is_true_ = true;
    const io::ByteRange range{part.offset, part.bytes->size()};
    if (Has(range)) continue;
    auto next = parts_.lower_bound(range.offset);
    while (next != parts_.end() && next->first + next->second->size() <= range.end()) {
      next = parts_.erase(next);
    }
    parts_.emplace_hint(next, range.offset, std::move(part.bytes));
  }
}

std::optional<Wait> FileBytes::WantTail(int64_t length) const {
  if (size_is_true_ && (size_ == 0 || Has({size_ - 1, 1}))) return std::nullopt;
  return WaitFor({{io::ByteRange::kTail, length}});
}

std::optional<Wait> FileBytes::WantAll() const {
  if (!failure_.ok()) return std::nullopt;
  if (!size_is_true_) {
    return WaitFor({{0, size_ > 0 ? std::min(size_, kMaxUncheckedRead) : kGuessedSize}});
  }
  if (Has({0, size_})) return std::nullopt;
  return WaitFor({{0, size_}});
}

Result<std::optional<Wait>> FileBytes::Want(std::vector<io::ByteRange> ranges,
                                            std::optional<int64_t> merge_gap) const {
  ARROW_RETURN_NOT_OK(failure_);
  std::ranges::sort(ranges, {}, &io::ByteRange::offset);
  const int64_t limit = size_is_true_ ? size_ : INT64_MAX;
  std::vector<io::ByteRange> merged;
  for (const io::ByteRange& range : ranges) {
    if (range.offset < 0 || range.length < 0 || range.offset > limit - range.length) {
      return Status::Invalid(range.length, " bytes at offset ", range.offset,
                             " are needed, but the file has ", size_,
                             ": it is truncated or damaged");
    }
    if (Has(range)) continue;
    if (!merged.empty() &&
        range.offset - merged.back().end() <= merge_gap.value_or(hints_.merge_gap)) {
      io::ByteRange& last = merged.back();
      last.length = std::max(last.length, range.end() - last.offset);
    } else {
      merged.push_back(range);
    }
  }
  if (merged.empty()) return std::nullopt;
  return WaitFor(std::move(merged));
}

const std::pair<const int64_t, std::shared_ptr<arrow::Buffer>>* FileBytes::Find(
    io::ByteRange range) const {
  const auto after = parts_.upper_bound(range.offset);
  if (after == parts_.begin() || range.length < 0) return nullptr;
  const auto& part = *std::prev(after);
  return range.length <= part.second->size() - (range.offset - part.first) ? &part : nullptr;
}

bool FileBytes::Has(io::ByteRange range) const { return range.length == 0 || Find(range); }

Result<std::shared_ptr<arrow::Buffer>> FileBytes::Get(io::ByteRange range) const {
  ARROW_RETURN_NOT_OK(failure_);
  if (range.length == 0) return std::make_shared<arrow::Buffer>(std::string_view(""));
  const auto* part = Find(range);
  if (!part) {
    return Status::Invalid("the file has no ", range.length, " bytes at offset ", range.offset,
                           ": it is truncated or damaged");
  }
  return arrow::SliceBuffer(part->second, range.offset - part->first, range.length);
}

void FileBytes::GetParts(io::ByteRange range, std::vector<io::ReadResult>& parts) const {
  for (int64_t at = range.offset; at < range.end();) {
    const auto* part = Find({at, 1});
    if (!part) return;
    const int64_t length = std::min(part->first + part->second->size(), range.end()) - at;
    parts.push_back({arrow::SliceBuffer(part->second, at - part->first, length), at, size_});
    at += length;
  }
}

void FileBytes::DropParts() {
  if (!Has({0, size_})) parts_.clear();
}

}  // namespace calve::stream
