#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "avro/schema.h"

namespace calve::avro {

/// A field that a reader knows of.
struct Wanted {
  enum class Shape : uint8_t {
    /// An int, a long or a boolean.
    kInteger,
    /// Bytes, a string or a fixed.
    kBytes,
    /// Anything, left encoded.
    kEncoded,
    /// A record whose own fields are looked up in the same table.
    kInline,
  };

  int32_t id = 0;
  /// These find the field where its id does not.
  std::string_view name;
  Shape shape = Shape::kInteger;
  bool required = false;
  std::string_view old_name;
};

/// One field of one record. It points into the record's bytes.
struct Slot {
  /// Null where the field is null or absent.
  const Node* node = nullptr;
  int64_t integer = 0;
  std::string_view bytes;

  explicit operator bool() const { return node != nullptr; }
  std::optional<int64_t> OptionalInteger() const {
    return node != nullptr ? std::optional(integer) : std::nullopt;
  }
  std::optional<std::string> OptionalBytes() const {
    return node != nullptr ? std::optional(std::string(bytes)) : std::nullopt;
  }
};

/// A program that takes the wanted fields out of records of one writer's schema and skips the rest,
/// allocating nothing. The schema and the table of fields must outlive it. Immutable and
/// thread-safe.
class Projection {
 public:
  /// Fails where a required field is missing, or a field has another shape.
  static Result<Projection> Compile(const Node& record, std::span<const Wanted> wanted);

  /// `slots` has one for each wanted field, and those of absent fields are left alone. A required
  /// field that is null fails the cursor.
  void Read(Cursor& cursor, std::span<Slot> slots) const;

  /// The type of a wanted field's values; null where the schema lacks the field.
  const Node* TypeOf(size_t slot) const { return types_[slot]; }

 private:
  struct Step {
    SkipProgram before;
    const Node* node = nullptr;
    const Wanted* wanted = nullptr;
    size_t slot = 0;
  };

  Status Add(const Node& record, std::span<const Wanted> wanted);

  std::vector<Step> steps_;
  SkipProgram rest_;
  std::vector<const Node*> types_;
};

}  // namespace calve::avro
