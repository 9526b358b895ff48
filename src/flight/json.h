#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "flight/errors.h"

namespace calve::flight {

/// A flat JSON object: all that requests, tickets and plan notes need.
class Members {
 public:
  /// The first alternative stands for any other JSON value.
  using Value = std::variant<std::monostate, bool, int64_t, std::string, std::vector<std::string>>;

  /// Refuses a key that is given twice. A null is as good as absent.
  static Result<Members> Parse(std::string_view json);
  std::string ToJson() const;

  void Set(const std::string& key, Value value) { values_[key] = std::move(value); }
  template <typename Type>
  void Set(const std::string& key, const std::optional<Type>& value) {
    if (value) Set(key, Value(*value));
  }

  /// Moves a member, if it is there, into `target`. An integer may be written as a string, for
  /// languages whose numbers cannot hold a snapshot's id.
  Status Take(const std::string& key, std::optional<int64_t>& target);
  Status Take(const std::string& key, std::optional<bool>& target);
  Status Take(const std::string& key, std::optional<std::string>& target);
  Status Take(const std::string& key, std::optional<std::vector<std::string>>& target);
  template <typename Type>
  Status Take(const std::string& key, Type& target) {
    std::optional<Type> given;
    ARROW_RETURN_NOT_OK(Take(key, given));
    if (given) target = std::move(*given);
    return Status::OK();
  }

  /// A key that nobody has taken.
  std::optional<std::string> AnyKey() const;

 private:
  template <typename Type>
  Status TakeAs(const std::string& key, std::string_view kind, std::optional<Type>& target);

  std::map<std::string, Value> values_;
};

}  // namespace calve::flight
