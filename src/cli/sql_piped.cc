#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "cli/sql_input.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

// Of the first whole statement, or zero. One at a time, so that what has run before a syntax error
// does not depend on how the text was cut on its way.
size_t FirstStatementLength(const SqlSession& session, std::string_view text) {
  const auto holds_none = [&](size_t length) {
    // With a word after it, a comment that is still arriving does not pass for a whole statement.
    return session.CompleteLength(std::string(text.substr(0, length)) + "\nx") == 0;
  };
  size_t too_short = text.find(';');
  if (too_short == std::string_view::npos) return 0;
  // By doubling and halving, since a statement's strings may hold any number of semicolons.
  size_t enough = too_short + 1;
  while (holds_none(enough)) {
    if (enough == text.size()) return 0;
    too_short = std::exchange(enough, std::min(2 * enough, text.size()));
  }
  const auto between = std::views::iota(too_short + 1, enough + 1);
  return *std::ranges::partition_point(between, holds_none);
}

// Waits a moment, in which a writer that had filled the pipe goes on.
bool IsMoreArriving() {
  constexpr int kMomentMillis = 5;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, kMomentMillis) > 0;
}

}  // namespace

Status RunPiped(const SqlSession& session, const RunStatements& run) {
  std::string pending;
  // The part of `pending` that is known to hold no whole statement.
  size_t searched = 0;
  for (bool is_first = true;;) {
    ARROW_ASSIGN_OR_RAISE(const std::string piece, ReadSome(STDIN_FILENO, "standard input"));
    pending += piece;
    if (is_first && !kByteOrderMark.starts_with(pending)) {
      if (pending.starts_with(kByteOrderMark)) pending.erase(0, kByteOrderMark.size());
      is_first = false;
    }
    // A long statement is not searched from its start for each piece.
    if (!piece.empty() && pending.size() < 2 * searched && IsMoreArriving()) continue;
    std::string_view rest = pending;
    while (const size_t length = FirstStatementLength(session, rest)) {
      ARROW_RETURN_NOT_OK(run(std::string(rest.substr(0, length)), {}));
      rest.remove_prefix(length);
    }
    if (piece.empty()) return run(std::string(rest), {}).status();
    pending.erase(0, pending.size() - rest.size());
    searched = pending.size();
  }
}

}  // namespace calve::cli
