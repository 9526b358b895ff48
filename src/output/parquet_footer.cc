#include "output/parquet_footer.h"

#include <arrow/util/endian.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "read/parquet/thrift_reader.h"

namespace calve::output {
namespace {

using Thrift = read::parquet_format::ThriftReader;

// Field numbers of parquet.thrift.
enum FileField { kFileRows = 3, kFileGroups = 4 };
enum GroupField { kGroupColumns = 1, kGroupRows = 3, kGroupOffset = 5, kGroupOrdinal = 7 };
enum ChunkField {
  kChunkOffset = 2,
  kChunkMetadata = 3,
  kOffsetIndexAt = 4,
  kOffsetIndexLength = 5,
  kColumnIndexAt = 6,
};
enum MetadataField { kDataPageAt = 9, kIndexPageAt = 10, kDictionaryPageAt = 11 };
constexpr int kPageLocations = 1;
constexpr int kPageAt = 1;

// The footer's length, and the magic number.
constexpr size_t kTrailerBytes = 8;

Status Unreadable() { return Status::UnknownError("libparquet wrote a footer of an unknown form"); }

Thrift ThriftOf(std::string_view bytes) {
  return Thrift({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

std::string_view TakeEncoded(Thrift& in, Thrift::Type type) {
  const auto bytes = in.Encoded(type);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view FooterOf(std::string_view file) {
  file.remove_suffix(kTrailerBytes);
  const uint32_t length =
      arrow::bit_util::FromLittleEndian(LoadAs<uint32_t>(file.data() + file.size()));
  return file.substr(file.size() - length);
}

void PutVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

// None that is written here is negative.
void PutInteger(int64_t value, std::string& out) { PutVarint(2 * value, out); }

void PutStructList(int64_t count, std::string_view items, std::string& out) {
  out += static_cast<char>((std::min<int64_t>(count, 15) << 4U) | Thrift::kStruct);
  if (count >= 15) PutVarint(count, out);
  out += items;
}

// `change(id)` reads a field and writes its new value, or returns false to have it copied.
template <typename Change>
void CopyStruct(Thrift& in, std::string& out, const Change& change, int64_t left_out = 0) {
  int64_t last = 0;
  in.Struct([&](int64_t id, Thrift::Type type) {
    if (id == left_out) return false;
    const int64_t step = id - std::exchange(last, id);
    const bool is_short = step > 0 && step <= 15;
    out += static_cast<char>((is_short ? step << 4U : 0) | type);
    if (!is_short) PutInteger(id, out);
    if (!change(id)) out += TakeEncoded(in, type);
    return true;
  });
  out += static_cast<char>(Thrift::kStop);
}

template <typename Change>
bool CopyStructList(Thrift& in, std::string& out, const Change& copy_item) {
  std::string items;
  int64_t count = 0;
  in.List([&](Thrift::Type /*type*/) {
    copy_item(items);
    ++count;
  });
  PutStructList(count, items, out);
  return true;
}

// Copies a row group's column chunks, and adds their page indexes to those of the file.
struct ChunkMover {
  // Zero stands for no position.
  bool Shift(Thrift& in, std::string& out) const {
    const int64_t position = in.Int64();
    PutInteger(position > 0 ? position + shift : 0, out);
    return true;
  }

  Thrift MoveIndex(Thrift& in, std::string& out) const {
    PutInteger(indexes_start + static_cast<int64_t>(indexes.size()), out);
    return ThriftOf(std::string_view(tail.page_indexes).substr(in.Int64() - tail.start));
  }

  void CopyOffsetIndex(Thrift& index) const {
    CopyStruct(index, indexes, [&](int64_t id) {
      return id == kPageLocations && CopyStructList(index, indexes, [&](std::string& page) {
               CopyStruct(index, page,
                          [&](int64_t at) { return at == kPageAt && Shift(index, page); });
             });
    });
  }

  void CopyChunk(Thrift& in, std::string& out) {
    int64_t offset_index_length = 0;
    CopyStruct(in, out, [&](int64_t id) {
      if (id == kChunkOffset) return Shift(in, out);
      if (id == kChunkMetadata) {
        CopyStruct(in, out, [&](int64_t at) {
          return (at == kDataPageAt || at == kIndexPageAt || at == kDictionaryPageAt) &&
                 Shift(in, out);
        });
      } else if (id == kOffsetIndexAt) {
        const size_t before = indexes.size();
        Thrift index = MoveIndex(in, out);
        CopyOffsetIndex(index);
        offset_index_length = static_cast<int64_t>(indexes.size() - before);
        ok = ok && index.ok();
      } else if (id == kOffsetIndexLength) {
        in.Int32();
        PutInteger(offset_index_length, out);
      } else if (id == kColumnIndexAt) {
        Thrift index = MoveIndex(in, out);
        indexes += TakeEncoded(index, Thrift::kStruct);
        ok = ok && index.ok();
      } else {
        return false;
      }
      return true;
    });
  }

  const GroupTail& tail;
  int64_t shift;
  int64_t indexes_start;
  std::string& indexes;
  bool ok = true;
};

}  // namespace

Result<GroupTail> GroupTail::Make(std::string_view bytes, int64_t start) {
  const std::string_view footer = FooterOf(bytes);
  GroupTail tail{.start = start,
                 .page_indexes = std::string(bytes.substr(0, footer.data() - bytes.data()))};
  int groups = 0;
  Thrift in = ThriftOf(footer);
  in.Struct([&](int64_t id, Thrift::Type /*type*/) {
    if (id != kFileGroups) return false;
    in.List([&](Thrift::Type type) {
      tail.group = TakeEncoded(in, type);
      ++groups;
    });
    return true;
  });
  if (!in.ok() || groups != 1) return Unreadable();
  return tail;
}

Status FooterBuilder::Add(const GroupTail& tail, int64_t shift) {
  ChunkMover mover{tail, shift, start_, page_indexes_};
  Thrift in = ThriftOf(tail.group);
  const auto change = [&](int64_t id) {
    if (id == kGroupOffset) return mover.Shift(in, groups_);
    if (id == kGroupColumns) {
      return CopyStructList(in, groups_, [&](std::string& out) { mover.CopyChunk(in, out); });
    }
    if (id != kGroupRows && id != kGroupOrdinal) return false;
    const int64_t value = in.Int64();
    if (id == kGroupRows) rows_ += value;
    PutInteger(id == kGroupRows ? value : group_count_, groups_);
    return true;
  };
  const bool ordinal_fits = group_count_ <= std::numeric_limits<int16_t>::max();
  CopyStruct(in, groups_, change, ordinal_fits ? 0 : kGroupOrdinal);
  ++group_count_;
  return in.ok() && mover.ok ? Status::OK() : Unreadable();
}

Result<std::string> FooterBuilder::Finish(std::string_view empty_file) && {
  std::string out = std::move(page_indexes_);
  const size_t footer_start = out.size();
  Thrift in = ThriftOf(FooterOf(empty_file));
  CopyStruct(in, out, [&](int64_t id) {
    if (id == kFileRows) {
      in.Int64();
      PutInteger(rows_, out);
    } else if (id == kFileGroups) {
      in.Encoded(Thrift::kList);
      PutStructList(group_count_, groups_, out);
    }
    return id == kFileRows || id == kFileGroups;
  });
  if (!in.ok()) return Unreadable();
  const size_t length = out.size() - footer_start;
  if (!std::in_range<int32_t>(length)) {
    return Status::CapacityError("the Parquet footer passes 2 GiB; write a folder of files");
  }
  for (unsigned bit = 0; bit < 32; bit += 8) out += static_cast<char>(length >> bit);
  return out.append("PAR1");
}

}  // namespace calve::output
