#include "redact/redact.h"

#include <algorithm>
#include <cmath>

#include "blur/layers.h"
#include "blur/patch.h"
#include "colour/paint.h"
#include "picture/copy.h"

namespace cudafx {
namespace {

Effect effect_of(Style style) {
  if (style == Style::Gaussian) return Effect::Blur;
  return style == Style::Pixelate ? Effect::Pixelate : Effect::Fill;
}

// Turns regions into patches, one for each plane, field and eye, and the stencils that mask them.
class Redaction {
 public:
  Redaction(Device& device, const Picture& frame, std::span<const Region> regions,
            const RedactParams& params)
      : device_(device), params_(params), block_(frame.format->chroma_block()) {
    // An interlaced chroma row serves two rows of its own field, which are three apart.
    if (frame.interlaced && block_.height > 1) block_.height *= 2;

    for (const Region& region : regions) {
      const Rect inside = region.box.intersection(Rect::of(frame.size));
      if (inside.empty()) continue;
      const Rect bounds = inside.widened_to(block_);
      parts_.push_back(
          {{bounds, params.shape == Shape::Ellipse ? region.box : Rect{}}, region.sigma, {}});
    }
    std::ranges::stable_sort(parts_, std::greater{}, &Part::sigma);
    for (size_t i = 0; i < parts_.size(); ++i) collect_stencils(i);
  }

  // A copy of `in` is read instead, if writing `out` could change it first.
  void apply(const Picture& in, const Picture& out, Effect effect) const {
    PatchQueue patches(device_, in, effect);
    const std::vector<PlanePart> planes = parts_of(in);
    patches.reserve(parts_.size() * planes.size());
    for (const Part& part : parts_) {
      for (const PlanePart& plane : planes) add_patch(patches, effect, part, in, out, plane);
    }
    if (patches.fits_one_batch() || in.planes[0].data != out.planes[0].data)
      return patches.apply(stencils_);
    Scratch scratch(device_);
    const Picture original = scratch.picture(in);
    copy_picture(device_, in, original);
    apply(original, out, effect);
  }

 private:
  struct Part {
    Stencil stencil;
    double sigma;
    Mask mask;
  };

  void collect_stencils(size_t index) {
    device_.throw_if_cancelled();
    Part& part = parts_[index];
    const size_t first = stencils_.size();
    stencils_.push_back(part.stencil);
    for (const Part& stronger : std::span(parts_).first(index)) {
      if (!stronger.stencil.bounds.intersection(part.stencil.bounds).empty()) {
        stencils_.push_back(stronger.stencil);
      }
    }
    if (stencils_.size() == first + 1 && part.stencil.ellipse.empty()) stencils_.pop_back();
    part.mask.first_stencil = static_cast<int>(first);
    part.mask.stencil_count = static_cast<int>(stencils_.size() - first);
    part.mask.block = block_;
  }

  void add_patch(PatchQueue& patches, Effect effect, const Part& part, const Picture& in,
                 const Picture& out, const PlanePart& where) const {
    const Format& format = *in.format;
    const auto [plane, texels, row_step] = where;
    const int x_shift = format.planes[plane].x_shift;
    const int y_shift = format.planes[plane].y_shift;
    const Rect covered = format.planes[plane].texels(part.stencil.bounds).intersection(texels);
    if (covered.empty()) return;
    const Rect area =
        Rect::between(covered.x - texels.x, ceil_div(covered.y - texels.y, row_step),
                      covered.right() - texels.x, ceil_div(covered.bottom() - texels.y, row_step));

    Patch patch = Patch::of(where.of(in), where.of(out),
                            Samples::of(format, plane, params_.blur.weigh_by_alpha), area);
    patch.mask = part.mask;
    patch.mask.x_shift = x_shift;
    patch.mask.y_shift = y_shift;
    patch.mask.row_step = row_step;
    patch.mask.first_row = texels.y;
    patch.mask.first_column = texels.x;

    if (effect == Effect::Blur) {
      const auto [x, y] = gaussians_for(in, plane, {.sigma = part.sigma});
      return patches.add_blurred(patch, x, y);
    }
    if (effect == Effect::Pixelate) {
      const int side = greater(2, static_cast<int>(std::lround(2 * part.sigma)));
      patch.cell = {round_up(side, block_.width) >> x_shift,
                    (round_up(side, greater(block_.height, row_step)) >> y_shift) / row_step};
    }
    if (effect == Effect::Fill) patch.colour = texel_of_colour(out, plane, params_.fill_colour);
    patches.add(patch);
  }

  Device& device_;
  const RedactParams& params_;
  Size block_;
  std::vector<Part> parts_;  // the strongest first
  std::vector<Stencil> stencils_;
};

}  // namespace

void redact_regions(Device& device, const Picture& in, const Picture& out,
                    std::span<const Region> regions, const RedactParams& params) {
  const bool in_place = in.planes[0].data == out.planes[0].data;
  in_planes(device, in, out, params.blur.weigh_by_alpha,
            [&](const Picture& from, const Picture& to) {
              const bool has_layers = is_layered(*from.format);
              if (!in_place) copy_picture(device, has_layers ? in : from, has_layers ? out : to);
              Redaction(device, from, regions, params).apply(from, to, effect_of(params.style));
            });
}

void redact_background(Device& device, const Picture& in, const Picture& out,
                       std::span<const Region> regions, const RedactParams& params) {
  if (params.style == Style::Gaussian && regions.empty()) return blur(device, in, out, params.blur);
  in_planes(device, in, out, params.blur.weigh_by_alpha,
            [&](const Picture& from, const Picture& to) {
              if (params.style == Style::Gaussian) {
                blur(device, from, to, params.blur);
              } else {
                RedactParams everywhere = params;
                everywhere.shape = Shape::Rectangle;
                const std::array whole{Region{Rect::of(from.size), params.blur.sigma}};
                Redaction(device, from, whole, everywhere).apply(from, to, effect_of(params.style));
              }
              Redaction(device, from, regions, params).apply(from, to, Effect::Restore);
            });
}

}  // namespace cudafx
