#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "base/json.h"

// Parsed whole, JSON takes ten times its size. These cut a large text into parts to parse one at a
// time. The text is valid if all of its parts are. Views point into it.
namespace calve {

/// An object, less some of its members' values.
struct CutObject {
  /// With null in the place of each. Text that is no object is left as it is.
  std::string rest;
  std::map<std::string_view, std::string_view> values;
};

/// Cuts out the values of `keys` that start with `bracket`. A key spelled with escapes stays.
CutObject CutMembers(std::string_view text, std::initializer_list<std::string_view> keys,
                     char bracket);

/// The same failure of a value that was parsed alone, with `path` in the place of its root.
Status AtPath(std::string_view path, const Status& status);

/// Is given a value and its text.
using VisitItem = std::function<Status(Json, std::string_view)>;

/// Parses one item after another of the array at `path`.
Status ForEachItem(std::string_view array, std::string_view path, const VisitItem& visit);

}  // namespace calve
