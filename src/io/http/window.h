#pragma once

#include <cstdint>
#include <optional>

namespace calve::io {

/// Decides how many requests one endpoint has under way. It starts wide open, since the first round
/// trips decide a short scan, and narrows on evidence:
///
/// - A refusal takes away a place, and successes slowly give it back.
/// - Requests may ask for what the link brings in a second. More would share the same bytes among
///   them all, and so only delay the first.
/// - Where it is each connection that is slow and not the link, more go at once for as long as that
///   gives more throughput.
///
/// Times are seconds. Not thread-safe.
class Window {
 public:
  /// One request under way.
  struct Place {
    /// Of the bytes that it is expected to bring, those yet to come.
    int64_t awaited = 0;
    int64_t received = 0;
    double started = 0;
    /// How many were under way with it.
    int company = 0;
    bool flowing = false;
  };
  enum class Ending { kServed, kRefused, kOther };

  explicit Window(int most) : most_(most), limit_(most) {}

  int running() const { return running_; }
  /// How many more the server is thought to accept.
  int room() const { return static_cast<int>(limit_) - running_; }
  /// The least time that a reply has taken to start.
  double latency() const { return latency_.value_or(0); }
  /// Whether the link, and not the processor, has lately set the pace.
  bool is_slow() const;

  /// Whether a request for so many bytes may start.
  bool Admits(int64_t bytes);
  /// Whether so many requests, which await so many bytes, suit the link.
  bool Suits(int requests, int64_t bytes) const;

  Place Start(double now, int64_t bytes);
  void NoteConnection(double seconds_to_connect);
  void NoteAnswer(double now, Place& place);
  /// `received` counts from the start of the body.
  void NoteProgress(double now, Place& place, int64_t received);
  void End(double now, Place& place, Ending ending);

  /// Call it after each round of notes. Returns whether far more is under way than the link can
  /// carry, so that the requests that do not suit it should give way.
  bool Review();

 private:
  // Over the time in which some reply was flowing, so that neither latency nor idleness counts.
  struct Sample {
    double seconds = 0;
    double bytes = 0;
    double reply_seconds = 0;

    double rate() const { return bytes / seconds; }
    double replies() const { return reply_seconds / seconds; }
  };

  void Pass(double now);
  void NoteRefusal(const Place& place);
  void NoteService();
  void Climb();

  const int most_;
  int running_ = 0;
  int flowing_ = 0;
  int64_t awaited_ = 0;
  std::optional<double> latency_;
  std::optional<double> round_trip_;

  // What the server accepts.
  double limit_;
  double pardons_ = 2;
  int64_t served_in_a_row_ = 0;

  // What the link carries: a request needs room in either.
  int64_t bytes_allowed_ = INT64_MAX;
  int parallel_ = 2;
  bool was_full_ = false;
  double now_ = 0;
  Sample sample_;
  Sample last_sample_;
  // What the next sample with another number of replies is compared with.
  Sample anchor_;
  int samples_since_anchor_ = 0;
  bool held_back_ = false;
  bool settling_ = false;
};

}  // namespace calve::io
