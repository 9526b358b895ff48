#include "io/cache/cached_object.h"

#include <arrow/buffer.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

namespace calve::io {
namespace {

// In the whole process, whose limit on descriptors is often 1,024.
constexpr int64_t kMostHeldFiles = 128;
std::atomic<int64_t> held_files = 0;

std::string HashOf(const std::string& key) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const uint8_t*>(key.data()), key.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(digest.size() / 2), ""));
}

std::vector<ByteRange> BySegment(ByteRange range) {
  std::vector<ByteRange> parts;
  for (int64_t at = range.offset; at < range.end(); at = parts.back().end()) {
    parts.push_back({at, std::min(range.end() - at, Segment::kSize - at % Segment::kSize)});
  }
  return parts;
}

}  // namespace

CachedObject::CachedObject(std::shared_ptr<CacheFolder> folder, const std::string& key, Worth worth)
    : folder_(std::move(folder)), name_(HashOf(key)), worth_(worth) {}

std::string CachedObject::FileAt(int64_t offset, Worth worth) const {
  return CacheFolder::FileName(fmt::format("{}-{}", name_, offset / Segment::kSize), worth);
}

CachedObject::HeldFiles::~HeldFiles() { held_files -= std::ssize(by_name); }

std::shared_ptr<const Segment> CachedObject::Open(const std::string& name) const {
  if (held_) {
    const std::scoped_lock lock(held_->mutex);
    if (const auto held = held_->by_name.find(name); held != held_->by_name.end())
      return held->second;
  }
  auto segment = std::make_shared<const Segment>(folder_->Open().get(), name);
  if (held_ && held_files < kMostHeldFiles) {
    const std::scoped_lock lock(held_->mutex);
    held_files += held_->by_name.emplace(name, segment).second ? 1 : 0;
  }
  return segment;
}

template <typename Visit>
bool CachedObject::AnySegment(int64_t offset, const Visit& visit) const {
  const auto look = [&](Worth worth) {
    const std::shared_ptr<const Segment> segment = Open(FileAt(offset, worth));
    return segment->object_size() && visit(*segment);
  };
  // One block may be read as part of a footer and as data.
  return look(worth_) ||
         (worth_ != Worth::kPlan && look(worth_ == Worth::kData ? Worth::kIndex : Worth::kData));
}

std::optional<int64_t> CachedObject::SizeAt(int64_t offset) const {
  std::optional<int64_t> size;
  AnySegment(offset, [&](const Segment& segment) {
    size = segment.object_size();
    return true;
  });
  return size;
}

bool CachedObject::IsAtHand(int64_t size, ByteRange range) const {
  return std::ranges::all_of(BySegment(range), [&](ByteRange part) {
    Segment::Blocks missing = Segment::BlocksOf(part);
    return AnySegment(part.offset, [&](const Segment& segment) {
      const Segment::Blocks found = missing & segment.listed();
      if (segment.object_size() == size && segment.IsInMemory(found)) missing ^= found;
      return missing.none();
    });
  });
}

ByteRange CachedObject::Load(int64_t size, ByteRange range, uint8_t* out) const {
  int64_t from = range.end();
  int64_t to = range.offset;
  for (const ByteRange part : BySegment(range)) {
    Segment::Blocks missing = Segment::BlocksOf(part);
    const bool is_whole = AnySegment(part.offset, [&](const Segment& segment) {
      if (segment.object_size() == size) {
        segment.Load(part, out + (part.offset - range.offset), missing);
      }
      return missing.none();
    });
    for (int64_t block = 0; !is_whole && block < Segment::kBlocks; ++block) {
      if (!missing[block]) continue;
      const int64_t start =
          part.offset - part.offset % Segment::kSize + block * Segment::kBlockSize;
      from = std::min(from, std::max(start, range.offset));
      to = std::min(start + Segment::kBlockSize, range.end());
    }
  }
  return {from, std::max<int64_t>(to - from, 0)};
}

void CachedObject::Keep(const ReadResult& read) const {
  constexpr int64_t kBlock = Segment::kBlockSize;
  const int64_t start = (read.offset + kBlock - 1) / kBlock * kBlock;
  int64_t end = read.offset + read.bytes->size();
  if (end < read.object_size) end -= end % kBlock;
  for (const ByteRange part : BySegment({start, end - start})) {
    folder_->Write(Segment::RoomFor(part.length), [&](int folder) {
      Segment::Keep(folder, FileAt(part.offset, worth_), read.object_size, part.offset,
                    read.bytes->span_as<uint8_t>().subspan(part.offset - read.offset, part.length));
    });
  }
}

}  // namespace calve::io
