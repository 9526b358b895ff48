#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/status.h"

namespace calve::format {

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
  Result<double> AsDouble() const;
  Result<std::string_view> AsString() const;
  Result<std::vector<Json>> AsArray() const;
  Result<std::vector<std::pair<std::string_view, Json>>> AsObject() const;

  /// A required member: fails where this is no object, or the member is missing or null.
  Result<Json> Get(std::string_view key) const;
  /// An optional member: nothing where this is no object, or the member is missing or null.
  std::optional<Json> Find(std::string_view key) const;
  /// Whether the member is there at all, if only as null.
  bool Has(std::string_view key) const;

  /// An Invalid status that reads "PATH: `problem`".
  Status Error(std::string_view problem) const;

 private:
  friend class JsonDocument;
  struct Tree;
  Json(const Tree* tree, size_t index) : tree_(tree), index_(index) {}

  const Tree* tree_;
  size_t index_;
};

/// Owns parsed JSON.
class JsonDocument {
 public:
  /// Copies `text`, and passes over a byte order mark.
  static Result<JsonDocument> Parse(std::string_view text);
  Json root() const;

 private:
  explicit JsonDocument(std::shared_ptr<const Json::Tree> tree) : tree_(std::move(tree)) {}

  std::shared_ptr<const Json::Tree> tree_;
};

}  // namespace calve::format
