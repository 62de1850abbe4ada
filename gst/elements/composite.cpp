#include <algorithm>

#include "core/error.h"
#include "elements/arrangement.h"
#include "elements/bundler.h"
#include "elements/elements.h"

namespace cudafx::gst {
namespace {

using Settings = CompositeSettings;

std::vector<Property> properties() {
  using enum OutputLayout;
  return {
      choice({"layout", "Layout", "How the views are packed", kAffectsCaps}, &Settings::layout,
             "GstCudaFxCompositeLayout",
             {{SideBySide, name_of(SideBySide), "The left eye beside the right"},
              {TopBottom, name_of(TopBottom), "The left eye above the right"},
              {Grid, name_of(Grid), "Any number of views, row by row"},
              {Left, name_of(Left), "The left eye alone"},
              {Right, name_of(Right), "The right eye alone"},
              {Anaglyph, name_of(Anaglyph),
               "Red from the left eye and cyan from the right; RGB formats only"}}),
      choice({"input-layout", "Input layout", "How the input holds its views", kAffectsCaps},
             &Settings::input_layout, "GstCudaFxCompositeInputLayout",
             {{InputLayout::Auto, "auto", "As the caps say; a mono picture goes to both eyes"},
              {InputLayout::FrameByFrame, "frame-by-frame",
               "Frames alternate between the left eye and the right"},
              {InputLayout::SideBySide, "side-by-side", "The left eye beside the right"},
              {InputLayout::TopBottom, "top-bottom", "The left eye above the right"}}),
      toggle({"half", "Half", "Squeeze the eyes, so that a stereo frame keeps one view's size",
              kAffectsCaps},
             &Settings::half),
      toggle({"swap", "Swap", "Exchange the left eye and the right", kAffectsCaps},
             &Settings::swap),
      number(
          {"columns", "Columns",
           "Columns of layout=grid; 0 is the square root of the count, rounded up", kAffectsCaps},
          &Settings::columns, 0, kMaxViews),
  };
}

class Composite final : public FilterWith<Settings> {
 public:
  void widen(GstStructure* caps) const override { remove_view_fields(caps); }

  // Suggests what two whole views, one a buffer, would need.
  void suggest_input(const GstStructure* output, GstStructure* input) const override {
    const Settings s = requested();
    if (Fraction rate;
        gst_structure_get_fraction(output, "framerate", &rate.numerator, &rate.denominator) &&
        rate.numerator < G_MAXINT / 2) {
      try_set(input, "framerate",
              rate.times(s.input_layout == InputLayout::FrameByFrame ? 2 : 1, 1));
    }
    if (s.layout == OutputLayout::Grid) return;
    const auto ratio = [&](InputLayout from, OutputLayout to) {
      return Fraction{s.input_layout == from ? 2 : 1, s.layout == to && !s.half ? 2 : 1};
    };
    suggest_side(output, input, "width", ratio(InputLayout::SideBySide, OutputLayout::SideBySide));
    suggest_side(output, input, "height", ratio(InputLayout::TopBottom, OutputLayout::TopBottom));
  }

  void negotiate(const Video& input, GstStructure* output) override {
    Arrangement plan = Arrangement::of(input, settings());
    const std::string reason = concat("layout=", name_of(settings().layout), " on ", input.size());
    require_size(output, plan.size, reason);
    require(output, "framerate", plan.frame_rate, reason);
    require(output, "multiview-mode", gst_video_multiview_mode_to_caps_string(plan.mode), reason);

    // Squeezed views are announced by the flag or, where downstream won't have it, by the aspect.
    Fraction aspect = plan.pixel_aspect;
    if (!try_set_multiview_flags(output, plan.flags)) {
      const unsigned unsqueezed = plan.flags & ~unsigned{GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT};
      if (!try_set_multiview_flags(output, unsqueezed)) {
        throw Error(Cause::Input, reason, " can't give the ", describe(output, "multiview-flags"),
                    " that downstream wants");
      }
      aspect =
          settings().layout == OutputLayout::SideBySide ? aspect.times(2, 1) : aspect.times(1, 2);
    }
    require(output, "pixel-aspect-ratio", aspect, reason);

    const bool same_grouping =
        plan.buffers_per_frame == plan_.buffers_per_frame && plan.frame_rate == plan_.frame_rate;
    if (!same_grouping) bundler_ = Bundler(plan.buffers_per_frame, plan.frame_rate.period());
    plan_ = std::move(plan);
  }

  Geometry geometry() const override { return Geometry::Rearranged; }

  bool is_passthrough() const override {
    return plan_.buffers_per_frame * plan_.views_per_buffer == 1 && in.size() == out.size() &&
           std::ranges::all_of(plan_.placements,
                               [](const Placement& p) { return p.view == 0 && p.from == p.to; });
  }

  std::vector<BufferPtr> gather(BufferPtr buffer) override {
    if (plan_.buffers_per_frame == 1) return Filter::gather(std::move(buffer));
    std::vector<BufferPtr> bundle = bundler_.add(std::move(buffer));
    if (bundler_.take_orphans() > 0 && !std::exchange(warned_, true)) {
      warn("a view is missing from the stream; frames that lack one are dropped");
    }
    return bundle;
  }

  int buffers_per_frame() const override { return plan_.buffers_per_frame; }
  int views_per_buffer() const override { return plan_.views_per_buffer; }
  GstClockTime latency() const override {
    return plan_.pairs_mono_frames ? plan_.frame_rate.period() / 2 : 0;
  }

  bool is_sparing() const override {
    const auto is_a_copy = [](const Placement& p) {
      return p.view != kNoView && p.from.size() == p.to.size();
    };
    return settings().layout != OutputLayout::Anaglyph &&
           std::ranges::all_of(plan_.placements, is_a_copy);
  }

  void process(const Job& job) override {
    const std::vector<Placement>& placements = plan_.placements;
    if (settings().layout == OutputLayout::Anaglyph) {
      const auto eye = [&](int i) {
        return job.inputs[placements[i].view].crop(placements[i].from);
      };
      anaglyph(job.device, eye(0), eye(1), job.output);
    } else {
      composite(job.device, job.inputs, job.output, placements, in.colorimetry(), job.interlaced);
    }

    std::vector<Box> moved;
    for (const Placement& placement : placements) {
      for (Box box : job.boxes) {
        if (placement.view == kNoView || placement.view / plan_.views_per_buffer != box.buffer)
          continue;
        box.rect = map_rect(box.rect, placement.from, placement.to);
        if (!box.rect.empty()) moved.push_back(box);
      }
    }
    job.boxes = std::move(moved);
  }

  void stamp(std::span<const BufferPtr> inputs, GstBuffer* output) const override {
    GST_BUFFER_FLAG_UNSET(
        output, GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW | GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    // The frame lasts until its last view ends.
    const GstBuffer* last = inputs.back().get();
    if (GST_BUFFER_PTS_IS_VALID(output) && GST_BUFFER_PTS_IS_VALID(last) &&
        GST_BUFFER_DURATION_IS_VALID(last) && last->pts >= output->pts) {
      output->duration = last->pts + last->duration - output->pts;
    }
  }

  Point source_of(Device& /*device*/, Point point) const override {
    for (const auto& [view, from, to] : plan_.placements) {
      if (view != kNoView && point.x >= to.x && point.x < to.right() && point.y >= to.y &&
          point.y < to.bottom()) {
        return {from.x + (point.x - to.x) * from.width / to.width,
                from.y + (point.y - to.y) * from.height / to.height};
      }
    }
    return point;
  }

  void interrupt(Break cause) override {
    if (cause == Break::NewCaps) {
      // Waiting views stay good if only the output changes.
      if (!gst_video_info_is_equal(&in.info, &bundled_)) bundler_.flush();
      bundled_ = in.info;
      return;
    }
    const int waiting = bundler_.flush();
    if (cause == Break::End && waiting > 0)
      warn("the stream ended within a frame, whose lone views are dropped");
    if (cause == Break::Flush) return;
    bundler_ = Bundler(plan_.buffers_per_frame, plan_.frame_rate.period());
    warned_ = false;
  }

 private:
  Arrangement plan_;
  Bundler bundler_;
  GstVideoInfo bundled_ = yuv_defaults(1);
  bool warned_ = false;
};

}  // namespace

const ElementDescription kCompositeElement{
    .name = "cudacomposite",
    .type_name = "GstCudaFxComposite",
    .long_name = "Multiview compositor",
    .classification = "Filter/Converter/Video",
    .summary = "Packs the views of a multiview stream into a stereo frame or a grid",
    .sink_formats = kAllFormats,
    .source_formats = kAllFormats,
    .properties = properties,
    .create = create_filter<Composite>,
};

}  // namespace cudafx::gst
