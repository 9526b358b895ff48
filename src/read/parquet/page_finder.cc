#include "read/parquet/page_finder.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "read/parquet/page_header.h"

namespace calve::read::parquet_format {
namespace {

// Writers keep a header's two limits to 4 KiB each.
constexpr int64_t kLongestHeader = 9 << 10;
// The walk must stand to pass over this much, and may take one more round for each time it has.
constexpr int64_t kBytesWorthARound = 2 << 20;
constexpr int64_t kFirstRounds = 6;
// Shares of a page's size: how far one may differ from the last and be like it, how far pages are
// taken to vary until some are seen, and the most that a guess fetches on either side.
constexpr double kLikeness = 0.125;
constexpr double kUsualDeviation = 0.005;
constexpr double kMostSlack = 0.1;
constexpr int64_t kUsualHeader = 1 << 10;
constexpr int64_t kMostGuesses = 32;

}  // namespace

PageFinder::PageFinder(const ChunkFacts& chunk, std::optional<ChunkCipher> cipher,
                       int64_t group_rows, RowSet wanted)
    : chunk_(chunk),
      cipher_(cipher),
      group_rows_(group_rows),
      wanted_(std::move(wanted)),
      next_byte_(chunk.bytes.offset) {}

void PageFinder::Advance(const stream::FileBytes& bytes, std::vector<io::ByteRange>& ranges) {
  if (has_ended_) return;
  const bool is_sound = chunk_.bytes.offset >= 0 && chunk_.bytes.length > 0 &&
                        chunk_.bytes.length <= bytes.size() - chunk_.bytes.offset && Follow(bytes);
  has_ended_ = !is_sound || has_arrived() || !IsWorthARound(bytes.hints());
  if (has_ended_) {
    if (!is_sound || !has_arrived()) pages_.clear();
    return;
  }
  ++rounds_;
  ranges.push_back(HeaderAt(next_byte_));
  if (!pages_.empty()) return Guess(ranges);
  if (chunk_.dictionary_size > 0 && chunk_.dictionary_size < chunk_.bytes.length)
    ranges.push_back(HeaderAt(chunk_.bytes.offset + chunk_.dictionary_size));
}

io::ByteRange PageFinder::HeaderAt(int64_t offset) const {
  return {offset, std::min(kLongestHeader, chunk_.bytes.end() - offset)};
}

Result<PageHeader> PageFinder::ReadHeader(Bytes start) const {
  const int64_t left = chunk_.bytes.end() - next_byte_;
  if (!cipher_) return ParsePageHeader(start, left - std::ssize(start));
  const int32_t page =
      next_byte_ == chunk_.bytes.offset ? cipher_->first_page : static_cast<int32_t>(pages_.size());
  GrowingBuffer scratch;
  return cipher_->ReadHeader(page, start, left, scratch);
}

bool PageFinder::Follow(const stream::FileBytes& bytes) {
  while (!has_arrived()) {
    const io::ByteRange room = HeaderAt(next_byte_);
    std::vector<io::ReadResult> parts;
    bytes.GetParts(room, parts);
    Bytes start;
    if (!parts.empty()) start = parts.front().bytes->span_as<uint8_t>();
    const Result<PageHeader> header = ReadHeader(start);
    if (!header.ok()) return !bytes.Has(room);
    const io::ByteRange page{next_byte_, int64_t{header->header_size} + header->compressed_size};
    next_byte_ = page.end();
    if (header->kind == PageHeader::Kind::kDictionary && page.offset == chunk_.bytes.offset)
      continue;
    const RowSpan rows{next_row_, header->value_count};
    if (!header->is_data() || rows.count == 0 || rows.end() > group_rows_) return false;
    pages_.push_back({page, rows});
    next_row_ = rows.end();
    most_page_rows_ = std::max(most_page_rows_, rows.count);
    needs_dictionary_ |= Overlaps(wanted_, rows) && RefersToDictionary(header->encoding);
  }
  return true;
}

bool PageFinder::IsWorthARound(const io::AccessHints& hints) const {
  if (rounds_ >= kFirstRounds + (next_byte_ - chunk_.bytes.offset) / kBytesWorthARound)
    return false;
  // The first pages often hold only indices, so they tell a page's rows better than its size.
  const double row_bytes =
      static_cast<double>(chunk_.bytes.length) / static_cast<double>(group_rows_);
  const double page_bytes = row_bytes * static_cast<double>(most_page_rows_);
  // Each page costs a request.
  if (!pages_.empty() && 2 * page_bytes < static_cast<double>(hints.merge_gap)) return false;
  const double passed = row_bytes * static_cast<double>(wanted_.back().end() - CountRows(wanted_)) -
                        page_bytes * static_cast<double>(wanted_.size());
  return passed >= kBytesWorthARound;
}

void PageFinder::Guess(std::vector<io::ByteRange>& ranges) const {
  // Of the last pages that are alike, as shares of the last one's size.
  const auto size = static_cast<double>(pages_.back().bytes.length);
  double alike = 0;
  double sum = 0;
  double squares = kUsualDeviation * kUsualDeviation;
  for (const IndexedPage& page : std::views::reverse(pages_)) {
    const double difference = static_cast<double>(page.bytes.length) / size - 1;
    if (std::abs(difference) > kLikeness) break;
    ++alike;
    sum += difference;
    squares += difference * difference;
  }
  const double mean = sum / alike;
  const double variance = squares / alike - mean * mean;
  const int64_t pages_left = (wanted_.back().end() - 1 - next_row_) / pages_.back().rows.count;
  // One page says little of the next.
  const int64_t count = std::min(pages_left, alike > 1 ? kMostGuesses : 2);
  for (int64_t i = 1; i <= count; ++i) {
    // Two standard deviations: of the pages between, and of the mean's own error.
    const auto ahead = static_cast<double>(i);
    const double slack = 2 * std::sqrt(variance * ahead * (1 + ahead / alike));
    const int64_t from = next_byte_ + std::llround(size * (ahead * (1 + mean) - slack));
    if (slack > kMostSlack || from >= chunk_.bytes.end()) return;
    const int64_t length = std::llround(2 * slack * size) + kUsualHeader;
    ranges.push_back({from, std::min(length, chunk_.bytes.end() - from)});
  }
}

}  // namespace calve::read::parquet_format
