#include "reformat/reformat.h"

#include "blur/blur.h"
#include "colour/paint.h"
#include "picture/scratch.h"

namespace cudafx {
namespace {

// Narrows a side to the length `wanted`, centred and aligned to `block`.
void centre(int& begin, int& length, double wanted, int block) {
  if (wanted > length - 0.5) return;
  const int first = round_up(begin, block);
  const int rounded = block * max(static_cast<int>(std::lround(wanted / block)), 1);
  if (first + rounded > begin + length) return;
  begin = max((begin + (length - rounded) / 2) / block * block, first);
  length = rounded;
}

void draw(Device& device, Compositor& compositor, const Picture& in, const Picture& out,
          std::span<const Placement> eyes, const ResampleParams& params,
          std::optional<uint32_t> background) {
  std::vector<Layer> layers;
  for (const Placement& eye : eyes) layers.push_back({in, eye, params});
  compositor.compose(device, layers, background, out);
}

void draw_blurred_cover(Device& device, Compositor& compositor, const Picture& in,
                        const Picture& out, std::span<const Placement> eyes,
                        const ResampleParams& params) {
  std::vector<Placement> covers(eye_count(out.packing));
  for (int eye = 0; eye < eye_count(out.packing); ++eye)
    covers[eye] = border_cover(eyes[eye], eye_rect(out.size, out.packing, eye));
  Scratch scratch(device);
  const Picture sharp = scratch_picture(scratch, out);
  draw(device, compositor, in, sharp, covers, params, kOpaqueBlack);
  blur(device, sharp, out,
       {.sigma = border_sigma(out.size), .premultiply = params.alpha_mode == AlphaMode::Weighted});
}

}  // namespace

Placement fit(const Rect& from, Orientation orientation, const Rect& frame, Fit how, double aspect,
              Size block) {
  Placement placement{0, from, frame, orientation};
  if (how == Fit::Stretch || frame.empty()) return placement;
  const double excess = aspect * frame.height / frame.width;  // above 1 if the picture is the wider
  if (how == Fit::Inside) {
    Rect& to = placement.to;
    centre(to.x, to.width, frame.width * excess, block.width);
    centre(to.y, to.height, frame.height / excess, block.height);
  } else if (std::abs(excess - 1) > 1e-9) {
    Window& window = placement.window.emplace(Window::of(from));
    const bool cuts_x = (excess > 1) != orientation.transposes;
    double& length = cuts_x ? window.width : window.height;
    const double cut = length * (1 - min(excess, 1 / excess));
    (cuts_x ? window.x : window.y) += cut / 2;
    length -= cut;
  }
  return placement;
}

Placement border_cover(const Placement& eye, const Rect& frame) {
  const Window shown = eye.shown();
  return fit(bounded_rect(shown.x, shown.y, shown.width, shown.height).intersection(eye.from),
             eye.orientation, frame, Fit::Cover, 1.0 * eye.to.width / eye.to.height, {});
}

double border_sigma(Size frame) {
  return min(0.02 * max(frame.width, frame.height), kMaxSigma);
}

void Reformatter::run(Device& device, const Picture& in, const Picture& out,
                      std::span<const Placement> eyes, const ReformatParams& params) {
  bool has_borders = false;
  for (int eye = 0; eye < eye_count(out.packing); ++eye)
    has_borders |= eyes[eye].to != eye_rect(out.size, out.packing, eye);
  const bool blurs = has_borders && params.border_style == BorderStyle::Blur;
  if (blurs) draw_blurred_cover(device, borders_, in, out, eyes, params.resampling);
  draw(device, eyes_, in, out, eyes, params.resampling,
       blurs ? std::nullopt : std::optional(params.border_colour));
}

}  // namespace cudafx
