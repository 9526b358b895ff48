#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "read/footer_bytes.h"
#include "read/parquet/slicer.h"
#include "read/task_units.h"
#include "stream/unit.h"

// Units that take the steps of those in src/read, for files at Iceberg's defaults, and decode
// nothing.
namespace calve::simulate {

inline constexpr int64_t kGroupBytes = 128 << 20;
inline constexpr int kGroupsInFile = 4;
inline constexpr int kLeaves = 16;

/// It outlives the units.
struct Table {
  int threads = 1;
  double decoded_ratio = 1;
  std::shared_ptr<runtime::MemoryAccount> memory;
};

class Part : public stream::Unit {
 public:
  explicit Part(const Table& table) : table(table) {}
  const std::string& name() const override { return name_; }

 protected:
  using Slicer = read::parquet_format::Slicer;

  const Table& table;

 private:
  std::string name_;
};

class Slice final : public Part {
 public:
  Slice(const Table& table, int64_t decoded_bytes, std::vector<io::ReadResult> pieces)
      : Part(table), bytes_left_(decoded_bytes), pieces_(std::move(pieces)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (!std::exchange(is_ready_, true)) return stream::Ready{};
    if (bytes_left_ == 0) return stream::Done{};
    const int64_t bytes = std::min(bytes_left_, read::BatchBytes(table.memory->limit()));
    bytes_left_ -= bytes;
    return stream::Item{nullptr, 1, bytes};
  }

 private:
  int64_t bytes_left_;
  std::vector<io::ReadResult> pieces_;
  bool is_ready_ = false;
};

/// What is left of a row group.
class Group final : public Part {
 public:
  using Part::Part;

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    pieces_.insert(pieces_.end(), fetched.begin(), fetched.end());
    const int64_t decoded = Slicer::kBatchesInSlice * read::BatchBytes(table.memory->limit());
    const auto stored = static_cast<int64_t>(static_cast<double>(decoded) / table.decoded_ratio);
    stream::Children children;
    while (cut_ < kGroupBytes && children.units.size() < Slicer::kSlicesAtOnce) {
      const int64_t end = std::min(cut_ + stored, kGroupBytes);
      if (end > asked_) break;
      std::vector<io::ReadResult> own;
      for (const io::ReadResult& piece : pieces_) {
        if (piece.offset < end) own.push_back(piece);
      }
      std::erase_if(pieces_,
                    [&](const auto& one) { return one.offset + one.bytes->size() <= end; });
      children.units.push_back(
          std::make_unique<Slice>(table, decoded * (end - cut_) / stored, std::move(own)));
      cut_ = end;
    }
    if (children.units.empty()) return NextRound();
    if (cut_ < kGroupBytes) children.units.push_back(std::make_unique<Group>(*this));
    return children;
  }

 private:
  stream::Wait NextRound() {
    const int64_t left = kGroupBytes - asked_;
    const int64_t size = Slicer::RoundBytes(table.threads, kLeaves, table.memory->share());
    const io::ByteRange range{asked_, left / (1 + (left - 1) / size)};
    asked_ = range.end();
    return Slicer::InPieces({.ranges = {range}}, asked_ < kGroupBytes);
  }

  int64_t asked_ = 0;
  int64_t cut_ = 0;
  std::deque<io::ReadResult> pieces_;
};

class File final : public Part {
 public:
  using Part::Part;

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (fetched.empty()) return stream::Wait{.ranges = {{0, read::kLongestTail}}};
    stream::Children children;
    for (int i = 0; i < kGroupsInFile; ++i)
      children.units.push_back(std::make_unique<Group>(table));
    return children;
  }
};

}  // namespace calve::simulate
