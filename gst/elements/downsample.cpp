#include "resample/area/downsample.h"

#include "core/error.h"
#include "elements/elements.h"
#include "runtime/size_caps.h"

namespace cudafx::gst {
namespace {

struct Settings {
  int factor = 0;
  AlphaMode alpha_mode = AlphaMode::Weighted;
};

std::vector<Property> properties() {
  return {
      number({"factor", "Factor",
              "Average blocks this many pixels wide and high; 0 takes the size that downstream "
              "asks for, or else halves",
              Affects::Caps},
             &Settings::factor, 0, 64),
      choice({"alpha-mode", "Alpha mode", "How alpha is averaged"}, &Settings::alpha_mode,
             "GstCudaFxDownsampleAlphaMode", {kWeightedAlpha, kIndependentAlpha, kMaskAlpha}),
  };
}

// Describes the blocks of pixels that are averaged.
struct Blocks {
  // With a factor of 0, each output plane covers the input plane exactly, at any ratio.
  int factor = 0;
  Packing packing = Packing::Mono;  // With a stereo packing, the blocks restart at the second eye.
};

Size halved(Size size) {
  const auto half = [](int side) { return side < 4 ? 1 : side / 4 * 2; };
  return {half(size.width), half(size.height)};
}

// Fixates the size and the pixel aspect ratio, and returns the size.
Size follow_downstream(const VideoCaps& in, GstStructure* output) {
  const Size from = in.size();
  const SizeChoice sizing = choose_size(from, in.pixel_aspect(), output, [&](double widening) {
    Size half = halved(from);
    if (widening != 1) half.width = min(scaled_side(from.width, 0.5 / widening), from.width);
    if (widening < 0.5) half.height = scaled_side(from.height, widening);
    return half;
  });
  const Size to = sizing.size;
  if (to.width > from.width || to.height > from.height) {
    throw Error(Cause::Input, "downstream wants ", to, ", but the input is ", from,
                " and is never enlarged");
  }
  require_size(output, to, "keeping the shape");
  require(output, kPixelAspectRatio, sizing.aspect, "keeping the shape");
  return to;
}

// Returns whether the second eye starts on a chroma sample and on a line of the first field.
bool has_whole_eyes(const VideoCaps& video, Size size, Packing packing) {
  const Size block = video.alignment_block();
  return packing == Packing::SideBySide ? size.width % (2 * block.width) == 0
                                        : size.height % (2 * block.height) == 0;
}

// If the blocks ran across a whole stereo frame, the first eye's leftover pixels would be mixed
// into the second. So the blocks restart at the second eye if they can. Otherwise the exact ratio
// is used, which keeps the boundary between the eyes in the middle.
Blocks blocks_for(const Plan& plan, Size to, int factor) {
  const Packing packing = plan.views.packing;
  const Size from = plan.in.size();
  const bool has_leftover = packing == Packing::SideBySide ? from.width != to.width * factor
                                                           : from.height != to.height * factor;
  if (packing == Packing::Mono || factor == 0) return {factor};
  if (has_whole_eyes(plan.in, from, packing) && has_whole_eyes(plan.in, to, packing))
    return {factor, has_leftover ? packing : Packing::Mono};
  return {};
}

class Downsample final : public FilterWith<Settings, CapsHooks> {
 public:
  void remove_changing_fields(GstStructure* caps) const override {
    gst_structure_remove_fields(caps, "width", "height", kPixelAspectRatio, nullptr);
  }

  void suggest_input(const GstStructure* output, GstStructure* input) const override {
    const int factor = requested().factor;
    for (const char* side : {"width", "height"}) {
      if (factor > 0) {
        suggest_side(output, input, side, {factor, 1});
      } else if (const int least = fixed_int(output, side).value_or(0);
                 least > 0 && least < G_MAXINT) {
        gst_structure_set(input, side, GST_TYPE_INT_RANGE, least, G_MAXINT, nullptr);
      }
    }
  }

  void negotiate(Plan& plan, GstStructure* output) const override {
    const Size from = plan.in.size();
    int factor = settings().factor;
    Size to;
    if (factor > 0) {
      const std::string reason = concat("factor=", factor, " on ", from);
      to = {max(from.width / factor, 1), max(from.height / factor, 1)};
      require_size(output, to, reason);
      require(output, kPixelAspectRatio, plan.in.pixel_aspect(), reason);
    } else {
      const bool is_free = !fixed_int(output, "width") && !fixed_int(output, "height");
      to = follow_downstream(plan.in, output);
      if (is_free && to == halved(from)) factor = 2;
    }

    const Blocks blocks = blocks_for(plan, to, factor);
    plan.detail = blocks;
    plan.geometry = Geometry::Scaled;
    for (int eye = 0; eye < eye_count(blocks.packing); ++eye) {
      Placement& part = plan.map.parts.emplace_back(
          Placement{0, eye_rect(from, blocks.packing, eye), eye_rect(to, blocks.packing, eye)});
      if (blocks.factor == 0) continue;
      // Leftover columns and rows that don't fill a block are not part of the output.
      part.from.width = min(part.from.width, part.to.width * factor);
      part.from.height = min(part.from.height, part.to.height * factor);
    }
  }

  bool is_passthrough(const Plan& plan) const override {
    return plan.in.size() == plan.out.size() &&
           !(plan.in.format->has_alpha && settings().alpha_mode == AlphaMode::Mask);
  }

  bool is_single_pass(const Plan& /*plan*/) const override { return true; }

  void process(const ProcessArgs& args) override {
    const auto [factor, packing] = std::any_cast<Blocks>(args.plan.detail);
    const Picture& in = args.inputs.front();
    for (int eye = 0; eye < eye_count(packing); ++eye) {
      downsample(args.device, in.crop(eye_rect(in.size, packing, eye)),
                 args.output.crop(eye_rect(args.output.size, packing, eye)),
                 {factor, settings().alpha_mode});
    }
  }
};

}  // namespace

const ElementDescription kDownsampleElement{
    .name = "cudadownsample",
    .type_name = "GstCudaFxDownsample",
    .long_name = "Area downsampler",
    .classification = "Filter/Converter/Video/Scaler",
    .summary = "Shrinks video by the exact area average, at any ratio",
    .properties = properties,
    .create = create_filter<Downsample>,
};

}  // namespace cudafx::gst
