#include "meta/overlays.h"

#include "compose/compose.h"
#include "core/error.h"
#include "meta/metadata.h"
#include "runtime/mapping.h"

namespace cudafx::gst {
namespace {

using OverlayPtr = MiniObjectPtr<GstVideoOverlayRectangle>;

// An overlay rectangle can only be positioned and stretched, so turning or cropping it means
// resampling its pixels. `place` is given their size, and returns the placement to apply.
OverlayPtr redrawn(GstVideoOverlayRectangle* overlay, const std::function<Placement(Size)>& place) {
  const GstVideoOverlayFormatFlags flags = gst_video_overlay_rectangle_get_flags(overlay);
  GstBuffer* pixels = gst_video_overlay_rectangle_get_pixels_unscaled_raw(overlay, flags);
  const VideoCaps in = video_of(pixels);
  const Placement placement = place(in.size());
  const GstVideoFormat format = in.info.finfo->format;
  VideoCaps out = VideoCaps::of(format, placement.to.size());
  out.info.colorimetry = in.info.colorimetry;
  const BufferPtr drawn(gst_buffer_new_allocate(nullptr, out.info.size, nullptr));
  gst_buffer_add_video_meta(drawn.get(), GST_VIDEO_FRAME_FLAG_NONE, format, out.info.width,
                            out.info.height);
  const bool is_premultiplied = (flags & GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA) != 0;
  Cpu cpu(1);
  const MappedFrame from(BufferLayout({pixels, &in}), GST_MAP_READ);
  const MappedFrame to(BufferLayout({drawn.get(), &out}), GST_MAP_WRITE);
  const AlphaMode alpha = is_premultiplied ? AlphaMode::Independent : AlphaMode::Weighted;
  Resampler().run(cpu, {{{from.frame(), to.frame(), placement, {.alpha_mode = alpha}}}});
  return OverlayPtr(gst_video_overlay_rectangle_new_raw(drawn.get(), 0, 0, 1, 1, flags));
}

OverlayPtr turned_copy(GstVideoOverlayRectangle* overlay, Orientation orientation) {
  if (orientation == Orientation{}) return OverlayPtr(gst_video_overlay_rectangle_copy(overlay));
  return redrawn(overlay, [&](Size size) {
    return Placement{0, Rect::of(size), Rect::of(orientation.turned(size)), orientation};
  });
}

// Returns the part within `piece` of an overlay that is rendered over `whole`.
OverlayPtr cut_copy(GstVideoOverlayRectangle* overlay, const Rect& whole, const Rect& piece) {
  return redrawn(overlay, [&](Size size) {
    return moved_into(piece.size(), {0, Rect::of(size), whole}, -piece.x, -piece.y);
  });
}

// Adds as much of the overlay as would show if it had been drawn on the input.
void move_overlay(const CoordinateMap& map, const Route& route, Size frame,
                  GstVideoOverlayRectangle* overlay, GstVideoOverlayComposition* moved) {
  const Rect place = place_of(overlay);
  if (route.is_copy || !route.takes(place)) return;
  const Rect whole = route.image_of(place);
  const Rect in_frame = whole.intersection(Rect::of(frame));
  const Coverage shown = map.uncovered(route, true).within(in_frame);
  if (shown.empty()) return;

  const OverlayPtr turned = turned_copy(overlay, route.orientation());
  const auto add = [&](GstVideoOverlayRectangle* copy, const Rect& to) {
    gst_video_overlay_rectangle_set_render_rectangle(copy, to.x, to.y, to.width, to.height);
    gst_video_overlay_rectangle_set_global_alpha(
        copy, gst_video_overlay_rectangle_get_global_alpha(overlay) * map.opacity_of(route));
    gst_video_overlay_composition_add_rectangle(moved, copy);
  };
  if (shown.contains(in_frame)) return add(turned.get(), whole);
  for (const Rect& piece : shown.rects()) add(cut_copy(turned.get(), whole, piece).get(), piece);
}

}  // namespace

bool has_overlays(GstBuffer* buffer) {
  return gst_buffer_get_video_overlay_composition_meta(buffer) != nullptr;
}

std::vector<GstVideoOverlayRectangle*> overlays_of(GstBuffer* buffer) {
  std::vector<GstVideoOverlayRectangle*> overlays;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE)) {
    GstVideoOverlayComposition* all =
        reinterpret_cast<GstVideoOverlayCompositionMeta*>(meta)->overlay;
    for (guint i = 0; i < gst_video_overlay_composition_n_rectangles(all); ++i)
      overlays.push_back(gst_video_overlay_composition_get_rectangle(all, i));
  }
  return overlays;
}

void remove_overlays(GstBuffer* buffer) {
  remove_metas(buffer, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE);
}

Rect place_of(GstVideoOverlayRectangle* overlay) {
  gint x = 0;
  gint y = 0;
  guint width = 0;
  guint height = 0;
  gst_video_overlay_rectangle_get_render_rectangle(overlay, &x, &y, &width, &height);
  return bounded_rect(x, y, width, height);
}

VideoCaps video_of(GstBuffer* pixels) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(pixels);
  if (max(meta->width, meta->height) > kMaxSide) {
    throw Error(Cause::Input, "an overlay has ", meta->width, 'x', meta->height,
                " pixels, but no side may exceed ", kMaxSide);
  }
  return VideoCaps::of(meta->format,
                       {static_cast<int>(meta->width), static_cast<int>(meta->height)});
}

void move_overlays(const CoordinateMap& map, std::span<const BufferPtr> inputs, int views_per_input,
                   GstBuffer* output, Size frame) {
  MiniObjectPtr<GstVideoOverlayComposition> moved;
  ViewRange views{0, 0};
  for (const BufferPtr& input : inputs) {
    views = {views.end, views.end + views_per_input};
    for (GstVideoOverlayRectangle* overlay : overlays_of(input.get())) {
      if (!moved) moved.reset(gst_video_overlay_composition_new(nullptr));
      for (const Route& route : map.routes(views))
        move_overlay(map, route, frame, overlay, moved.get());
    }
  }
  if (moved && gst_video_overlay_composition_n_rectangles(moved.get()) > 0)
    gst_buffer_add_video_overlay_composition_meta(output, moved.get());
}

}  // namespace cudafx::gst
