#include "redact/redact.h"

#include <cmath>
#include <utility>

#include "blur/patch.h"
#include "blur/planes.h"
#include "colour/paint.h"
#include "picture/copy.h"
#include "picture/scratch.h"
#include "redact/groups.h"
#include "redact/matte.h"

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

// One effect on some groups, as a patch for each group in each plane, field and eye.
class EffectPatches {
 public:
  EffectPatches(Device& device, const Picture& in, const Picture& out, const RedactParams& params,
                Effect effect, std::span<const Group> groups)
      : device_(device),
        in_(in),
        out_(out),
        params_(params),
        effect_(effect),
        queue_(device, in, effect) {
    const std::vector<PlanePart> planes = parts_of(in);
    queue_.reserve(groups.size() * planes.size());
    std::vector<Patch> prototypes(planes.size());
    std::optional<double> sigma;
    for (const Group& group : groups) {
      if (group.pixels.empty()) continue;
      // Groups are sorted by sigma, so those that can share a prototype follow each other.
      if (std::exchange(sigma, group.sigma) != group.sigma) {
        for (size_t i = 0; i < planes.size(); ++i)
          prototypes[i] = prototype_for(planes[i], group.sigma);
      }
      // Pixelation cells stay where they would be if no stronger group overlapped this one.
      const Rect bounds = effect == Effect::Pixelate ? group.bounds : group.pixels.bounds();
      const WriteMask mask =
          group.pixels.rects()[0] == bounds ? WriteMask{} : add_mask(group.pixels);
      for (size_t i = 0; i < planes.size(); ++i) add_patch(prototypes[i], planes[i], bounds, mask);
    }
  }

  bool fits_one_batch() const { return queue_.fits_one_batch(); }
  void apply() { queue_.apply(mask_rects_); }
  void fade_from(const Coverage& hidden) {
    const WriteMask mask = add_mask(hidden);
    queue_.apply(mask_rects_, {mask, params_.feather});
  }

 private:
  WriteMask add_mask(const Coverage& pixels) {
    const WriteMask mask{static_cast<int>(mask_rects_.size()),
                         static_cast<int>(pixels.rects().size())};
    mask_rects_.insert(mask_rects_.end(), pixels.rects().begin(), pixels.rects().end());
    return mask;
  }

  // A patch with everything set that doesn't depend on its position.
  Patch prototype_for(const PlanePart& where, double sigma) const {
    const Format& format = *in_.format;
    const auto [plane, texels, row_step] = where;
    const int x_shift = format.planes[plane].x_shift;
    const int y_shift = format.planes[plane].y_shift;
    Patch patch = Patch::of(where.of(in_), where.of(out_),
                            SampleCoding::of(format, plane, params_.blur.premultiply));
    patch.mask = {0, 0, x_shift, y_shift, row_step, texels.y, texels.x};

    if (effect_ == Effect::Blur) {
      const auto [x, y] = gaussians_for(in_, plane, {.sigma = sigma});
      patch.set_gaussians(device_, x, y);
    }
    if (effect_ == Effect::Pixelate) {
      const Size block = ChromaGrid(in_).block;
      const int side = max(2, static_cast<int>(std::lround(2 * sigma)));
      patch.cell = {round_up(side, block.width) >> x_shift,
                    (round_up(side, max(block.height, row_step)) >> y_shift) / row_step};
    }
    if (effect_ == Effect::Fill) patch.colour = texel_of_colour(out_, plane, params_.fill_colour);
    return patch;
  }

  void add_patch(Patch& prototype, const PlanePart& where, const Rect& bounds,
                 const WriteMask& mask) {
    const auto [plane, texels, row_step] = where;
    const Rect covered = in_.format->planes[plane].texels(bounds).intersection(texels);
    if (covered.empty()) return;
    prototype.area =
        Rect::between(covered.x - texels.x, ceil_div(covered.y - texels.y, row_step),
                      covered.right() - texels.x, ceil_div(covered.bottom() - texels.y, row_step));
    prototype.mask.first_rect = mask.first_rect;
    prototype.mask.rect_count = mask.rect_count;
    queue_.add(prototype);
  }

  const Device& device_;
  const Picture& in_;
  const Picture& out_;
  const RedactParams& params_;
  Effect effect_;
  PatchQueue queue_;
  std::vector<Rect> mask_rects_;  // of all masks
};

// The steps of a redaction, on pictures whose planes can be filtered one by one.
class Redaction {
 public:
  Redaction(Device& device, const Picture& out, const RedactParams& params)
      : device_(device), out_(out), params_(params), grid_(out) {}

  // The output already holds the input's pixels.
  void hide(const Picture& in, std::span<const Region> regions) const {
    std::vector<Group> groups =
        group_regions(device_, grid_, regions, params_.style, params_.shape);
    if (params_.feather == 0) {
      resolve_overlaps(device_, groups);
      return apply_effect(in, groups);
    }

    // The effect is applied out to the end of the feather, and the input is then faded back in.
    const Coverage hidden = pixels_of(groups);
    Rect changed;
    for (Group& group : groups) {
      group.pixels = grid_.dilate(group.pixels, params_.feather);
      group.bounds = group.pixels.bounds();
      changed = changed.joined(group.bounds);
    }
    resolve_overlaps(device_, groups);
    Scratch scratch(device_);
    const Picture original = is_in_place(in, out_) ? scratch_picture(scratch, in) : in;
    if (is_in_place(in, out_)) copy_picture(device_, in.crop(changed), original.crop(changed));
    apply_effect(in, groups);
    patches(original, Effect::Fade, without(groups, hidden)).fade_from(hidden);
  }

  void hide_everything(const Picture& in) const {
    if (params_.style == Style::Gaussian) return cudafx::blur(device_, in, out_, params_.blur);
    apply_effect(in, std::array{Group{params_.blur.sigma, grid_.frame, Coverage({grid_.frame})}});
  }

  // Brings the regions back after hide_everything(). Their feather lies inside them.
  void reveal(const Picture& in, std::span<const Region> regions) const {
    std::vector<Group> groups = group_regions(device_, grid_, regions, Style::Fill, params_.shape);
    resolve_overlaps(device_, groups);
    if (params_.feather == 0) return patches(in, Effect::Restore, groups).apply();

    const Coverage hidden = pixels_of(groups).inverted(grid_.frame);
    const std::vector<Group> clear = without(groups, grid_.dilate(hidden, params_.feather));
    patches(in, Effect::Restore, clear).apply();
    patches(in, Effect::Fade, without(groups, pixels_of(clear))).fade_from(hidden);
  }

 private:
  EffectPatches patches(const Picture& in, Effect effect, std::span<const Group> groups) const {
    return {device_, in, out_, params_, effect, groups};
  }

  // Works from a copy of `in`, if one batch could overwrite what a later one has to read.
  void apply_effect(const Picture& in, std::span<const Group> groups) const {
    EffectPatches direct = patches(in, effect_of(params_.style), groups);
    if (direct.fits_one_batch() || !is_in_place(in, out_)) return direct.apply();
    Scratch scratch(device_);
    const Picture original = scratch_picture(scratch, in);
    copy_picture(device_, in, original);
    apply_effect(original, groups);
  }

  std::vector<Group> without(std::vector<Group> groups, const Coverage& pixels) const {
    for (Group& group : groups) {
      device_.throw_if_cancelled();
      group.pixels = group.pixels.without({pixels.rects().begin(), pixels.rects().end()});
    }
    return groups;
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
