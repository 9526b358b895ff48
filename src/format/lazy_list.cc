#include "format/lazy_list.h"

#include <ankerl/unordered_dense.h>
#include <snappy.h>

#include <deque>
#include <mutex>
#include <new>
#include <string>
#include <vector>

namespace calve::format {

struct PackedItems::State {
  // Neighbours differ little, so a block shrinks severalfold. Most tables never fill one.
  static constexpr size_t kBlockBytes = size_t{64} << 10U;

  struct Place {
    uint32_t block;
    uint32_t offset;
    size_t length;
    Built built;
  };

  std::string_view TextAt(const Place& place) {
    const bool is_packed = place.block < packed.size();
    if (is_packed && unpacked_block != place.block) {
      snappy::Uncompress(packed[place.block].data(), packed[place.block].size(), &unpacked);
      unpacked_block = place.block;
    }
    return std::string_view(is_packed ? unpacked : last_block).substr(place.offset, place.length);
  }

  ankerl::unordered_dense::map<int64_t, size_t> index_by_id;
  std::vector<std::string> packed;
  std::string last_block;

  // Guards what is built, and the block that was read last.
  std::mutex mutex;
  std::deque<Place> places;
  std::optional<uint32_t> unpacked_block;
  std::string unpacked;
};

PackedItems::PackedItems() : state_(std::make_shared<State>()) {}

void PackedItems::Add(int64_t id, std::string_view json, Built built) {
  State& state = *state_;
  if (state.last_block.size() >= State::kBlockBytes) {
    std::string& block = state.packed.emplace_back();
    snappy::Compress(state.last_block.data(), state.last_block.size(), &block);
    block.shrink_to_fit();
    state.last_block.clear();
  }
  state.index_by_id.emplace(id, state.places.size());
  state.places.push_back({static_cast<uint32_t>(state.packed.size()),
                          static_cast<uint32_t>(state.last_block.size()), json.size(),
                          std::move(built)});
  state.last_block += json;
}

size_t PackedItems::size() const { return state_->places.size(); }

std::optional<size_t> PackedItems::IndexOf(int64_t id) const {
  const auto found = state_->index_by_id.find(id);
  if (found == state_->index_by_id.end()) return std::nullopt;
  return found->second;
}

PackedItems::Built PackedItems::Get(size_t index, Build build, bool keep) const {
  const std::lock_guard lock(state_->mutex);
  State::Place& place = state_->places[index];
  if (place.built) return place.built;
  const Result<JsonDocument> document = JsonDocument::Parse(state_->TextAt(place));
  Built built = document.ok() ? build(document->root()) : nullptr;
  // The same text has parsed before, so nothing else can have failed.
  if (!built) throw std::bad_alloc();
  if (keep) place.built = built;
  return built;
}

}  // namespace calve::format
