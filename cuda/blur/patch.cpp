#include "blur/patch.h"

#include <cmath>

#include "blur/tuning.h"

namespace cudafx::detail::blur {
namespace {

// The radius of the Gaussian on the grid, in its sigmas.
double radius_in_sigmas(const SampleCoding& coding) {
  return coding.peak > 255 ? 4.2 : 3.5;
}

// The GPU prefers a limited vertical spacing, as long as the radius on the grid stays in bounds.
int max_vertical_spacing_on_gpu(const Gaussian& gaussian, const SampleCoding& coding,
                                int texel_bytes) {
  const int max_radius = texel_bytes == 1 ? tuning::kTwoSlabRadius : kMaxRadius;
  return max(tuning::kPreferredVerticalSpacing,
             static_cast<int>(radius_in_sigmas(coding) * gaussian.sigma / max_radius) + 1);
}

}  // namespace

int CoarseAxis::spacing_for(const Gaussian& gaussian, const SampleCoding& coding) {
  // A truncated Gaussian has sharp ends, which no coarser grid can represent.
  if (!gaussian.is_complete) return 1;
  // With this many points to a sigma, the spline's aliasing and its difference from a Gaussian stay
  // within a third of a code value together. A small spacing aliases less, and so needs fewer.
  const double sigma = gaussian.sigma;
  const double spacing = coding.peak > 255 ? sigma / 3 : max(sigma / 2, min(sigma / 1.52, 3.0));
  return clamp(static_cast<int>(spacing), 1, kMaxGridSpacing);
}

CoarseAxis CoarseAxis::of(const Gaussian& gaussian, const SampleCoding& coding, int spacing,
                          bool is_fused) {
  Gaussian rest = gaussian;
  if (spacing > 1) {
    // In units of the grid, each spline has a variance of 1/3. A fused radius is long enough for
    // the weights of every phase to add up to 1 within 0.0002.
    const double sigma = gaussian.sigma / spacing;
    rest.sigma = is_fused ? spacing * std::sqrt(sigma * sigma - 1.0 / 3)
                          : std::sqrt(sigma * sigma - 2.0 / 3);
    const double sigmas = is_fused ? 3.7 : radius_in_sigmas(coding);
    rest.radius = static_cast<int>(std::ceil(sigmas * rest.sigma - 0.5));
  }
  // A fused texel takes only one tap in every `spacing`.
  return {spacing, is_fused, rest.radius,
          rest.radius > 0 ? static_cast<float>(0.5 / (rest.sigma * rest.sigma)) : 0,
          static_cast<float>(rest.centre_tap() * (is_fused ? spacing : 1))};
}

void CoarseAxis::cover(const Interval& texels, int length) {
  // The last step reads one point beyond the two that a texel lies between, or its whole radius.
  const int support = is_fused ? ceil_div(radius, spacing) : 1;
  const int low = texels.first / spacing - support;
  const int high = (texels.end() - 1) / spacing + support + 1;
  if (!is_fused) smoothed = {low, high - low + 1};
  // From two points beyond a border on, the spline sees nothing but the replicated edge, and all
  // points are equal. The GPU repeats the outermost four points, so it needs three more of those.
  constexpr int kPointsBeyondBorder = 2 + 3;
  const int halo = is_fused ? 0 : radius;
  const int lowest = max(low - halo, -kPointsBeyondBorder);
  const int highest = min(high + halo, ceil_div(length - 1, spacing) + kPointsBeyondBorder);
  downsampled = {lowest, highest - lowest + 1};
}

void Patch::set_gaussians(const Device& device, const Gaussian& horizontal,
                          const Gaussian& vertical, double frame_sigma) {
  if (device.is_gpu() && coding.kind != SampleKind::U16 && horizontal.is_complete &&
      vertical.is_complete && frame_sigma < tuning::kMaxFusedSigma) {
    // With one spline rather than two, 1.5 points to a sigma are enough.
    x = CoarseAxis::of(horizontal, coding, max(static_cast<int>(horizontal.sigma / 1.5), 1), true);
    y = CoarseAxis::of(vertical, coding, max(static_cast<int>(vertical.sigma / 1.5), 1), true);
    return;
  }
  x = CoarseAxis::of(horizontal, coding, CoarseAxis::spacing_for(horizontal, coding));
  const int limit = device.is_gpu() ? max_vertical_spacing_on_gpu(vertical, coding, in.texel_bytes)
                                    : kMaxGridSpacing;
  const int spacing = min(CoarseAxis::spacing_for(vertical, coding), limit);
  const bool is_isotropic = vertical == horizontal && spacing == x.spacing;
  y = is_isotropic ? x : CoarseAxis::of(vertical, coding, spacing);
}

PatchQueue::PatchQueue(Device& device, const Picture& frame, Effect effect)
    : device_(device), effect_(effect) {
  // However small the frame is, the grids of a small patch must fit at the largest radius.
  constexpr size_t kMinBudgetBytes = 4 << 20;
  float_budget_ =
      max(Picture::bytes_for(*frame.format, frame.size), kMinBudgetBytes) / sizeof(float);
}

std::array<size_t, 2> PatchQueue::lay_out_buffers(Patch& patch) const {
  const auto floats = [&](int rows) { return static_cast<size_t>(rows) * patch.pitch; };
  if (effect_ == Effect::Blur) {
    patch.pitch = round_up(patch.x.downsampled.count, 4) * patch.channels;
    return {floats(round_up(patch.y.downsampled.count, 2)),
            floats(round_up(patch.y.smoothed.count, 2))};
  }
  if (effect_ == Effect::Pixelate) {
    patch.pitch = round_up(patch.area.width * patch.channels, 4);
    return {floats(patch.cell_counts().height), 0};
  }
  return {0, 0};
}

void PatchQueue::add(Patch patch) {
  const Rect area = patch.area;
  if (area.empty()) return;
  if (effect_ == Effect::Blur) {
    patch.x.cover({area.x, area.width}, patch.in.width);
    patch.y.cover({area.y, area.height}, patch.in.height);
  }
  if (const auto [first, second] = lay_out_buffers(patch); first + second <= float_budget_) {
    floats_needed_ += first + second;
    return patches_.push_back(patch);
  }

  // A blur is split across its longer side, and a pixelation between two rows of cells.
  const bool splits_x = effect_ == Effect::Blur && area.width > area.height;
  const int rows = patch.cell_counts().height / 2 * patch.cell.height;
  patch.area = {area.x, area.y, splits_x ? area.width / 2 : area.width,
                splits_x ? area.height : rows};
  add(patch);
  patch.area = Rect::between(splits_x ? patch.area.right() : area.x,
                             splits_x ? area.y : area.y + rows, area.right(), area.bottom());
  add(patch);
}

void PatchQueue::apply(const Feather& feather) {
  if (patches_.empty()) return;
  constexpr std::array kEffectNames = {"blur on a coarse grid", "pixelate", "fill",
                                       "restore regions", "feather"};
  const TraceScope trace(device_, kEffectNames[static_cast<size_t>(effect_)]);
  Scratch scratch(device_);
  // Borrowing the whole budget means that an animated sigma never has to allocate.
  float* const floats = scratch.array<float>(floats_needed_ > 0 ? float_budget_ : 0);
  PatchBatch batch{{}, effect_, feather};

  for (std::span<Patch> rest = patches_; !rest.empty(); rest = rest.subspan(batch.patches.size())) {
    size_t count = 0;
    size_t used = 0;
    for (Patch& patch : rest) {
      const auto [first, second] = lay_out_buffers(patch);
      if (used + first + second > float_budget_) break;
      patch.buffers = {floats + used, floats + used + first};
      used += first + second;
      ++count;
    }
    batch.patches = rest.first(count);
    on_backend(device_, [&](auto& backend) { run_batch(backend, batch); });
  }
}

}  // namespace cudafx::detail::blur
