#include "elements/mixer/layout.h"

#include <algorithm>

#include "runtime/colour_caps.h"
#include "runtime/mapping.h"

namespace cudafx::gst {
namespace {

// A layer's sides are clamped to this, so that the sum of two still fits an int.
constexpr int kMaxLayerSide = 1'070'000'000;

// The cropped picture of one pad.
class CroppedInput {
 public:
  explicit CroppedInput(const PadState& input)
      : settings_(input.settings), plan_(Plan::unchanged(*input.video)) {
    const Rect visible =
        input.buffer ? visible_part(input.buffer.get(), plan_.in) : Rect::of(plan_.in.size());
    const Packing packing = plan_.views.packing;
    if (settings_.leaves_anything_of(
            eye_rect(visible.size(), packing, eye_count(packing) - 1).size()))
      framing_.emplace(plan_, visible, settings_, Orientation{});
  }

  // Returns the size of the layer that the pad's settings ask for, which may be empty.
  Size size(const MixerSettings& mixer, Fraction out_aspect) const {
    if (!framing_) return {};
    const auto side = [&](int wanted, int own) {
      return wanted < (mixer.zero_size_is_unscaled ? 1 : 0) ? own : min(wanted, kMaxLayerSide);
    };
    const Size size{side(settings_.width, framing_->size().width),
                    side(settings_.height, framing_->size().height)};
    const Fraction aspect = plan_.in.pixel_aspect();
    guint wide = 0;
    guint high = 0;
    if (settings_.sizing_policy != SizingPolicy::None || size.empty() || aspect == out_aspect ||
        !gst_video_calculate_display_ratio(&wide, &high, size.width, size.height, aspect.numerator,
                                           aspect.denominator, out_aspect.numerator,
                                           out_aspect.denominator))
      return size;
    // To correct a different pixel aspect ratio, we change the same side as compositor does.
    const auto scaled = [](int length, guint by, guint over) {
      return static_cast<int>(min<guint64>(gst_util_uint64_scale(length, by, over), kMaxLayerSide));
    };
    if (size.height % wide != 0 && size.width % high == 0)
      return {size.width, scaled(size.width, high, wide)};
    return {scaled(size.height, wide, high), size.height};
  }

  // Places each eye within a rectangle of this size.
  std::vector<Placement> place(Size size, Fit how, const VideoCaps& out) {
    if (!framing_ || size.empty()) return {};
    framing_->place(plan_, *out.format, size, out.pixel_aspect(), how);
    return std::move(plan_.map.parts);
  }

 private:
  const LayerSettings& settings_;
  Plan plan_;
  std::optional<Framing> framing_;  // This is unset if the crop leaves nothing.
};

// Returns a pad's cell in the grid. The edges of cells are aligned to chroma samples.
Rect cell_of(const MixerSettings& settings, std::span<const PadState> inputs, const PadState& input,
             const VideoCaps& out) {
  const auto count = static_cast<int>(inputs.size());
  const auto index = static_cast<int>(std::ranges::count_if(
      inputs, [&](const PadState& other) { return other.number < input.number; }));
  const int columns =
      settings.columns > 0 ? settings.columns : static_cast<int>(std::ceil(std::sqrt(count)));
  const Size block = out.alignment_block();
  const auto edge = [](int i, int cells, int side, int step) {
    return i == cells ? side : min((2 * i * side / (cells * step) + 1) / 2 * step, side);
  };
  const auto x = [&](int i) { return edge(i, columns, out.info.width, block.width); };
  const auto y = [&](int i) {
    return edge(i, ceil_div(count, columns), out.info.height, block.height);
  };
  const int column = index % columns;
  const int row = index / columns;
  return Rect::between(x(column), y(row), x(column + 1), y(row + 1));
}

Fit fit_of(SizingPolicy policy, MixerLayout layout) {
  if (policy == SizingPolicy::Cover) return Fit::Cover;
  return policy == SizingPolicy::None && layout == MixerLayout::Manual ? Fit::Stretch : Fit::Inside;
}

// Returns the caps of the lowest-numbered pad that `suits`, or else of the lowest-numbered pad with
// caps, or else null.
const VideoCaps* first_video_of(std::span<const PadState> inputs, bool (*suits)(const VideoCaps&)) {
  const auto first = std::ranges::min_element(inputs, {}, [&](const PadState& input) {
    return std::tuple{!input.video, input.video && !suits(*input.video), input.number};
  });
  return first != inputs.end() ? first->video.get() : nullptr;
}

void fixate_size(const MixerSettings& settings, std::span<const PadState> inputs,
                 const VideoCaps& model, Fraction aspect, GstStructure* out) {
  int64_t width = 0;
  int64_t height = 0;
  for (const PadState& input : inputs) {
    if (!input.video || settings.layout == MixerLayout::Grid) continue;
    const Size size = CroppedInput(input).size(settings, aspect);
    if (size.empty()) continue;
    width = max(width, int64_t{size.width} + max(input.settings.xpos, 0));
    height = max(height, int64_t{size.height} + max(input.settings.ypos, 0));
  }
  if (width == 0) std::tie(width, height) = std::pair{model.info.width, model.info.height};
  for (const auto& [side, wanted] : {std::pair{"width", width}, {"height", height}}) {
    const int allowed =
        nearest_allowed(out, side, static_cast<int>(min<int64_t>(wanted, kMaxSide)));
    if (wanted > kMaxSide && allowed == kMaxSide && !fixed_int(out, side)) {
      throw Error(Cause::Input, "the layers need a frame of ", width, 'x', height,
                  ", but no side may exceed ", kMaxSide, "; move them, or fix a size downstream");
    }
    try_set(out, side, allowed);
  }
}

}  // namespace

const VideoCaps* reference_video_of(std::span<const PadState> inputs) {
  return first_video_of(inputs,
                        [](const VideoCaps& video) { return video.format->model != Model::Gray; });
}

void negotiate_mix(const MixerSettings& settings, std::span<const PadState> inputs, Plan& plan,
                   GstStructure* out) {
  Fraction rate{0, 1};
  for (const PadState& input : inputs) {
    if (input.video && input.video->rate().value() > rate.value()) rate = input.video->rate();
  }
  rate = nearest_allowed(out, "framerate", rate.numerator > 0 ? rate : Fraction{25, 1});
  if (rate.numerator == 0)
    throw Error(Cause::Input, "downstream wants framerate=0/1, but a mix has a fixed rate");
  const Fraction aspect = nearest_allowed(out, "pixel-aspect-ratio", Fraction{1, 1});
  try_set(out, "framerate", rate);
  try_set(out, "pixel-aspect-ratio", aspect);
  const VideoCaps* first = first_video_of(inputs, [](const VideoCaps&) { return true; });
  fixate_size(settings, inputs, first != nullptr ? *first : plan.in, aspect, out);
  require(out, "interlace-mode", gst_video_interlace_mode_to_string(plan.in.info.interlace_mode),
          "the input");
  const VideoCaps* ordered = first_video_of(inputs, [](const VideoCaps& video) {
    return GST_VIDEO_INFO_FIELD_ORDER(&video.info) != GST_VIDEO_FIELD_ORDER_UNKNOWN;
  });
  const GstVideoFieldOrder order = ordered != nullptr ? GST_VIDEO_INFO_FIELD_ORDER(&ordered->info)
                                                      : GST_VIDEO_FIELD_ORDER_UNKNOWN;
  if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN)
    require(out, "field-order", gst_video_field_order_to_string(order), "the input");
  plan.chooses_colour = true;
  plan.loss = choose_colour(plan.in, out);
}

std::vector<Layer> lay_out(const MixerSettings& settings, std::span<const PadState> inputs,
                           const VideoCaps& out) {
  std::vector<Layer> layers;
  layers.reserve(inputs.size() + 1);
  const Transfer out_transfer = out.colorimetry().space.transfer;
  for (const PadState& input : inputs) {
    if (!input.buffer) continue;
    const LayerSettings& own = input.settings;
    Layer layer{input.video->picture(), {}, {own.method}, static_cast<float>(own.alpha), own.op};
    layer.picture.interlaced = input.video->is_interlaced(input.buffer.get());
    if (const Transfer transfer = layer.picture.colorimetry.space.transfer;
        transfer != out_transfer)
      layer.resampling.source_peak =
          transfer == Transfer::Pq ? input.video->hdr_metadata.peak().level : peak_of(transfer);

    CroppedInput source(input);
    const Size size = source.size(settings, out.pixel_aspect());
    // The position is applied separately, because position plus size may overflow an int.
    const Rect cell = settings.layout == MixerLayout::Grid
                          ? cell_of(settings, inputs, input, out)
                          : Rect{own.xpos, own.ypos, size.width, size.height};
    for (const Placement& eye :
         source.place(cell.size(), fit_of(own.sizing_policy, settings.layout), out)) {
      layer.placement = moved_into(out.size(), eye, cell.x, cell.y);
      layer.placement.view = static_cast<int>(&input - inputs.data());
      layers.push_back(layer);
    }
  }
  return layers;
}

}  // namespace cudafx::gst
