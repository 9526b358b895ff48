#include "task/object_splitter.h"

#include <utility>

namespace calve::task {

Status ObjectSplitter::Feed(std::string_view bytes, std::deque<Object>& objects) {
  size_t start = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    if (depth_ == 0) {
      ARROW_RETURN_NOT_OK(PassBetweenObjects(c));
      start = i;
    } else {
      ARROW_RETURN_NOT_OK(FollowInsideObject(c));
      if (depth_ == 0) {
        current_.text += bytes.substr(start, i + 1 - start);
        objects.push_back(std::exchange(current_, {}));
      }
    }
    if (c == '\n') ++line_;
  }
  if (depth_ > 0) current_.text += bytes.substr(start);
  return Status::OK();
}

Status ObjectSplitter::PassBetweenObjects(char c) {
  // A byte order mark can come before any object, once files have been joined.
  constexpr std::string_view kIgnored = " \t\r\n\xEF\xBB\xBF";
  if (c == '{' || c == '[') is_blank_ = false;
  if (c == '{') {
    depth_ = 1;
    current_.line = line_;
  } else if (c == (in_array_ ? ']' : '[')) {
    in_array_ = !in_array_;
  } else if (c == '\xFF' || c == '\xFE') {
    return Status::Invalid("the text is UTF-16 or UTF-32; save it as UTF-8");
  } else if (kIgnored.find(c) == std::string_view::npos && (c != ',' || !in_array_)) {
    return Status::Invalid("line ", line_, ": expected a task or a shard, which is a JSON object");
  }
  return Status::OK();
}

Status ObjectSplitter::FollowInsideObject(char c) {
  if (!in_string_) {
    in_string_ = c == '"';
    depth_ += static_cast<int>(c == '{') - static_cast<int>(c == '}');
  } else if (c == '\n') {
    return Status::Invalid("line ", line_,
                           ": it ends inside a string, so it may have been cut short");
  } else if (!std::exchange(escaped_, false)) {
    escaped_ = c == '\\';
    in_string_ = c != '"';
  }
  return Status::OK();
}

Status ObjectSplitter::Finish() const {
  if (is_blank_) return Status::Invalid(kBlank);
  if (depth_ > 0) {
    return Status::Invalid(
        "line ", current_.line,
        ": the object that starts here never ends, so it may have been cut short");
  }
  return in_array_ ? Status::Invalid("the array never ends, so it may have been cut short")
                   : Status::OK();
}

}  // namespace calve::task
