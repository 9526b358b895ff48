#include "read/parquet/chunk_cutter.h"

#include <parquet/schema.h>

#include <algorithm>

namespace calve::read::parquet_format {

namespace {

// Plain values and indices are passed over quickly. The other encodings are decoded to pass them.
int64_t MostSlices(const PageHeader& page, parquet::Type::type type) {
  constexpr int64_t kOfLargePage = 16;
  const bool is_quick = page.encoding == parquet::Encoding::PLAIN ||
                        RefersToDictionary(page.encoding) || type == parquet::Type::BOOLEAN;
  if (!is_quick) return 2;
  return page.uncompressed_size > LargePages::kLeastSize ? kOfLargePage : INT64_MAX;
}

}  // namespace

// Fetched parts of one chunk, in order. Thread-safe while it is not changed.
class ChunkCutter::Pieces final : public io::BytesAtHand {
 public:
  Status Read(io::ByteRange range, uint8_t* out) override {
    if (source) return source->Read(range, out);
    for (const io::ReadResult& part : parts) {
      const int64_t skipped = range.offset - part.offset;
      if (skipped < 0 || skipped >= part.bytes->size()) continue;
      const int64_t count = std::min(range.length, part.bytes->size() - skipped);
      out = std::copy_n(part.bytes->data() + skipped, count, out);
      range = {range.offset + count, range.length - count};
    }
    return range.length == 0 ? Status::OK() : Status::IndexError("a page has not been fetched");
  }

  // Null where the range lies in several parts.
  std::shared_ptr<arrow::Buffer> Find(io::ByteRange range) const {
    for (const io::ReadResult& part : parts) {
      if (part.offset <= range.offset && range.end() <= EndOf(part))
        return arrow::SliceBuffer(part.bytes, range.offset - part.offset, range.length);
    }
    return nullptr;
  }

  std::shared_ptr<Pieces> Covering(int64_t from, int64_t to) const {
    auto some = std::make_shared<Pieces>();
    some->source = source;
    for (const io::ReadResult& part : parts) {
      if (part.offset < to && from < EndOf(part)) some->parts.push_back(part);
    }
    return some;
  }

  void DropBefore(int64_t offset) {
    std::erase_if(parts, [&](const io::ReadResult& part) { return EndOf(part) <= offset; });
  }

  std::vector<io::ReadResult> parts;
  // If set, it has every byte.
  std::shared_ptr<io::BytesAtHand> source;

 private:
  static int64_t EndOf(const io::ReadResult& part) { return part.offset + part.bytes->size(); }
};

ChunkCutter::ChunkCutter(const GroupPlace& place, const ColumnLayout::Leaf& leaf,
                         const ChunkBytes& whole)
    : place_(place),
      leaf_(leaf),
      chunk_(place.group.chunks[leaf.index]),
      is_repeated_(place.file.footer.schema().leaf(leaf.index).max_repetition_level() > 0),
      codec_(whole.codec),
      cipher_(whole.cipher),
      asked_to_(chunk_.bytes.offset),
      received_to_(asked_to_),
      needed_to_(asked_to_),
      pieces_(std::make_shared<Pieces>()),
      dictionary_memory_(place.file.memory, 0) {
  if (!whole.by_page_index) {
    walker_ = std::make_unique<PageSource>(
        ChunkBytes{.codec = codec_, .runs = whole.runs, .file = pieces_, .cipher = cipher_});
    return;
  }
  dictionary_page_ = whole.runs.front().range;
  for (const ChunkBytes::Run& run : std::span(whole.runs).subspan(1)) {
    pages_.push_back({run.range, run.rows, run.ordinal});
  }
}

ChunkCutter::ChunkCutter(ChunkCutter&&) noexcept = default;
ChunkCutter::~ChunkCutter() = default;

int64_t ChunkCutter::LikelyEnd(int64_t end_row) const {
  if (!walker_) {
    const auto after = std::ranges::partition_point(
        pages_, [&](const Page& page) { return page.rows.first < end_row; });
    return after == pages_.begin() ? dictionary_page_.end() : std::prev(after)->bytes.end();
  }
  if (rows_walked_ > end_row) return 0;
  // The rows that are left are taken to share the bytes that are left evenly.
  const int64_t from = chunk_.bytes.offset + std::max(walker_->offset(), chunk_.dictionary_size);
  const double part =
      static_cast<double>(end_row - rows_walked_) /
      static_cast<double>(std::max<int64_t>(place_.group.row_count - rows_walked_, 1));
  const double bytes = std::min(part, 1.0) * static_cast<double>(chunk_.bytes.end() - from);
  return std::max(from + static_cast<int64_t>(bytes), needed_to_);
}

std::vector<io::ByteRange> ChunkCutter::UnaskedBefore(int64_t end) const {
  std::vector<io::ByteRange> ranges;
  const auto add = [&](io::ByteRange range) {
    const int64_t from = std::max(range.offset, asked_to_);
    const int64_t to = std::min(range.end(), end);
    if (from >= to) return;
    if (ranges.empty() || ranges.back().end() != from) ranges.push_back({from, 0});
    ranges.back().length = to - ranges.back().offset;
  };
  add(walker_ ? chunk_.bytes : dictionary_page_);
  for (const Page& page : pages_) {
    if (!walker_) add(page.bytes);
  }
  return ranges;
}

std::vector<io::ByteRange> ChunkCutter::Unasked() const { return UnaskedBefore(INT64_MAX); }

void ChunkCutter::Ask(int64_t end_row, int64_t least_bytes, std::vector<io::ByteRange>& ranges) {
  int64_t end = LikelyEnd(end_row);
  if (end <= asked_to_) return;
  end = std::max(end, asked_to_ + least_bytes);
  if (chunk_.bytes.end() - end < least_bytes) end = INT64_MAX;
  asked_ = UnaskedBefore(end);
  ranges.insert(ranges.end(), asked_.begin(), asked_.end());
  asked_to_ = end;
}

void ChunkCutter::Receive(const stream::FileBytes& bytes) {
  for (const io::ByteRange& range : std::exchange(asked_, {}))
    bytes.GetParts(range, pieces_->parts);
  received_to_ = asked_to_;
}

void ChunkCutter::ReceiveIfWhole(const stream::FileBytes& bytes) {
  std::vector<io::ByteRange> ranges = Unasked();
  if (!std::ranges::all_of(ranges, [&](io::ByteRange range) { return bytes.Has(range); })) return;
  asked_ = std::move(ranges);
  asked_to_ = INT64_MAX;
  Receive(bytes);
}

void ChunkCutter::ReadInPlace(std::shared_ptr<io::BytesAtHand> file) {
  pieces_->source = std::move(file);
  received_to_ = asked_to_ = INT64_MAX;
}

Result<bool> ChunkCutter::Reaches(int64_t end_row) {
  if (walker_) {
    const Result<bool> walked = Walk(end_row);
    if (walked.status().IsIndexError()) {
      needed_to_ = received_to_ + 1;
      return false;
    }
    if (!walked.ValueOr(false)) return walked;
  } else if (LikelyEnd(end_row) > received_to_) {
    return false;
  }
  if (!dictionary_) ARROW_RETURN_NOT_OK(LoadDictionary());
  return true;
}

// A record may run on into later pages, so its end shows only where the next one starts.
Result<bool> ChunkCutter::Walk(int64_t end_row) {
  const parquet::ColumnDescriptor& column = place_.file.footer.schema().leaf(leaf_.index);
  while (rows_walked_ < end_row + (is_repeated_ ? 1 : 0)) {
    ARROW_ASSIGN_OR_RAISE(const PageHeader* header, walker_->Peek());
    // The slice that lacks its rows says so.
    if (header == nullptr) return true;
    const io::ByteRange bytes{chunk_.bytes.offset + walker_->offset(),
                              int64_t{header->header_size} + header->compressed_size};
    needed_to_ = std::min(bytes.end() + PageSource::kReadBeyond, chunk_.bytes.end());
    if (needed_to_ > received_to_) return false;
    if (!header->is_data()) {
      if (bytes.offset != chunk_.bytes.offset) return SecondDictionary();
      dictionary_page_ = bytes;
      walker_->Drop();
      continue;
    }
    const int64_t most_slices = MostSlices(*header, column.physical_type());
    ARROW_ASSIGN_OR_RAISE(const Records records, TakeRecords(column, *walker_));
    pages_.push_back(
        {bytes, {rows_walked_, records.count}, pages_walked_++, records.continues, most_slices});
    rows_walked_ += records.count;
  }
  return true;
}

Status ChunkCutter::LoadDictionary() {
  LargePages large_pages(place_.file.memory);
  LeafReader reader(place_.file.footer.schema().leaf(leaf_.index),
                    {.codec = codec_,
                     .runs = {{{}, pieces_->Find(dictionary_page_), dictionary_page_}},
                     .file = pieces_,
                     .large_pages = &large_pages,
                     .cipher = cipher_},
                    MakeDecoder(leaf_));
  ARROW_RETURN_NOT_OK(reader.Start());
  dictionary_ = reader.values() ? reader.values()->dictionary() : std::make_shared<Dictionary>();
  dictionary_memory_.Resize(dictionary_->values.size() + dictionary_->values.room());
  return Status::OK();
}

int64_t ChunkCutter::FewestRowsFrom(int64_t row) const {
  const auto page =
      std::ranges::find_if(pages_, [&](const Page& one) { return one.rows.end() > row; });
  return page == pages_.end() ? 0 : page->rows.count / page->most_slices;
}

ChunkBytes ChunkCutter::Cut(RowSpan rows) {
  const auto drop_before = [&](int64_t row) {
    while (!pages_.empty() && pages_.front().rows.end() <= row) pages_.pop_front();
  };
  drop_before(rows.first);
  // The first run stands for the dictionary, which is loaded.
  ChunkBytes chunk{.codec = codec_,
                   .by_page_index = !walker_ || !is_repeated_,
                   .runs = {{{}, nullptr, {0, 0}}},
                   .dictionary = dictionary_,
                   .cipher = cipher_};
  for (Page& page : pages_) {
    if (page.rows.first >= rows.end() + (page.continues ? 1 : 0)) break;
    if (page.rows.end() > rows.end() && !page.shared)
      page.shared = std::make_shared<SharedPage>(place_.file.memory);
    chunk.runs.push_back(
        {page.rows, pieces_->Find(page.bytes), page.bytes, page.shared, page.ordinal});
  }
  if (chunk.runs.size() > 1)
    chunk.file = pieces_->Covering(chunk.runs[1].range.offset, chunk.runs.back().range.end());
  drop_before(rows.end());
  const int64_t walked_to = walker_ ? chunk_.bytes.offset + walker_->offset() : INT64_MAX;
  pieces_->DropBefore(pages_.empty() ? walked_to : pages_.front().bytes.offset);
  return chunk;
}

}  // namespace calve::read::parquet_format
