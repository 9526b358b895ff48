#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "io/descriptor.h"
#include "io/store.h"

namespace calve::io {

/// One file of the disk cache: some of the blocks of one stretch of an object, after an index of
/// them. Blocks are appended as they come. Writers take no lock and sync nothing, since a block
/// counts only if it matches its checksum, which also covers its place, its object and that
/// object's size. Every call blocks. Thread-safe.
class Segment {
 public:
  /// A read is widened to these, so they are small.
  static constexpr int64_t kBlockSize = 16 << 10;
  static constexpr int64_t kBlocks = 256;
  static constexpr int64_t kSize = kBlockSize * kBlocks;
  using Blocks = std::bitset<kBlocks>;

  /// Those that a range touches. Here and below, ranges count from the object's start, are not
  /// empty, and lie within one segment.
  static Blocks BlocksOf(ByteRange range);

  /// The most by which keeping these bytes makes a file grow.
  static int64_t RoomFor(int64_t bytes) { return bytes + static_cast<int64_t>(sizeof(Index)); }
  /// `bytes` are whole blocks, of which only the object's last may be short. What fails is not
  /// kept.
  static void Keep(int folder, const std::string& name, int64_t object_size, int64_t offset,
                   std::span<const uint8_t> bytes);

  /// A file that is missing or damaged has no blocks.
  Segment(int folder, const std::string& name);

  std::optional<int64_t> object_size() const { return object_size_; }
  /// Those that the index names. They are yet to be checked.
  Blocks listed() const;
  /// Whether the kernel seems to hold the last of these in memory.
  bool IsInMemory(const Blocks& blocks) const;

  /// Reads the part of each `missing` block that lies in `range`, and ticks off those that are
  /// sound. `out` stands for the range's start.
  void Load(ByteRange range, uint8_t* out, Blocks& missing) const;

 private:
  struct Entry {
    /// In the file. Zero where the block is absent.
    uint32_t position;
    uint32_t checksum;
  };
  /// Last in the index, so that writing it leaves room for the entries.
  struct Label {
    int64_t object_size;
    uint64_t checksum;
  };
  struct Index {
    std::array<Entry, kBlocks> entries;
    Label label;
  };

  static Label LabelFor(const std::string& name, int64_t object_size);
  void LoadRun(ByteRange range, int64_t first, int64_t end, uint8_t* out, Blocks& missing) const;

  const Descriptor file_;
  Index index_{};
  std::optional<int64_t> object_size_;
};

}  // namespace calve::io
