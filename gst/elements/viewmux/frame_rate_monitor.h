#pragma once

#include "runtime/caps_fields.h"

namespace cudafx::gst {

// Checks whether a stream's timestamps keep to the frame rate in its caps. Once they have
// contradicted it, the stream counts as having a variable rate.
class FrameRateMonitor {
 public:
  FrameRateMonitor() = default;
  explicit FrameRateMonitor(Fraction announced) : announced_(announced) {}

  Fraction announced() const { return announced_; }
  // Returns 0/1 for a variable rate.
  Fraction rate() const { return is_refuted_ ? Fraction{0, 1} : announced_; }
  // Returns whether the rate is too high to believe until a second frame has confirmed it.
  bool is_unconfirmed() const { return !is_confirmed_ && rate().value() > 240; }
  // Returns the latest interval between frames, or GST_CLOCK_TIME_NONE if there has been none.
  GstClockTime spacing() const { return spacing_; }

  // Takes a buffer's duration as evidence. A duration can refute the rate but not confirm it,
  // because it is often derived from the rate.
  void expect(GstClockTime spacing) {
    spacing_ = spacing;
    // A rate that was never near the truth is a time base or a placeholder.
    const GstClockTime period = announced_.period();
    is_refuted_ |= !is_confirmed_ && spacing > 0 && (2 * spacing < period || spacing / 10 > period);
  }

  // Takes the difference between two timestamps as evidence.
  void observe(GstClockTime spacing) {
    constexpr int kMaxMissesInARow = 3;  // Fewer misses may just be lost frames.
    expect(spacing);
    const GstClockTime period = announced_.period();
    const bool fits = 2 * spacing >= period && 2 * spacing <= 3 * period;
    misses_ = fits ? 0 : min(misses_ + 1, kMaxMissesInARow);
    is_confirmed_ |= fits;
    is_refuted_ |= misses_ == kMaxMissesInARow;
  }

 private:
  Fraction announced_{0, 1};
  GstClockTime spacing_ = GST_CLOCK_TIME_NONE;
  int misses_ = 0;
  bool is_confirmed_ = false;
  bool is_refuted_ = false;
};

}  // namespace cudafx::gst
