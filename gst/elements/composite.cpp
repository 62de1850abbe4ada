// cudacomposite packs the views of a multiview stream into one frame.

#include <algorithm>

#include "core/error.h"
#include "elements/arrangement.h"
#include "elements/elements.h"

namespace cudafx::gst {
namespace {

using Settings = CompositeSettings;

std::vector<Property> properties() {
  using enum OutputLayout;
  return {
      choice({"layout", "Layout", "How the views are packed", Affects::Caps}, &Settings::layout,
             "GstCudaFxCompositeLayout",
             {{SideBySide, name_of(SideBySide), "The left eye beside the right"},
              {TopBottom, name_of(TopBottom), "The left eye above the right"},
              {Grid, name_of(Grid), "Any number of views, row by row"},
              {Left, name_of(Left), "The left eye alone"},
              {Right, name_of(Right), "The right eye alone"},
              {Anaglyph, name_of(Anaglyph),
               "Red from the left eye and cyan from the right; RGB formats only"}}),
      choice({"input-layout", "Input layout", "How the input holds its views", Affects::Caps},
             &Settings::input_layout, "GstCudaFxCompositeInputLayout",
             {{InputLayout::Auto, "auto", "As the caps say; a mono picture goes to both eyes"},
              {InputLayout::FrameByFrame, "frame-by-frame",
               "Frames alternate between the left eye and the right"},
              {InputLayout::SideBySide, "side-by-side", "The left eye beside the right"},
              {InputLayout::TopBottom, "top-bottom", "The left eye above the right"}}),
      toggle({"half", "Half", "Squeeze the eyes, so that a stereo frame keeps one view's size",
              Affects::Caps},
             &Settings::half),
      toggle({"swap", "Swap", "Exchange the left eye and the right", Affects::Caps},
             &Settings::swap),
      number(
          {"columns", "Columns",
           "Columns of layout=grid; 0 is the square root of the count, rounded up", Affects::Caps},
          &Settings::columns, 0, kMaxViews),
  };
}

class Composite final : public FilterWith<Settings, CapsHooks> {
 public:
  void remove_changing_fields(GstStructure* caps) const override { remove_view_fields(caps); }

  // The suggestion assumes two full-size views, each in its own buffer.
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

  void negotiate(Plan& plan, GstStructure* output) const override {
    const VideoCaps& input = plan.in;
    Arrangement arranged = Arrangement::of(input, settings(), plan.views.rate_counts_buffers);
    const std::string reason = concat("layout=", name_of(settings().layout), " on ", input.size());
    require_size(output, arranged.size, reason);
    require(output, "framerate", arranged.frame_rate, reason);
    require(output, "multiview-mode", gst_video_multiview_mode_to_caps_string(arranged.mode),
            reason);

    // Squeezed views are signalled by the half-aspect flag or, if downstream refuses that, by the
    // pixel aspect ratio.
    Fraction aspect = arranged.pixel_aspect;
    if (!try_set_multiview_flags(output, arranged.flags)) {
      const unsigned unsqueezed = arranged.flags & ~unsigned{GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT};
      if (!try_set_multiview_flags(output, unsqueezed)) {
        throw Error(Cause::Input, reason, " can't give the ", describe(output, "multiview-flags"),
                    " that downstream wants");
      }
      aspect =
          settings().layout == OutputLayout::SideBySide ? aspect.times(2, 1) : aspect.times(1, 2);
    }
    require(output, "pixel-aspect-ratio", aspect, reason);

    plan.views = arranged.input;
    plan.joins_views = true;
    plan.geometry = Geometry::Rearranged;
    plan.map = {std::move(arranged.placements)};
  }

  bool is_passthrough(const Plan& plan) const override {
    return plan.views.buffers * plan.views.per_buffer == 1 && plan.in.size() == plan.out.size() &&
           std::ranges::all_of(plan.map.parts,
                               [](const Placement& p) { return p.view == 0 && p.from == p.to; });
  }

  bool is_single_pass(const Plan& plan) const override {
    const auto is_a_copy = [](const Placement& p) {
      return p.view != kNoView && p.from.size() == p.to.size();
    };
    return settings().layout != OutputLayout::Anaglyph &&
           std::ranges::all_of(plan.map.parts, is_a_copy);
  }

  void process(const ProcessArgs& args) override {
    const std::vector<Placement>& placements = args.plan.map.parts;
    if (settings().layout == OutputLayout::Anaglyph) {
      const auto eye = [&](int i) {
        return args.inputs[placements[i].view].crop(placements[i].from);
      };
      anaglyph(args.device, eye(0), eye(1), args.output);
    } else {
      composite(args.device, args.inputs, args.output, placements);
    }
  }
};

}  // namespace

const ElementDescription kCompositeElement{
    .name = "cudacomposite",
    .type_name = "GstCudaFxComposite",
    .long_name = "Multiview compositor",
    .classification = "Filter/Converter/Video",
    .summary = "Packs the views of a multiview stream into a stereo frame or a grid",
    .properties = properties,
    .create = create_filter<Composite>,
};

}  // namespace cudafx::gst
