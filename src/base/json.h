#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace calve {

/// A value inside a `JsonDocument`, which must outlive it. Cheap to copy, and thread-safe.
/// Every failure names the value's path, such as `$.schema.fields[2].id`.
class Json {
 public:
  bool is_null() const;
  bool is_bool() const;
  /// Written with no fraction or exponent.
  bool is_integer() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  Result<bool> AsBool() const;
  Result<int32_t> AsInt32() const;
  Result<int64_t> AsInt64() const;
  /// An integer from zero to the greatest 32-bit one.
  Result<int32_t> AsId() const;
  Result<double> AsDouble() const;
  Result<std::string_view> AsString() const;
  Result<std::vector<Json>> AsArray() const;
  Result<std::vector<std::pair<std::string_view, Json>>> AsObject() const;

  /// Reads this value into `out`, which may be of any type that `Read` takes.
  Status To(bool& out) const { return AsBool().Value(&out); }
  Status To(int32_t& out) const { return AsInt32().Value(&out); }
  Status To(int64_t& out) const { return AsInt64().Value(&out); }
  Status To(std::string_view& out) const { return AsString().Value(&out); }
  Status To(std::string& out) const;
  template <typename T>
  Status To(std::optional<T>& out) const {
    return To(out.emplace());
  }
  template <typename T>
  Status To(std::vector<T>& out) const {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, AsArray());
    out.clear();
    for (const Json& item : items) ARROW_RETURN_NOT_OK(item.To(out.emplace_back()));
    return Status::OK();
  }

  /// A required member: fails where this is no object, or the member is missing or null.
  Result<Json> Get(std::string_view key) const;
  /// An optional member: nothing where this is no object, or the member is missing or null.
  std::optional<Json> Find(std::string_view key) const;
  /// Whether the member is there at all, if only as null.
  bool Has(std::string_view key) const;

  /// Reads a required member into `out`: a bool, a 32- or 64-bit integer, a string, or an
  /// optional or a vector of those.
  template <typename T>
  Status Read(std::string_view key, T& out) const {
    ARROW_ASSIGN_OR_RAISE(const Json member, Get(key));
    return member.To(out);
  }
  /// The same, but leaves `out` as it is where the member is missing or null.
  template <typename T>
  Status ReadOptional(std::string_view key, T& out) const {
    const std::optional<Json> member = Find(key);
    return member ? member->To(out) : Status::OK();
  }
  Result<int32_t> GetId(std::string_view key) const;
  Result<std::vector<Json>> GetArray(std::string_view key) const;
  /// Empty where the member is missing or null.
  Result<std::vector<Json>> FindArray(std::string_view key) const;

  /// The value as compact JSON.
  std::string ToString() const;

  /// An Invalid status that reads "PATH: `problem`".
  Status Error(std::string_view problem) const;

 private:
  friend class JsonDocument;
  struct Tree;
  Json(const Tree* tree, size_t index) : tree_(tree), index_(index) {}

  std::optional<Json> Member(std::string_view key) const;
  Status Expected(std::string_view what) const;

  const Tree* tree_;
  size_t index_;
};

/// Owns parsed JSON.
class JsonDocument {
 public:
  /// Copies `text`, and passes over a byte order mark. Nesting is limited, so code may recurse over
  /// the result. Of a repeated key the last counts, as in Java.
  static Result<JsonDocument> Parse(std::string_view text);
  Json root() const;

 private:
  explicit JsonDocument(std::shared_ptr<const Json::Tree> tree) : tree_(std::move(tree)) {}

  std::shared_ptr<const Json::Tree> tree_;
};

}  // namespace calve
