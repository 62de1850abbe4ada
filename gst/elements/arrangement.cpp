#include "elements/arrangement.h"

#include <cmath>

#include "core/error.h"

namespace cudafx::gst {
namespace {

struct SourceView {
  int frame;
  Rect rect;
  // The flip and flop flags are hints for the sink, which we only pass on. They are kept here as
  // those of a left eye.
  unsigned mirroring = 0;
};

constexpr unsigned kLeftMirroring =
    GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLIPPED | GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLOPPED;
constexpr int kRightEyeShift = 2;  // The right eye's flags are the next two bits.

GstVideoMultiviewMode mode_of(const VideoCaps& in, InputLayout layout) {
  if (layout == InputLayout::SideBySide) return GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE;
  if (layout == InputLayout::TopBottom) return GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM;
  const GstVideoMultiviewMode announced = GST_VIDEO_INFO_MULTIVIEW_MODE(&in.info);
  const bool overridden = layout == InputLayout::FrameByFrame &&
                          announced != GST_VIDEO_MULTIVIEW_MODE_MULTIVIEW_FRAME_BY_FRAME;
  return overridden ? GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME : announced;
}

void require_whole_chroma(const VideoCaps& in, Size cell, int columns, int rows) {
  const Size block = in.alignment_block();
  if (columns > 1 && cell.width % block.width != 0) {
    throw Error(Cause::Input, "views of ", cell, " side by side would split a chroma sample of ",
                in.format->name, "; their width must be even");
  }
  if (rows > 1 && cell.height % block.height != 0) {
    throw Error(Cause::Input, "views of ", cell,
                " above one another would split a chroma sample or a pair of fields of ",
                in.format->name, "; their height must divide by ", block.height);
  }
}

std::vector<SourceView> halves_of(const VideoCaps& in, int columns, int rows, Arrangement& result) {
  const Size size = in.size();
  if (size.width % columns != 0 || size.height % rows != 0) {
    throw Error(Cause::Input, "a frame of ", size, " can't hold two equal views ",
                columns > 1 ? "side by side" : "above one another");
  }
  const Size view{size.width / columns, size.height / rows};
  require_whole_chroma(in, view, columns, rows);
  if (in.has_multiview_flag(GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT)) {
    result.pixel_aspect = result.pixel_aspect.times(columns, rows);
  }
  return {{0, Rect::of(view)},
          {0, Rect::between(size.width - view.width, size.height - view.height, size.width,
                            size.height)}};
}

std::vector<SourceView> views_in(const VideoCaps& in, InputLayout layout, Arrangement& result) {
  const GstVideoMultiviewMode mode = mode_of(in, layout);
  if (mode == GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE) return halves_of(in, 2, 1, result);
  if (mode == GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM) return halves_of(in, 1, 2, result);
  // The enum lists all other frame packings between these two.
  if (mode > GST_VIDEO_MULTIVIEW_MODE_RIGHT && mode < GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME) {
    throw Error(Cause::Input, "multiview-mode=", gst_video_multiview_mode_to_caps_string(mode),
                " is not supported");
  }
  const bool is_overridden = mode != GST_VIDEO_INFO_MULTIVIEW_MODE(&in.info);
  result.input.buffers = is_overridden ? 2 : in.views().buffers;
  result.input.per_buffer = is_overridden ? 1 : in.views().per_buffer;
  result.input.rate_counts_buffers |= is_overridden;
  const int count = mode == GST_VIDEO_MULTIVIEW_MODE_MULTIVIEW_FRAME_BY_FRAME
                        ? in.info.views
                        : result.input.buffers * result.input.per_buffer;
  if (count < 1 || count > kMaxViews)
    throw Error(Cause::Input, "views=", count, " is outside 1 to ", kMaxViews);
  std::vector<SourceView> views;
  views.reserve(count);
  for (int i = 0; i < count; ++i) views.push_back({i, Rect::of(in.size())});
  return views;
}

// Reorders the views so that the left eye is first and the right eye second.
void order_eyes(const VideoCaps& in, const CompositeSettings& settings,
                std::vector<SourceView>& views) {
  if (views.size() == 1 && settings.layout != OutputLayout::Grid) views.push_back(views.front());
  if (views.size() < 2) return;
  if (in.has_multiview_flag(GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST))
    std::swap(views[0], views[1]);
  const unsigned flags = GST_VIDEO_INFO_MULTIVIEW_FLAGS(&in.info);
  views[0].mirroring = flags & kLeftMirroring;
  views[1].mirroring = (flags >> kRightEyeShift) & kLeftMirroring;
  if (settings.swap) std::swap(views[0], views[1]);
}

void place_in_cells(const VideoCaps& in, const std::vector<SourceView>& views, Size cell,
                    int columns, Arrangement& result) {
  const int count = static_cast<int>(views.size());
  const int rows = ceil_div(count, columns);
  require_whole_chroma(in, cell, columns, rows);
  result.size = {columns * cell.width, rows * cell.height};
  for (int i = 0; i < count; ++i) {
    result.placements.push_back(
        {views[i].frame,
         views[i].rect,
         {i % columns * cell.width, i / columns * cell.height, cell.width, cell.height}});
  }
  if (count % columns == 0) return;
  const Rect last = result.placements.back().to;
  result.placements.push_back(
      {kNoView, {}, Rect::between(last.right(), last.y, result.size.width, result.size.height)});
}

void pack_stereo(const VideoCaps& in, const CompositeSettings& settings,
                 const std::vector<SourceView>& eyes, Arrangement& result) {
  const bool beside = settings.layout == OutputLayout::SideBySide;
  Size cell = eyes[0].rect.size();
  if (settings.half) {
    int& side = beside ? cell.width : cell.height;
    if (side % 2 != 0)
      throw Error(Cause::Input, "half=true needs views of an even ", beside ? "width" : "height",
                  ", got ", cell);
    side /= 2;
    result.flags |= GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT;
  }
  place_in_cells(in, eyes, cell, beside ? 2 : 1, result);
  result.mode =
      beside ? GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE : GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM;
  result.flags |= eyes[0].mirroring | (eyes[1].mirroring << kRightEyeShift);
}

}  // namespace

const char* name_of(OutputLayout layout) {
  constexpr std::array kNames = {"side-by-side", "top-bottom", "grid", "left", "right", "anaglyph"};
  return kNames[static_cast<size_t>(layout)];
}

Arrangement Arrangement::of(const VideoCaps& in, const CompositeSettings& settings,
                            bool rate_counts_buffers) {
  Arrangement result;
  result.input.rate_counts_buffers = rate_counts_buffers;
  result.pixel_aspect = in.pixel_aspect();
  std::vector<SourceView> views = views_in(in, settings.input_layout, result);
  result.frame_rate =
      in.rate().times(1, result.input.rate_counts_buffers ? result.input.buffers : 1);
  order_eyes(in, settings, views);
  const Size view = views.front().rect.size();

  const OutputLayout layout = settings.layout;
  if (layout == OutputLayout::Grid) {
    const int square = static_cast<int>(std::ceil(std::sqrt(views.size())));
    place_in_cells(in, views, view, settings.columns > 0 ? settings.columns : square, result);
  } else if (layout == OutputLayout::Left || layout == OutputLayout::Right) {
    const bool left = layout == OutputLayout::Left;
    place_in_cells(in, {views[left ? 0 : 1]}, view, 1, result);
    result.mode = left ? GST_VIDEO_MULTIVIEW_MODE_LEFT : GST_VIDEO_MULTIVIEW_MODE_RIGHT;
  } else if (views.size() != 2) {
    throw Error(Cause::Input, "layout=", name_of(layout), " takes two views, got ", views.size(),
                "; layout=grid takes more");
  } else if (layout == OutputLayout::Anaglyph) {
    if (in.format->model != Model::Rgb)
      throw Error(Cause::Input, "layout=anaglyph needs an RGB format, got ", in.format->name);
    for (const SourceView& eye : views) place_in_cells(in, {eye}, view, 1, result);
  } else {
    pack_stereo(in, settings, views, result);
  }
  return result;
}

}  // namespace cudafx::gst
