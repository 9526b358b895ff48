#include <arrow/array/data.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/text.h"
#include "expr/leaf_test.h"
#include "expr/lexer.h"

namespace calve::expr {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// No more of a pattern is looked for in a column, so that each false lead costs little.
constexpr size_t kLongestClue = 16;
// With fewer than one row in this many left, testing each beats searching the column.
constexpr int64_t kSparseRatio = 4;

// Where `clue`, which is not empty, first stands from `at` on.
size_t FindClue(std::string_view text, std::string_view clue, size_t at) {
#ifdef __x86_64__
  // Three of its bytes are tried at 16 places at once, several times faster than memmem goes.
  const size_t last = clue.size() - 1;
  const auto equal = [text, clue](size_t place, size_t byte) {
    const auto* from = reinterpret_cast<const __m128i*>(text.data() + place + byte);
    return _mm_cmpeq_epi8(_mm_loadu_si128(from), _mm_set1_epi8(clue[byte]));
  };
  for (; at + last + sizeof(__m128i) <= text.size(); at += sizeof(__m128i)) {
    const __m128i ends = _mm_and_si128(equal(at, 0), equal(at, last));
    unsigned leads = _mm_movemask_epi8(_mm_and_si128(ends, equal(at, (last + 1) * 2 / 3)));
    for (; leads != 0; leads &= leads - 1) {
      const size_t lead = at + std::countr_zero(leads);
      if (text.substr(lead).starts_with(clue)) return lead;
    }
  }
#endif
  return text.find(clue, at);
}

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
      : stretches_(std::move(stretches)), text_(std::move(text)) {
    for (const Stretch& stretch : stretches_) {
      for (const std::string& piece : stretch.pieces) {
        if (piece.size() > clue_.size()) clue_ = piece.substr(0, kLongestClue);
      }
    }
  }

  bool Holds(const format::Literal& value) const override { return Matches(value.bytes()); }

  void Keep(const arrow::ArrayData& values, bool /*are_rows*/,
            std::span<uint8_t> keep) const override {
    if (keep.empty()) return;
    const auto* offsets = values.GetValues<int32_t>(1);
    const char* bytes = values.GetValues<char>(2, 0);
    if (!clue_.empty() && std::ranges::count(keep, 1) * kSparseRatio >= std::ssize(keep))
      DropWithoutClue(offsets, {bytes, static_cast<size_t>(offsets[keep.size()])}, keep);
    for (size_t i = 0; i < keep.size(); ++i) {
      if (keep[i] == 0) continue;
      const auto size = static_cast<size_t>(offsets[i + 1] - offsets[i]);
      keep[i] = Matches({size > 0 ? bytes + offsets[i] : "", size}) ? 1 : 0;
    }
  }

  std::string Text(const std::string& subject) const override { return subject + " LIKE " + text_; }

 private:
  // The values lie end to end, so one search passes over many. A find that spans two keeps the
  // first.
  void DropWithoutClue(const int32_t* offsets, std::string_view bytes,
                       std::span<uint8_t> keep) const {
    for (size_t row = 0; row < keep.size(); ++row) {
      const size_t found = FindClue(bytes, clue_, offsets[row]);
      const size_t first = row;
      while (row < keep.size() && static_cast<size_t>(offsets[row + 1]) <= found) ++row;
      std::ranges::fill(keep.subspan(first, row - first), 0);
    }
  }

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
  // Text that every match holds.
  std::string clue_;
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
  ExprPtr starts = Predicate(Op::kStartsWith, term, prefix);
  if (is_plain && stretches.size() == 2 && stretches.back().empty()) return starts;
  std::string text = Quote(pattern, '\'');
  if (!escape.empty()) text += " ESCAPE " + Quote(escape, '\'');
  return And({prefix.front().bytes().empty() ? True() : starts,
              Passing(Op::kPasses, term,
                      std::make_shared<Pattern>(std::move(stretches), std::move(text)))});
}

}  // namespace calve::expr
