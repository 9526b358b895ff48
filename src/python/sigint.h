#pragma once

namespace calve::python {

/// Sees SIGINT for its lifetime, on any thread, and passes it on to the handler that was there.
///
/// For a thread of another engine. Python's main thread is then inside that engine, waiting for
/// this one, and runs no handler until it is done.
class SigintTap {
 public:
  SigintTap();
  SigintTap(const SigintTap&) = delete;
  SigintTap& operator=(const SigintTap&) = delete;
  ~SigintTap();

  bool fired() const;

 private:
  const unsigned seen_before_;
};

}  // namespace calve::python
