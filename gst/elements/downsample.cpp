#include "downsample/downsample.h"

#include <cmath>

#include "base/fields.h"
#include "core/error.h"
#include "elements/elements.h"

namespace cudafx::gst {
namespace {

constexpr const char* kAspect = "pixel-aspect-ratio";

struct Settings {
  int factor = 0;
  ShrinkAlpha alpha_mode = ShrinkAlpha::Weighted;
};

std::vector<Property> properties() {
  return {
      number({"factor", "Factor",
              "Average blocks this many pixels wide and high; 0 takes the size that downstream "
              "asks for, or else halves",
              kAffectsCaps},
             &Settings::factor, 0, 64),
      choice(
          {"alpha-mode", "Alpha mode", "How alpha is averaged"}, &Settings::alpha_mode,
          "GstCudaFxDownsampleAlphaMode",
          {{ShrinkAlpha::Weighted, "weighted",
            "Colour is weighted by alpha, so transparent pixels leave no halo"},
           {ShrinkAlpha::Independent, "independent", "Each channel alone, for premultiplied video"},
           {ShrinkAlpha::Mask, "mask",
            "Opaque only where all sources are, otherwise transparent"}}),
  };
}

// The other side for one that downstream fixed: in proportion, and even.
int following_side(int side, int other_in, int other_out) {
  if (other_out == other_in) return side;
  const int even = 2 * static_cast<int>(std::lround(0.5 * side * other_out / other_in));
  return clamp(even, lesser(side, 2), side);
}

class Downsample final : public FilterWith<Settings> {
 public:
  void widen(GstStructure* caps) const override {
    gst_structure_remove_fields(caps, "width", "height", kAspect, nullptr);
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

  void negotiate(const Video& input, GstStructure* output) override {
    const Size from = input.size();
    const Fraction aspect{input.info.par_n, input.info.par_d};
    block_ = settings().factor;
    if (block_ > 0) {
      const std::string reason = concat("factor=", block_, " on ", from);
      require_size(output, {greater(from.width / block_, 1), greater(from.height / block_, 1)},
                   reason);
      return require(output, kAspect, aspect, reason);
    }

    const bool both_fixed = fixed_int(output, "width") && fixed_int(output, "height");
    const Size to = size_for_downstream(from, output);
    if (to.width > from.width || to.height > from.height) {
      throw Error(Cause::Input, "downstream wants ", to, ", but the input is ", from,
                  " and is never enlarged");
    }
    require_size(output, to, "keeping the shape");
    const Fraction wanted =
        both_fixed ? aspect.times(int64_t{from.width} * to.height, int64_t{from.height} * to.width)
                   : aspect;
    if (!try_set(output, kAspect, wanted)) {
      gst_structure_fixate_field_nearest_fraction(output, kAspect, wanted.numerator,
                                                  wanted.denominator);
    }
  }

  Geometry geometry() const override { return Geometry::Scaled; }

  bool is_passthrough() const override {
    return in.size() == out.size() &&
           !(in.format->has_alpha() && settings().alpha_mode == ShrinkAlpha::Mask);
  }

  bool is_sparing() const override { return true; }

  void process(const Job& job) override {
    downsample(job.device, job.inputs.front(), job.output,
               {block_, settings().alpha_mode, job.interlaced});
    for (Box& box : job.boxes)
      box.rect = map_rect(box.rect, Rect::of(used()), Rect::of(out.size()));
    std::erase_if(job.boxes, [](const Box& box) { return box.rect.empty(); });
  }

  Point source_of(Device& /*device*/, Point point) const override {
    return {point.x * used().width / out.info.width, point.y * used().height / out.info.height};
  }

 private:
  Size size_for_downstream(Size from, const GstStructure* output) {
    std::optional<int> width = fixed_int(output, "width");
    std::optional<int> height = fixed_int(output, "height");
    if (!width && !height) {
      const auto halved = [](int side) { return side < 4 ? 1 : side / 4 * 2; };
      const Size half{halved(from.width), halved(from.height)};
      const Size near{nearest_allowed(output, "width", half.width),
                      nearest_allowed(output, "height", half.height)};
      if (near == half) {
        block_ = 2;
        return half;
      }
      // The side that downstream moves further leads.
      const double across = std::log(1.0 * near.width / half.width);
      const double down = std::log(1.0 * near.height / half.height);
      if (std::abs(across) >= std::abs(down)) {
        width = near.width;
      } else {
        height = near.height;
      }
    }
    return {width ? *width
                  : nearest_allowed(output, "width",
                                    following_side(from.width, from.height, height.value_or(0))),
            height ? *height
                   : nearest_allowed(output, "height",
                                     following_side(from.height, from.width, width.value_or(0)))};
  }

  // The input without the leftover columns and rows.
  Size used() const {
    if (block_ == 0) return in.size();
    return {lesser(in.info.width, out.info.width * block_),
            lesser(in.info.height, out.info.height * block_)};
  }

  int block_ = 0;  // the factor in force; 0 for a size that downstream chose
};

}  // namespace

const ElementDescription kDownsampleElement{
    .name = "cudadownsample",
    .type_name = "GstCudaFxDownsample",
    .long_name = "Area downsampler",
    .classification = "Filter/Converter/Video/Scaler",
    .summary = "Shrinks video by the exact area average, at any ratio",
    .sink_formats = kAllFormats,
    .source_formats = kAllFormats,
    .properties = properties,
    .create = create_filter<Downsample>,
};

}  // namespace cudafx::gst
