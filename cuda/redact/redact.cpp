#include "redact/redact.h"

#include <cmath>
#include <utility>

#include "blur/patch.h"
#include "blur/planes.h"
#include "colour/paint.h"
#include "picture/copy.h"
#include "picture/scratch.h"
#include "redact/matte.h"
#include "redact/raster.h"

namespace cudafx {
namespace detail::redact {
namespace {

using namespace detail::blur;

Effect effect_of(Style style) {
  if (style == Style::Gaussian) return Effect::Blur;
  return style == Style::Pixelate ? Effect::Pixelate : Effect::Fill;
}

bool is_in_place(const Picture& in, const Picture& out) {
  return in.planes[0].data == out.planes[0].data;
}

// The bounds of the words that a stencil in the host's memory has any pixels in.
Rect occupied_bounds(const Stencil& stencil) {
  Rect occupied;
  for (int w = stencil.first_word(); w < stencil.end_word(); ++w) {
    const uint32_t* column = &stencil.at(w, stencil.bounds.y);
    int first = 0;
    int end = stencil.rows();
    while (first < end && column[first] == 0) ++first;
    while (first < end && column[end - 1] == 0) --end;
    occupied = occupied.joined({32 * w, stencil.bounds.y + (first << stencil.row_shift), 32,
                                (end - first) << stencil.row_shift});
  }
  return occupied.intersection(stencil.bounds);
}

// The steps of a redaction, on pictures whose planes can be filtered one by one.
class Redaction {
 public:
  Redaction(Device& device, const Picture& out, const RedactParams& params)
      : device_(device), out_(out), params_(params), grid_(out) {}

  // The output already holds the input's pixels.
  void hide(const Picture& in, std::span<const Region> regions) const {
    Scratch scratch(device_);
    Groups shapes = group_regions(grid_, regions, params_.style, params_.shape);
    const Feather feather = rasterise(scratch, grid_, shapes, Purpose::Hide, params_.feather);
    if (feather.hidden.words == nullptr) return apply_effect(in, shapes.groups);

    // The effect is applied out to the end of the feather, and the input is then faded back in.
    const Picture original = is_in_place(in, out_) ? scratch_picture(scratch, in) : in;
    const Rect changed = feather.hidden.bounds;
    if (is_in_place(in, out_)) copy_picture(device_, in.crop(changed), original.crop(changed));
    apply_effect(in, shapes.groups);
    patches(original, Effect::Fade, shapes.groups).apply(feather);
  }

  void hide_everything(const Picture& in) const {
    if (params_.style == Style::Gaussian) return cudafx::blur(device_, in, out_, params_.blur);
    apply_effect(in, std::array{Group{params_.blur.sigma, grid_.frame}});
  }

  // Brings the regions back after hide_everything(). Their feather lies inside them, and a fade
  // restores all that is beyond it.
  void reveal(const Picture& in, std::span<const Region> regions) const {
    Scratch scratch(device_);
    Groups shapes = group_regions(grid_, regions, Style::Fill, params_.shape);
    const Feather feather = rasterise(scratch, grid_, shapes, Purpose::Reveal, params_.feather);
    patches(in, params_.feather > 0 ? Effect::Fade : Effect::Restore, shapes.groups).apply(feather);
  }

 private:
  // Works from a copy of `in`, if one batch could overwrite what a later one has to read.
  void apply_effect(const Picture& in, std::span<const Group> groups) const {
    PatchQueue direct = patches(in, effect_of(params_.style), groups);
    if (direct.fits_one_batch() || !is_in_place(in, out_)) return direct.apply();
    Scratch scratch(device_);
    const Picture original = scratch_picture(scratch, in);
    copy_picture(device_, in, original);
    apply_effect(original, groups);
  }

  // One effect on some groups, as a patch for each group in each plane, field and eye.
  PatchQueue patches(const Picture& in, Effect effect, std::span<const Group> groups) const {
    const std::vector<PlanePart> planes = parts_of(in);
    PatchQueue queue(device_, in, effect);
    queue.reserve(groups.size() * planes.size());
    std::vector<Patch> prototypes(planes.size());
    std::optional<double> sigma;
    for (const Group& group : groups) {
      // The CPU can see what stronger groups have left of this one. But pixelation cells stay where
      // they would be without those.
      const bool shrinks = !device_.is_gpu() && group.stencil.words != nullptr;
      const Rect left = shrinks ? occupied_bounds(group.stencil) : group.bounds;
      if (left.empty()) continue;
      const Rect bounds = effect == Effect::Pixelate ? group.bounds : left;
      // Groups are sorted by sigma, so those that can share a prototype follow each other.
      const bool is_new_sigma = std::exchange(sigma, group.sigma) != group.sigma;
      for (size_t i = 0; i < planes.size(); ++i) {
        const auto [plane, texels, row_step] = planes[i];
        Patch& patch = prototypes[i];
        if (is_new_sigma) patch = prototype_for(in, effect, planes[i], group.sigma);
        const Rect covered = in.format->planes[plane].texels(bounds).intersection(texels);
        if (covered.empty()) continue;
        patch.area = Rect::between(covered.x - texels.x, ceil_div(covered.y - texels.y, row_step),
                                   covered.right() - texels.x,
                                   ceil_div(covered.bottom() - texels.y, row_step));
        patch.mask.stencil = group.stencil;
        queue.add(patch);
      }
    }
    return queue;
  }

  // A patch with everything set that doesn't depend on its position.
  Patch prototype_for(const Picture& in, Effect effect, const PlanePart& where,
                      double sigma) const {
    const Format& format = *in.format;
    const auto [plane, texels, row_step] = where;
    const int x_shift = format.planes[plane].x_shift;
    const int y_shift = format.planes[plane].y_shift;
    Patch patch = Patch::of(where.of(in), where.of(out_),
                            SampleCoding::of(format, plane, params_.blur.premultiply));
    patch.mask = {{}, x_shift, y_shift, row_step, texels.y, texels.x};

    if (effect == Effect::Blur) {
      const auto [x, y] = gaussians_for(in, plane, {.sigma = sigma});
      patch.set_gaussians(device_, x, y, sigma);
    }
    if (effect == Effect::Pixelate) {
      const int side = max(2, static_cast<int>(std::lround(2 * sigma)));
      patch.cell = {round_up(side, grid_.block.width) >> x_shift,
                    (round_up(side, max(grid_.block.height, row_step)) >> y_shift) / row_step};
    }
    if (effect == Effect::Fill) patch.colour = texel_of_colour(out_, plane, params_.fill_colour);
    return patch;
  }

  Device& device_;
  const Picture& out_;
  const RedactParams& params_;
  ChromaGrid grid_;
};

RedactParams opaque_if_alpha_is_region(RedactParams params) {
  if (params.alpha_is_region) {
    params.blur.premultiply = false;
    params.fill_colour |= kOpaqueBlack;
  }
  return params;
}

}  // namespace
}  // namespace detail::redact

using namespace detail::redact;

void redact_regions(Device& device, const Picture& in, const Picture& out,
                    std::span<const Region> regions, const RedactParams& given) {
  const RedactParams params = opaque_if_alpha_is_region(given);
  with_separate_planes(device, in, out, params.blur.premultiply,
                       [&](const Picture& from, const Picture& to) {
                         const Redaction redaction(device, to, params);
                         if (params.alpha_is_region) {
                           redaction.hide_everything(from);
                           reveal_by_alpha(device, from, to, Reveals::Transparent, params.feather);
                           return redaction.hide(to, regions);
                         }
                         const bool is_aliased = has_aliased_planes(*from.format);
                         if (!is_in_place(in, out))
                           copy_picture(device, is_aliased ? in : from, is_aliased ? out : to);
                         redaction.hide(from, regions);
                       });
}

void redact_background(Device& device, const Picture& in, const Picture& out,
                       std::span<const Region> regions, const RedactParams& given) {
  const RedactParams params = opaque_if_alpha_is_region(given);
  if (params.style == Style::Gaussian && regions.empty() && !params.alpha_is_region)
    return blur(device, in, out, params.blur);
  with_separate_planes(device, in, out, params.blur.premultiply,
                       [&](const Picture& from, const Picture& to) {
                         const Redaction redaction(device, to, params);
                         redaction.hide_everything(from);
                         redaction.reveal(from, regions);
                         if (params.alpha_is_region)
                           reveal_by_alpha(device, from, to, Reveals::Opaque, params.feather);
                       });
}

}  // namespace cudafx
