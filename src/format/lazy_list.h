#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/json.h"

namespace calve::format {

/// The part of a `LazyList` that needs no type.
class PackedItems {
 public:
  using Built = std::shared_ptr<const void>;
  using Build = Built (*)(Json);

  PackedItems();

  void Add(int64_t id, std::string_view json, Built built);
  size_t size() const;
  std::optional<size_t> IndexOf(int64_t id) const;
  Built Get(size_t index, Build build, bool keep) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Items with ids, in order. Each is kept as compressed JSON, and built when it is first asked for;
/// it then lives as long as the list. Copies share everything. Thread-safe once all are added.
template <typename Item, Result<Item> (*Parse)(Json)>
class LazyList {
 public:
  struct Iterator {
    const Item& operator*() const { return (*list)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator& other) const = default;

    const LazyList* list;
    size_t index;
  };

  /// `id` is new, and `json` is known to parse.
  void AddText(int64_t id, std::string_view json) { items_.Add(id, json, nullptr); }
  void Add(int64_t id, Item item) { items_.Add(id, "", std::make_shared<Item>(std::move(item))); }

  size_t size() const { return items_.size(); }
  bool empty() const { return size() == 0; }
  const Item& operator[](size_t index) const {
    return *static_cast<const Item*>(items_.Get(index, Build, /*keep=*/true).get());
  }
  /// The same, but an item that is built for this is not kept.
  Item Copy(size_t index) const {
    return *static_cast<const Item*>(items_.Get(index, Build, /*keep=*/false).get());
  }
  const Item& back() const { return (*this)[size() - 1]; }
  /// Null where there is none.
  const Item* Find(int64_t id) const {
    const std::optional<size_t> index = items_.IndexOf(id);
    return index ? &(*this)[*index] : nullptr;
  }
  /// The same, but an item that is built for this is not kept.
  std::shared_ptr<const Item> Peek(int64_t id) const {
    const std::optional<size_t> index = items_.IndexOf(id);
    if (!index) return nullptr;
    return std::static_pointer_cast<const Item>(items_.Get(*index, Build, /*keep=*/false));
  }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

 private:
  static PackedItems::Built Build(Json json) {
    Result<Item> item = Parse(json);
    return item.ok() ? std::make_shared<Item>(*std::move(item)) : nullptr;
  }

  PackedItems items_;
};

}  // namespace calve::format
