#include "io/cache/segment.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <vector>

namespace calve::io {
namespace {

int64_t BlockAt(int64_t offset) { return offset % Segment::kSize / Segment::kBlockSize; }

uint32_t SeedOf(uint64_t label_checksum, int64_t block) {
  return libdeflate_crc32(static_cast<uint32_t>(label_checksum), &block, sizeof(block));
}

}  // namespace

Segment::Blocks Segment::BlocksOf(ByteRange range) {
  const int64_t first = BlockAt(range.offset);
  return ~Blocks() >> (kBlocks - 1 - BlockAt(range.end() - 1) + first) << first;
}

Segment::Label Segment::LabelFor(const std::string& name, int64_t object_size) {
  const uint32_t of_name = libdeflate_crc32(0, name.data(), name.size());
  return {object_size, libdeflate_crc32(of_name, &object_size, sizeof(object_size))};
}

void Segment::Keep(int folder, const std::string& name, int64_t object_size, int64_t offset,
                   std::span<const uint8_t> bytes) {
  const Descriptor file(openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const Label label = LabelFor(name, object_size);
  if (pwrite(file.get(), &label, sizeof(label), offsetof(Index, label)) != sizeof(label)) return;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): an iovec serves reads too.
  const iovec all{const_cast<uint8_t*>(bytes.data()), bytes.size()};
  if (pwritev2(file.get(), &all, 1, -1, RWF_APPEND) != std::ssize(bytes)) return;
  const int64_t start = lseek(file.get(), 0, SEEK_CUR) - std::ssize(bytes);

  const int64_t first = BlockAt(offset);
  std::vector<Entry> entries;
  for (int64_t at = 0; at < std::ssize(bytes); at += kBlockSize) {
    entries.push_back({static_cast<uint32_t>(start + at),
                       libdeflate_crc32(SeedOf(label.checksum, first + at / kBlockSize), &bytes[at],
                                        std::min(kBlockSize, std::ssize(bytes) - at))});
  }
  std::ignore = pwrite(file.get(), entries.data(), entries.size() * sizeof(Entry),
                       first * static_cast<int64_t>(sizeof(Entry)));
}

Segment::Segment(int folder, const std::string& name)
    : file_(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_.valid() || pread(file_.get(), &index_, sizeof(index_), 0) != sizeof(index_) ||
      index_.label.checksum != LabelFor(name, index_.label.object_size).checksum) {
    index_ = {};
    return;
  }
  object_size_ = index_.label.object_size;
  // A sweep goes by this time.
  futimens(file_.get(), nullptr);
}

Segment::Blocks Segment::listed() const {
  Blocks blocks;
  for (int64_t block = 0; block < kBlocks; ++block) blocks[block] = index_.entries[block].position;
  return blocks;
}

bool Segment::IsInMemory(const Blocks& blocks) const {
  int64_t last = kBlocks - 1;
  while (last >= 0 && !blocks[last]) --last;
  return last < 0 || file_.IsInMemory(index_.entries[last].position);
}

void Segment::Load(ByteRange range, uint8_t* out, Blocks& missing) const {
  const Blocks wanted = missing & listed();
  const auto& entries = index_.entries;
  for (int64_t first = 0, end = 1; first < kBlocks; first = end++) {
    if (!wanted[first]) continue;
    while (end < kBlocks && wanted[end] &&
           entries[end].position == entries[end - 1].position + kBlockSize) {
      ++end;
    }
    LoadRun(range, first, end, out, missing);
  }
}

// The blocks lie side by side in the file. What they hold beyond the range is read only to be
// checked.
void Segment::LoadRun(ByteRange range, int64_t first, int64_t end, uint8_t* out,
                      Blocks& missing) const {
  const int64_t base = range.offset - range.offset % kSize;
  const int64_t start = base + first * kBlockSize;
  const int64_t stop = std::min(base + end * kBlockSize, index_.label.object_size);
  const int64_t from = std::max(start, range.offset);
  const int64_t to = std::min(stop, range.end());
  std::array<uint8_t, kBlockSize> before;
  std::array<uint8_t, kBlockSize> after;
  const std::array<iovec, 3> parts{{{before.data(), static_cast<size_t>(from - start)},
                                    {out + (from - range.offset), static_cast<size_t>(to - from)},
                                    {after.data(), static_cast<size_t>(stop - to)}}};
  if (preadv(file_.get(), parts.data(), parts.size(), index_.entries[first].position) !=
      stop - start) {
    return;
  }
  for (int64_t block = first; block < end; ++block) {
    const int64_t low = std::max(from, base + block * kBlockSize);
    const int64_t high = std::min(to, base + (block + 1) * kBlockSize);
    uint32_t sum = SeedOf(index_.label.checksum, block);
    if (block == first) sum = libdeflate_crc32(sum, before.data(), from - start);
    sum = libdeflate_crc32(sum, out + (low - range.offset), high - low);
    if (block == end - 1) sum = libdeflate_crc32(sum, after.data(), stop - to);
    missing[block] = sum != index_.entries[block].checksum;
  }
}

}  // namespace calve::io
