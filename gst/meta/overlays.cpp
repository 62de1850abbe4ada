#include "meta/overlays.h"

#include "core/error.h"
#include "meta/metadata.h"
#include "resample/resample.h"
#include "runtime/mapping.h"

namespace cudafx::gst {
namespace {

using OverlayPtr = MiniObjectPtr<GstVideoOverlayRectangle>;

// A rectangle can only be placed and stretched, so its pixels are turned instead.
OverlayPtr turned_copy(GstVideoOverlayRectangle* overlay, Orientation orientation) {
  if (orientation == Orientation{}) return OverlayPtr(gst_video_overlay_rectangle_copy(overlay));
  const GstVideoOverlayFormatFlags flags = gst_video_overlay_rectangle_get_flags(overlay);
  GstBuffer* pixels = gst_video_overlay_rectangle_get_pixels_unscaled_raw(overlay, flags);
  const Video in = video_of(pixels);
  const GstVideoFormat format = in.info.finfo->format;
  const Video out = Video::of(format, orientation.turned(in.size()));
  const BufferPtr turned(gst_buffer_new_allocate(nullptr, out.info.size, nullptr));
  gst_buffer_add_video_meta(turned.get(), GST_VIDEO_FRAME_FLAG_NONE, format, out.info.width,
                            out.info.height);
  Cpu cpu(1);
  TableCache tables;
  resample(cpu, tables, Mapping(Layout({pixels, &in}), GST_MAP_READ).frame(),
           Mapping(Layout({turned.get(), &out}), GST_MAP_WRITE).frame(),
           {0, Rect::of(in.size()), Rect::of(out.size()), orientation},
           {.method = Method::Nearest});
  OverlayPtr copy(gst_video_overlay_rectangle_new_raw(turned.get(), 0, 0, 1, 1, flags));
  gst_video_overlay_rectangle_set_global_alpha(
      copy.get(), gst_video_overlay_rectangle_get_global_alpha(overlay));
  return copy;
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

Video video_of(GstBuffer* pixels) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(pixels);
  if (greater(meta->width, meta->height) > kMaxSide) {
    throw Error(Cause::Input, "an overlay has ", meta->width, 'x', meta->height,
                " pixels, but no side may exceed ", kMaxSide);
  }
  return Video::of(meta->format, {static_cast<int>(meta->width), static_cast<int>(meta->height)});
}

void move_overlays(const Plan& plan, std::span<const BufferPtr> inputs, GstBuffer* output) {
  MiniObjectPtr<GstVideoOverlayComposition> moved;
  int first_view = 0;
  for (const BufferPtr& input : inputs) {
    const int end_view = first_view + plan.views.per_buffer;
    for (GstVideoOverlayRectangle* overlay : overlays_of(input.get())) {
      for (const Rect& to : plan.map.images_of(place_of(overlay), first_view, end_view)) {
        const OverlayPtr copy = turned_copy(overlay, plan.map.orientation());
        gst_video_overlay_rectangle_set_render_rectangle(copy.get(), to.x, to.y, to.width,
                                                         to.height);
        if (!moved) moved.reset(gst_video_overlay_composition_new(nullptr));
        gst_video_overlay_composition_add_rectangle(moved.get(), copy.get());
      }
    }
    first_view = end_view;
  }
  if (moved) gst_buffer_add_video_overlay_composition_meta(output, moved.get());
}

}  // namespace cudafx::gst
