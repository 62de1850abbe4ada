#pragma once

#include "runtime/fields.h"

namespace cudafx::gst {

// Whether a stream keeps to the frame rate in its caps. Once it hasn't, it counts as variable.
class Cadence {
 public:
  Cadence() = default;
  explicit Cadence(Fraction announced) : announced_(announced) {}

  Fraction announced() const { return announced_; }
  // 0/1 if it is variable.
  Fraction rate() const { return is_refuted_ ? Fraction{0, 1} : announced_; }
  // Whether the rate is too high to believe before a second frame has come.
  bool is_doubtful() const { return !has_fitted_ && rate().value() > 240; }
  // From one frame to the next, as last seen; GST_CLOCK_TIME_NONE before that.
  GstClockTime spacing() const { return spacing_; }

  // From a duration, which can refute the rate but not confirm it: it is often derived from it.
  void expect(GstClockTime spacing) {
    spacing_ = spacing;
    // A rate that was never near the truth is a time base or a placeholder.
    const GstClockTime period = announced_.period();
    is_refuted_ |= !has_fitted_ && spacing > 0 && (2 * spacing < period || spacing / 10 > period);
  }

  // From two timestamps.
  void observe(GstClockTime spacing) {
    constexpr int kMostMissesInARow = 3;  // fewer may be frames that were lost
    expect(spacing);
    const GstClockTime period = announced_.period();
    const bool fits = 2 * spacing >= period && 2 * spacing <= 3 * period;
    misses_ = fits ? 0 : min(misses_ + 1, kMostMissesInARow);
    has_fitted_ |= fits;
    is_refuted_ |= misses_ == kMostMissesInARow;
  }

 private:
  Fraction announced_{0, 1};
  GstClockTime spacing_ = GST_CLOCK_TIME_NONE;
  int misses_ = 0;
  bool has_fitted_ = false;
  bool is_refuted_ = false;
};

}  // namespace cudafx::gst
