#include "meta/overlays.h"

#include "core/error.h"
#include "meta/metadata.h"
#include "resample/resample.h"
#include "runtime/mapping.h"

namespace cudafx::gst {
namespace {

std::vector<GstVideoOverlayComposition*> compositions_of(GstBuffer* buffer) {
  std::vector<GstVideoOverlayComposition*> compositions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE)) {
    compositions.push_back(reinterpret_cast<GstVideoOverlayCompositionMeta*>(meta)->overlay);
  }
  return compositions;
}

Rect place_of(GstVideoOverlayRectangle* overlay) {
  gint x = 0;
  gint y = 0;
  guint width = 0;
  guint height = 0;
  gst_video_overlay_rectangle_get_render_rectangle(overlay, &x, &y, &width, &height);
  return bounded_rect(x, y, width, height);
}

using OverlayPtr = MiniObjectPtr<GstVideoOverlayRectangle>;

// A rectangle can only be placed and stretched, so its pixels are turned instead.
OverlayPtr turned_copy(GstVideoOverlayRectangle* overlay, Orientation orientation) {
  if (orientation == Orientation{}) return OverlayPtr(gst_video_overlay_rectangle_copy(overlay));
  const GstVideoOverlayFormatFlags flags = gst_video_overlay_rectangle_get_flags(overlay);
  GstBuffer* pixels = gst_video_overlay_rectangle_get_pixels_unscaled_raw(overlay, flags);
  const GstVideoMeta* meta = gst_buffer_get_video_meta(pixels);
  const Video in =
      Video::of(meta->format, {static_cast<int>(meta->width), static_cast<int>(meta->height)});
  const Video out = Video::of(meta->format, orientation.turned(in.size()));
  const BufferPtr turned(gst_buffer_new_allocate(nullptr, out.info.size, nullptr));
  gst_buffer_add_video_meta(turned.get(), GST_VIDEO_FRAME_FLAG_NONE, meta->format, out.info.width,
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

void move_overlays(const Plan& plan, std::span<const BufferPtr> inputs, GstBuffer* output) {
  MiniObjectPtr<GstVideoOverlayComposition> moved;
  int first_view = 0;
  for (const BufferPtr& input : inputs) {
    const int end_view = first_view + plan.views.per_buffer;
    for (GstVideoOverlayComposition* composition : compositions_of(input.get())) {
      for (guint i = 0; i < gst_video_overlay_composition_n_rectangles(composition); ++i) {
        GstVideoOverlayRectangle* overlay =
            gst_video_overlay_composition_get_rectangle(composition, i);
        for (const Rect& to : plan.map.images_of(place_of(overlay), first_view, end_view)) {
          const OverlayPtr copy = turned_copy(overlay, plan.map.orientation());
          gst_video_overlay_rectangle_set_render_rectangle(copy.get(), to.x, to.y, to.width,
                                                           to.height);
          if (!moved) moved.reset(gst_video_overlay_composition_new(nullptr));
          gst_video_overlay_composition_add_rectangle(moved.get(), copy.get());
        }
      }
    }
    first_view = end_view;
  }
  if (moved) gst_buffer_add_video_overlay_composition_meta(output, moved.get());
}

BufferPtr with_overlays_drawn(const Plan& plan, BufferPtr buffer) {
  if (gst_buffer_get_video_overlay_composition_meta(buffer.get()) == nullptr) return buffer;
  if (!can_write_in_place(buffer.get())) {
    BufferPtr copy(gst_buffer_copy_deep(buffer.get()));
    if (!copy) throw std::bad_alloc();
    buffer = std::move(copy);
  }
  for (int view = 0; view < plan.views.per_buffer; ++view) {
    const Mapping mapping(Layout({buffer.get(), &plan.in, view, plan.views.per_buffer}),
                          GST_MAP_READWRITE);
    GstVideoFrame frame{};
    frame.info = plan.in.info;
    for (int p = 0; p < mapping.frame().plane_count(); ++p) {
      frame.data[p] = mapping.frame().planes[p].data;
      frame.info.stride[p] = static_cast<gint>(mapping.frame().planes[p].stride);
    }
    for (GstVideoOverlayComposition* composition : compositions_of(buffer.get())) {
      if (!gst_video_overlay_composition_blend(composition, &frame))
        throw Error(Cause::Input, "an overlay could not be drawn on ", plan.in.format->name);
    }
    mapping.commit();
  }
  remove_metas(buffer.get(), GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE);
  return buffer;
}

}  // namespace cudafx::gst
