#include "read/parquet/leaf_reader.h"

#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace calve::read::parquet_format {
namespace {

using Encoding = parquet::Encoding;

constexpr int64_t kLevelsAtOnce = 4096;
constexpr int64_t kPlainBytesAtOnce = 128 << 10;

Status DamagedLevels() { return Status::Invalid("a page's levels are damaged"); }

Status EndsEarly() {
  return Status::Invalid("a column has fewer rows than its row group: the file is damaged");
}

RleDecoder LevelDecoder(Bytes bytes, uint8_t max_level) {
  return {bytes, static_cast<int>(std::bit_width(max_level))};
}

// A version 1 page starts with each kind of level that the column has.
Result<RleDecoder> TakeLevels(Bytes& page, uint8_t max_level, int32_t encoding, int64_t count) {
  if (max_level == 0) return RleDecoder();
  if (encoding == Encoding::BIT_PACKED) {
    const auto width = static_cast<int>(std::bit_width(max_level));
    const int64_t size = (count * width + 7) / 8;
    if (size > std::ssize(page)) return DamagedLevels();
    return RleDecoder::PackedFromTopBit(std::exchange(page, page.subspan(size)).first(size), width);
  }
  if (encoding != Encoding::RLE) return DamagedLevels();
  uint32_t size = 0;
  if (page.size() < sizeof(size)) return DamagedLevels();
  std::memcpy(&size, page.data(), sizeof(size));
  if (size > page.size() - sizeof(size)) return DamagedLevels();
  const Bytes levels = page.subspan(sizeof(size), size);
  page = page.subspan(sizeof(size) + size);
  return LevelDecoder(levels, max_level);
}

Result<int32_t> CountValues(RleDecoder definitions, int32_t entries, uint8_t max_level) {
  if (max_level == 0 || definitions.SkipRepeats(max_level, entries)) return entries;
  std::array<uint8_t, kLevelsAtOnce> levels;
  int64_t count = 0;
  for (int64_t left = entries; left > 0; left -= kLevelsAtOnce) {
    const std::span<uint8_t> part(levels.data(), std::min(left, kLevelsAtOnce));
    if (!definitions.Read(part.data(), std::ssize(part))) return DamagedLevels();
    count += CountAtLeast(part, max_level);
  }
  return static_cast<int32_t>(count);
}

Status IndexDisagrees() {
  return Status::Invalid("the page index disagrees with the pages: the file is damaged");
}

}  // namespace

Status SecondDictionary() { return Status::Invalid("a column has a second dictionary page"); }

Result<Records> TakeRecords(const parquet::ColumnDescriptor& leaf, PageSource& pages) {
  ARROW_ASSIGN_OR_RAISE(const PageHeader* peeked, pages.Peek());
  const PageHeader header = *peeked;
  const auto max_level = static_cast<uint8_t>(leaf.max_repetition_level());
  if (max_level == 0 || header.value_count == 0) {
    pages.Drop();
    return Records{header.value_count, max_level > 0};
  }
  ARROW_ASSIGN_OR_RAISE(PageBody body, pages.TakeRepetitions());
  RleDecoder levels = LevelDecoder(body.levels.first(header.repetition_size), max_level);
  if (header.kind == PageHeader::Kind::kData) {
    ARROW_ASSIGN_OR_RAISE(
        levels, TakeLevels(body.rest, max_level, header.repetition_encoding, header.value_count));
  }
  ARROW_ASSIGN_OR_RAISE(const int32_t inner, CountValues(levels, header.value_count, 1));
  ARROW_ASSIGN_OR_RAISE(const int32_t first_is_inner, CountValues(levels, 1, 1));
  return Records{header.value_count - inner, first_is_inner > 0};
}

LeafReader::LeafReader(const parquet::ColumnDescriptor& leaf, ChunkBytes chunk,
                       std::unique_ptr<ValueDecoder> values)
    : leaf_(leaf),
      max_definition_(static_cast<uint8_t>(leaf.max_definition_level())),
      max_repetition_(static_cast<uint8_t>(leaf.max_repetition_level())),
      pages_(std::move(chunk)),
      values_(std::move(values)) {}

Status LeafReader::Start() {
  if (std::exchange(started_, true)) return Status::OK();
  if (values_ && pages_.dictionary()) values_->ShareDictionary(pages_.dictionary());
  ARROW_ASSIGN_OR_RAISE(const PageHeader* header, pages_.Peek());
  if (!header || header->kind != PageHeader::Kind::kDictionary) {
    // The look for a dictionary has moved on to the first fetched page, wherever that starts.
    row_ = pages_.indexed_row();
    return Status::OK();
  }
  if (!values_) {
    pages_.Drop();
    return Status::OK();
  }
  const int32_t count = header->value_count;
  ARROW_ASSIGN_OR_RAISE(GrowingBuffer plain, pages_.TakeDictionary());
  if (leaf_.physical_type() == parquet::Type::BOOLEAN && count > 0) {
    const Bytes bits(plain.data(), plain.size());
    ARROW_RETURN_NOT_OK(rewriter_.Start(leaf_, Encoding::PLAIN, bits, count));
    ARROW_ASSIGN_OR_RAISE(const auto all, rewriter_.Next(count));
    plain.SetSize(0);
    ARROW_RETURN_NOT_OK(plain.Append(all.plain.data(), std::ssize(all.plain)));
  }
  return values_->SetDictionary(std::move(plain), count);
}

void LeafReader::LimitBatch(int64_t bytes, int64_t bytes_per_entry) {
  most_entries_ = std::min<int64_t>(bytes / std::max<int64_t>(bytes_per_entry, 1), INT32_MAX);
  if (values_) values_->LimitBytes(bytes);
}

Status LeafReader::Read(int64_t first_row, Selection rows) {
  ARROW_RETURN_NOT_OK(Start());
  if (values_)
    ARROW_RETURN_NOT_OK(
        values_->Begin(is_repeated() ? std::max(rows.count, expected_entries_) : rows.count));
  levels_.count = 0;
  levels_.definition.clear();
  levels_.repetition.clear();
  ARROW_RETURN_NOT_OK(SeekTo(first_row));
  return is_repeated() ? ReadRecords(rows.total, true) : ReadFlat(rows);
}

Status LeafReader::SeekTo(int64_t row) {
  if (const std::optional<int64_t> landed = pages_.JumpToward(row)) {
    row_ = *landed;
    left_in_page_ = 0;
    lookahead_used_ = lookahead_.count;
  }
  // With no row to pass, there may still be the rest of a record that an earlier page began.
  return is_repeated() ? ReadRecords(row - row_, false) : ReadFlat(Selection::None(row - row_));
}

Result<const PageHeader*> LeafReader::PeekDataPage() {
  ARROW_ASSIGN_OR_RAISE(const PageHeader* header, pages_.Peek());
  if (!header) return EndsEarly();
  if (!header->is_data()) return SecondDictionary();
  if (pages_.by_page_index() && pages_.indexed_row() != row_) return IndexDisagrees();
  return header;
}

Status LeafReader::StartPage() {
  ARROW_ASSIGN_OR_RAISE(const PageHeader* peeked, PeekDataPage());
  const PageHeader header = *peeked;
  ARROW_ASSIGN_OR_RAISE(auto body, pages_.Take());
  if (header.kind == PageHeader::Kind::kDataV2) {
    repetitions_ = LevelDecoder(body.levels.first(header.repetition_size), max_repetition_);
    definitions_ = LevelDecoder(body.levels.subspan(header.repetition_size), max_definition_);
  } else {
    ARROW_ASSIGN_OR_RAISE(repetitions_, TakeLevels(body.rest, max_repetition_,
                                                   header.repetition_encoding, header.value_count));
    ARROW_ASSIGN_OR_RAISE(definitions_, TakeLevels(body.rest, max_definition_,
                                                   header.definition_encoding, header.value_count));
  }
  left_in_page_ = header.value_count;
  return values_ ? StartValues(header, body.rest) : Status::OK();
}

Status LeafReader::StartValues(const PageHeader& header, Bytes bytes) {
  left_in_piece_.reset();
  if (RefersToDictionary(header.encoding)) return values_->StartIndexPage(bytes);
  if (header.encoding != Encoding::PLAIN || leaf_.physical_type() == parquet::Type::BOOLEAN) {
    ARROW_ASSIGN_OR_RAISE(const int32_t count,
                          CountValues(definitions_, header.value_count, max_definition_));
    left_in_piece_ = 0;
    return rewriter_.Start(leaf_, header.encoding, bytes, count);
  }
  values_->StartPlainPage(bytes, header.value_count);
  return Status::OK();
}

Status LeafReader::AppendValues(const Selection& values) {
  if (!values_ || values.total == 0) return Status::OK();
  if (!left_in_piece_) return values_->Append(values);
  int64_t& left = *left_in_piece_;
  for (Selection rest = values; rest.total > 0;) {
    if (left == 0) {
      ARROW_ASSIGN_OR_RAISE(const auto piece, rewriter_.Next(kPlainBytesAtOnce));
      values_->StartPlainPage(piece.plain, piece.count);
      left = piece.count;
    }
    const Selection part = rest.TakeFront(std::min(rest.total, left));
    left -= part.total;
    ARROW_RETURN_NOT_OK(values_->Append(part));
  }
  return Status::OK();
}

Status LeafReader::ReadFlat(Selection rows) {
  while (rows.total > 0) {
    int64_t run = std::min(rows.total, left_in_page_);
    if (left_in_page_ == 0) {
      ARROW_ASSIGN_OR_RAISE(const PageHeader* header, PeekDataPage());
      run = header->value_count;
      if (run > (rows.count > 0 ? rows[0] : rows.total)) {
        ARROW_RETURN_NOT_OK(StartPage());
        continue;
      }
      // No row of this page is wanted, so it is not even decompressed.
      pages_.Drop();
      rows.TakeFront(run);
    } else {
      const Selection part = rows.TakeFront(run);
      if (part.count > 0 || run < left_in_page_) ARROW_RETURN_NOT_OK(ReadFlatRun(part));
      left_in_page_ -= run;
    }
    row_ += run;
  }
  return Status::OK();
}

// The rows all lie in the current page.
Status LeafReader::ReadFlatRun(const Selection& rows) {
  std::vector<uint8_t>& kept = levels_.definition;
  const int64_t kept_before = std::exchange(levels_.count, levels_.count + rows.count);
  if (max_definition_ == 0 || definitions_.SkipRepeats(max_definition_, rows.total)) {
    if (!kept.empty()) kept.resize(levels_.count, max_definition_);
    return AppendValues(rows);
  }
  std::vector<uint8_t>& levels = lookahead_.definition;
  levels.resize(rows.total);
  if (!definitions_.Read(levels.data(), rows.total)) return DamagedLevels();
  const int64_t values = CountAtLeast(levels, max_definition_);
  if (rows.count == 0) return AppendValues(Selection::None(values));

  kept.resize(levels_.count, max_definition_);
  if (rows.is_all()) {
    std::ranges::copy(levels, kept.begin() + kept_before);
    return AppendValues(Selection::All(values));
  }
  // Turns the wanted rows into the numbers of their values, which skip the nulls.
  picks_.resize(rows.count);
  size_t picked = 0;
  uint32_t value = 0;
  for (int64_t i = 0, row = 0; i < rows.count; ++i) {
    for (; row < rows[i]; ++row) value += levels[row] >= max_definition_ ? 1 : 0;
    kept[kept_before + i] = levels[row];
    picks_[picked] = value;
    picked += levels[row] >= max_definition_ ? 1 : 0;
  }
  return AppendValues(Selection::Of(values, {picks_.data(), picked}));
}

// False where the last record is known to be complete.
Result<bool> LeafReader::FillLookahead(bool at_last_record) {
  const bool starts_page = left_in_page_ == 0;
  while (left_in_page_ == 0) {
    if (at_last_record) {
      if (pages_.by_page_index()) return false;
      ARROW_ASSIGN_OR_RAISE(const PageHeader* next, pages_.Peek());
      if (!next) return false;
    }
    ARROW_RETURN_NOT_OK(StartPage());
  }
  lookahead_.count = std::min(left_in_page_, kLevelsAtOnce);
  lookahead_.definition.resize(lookahead_.count);
  lookahead_.repetition.resize(lookahead_.count);
  lookahead_used_ = 0;
  left_in_page_ -= lookahead_.count;
  if (!definitions_.Read(lookahead_.definition.data(), lookahead_.count) ||
      !repetitions_.Read(lookahead_.repetition.data(), lookahead_.count)) {
    return DamagedLevels();
  }
  if (starts_page && pages_.by_page_index() && lookahead_.repetition[0] != 0)
    return IndexDisagrees();
  return true;
}

Status LeafReader::ReadRecords(int64_t count, bool keep) {
  const int64_t end_row = row_ + count;
  while (true) {
    if (lookahead_used_ == lookahead_.count) {
      ARROW_ASSIGN_OR_RAISE(const bool has_more, FillLookahead(row_ == end_row));
      if (!has_more) return Status::OK();
    }
    const uint8_t* repetition = lookahead_.repetition.data() + lookahead_used_;
    const uint8_t* definition = lookahead_.definition.data() + lookahead_used_;
    const int64_t available = lookahead_.count - lookahead_used_;
    const int64_t starts = available - CountAtLeast(Bytes(repetition, available), 1);
    const bool takes_all = row_ + starts <= end_row;
    int64_t taken = takes_all ? available : 0;
    int64_t row = takes_all ? row_ + starts : row_;
    for (; taken < available; ++taken) {
      const int64_t next = row + (repetition[taken] == 0 ? 1 : 0);
      if (next > end_row) break;
      row = next;
    }
    row_ = row;
    lookahead_used_ += taken;
    const int64_t values = CountAtLeast(Bytes(definition, taken), max_definition_);
    ARROW_RETURN_NOT_OK(AppendValues(keep ? Selection::All(values) : Selection::None(values)));
    if (keep) {
      levels_.count += taken;
      if (levels_.count > most_entries_) {
        return Status::CapacityError("one row holds more than the limit of 2^31 elements");
      }
      levels_.definition.insert(levels_.definition.end(), definition, definition + taken);
      levels_.repetition.insert(levels_.repetition.end(), repetition, repetition + taken);
    }
    if (taken < available) return Status::OK();
  }
}

}  // namespace calve::read::parquet_format
