#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "base/status.h"

namespace calve::task {

/// Finds the JSON objects in text that arrives in pieces. They may stand one a line, spread over
/// many, or in an array. It only matches brackets, and leaves the rest to a parser. For one thread.
class ObjectSplitter {
 public:
  struct Object {
    std::string text;
    /// Where it starts, from 1.
    int64_t line = 0;
  };

  static constexpr std::string_view kBlank =
      "it is empty, so whatever wrote it may have failed; a plan with no tasks is written as []";

  /// Appends the objects that these bytes complete.
  Status Feed(std::string_view bytes, std::deque<Object>& objects);
  /// Fails where the text ended inside an object or an array, or held neither.
  Status Finish() const;

 private:
  Status PassBetweenObjects(char c);
  Status FollowInsideObject(char c);

  Object current_;
  int64_t line_ = 1;
  int64_t depth_ = 0;
  bool is_blank_ = true;
  bool in_array_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace calve::task
