#include <arrow/array/data.h>

#include <cstring>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/leaf_test.h"
#include "expr/lexer.h"

namespace calve::expr {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool IsInsideCharacter(std::string_view text, size_t at) {
  return at < text.size() && ContinuesCharacter(text[at]);
}

// What lies between two `%`: pieces of text, with one `_` between each and the next.
struct Stretch {
  // Where it ends if it starts at `at`; kNowhere where it does not match there.
  size_t EndFrom(std::string_view text, size_t at) const {
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (i > 0 && at++ == text.size()) return kNowhere;
      while (i > 0 && IsInsideCharacter(text, at)) ++at;
      if (!text.substr(at).starts_with(pieces[i])) return kNowhere;
      at += pieces[i].size();
    }
    return at;
  }

  // The same for its first match from `at` on.
  size_t EndOfFirst(std::string_view text, size_t at) const {
    const std::string& head = pieces.front();
    for (; at + head.size() <= text.size(); ++at) {
      const void* found = memmem(text.data() + at, text.size() - at, head.data(), head.size());
      if (found == nullptr) break;
      at = static_cast<size_t>(static_cast<const char*>(found) - text.data());
      if (head.empty() && IsInsideCharacter(text, at)) continue;
      if (const size_t end = EndFrom(text, at); end != kNowhere) return end;
    }
    return kNowhere;
  }

  bool Ends(std::string_view text) const {
    for (size_t i = pieces.size(); i-- > 0;) {
      if (!text.ends_with(pieces[i])) return false;
      size_t at = text.size() - pieces[i].size();
      if (i > 0 && at-- == 0) return false;
      while (i > 0 && at > 0 && IsInsideCharacter(text, at)) --at;
      text = text.substr(0, at);
    }
    return true;
  }

  bool empty() const { return pieces.size() == 1 && pieces.front().empty(); }

  std::vector<std::string> pieces = {""};
};

class Pattern final : public ColumnTest {
 public:
  Pattern(std::vector<Stretch> stretches, std::string text)
      : stretches_(std::move(stretches)), text_(std::move(text)) {}

  bool Holds(const format::Literal& value) const override { return Matches(value.bytes()); }

  void Keep(const arrow::ArrayData& values, bool /*are_rows*/,
            std::span<uint8_t> keep) const override {
    const auto* offsets = values.GetValues<int32_t>(1);
    const char* bytes = values.GetValues<char>(2, 0);
    for (size_t i = 0; i < keep.size(); ++i) {
      if (keep[i] == 0) continue;
      const auto size = static_cast<size_t>(offsets[i + 1] - offsets[i]);
      keep[i] = Matches({size > 0 ? bytes + offsets[i] : "", size}) ? 1 : 0;
    }
  }

  std::string Text(const std::string& subject) const override { return subject + " LIKE " + text_; }

 private:
  // The first match of each stretch leaves the most for the others, so nothing is tried again.
  bool Matches(std::string_view text) const {
    size_t at = stretches_.front().EndFrom(text, 0);
    if (stretches_.size() == 1) return at == text.size();
    for (size_t i = 1; at != kNowhere && i + 1 < stretches_.size(); ++i) {
      at = stretches_[i].EndOfFirst(text, at);
    }
    return at != kNowhere && stretches_.back().Ends(text.substr(at));
  }

  const std::vector<Stretch> stretches_;
  const std::string text_;
};

}  // namespace

Result<ExprPtr> Like(const Term& term, std::string_view pattern, std::string_view escape) {
  std::vector<Stretch> stretches(1);
  for (std::string_view rest = pattern; !rest.empty(); rest.remove_prefix(1)) {
    const bool escaped = !escape.empty() && rest.starts_with(escape);
    if (escaped) rest.remove_prefix(escape.size());
    if (rest.empty()) return Status::Invalid("the pattern ends with its escape character");
    if (!escaped && rest.front() == '%') {
      if (stretches.size() == 1 || !stretches.back().empty()) stretches.emplace_back();
    } else if (!escaped && rest.front() == '_') {
      stretches.back().pieces.emplace_back();
    } else {
      stretches.back().pieces.back() += rest.front();
    }
  }
  const std::vector prefix = {format::Literal::Bytes(stretches.front().pieces.front())};
  const bool is_plain = stretches.front().pieces.size() == 1;
  if (is_plain && stretches.size() == 1) return Predicate(Op::kEq, term, prefix);
  // Bounds can decide a prefix.
  const ExprPtr starts = Predicate(Op::kStartsWith, term, prefix);
  if (is_plain && stretches.size() == 2 && stretches.back().empty()) return starts;
  std::string text = Quote(pattern, '\'');
  if (!escape.empty()) text += " ESCAPE " + Quote(escape, '\'');
  return And({prefix.front().bytes().empty() ? True() : starts,
              Passing(Op::kPasses, term,
                      std::make_shared<Pattern>(std::move(stretches), std::move(text)))});
}

}  // namespace calve::expr
