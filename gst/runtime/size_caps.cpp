#include "runtime/size_caps.h"

#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

Size nearest_size(const GstStructure* caps, Size wanted) {
  return {nearest_allowed(caps, "width", wanted.width),
          nearest_allowed(caps, "height", wanted.height)};
}

Size shape_keeping_size(Size from, Size preferred, const GstStructure* out, double widening) {
  std::optional<int> width = fixed_int(out, "width");
  std::optional<int> height = fixed_int(out, "height");
  if (!width && !height) {
    const Size near = nearest_size(out, preferred);
    if (near == preferred) return preferred;
    // The side that downstream's ranges change the most is fixed, and the other follows it.
    const double across = std::log(1.0 * near.width / preferred.width);
    const double down = std::log(1.0 * near.height / preferred.height);
    if (std::abs(across) >= std::abs(down)) {
      width = near.width;
    } else {
      height = near.height;
    }
  }
  return {
      width.value_or(scaled_side(from.width, 1.0 * height.value_or(0) / from.height / widening)),
      height.value_or(scaled_side(from.height, 1.0 * width.value_or(0) / from.width * widening))};
}

}  // namespace

int scaled_side(int side, double scale) {
  const double exact = min(side * scale, 1e9);
  if (std::abs(exact - side) < 0.5) return side;
  const int even = max(2 * static_cast<int>(std::lround(exact / 2)), min(side, 2));
  return exact < side ? min(even, side) : even;
}

SizeChoice choose_size(Size from, Fraction aspect, const GstStructure* out,
                       const std::function<Size(double)>& preferred) {
  SizeChoice sizing;
  sizing.aspect = nearest_allowed(out, kPixelAspectRatio, aspect);
  const double widening = sizing.aspect.value() / aspect.value();
  sizing.ideal = shape_keeping_size(from, preferred(widening), out, widening);
  const Size to = sizing.size = nearest_size(out, sizing.ideal);
  sizing.is_size_forced =
      (fixed_int(out, "width") && fixed_int(out, "height")) || to != sizing.ideal;
  // If the size cannot preserve the display aspect ratio, the pixel aspect ratio does where
  // allowed.
  if (sizing.is_size_forced)
    sizing.aspect = nearest_allowed(
        out, kPixelAspectRatio,
        aspect.times(int64_t{from.width} * to.height, int64_t{from.height} * to.width));
  return sizing;
}

}  // namespace cudafx::gst
