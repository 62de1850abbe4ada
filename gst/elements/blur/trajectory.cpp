#include "elements/blur/trajectory.h"

namespace cudafx::gst {
namespace {

// An extrapolated box keeps growing for at most this many times the interval between its
// detections. Boxes jitter, and over a long hold that would otherwise inflate a box to the whole
// frame.
constexpr double kMaxIntervalsOfGrowth = 2;

// The extent of a box along one axis. Detectors clip boxes to the frame, so an end at the frame's
// edge is open: the object may continue beyond it. Some detectors clip to the last pixel rather
// than to the one after it.
struct Interval {
  double low;
  double high;
  bool is_open_below;
  bool is_open_above;

  static Interval of(int low, int high, int side) {
    return {1.0 * low, 1.0 * high, low == 0, high == side || high == side - 1};
  }
  double length() const { return high - low; }
  double centre() const { return (low + high) / 2; }
  bool is_open() const { return is_open_below || is_open_above; }

  // Extends an open end until the interval is as long as `whole`, if that is not clipped.
  void complete_from(const Interval& whole) {
    if (whole.is_open() || (is_open_below && is_open_above)) return;
    if (is_open_below) low = min(low, high - whole.length());
    if (is_open_above) high = max(high, low + whole.length());
    is_open_below = is_open_above = false;
  }
};

// The motion of an object along one axis.
struct AxisMotion {
  Interval from;
  Interval to;

  AxisMotion(const Interval& first, const Interval& second) : from(first), to(second) {
    from.complete_from(second);
    to.complete_from(first);
  }

  // If neither box shows how far the object extends, it is assumed to reach the frame's edge at all
  // times.
  Interval at(double progress, int side) const {
    const double nearest = std::lerp(from.length(), to.length(), clamp(progress, 0.0, 1.0));
    const double grown =
        std::lerp(from.length(), to.length(),
                  clamp(progress, -kMaxIntervalsOfGrowth, 1 + kMaxIntervalsOfGrowth));
    const double half = max(nearest, grown) / 2;
    const double centre = std::lerp(from.centre(), to.centre(), progress);
    Interval now{centre - half, centre + half, false, false};
    if (from.is_open_below || to.is_open_below) now.low = min(now.low, 0.0);
    if (from.is_open_above || to.is_open_above) now.high = max(now.high, 1.0 * side);
    // If both boxes are open at the same end, only the other end tells where the object is.
    if (from.is_open_below && to.is_open_below)
      now.high = max(now.high, std::lerp(from.high, to.high, progress));
    if (from.is_open_above && to.is_open_above)
      now.low = min(now.low, std::lerp(from.low, to.low, progress));
    return now;
  }
};

Rect rect_of(const Interval& across, const Interval& down) {
  return bounded_rect(across.low, down.low, across.length(), down.length());
}

}  // namespace

std::vector<Detection> extrapolate(const Detection& from, const Detection& to, double progress,
                                   Size frame) {
  const auto across = [&](const Rect& box) {
    return Interval::of(box.x, box.right(), frame.width);
  };
  const auto down = [&](const Rect& box) {
    return Interval::of(box.y, box.bottom(), frame.height);
  };
  const AxisMotion x(across(from.box), across(to.box));
  const AxisMotion y(down(from.box), down(to.box));
  const Rect box = rect_of(x.at(progress, frame.width), y.at(progress, frame.height));
  if (box.empty()) return {};

  const auto is_clipped = [&](const Rect& end) {
    return across(end).is_open() || down(end).is_open();
  };
  if (!from.outline || !to.outline || (is_clipped(from.box) && is_clipped(to.box))) return {{box}};
  // The object's outline could be that of either detection, so both are used.
  const auto shaped_as = [&](const Coverage& outline, const Rect& whole) {
    return Detection{.box = box,
                     .outline = std::make_shared<Coverage>(outline.stretched(whole, box))};
  };
  return {shaped_as(*from.outline, rect_of(x.from, y.from)),
          shaped_as(*to.outline, rect_of(x.to, y.to))};
}

}  // namespace cudafx::gst
