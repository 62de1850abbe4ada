#include "blur/patch.h"

#include <cmath>

namespace cudafx {

namespace {

// Of the Gaussian on the grid, in its sigmas.
double reach_for(const Samples& samples) {
  return samples.peak > 255 ? 4.2 : 3.5;
}

// The GPU reduces 128 rows at a time, and a longer spline would read too many of them twice.
// Single bytes are cheap to read, and gain more if smoothing takes two rounds instead of three.
int gpus_step_down(const Gaussian& gaussian, const Samples& samples, int texel_bytes) {
  constexpr int kRadiusOfTwoRounds = 95;
  const int radius = texel_bytes == 1 ? kRadiusOfTwoRounds : kMaxRadius;
  return max(8, static_cast<int>(reach_for(samples) * gaussian.sigma / radius) + 1);
}

}  // namespace

int CoarseAxis::step_for(const Gaussian& gaussian, const Samples& samples) {
  if (!gaussian.whole) return 1;
  // With this many cells to a sigma, the spline's aliasing and its difference from a Gaussian stay
  // within a third of a code value together. A short step aliases less.
  const double sigma = gaussian.sigma;
  const double step = samples.peak > 255 ? sigma / 3 : max(sigma / 2, min(sigma / 1.52, 3.0));
  return clamp(static_cast<int>(step), 1, kMaxStep);
}

CoarseAxis CoarseAxis::of(const Gaussian& gaussian, const Samples& samples, int step) {
  CoarseAxis axis;
  axis.step = step;
  Gaussian rest = gaussian;
  if (axis.step > 1) {
    // Each of the two splines has a variance of a third of a cell.
    const double sigma = gaussian.sigma / axis.step;
    rest.sigma = std::sqrt(sigma * sigma - 2.0 / 3);
    rest.radius = static_cast<int>(std::ceil(reach_for(samples) * rest.sigma - 0.5));
  }
  axis.radius = rest.radius;
  axis.falloff = rest.radius > 0 ? static_cast<float>(0.5 / (rest.sigma * rest.sigma)) : 0;
  axis.centre = static_cast<float>(rest.centre());
  return axis;
}

void CoarseAxis::cover(const Cells& texels, int length) {
  const int low = texels.first / step - 1;
  const int high = (texels.end() - 1) / step + 2;
  smoothed = {low, high - low + 1};
  // Two cells beyond a border, the spline sees nothing but the repeated edge. The GPU repeats cells
  // in fours.
  constexpr int kBeyond = 2 + 3;
  const int lowest = max(low - radius, -kBeyond);
  const int highest = min(high + radius, ceil_div(length - 1, step) + kBeyond);
  reduced = {lowest, highest - lowest + 1};
}

void Patch::blur_by(const Device& device, const Gaussian& across, const Gaussian& down) {
  x = CoarseAxis::of(across, samples, CoarseAxis::step_for(across, samples));
  const int longest = device.is_gpu() ? gpus_step_down(down, samples, in.texel_bytes) : kMaxStep;
  const int step = min(CoarseAxis::step_for(down, samples), longest);
  y = down == across && step == x.step ? x : CoarseAxis::of(down, samples, step);
}

PatchQueue::PatchQueue(Device& device, const Picture& frame, Effect effect)
    : device_(device), effect_(effect) {
  constexpr size_t kBytesForTheWidestKernel = 4 << 20;
  floats_at_hand_ =
      max(Picture::bytes_for(*frame.format, frame.size), kBytesForTheWidestKernel) / sizeof(float);
}

// Sets the pitch, and returns the sizes of the two buffers.
std::array<size_t, 2> PatchQueue::lay_out(Patch& patch) const {
  const auto floats = [&](int rows) { return static_cast<size_t>(rows) * patch.pitch; };
  if (effect_ == Effect::Blur) {
    patch.pitch = round_up(patch.x.reduced.count, 4) * patch.channels;
    return {floats(round_up(patch.y.reduced.count, 2)),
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
  if (const auto [first, second] = lay_out(patch); first + second <= floats_at_hand_) {
    floats_needed_ += first + second;
    return patches_.push_back(patch);
  }

  // In halves, which part no pixelation cell.
  const bool wide = effect_ == Effect::Blur && area.width > area.height;
  const int rows = patch.cell_counts().height / 2 * patch.cell.height;
  patch.area = {area.x, area.y, wide ? area.width / 2 : area.width, wide ? area.height : rows};
  add(patch);
  patch.area = Rect::between(wide ? patch.area.right() : area.x, wide ? area.y : area.y + rows,
                             area.right(), area.bottom());
  add(patch);
}

void PatchQueue::apply(std::span<const Rect> rects, const Feather& feather) {
  if (patches_.empty()) return;
  constexpr std::array kEffectNames = {"blur on a coarse grid", "pixelate", "fill",
                                       "restore regions", "feather"};
  const TraceScope trace(device_, kEffectNames[static_cast<size_t>(effect_)]);
  Scratch scratch(device_);
  // Always the whole allowance, so that an animated sigma never has to allocate.
  float* const floats = scratch.array<float>(floats_needed_ > 0 ? floats_at_hand_ : 0);
  Batch batch{{}, scratch.copy_of(rects), effect_, feather};

  for (std::span<Patch> rest = patches_; !rest.empty(); rest = rest.subspan(batch.patches.size())) {
    size_t count = 0;
    size_t used = 0;
    for (Patch& patch : rest) {
      const auto [first, second] = lay_out(patch);
      if (used + first + second > floats_at_hand_) break;
      patch.buffers = {floats + used, floats + used + first};
      used += first + second;
      ++count;
    }
    batch.patches = rest.first(count);
    on_backend(device_, [&](auto& backend) { run_batch(backend, batch); });
  }
}

}  // namespace cudafx
