#include "elements/reformat/framing.h"

namespace cudafx::gst {

Orientation orientation_of(GstVideoOrientationMethod method) {
  const auto is_any = [&](auto... methods) { return ((method == methods) || ...); };
  constexpr auto kRight = GST_VIDEO_ORIENTATION_90R;
  constexpr auto kLeft = GST_VIDEO_ORIENTATION_90L;
  constexpr auto kHalfTurn = GST_VIDEO_ORIENTATION_180;
  constexpr auto kTransverse = GST_VIDEO_ORIENTATION_UR_LL;
  return {.flips_x = is_any(GST_VIDEO_ORIENTATION_HORIZ, kHalfTurn, kLeft, kTransverse),
          .flips_y = is_any(GST_VIDEO_ORIENTATION_VERT, kHalfTurn, kRight, kTransverse),
          .transposes = is_any(GST_VIDEO_ORIENTATION_UL_LR, kLeft, kRight, kTransverse)};
}

void add_blurred_borders(CoordinateMap& map, Size frame, Packing packing) {
  // Beyond three sigmas, a subject changes no sample by half a code value of 8 bits.
  const int spread = static_cast<int>(std::ceil(3 * border_sigma(frame)));
  for (int eye = 0; eye < eye_count(packing); ++eye) {
    const Placement& part = map.parts[eye];
    const Rect all = eye_rect(frame, packing, eye);
    if (part.to == all) continue;
    const Coverage borders = Coverage({all}).without({part.to});
    for (const Rect& border : borders.rects())
      map.copies.push_back({border_cover(part, all), border, spread});
  }
}

Framing::Framing(const Plan& plan, const Rect& visible, const Crop& crop, Orientation orientation)
    : orientation_(orientation), pixel_aspect_(plan.in.pixel_aspect()) {
  const auto [left, right, top, bottom] = crop;
  const Packing packing = plan.views.packing;
  for (int eye = 0; eye < eye_count(packing); ++eye) {
    const Rect all = eye_rect(visible.size(), packing, eye);
    if (!crop.leaves_anything_of(all.size())) {
      throw Error(Cause::Input, "crop-left=", left, " crop-right=", right, " crop-top=", top,
                  " crop-bottom=", bottom, " leave nothing of ",
                  packing == Packing::Mono ? "" : "an eye of ", all.size());
    }
    eyes_.push_back({visible.x + all.x + left, visible.y + all.y + top, all.width - left - right,
                     all.height - top - bottom});
    const Size turned = orientation.turned(eyes_.back().size());
    size_ = packing == Packing::TopBottom
                ? Size{max(size_.width, turned.width), size_.height + turned.height}
                : Size{size_.width + turned.width, max(size_.height, turned.height)};
  }
  if (!orientation.transposes) return;
  pixel_aspect_ = {pixel_aspect_.denominator, pixel_aspect_.numerator};
  // The half-aspect flag still squeezes the eyes along the same axis of the frame, which after
  // transposing is the other axis of the picture.
  if (packing != Packing::Mono && plan.in.has_multiview_flag(GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT))
    pixel_aspect_ =
        packing == Packing::SideBySide ? pixel_aspect_.times(1, 4) : pixel_aspect_.times(4, 1);
}

void Framing::place(Plan& plan, const Format& format, Size size, Fraction pixel_aspect,
                    Fit how) const {
  const Packing packing = plan.views.packing;
  const Size block = format.alignment_block(GST_VIDEO_INFO_IS_INTERLACED(&plan.in.info));
  const double narrowing = pixel_aspect_.value() / pixel_aspect.value();

  plan.map = {};
  bool is_whole = orientation_ == Orientation{};
  for (int eye = 0; eye < eye_count(packing); ++eye) {
    const Size turned = orientation_.turned(eyes_[eye].size());
    const Rect frame = eye_rect(size, packing, eye);
    const Placement& part = plan.map.parts.emplace_back(
        fit(eyes_[eye], orientation_, frame, how, narrowing * turned.width / turned.height, block));
    is_whole &=
        part.from == eye_rect(plan.in.size(), packing, eye) && part.to == frame && !part.window;
  }
  plan.geometry = !is_whole                ? Geometry::Rearranged
                  : size == plan.in.size() ? Geometry::Unchanged
                                           : Geometry::Scaled;
}

}  // namespace cudafx::gst
