#include "blur/patch.h"

#include <cmath>

namespace cudafx {

CoarseAxis CoarseAxis::plan(const Gaussian& gaussian, int depth, int first, int count, int length,
                            const CoarseAxis* across) {
  CoarseAxis axis;
  Gaussian rest = gaussian;
  // With this many cells to a sigma, the spline's aliasing and its difference from a Gaussian
  // stay below 0.3 code values together.
  const int cells_per_sigma = depth > 8 ? 3 : 2;
  if (gaussian.whole) {
    axis.step = clamp(static_cast<int>(gaussian.sigma) / cells_per_sigma, 1, kMaxStep);
  }
  if (across != nullptr && axis.step > 4)
    axis.step &= ~1;  // the GPU reads rows in fours, and wastes the rest
  if (axis.step > 1) {
    // Each of the two splines has a variance of a third of a cell.
    const double sigma = gaussian.sigma / axis.step;
    rest.sigma = std::sqrt(sigma * sigma - 2.0 / 3);
    rest.radius = static_cast<int>(std::ceil(4.2 * rest.sigma - 0.5));
  }
  axis.radius = rest.radius;
  axis.falloff = rest.radius > 0 ? static_cast<float>(0.5 / (rest.sigma * rest.sigma)) : 0;
  // The sum is most of the time that a region takes to plan.
  const bool is_known =
      across != nullptr && across->radius == axis.radius && across->falloff == axis.falloff;
  axis.centre = is_known ? across->centre : static_cast<float>(rest.centre());

  const int low = first / axis.step - 1;
  const int high = (first + count - 1) / axis.step + 2;
  axis.smoothed = {low, high - low + 1};
  // Two cells beyond a border, the spline sees nothing but the repeated edge.
  const int lowest = greater(low - axis.radius, -2);
  const int highest = lesser(high + axis.radius, ceil_div(length - 1, axis.step) + 2);
  axis.reduced = {lowest, highest - lowest + 1};
  return axis;
}

PatchQueue::PatchQueue(Device& device, const Picture& frame, bool weigh_by_alpha, Effect effect)
    : device_(device),
      samples_(Samples::of(*frame.format, weigh_by_alpha)),
      depth_(frame.format->depth),
      effect_(effect) {
  constexpr size_t kBytesForTheWidestKernel = 4 << 20;
  floats_at_hand_ =
      greater(Picture::bytes_for(*frame.format, frame.size), kBytesForTheWidestKernel) /
      sizeof(float);
}

// Sets the pitch, and returns the sizes of the two buffers.
std::array<size_t, 2> PatchQueue::lay_out(Patch& patch) const {
  patch.channels = patch.in.texel_bytes / samples_.bytes();
  const auto floats = [&](int rows) { return static_cast<size_t>(rows) * patch.pitch; };
  if (effect_ == Effect::Blur) {
    patch.pitch = round_up(patch.x.reduced.count * patch.channels, 4);
    return {floats(patch.y.reduced.count), floats(round_up(patch.y.smoothed.count, 4))};
  }
  if (effect_ == Effect::Pixelate) {
    patch.pitch = round_up(patch.area.width * patch.channels, 4);
    return {floats(patch.cell_counts().height), 0};
  }
  return {0, 0};
}

void PatchQueue::add_blurred(Patch patch, const Gaussian& x, const Gaussian& y) {
  const Rect area = patch.area;
  if (area.empty()) return;
  patch.x = CoarseAxis::plan(x, depth_, area.x, area.width, patch.in.width, nullptr);
  patch.y = CoarseAxis::plan(y, depth_, area.y, area.height, patch.in.height, &patch.x);
  if (const auto [first, second] = lay_out(patch); first + second <= floats_at_hand_) {
    return add(patch);
  }
  const bool wide = area.width > area.height;
  const Size half = wide ? Size{area.width / 2, area.height} : Size{area.width, area.height / 2};
  patch.area = {area.x, area.y, half.width, half.height};
  add_blurred(patch, x, y);
  patch.area = Rect::between(area.x + (wide ? half.width : 0), area.y + (wide ? 0 : half.height),
                             area.right(), area.bottom());
  add_blurred(patch, x, y);
}

void PatchQueue::add(Patch patch) {
  if (patch.area.empty()) return;
  const auto [first, second] = lay_out(patch);
  if (effect_ == Effect::Pixelate && first > floats_at_hand_ && patch.cell_counts().height > 1) {
    const Rect area = patch.area;
    patch.area.height = patch.cell_counts().height / 2 * patch.cell.height;
    add(patch);
    patch.area = Rect::between(area.x, patch.area.bottom(), area.right(), area.bottom());
    return add(patch);
  }
  floats_needed_ += first + second;
  patches_.push_back(patch);
}

void PatchQueue::apply(std::span<const Stencil> stencils) {
  if (patches_.empty()) return;
  constexpr std::array kEffectNames = {"blur on a coarse grid", "pixelate", "fill",
                                       "restore regions"};
  const TraceScope trace(device_, kEffectNames[static_cast<size_t>(effect_)]);
  Scratch scratch(device_);
  // Always the whole allowance, so that an animated sigma never has to allocate.
  float* const floats = scratch.array<float>(floats_needed_ > 0 ? floats_at_hand_ : 0);
  Batch batch{{}, scratch.copy_of(stencils), samples_, effect_};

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
