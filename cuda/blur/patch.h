// Patches: rectangles of planes that are blurred, pixelated or filled, any number at a time. A wide
// blur of a whole frame is a patch for each plane, and a redaction one for each region and plane.
//
// A patch is blurred by the coarse blur. A wide Gaussian leaves no fine detail, so it can be
// computed on a grid with a point every `spacing` texels, which is 1/3 to 2/3 of sigma:
//
//   1. Downsample: filter the plane with a cubic B-spline, at the grid's points only.
//   2. Smooth: blur the grid with a Gaussian.
//   3. Upsample: weight the four nearest points each way by the same spline, for every texel.
//
// The spline is itself close to a Gaussian, and the variances of filters in series add up. Each of
// the two splines has a variance of spacing^2 / 3, so step 2 supplies sigma^2 less twice that. (At
// a spacing of 1 there is no spline.) Aliasing is negligible: the spline's response is a sinc^4,
// with zeros at the grid's frequency, and the Gaussian leaves almost nothing near its Nyquist
// limit.
//
// Steps 2 and 3 can also be fused: the upsampling weights are then a Gaussian of sigma^2 less the
// variance of the one spline. That takes more taps for each texel, which tensor cores have to
// spare, and saves a pass. So the GPU fuses them for 8-bit samples, up to kMaxFusedSigma.
//
// The grid is anchored at the plane's origin and not at the patch, so a patch shows exactly what a
// blur of the whole plane would. The grid also extends past the plane's borders, which are
// replicated before downsampling, and so they are as accurate as the interior.
#pragma once

#include <span>

#include "blur/gaussian.h"
#include "blur/mask.h"
#include "blur/samples.h"
#include "core/backends.h"
#include "picture/picture.h"

namespace cudafx::detail::blur {

inline constexpr int kMaxGridSpacing = 16;

enum class Effect : uint8_t {
  Blur,
  Pixelate,
  Fill,
  Restore,  // copies the input
  Fade,     // blends from the output to the input as the distance from the hidden pixels grows
};

struct Interval {
  int first = 0;
  int count = 0;

  constexpr int end() const { return first + count; }
};

// One axis of a patch's coarse grid. Point i lies at texel i * spacing, and i may be negative.
struct CoarseAxis {
  int spacing = 1;
  bool is_fused = false;  // both axes of a patch agree in this
  // The Gaussian, whose weights up to the radius are centre_tap * exp(-falloff * d * d). Distances
  // are in grid points, or in texels if it is fused.
  int radius = 0;
  float falloff = 0;
  float centre_tap = 1;
  Interval downsampled{};  // step 1 makes these; any beyond would see only the replicated border
  Interval smoothed{};     // the points that step 2 makes, and step 3 reads; none if they are fused

  // The largest spacing that keeps the blur within its tolerance.
  static int spacing_for(const Gaussian& gaussian, const SampleCoding& coding);
  static CoarseAxis of(const Gaussian& gaussian, const SampleCoding& coding, int spacing,
                       bool is_fused = false);

  // Sets the two intervals to what these texels depend on, in a plane of `length` texels.
  void cover(const Interval& texels, int length);
};

// The distance from the spline's centre is in grid points, and isn't negative.
constexpr float cubic_bspline(float distance) {
  const float outer = max(2 - distance, 0.0F);
  const float inner = max(1 - distance, 0.0F);
  return (outer * outer * outer - 4 * inner * inner * inner) * (1.0F / 6);
}

// The weights of points i - 1 to i + 2, for the texel that lies `phase` texels after point i.
constexpr std::array<float, 4> spline_weights(int phase, int spacing) {
  if (spacing == 1) return {0, 1, 0, 0};
  const float t = static_cast<float>(phase) / static_cast<float>(spacing);
  return {cubic_bspline(1 + t), cubic_bspline(t), cubic_bspline(1 - t), cubic_bspline(2 - t)};
}

// What a patch's buffers hold.
inline constexpr int kDownsampled = 0;
inline constexpr int kSmoothed = 1;
inline constexpr int kCellSums = 0;  // for Effect::Pixelate

struct Patch {
  Plane in;
  Plane out;
  SampleCoding coding;
  Rect area;  // the texels that are written, as far as the mask allows
  int channels = 1;
  WriteMask mask;

  CoarseAxis x;  // for Effect::Blur
  CoarseAxis y;
  Size cell{1, 1};      // for Effect::Pixelate: in texels; the cells start at the corner of `area`
  uint32_t colour = 0;  // for Effect::Fill: a whole texel

  // Scratch memory, which PatchQueue assigns. Rows are `pitch` floats apart. The GPU keeps its
  // grids in the same memory in a layout of its own (CoarseGrid).
  std::array<float*, 2> buffers{};
  int pitch = 0;

  // A patch of the whole plane.
  static Patch of(const Plane& in, const Plane& out, const SampleCoding& coding) {
    Patch patch;
    patch.in = in;
    patch.out = out;
    patch.coding = coding;
    patch.area = Rect::of(in.size());
    patch.channels = in.texel_bytes / coding.bytes();
    return patch;
  }

  // Chooses the coarse grid for a blur. The sigma in the frame's pixels decides whether to fuse,
  // since a launch is saved only if all planes do.
  void set_gaussians(const Device& device, const Gaussian& horizontal, const Gaussian& vertical,
                     double frame_sigma);

  // Whether this is the chroma of packed 4:2:2 (planes.h), which is written after all the luma.
  constexpr bool is_aliased_chroma() const { return coding.preserved_bits != 0 && channels == 2; }

  // Skips the bytes that belong to an aliased plane.
  constexpr void write_texel(int column, int row, uint32_t texel) const {
    uint8_t* to = out.texel(column, row);
    for (int i = 0, bytes = out.texel_bytes; i < bytes; ++i) {
      if (byte_of(coding.preserved_bits, i) == 0) to[i] = byte_of(texel, i);
    }
  }

  constexpr float* row(int buffer, int index) const {
    return buffers[buffer] + ptrdiff_t{index} * pitch;
  }
  constexpr Size cell_counts() const {
    return {ceil_div(area.width, cell.width), ceil_div(area.height, cell.height)};
  }
};

// Patches with one effect and one kind of sample, whose masks don't overlap. A blur or a pixelation
// reads all of them before it writes any, so a batch may work in place.
struct PatchBatch {
  std::span<const Patch> patches;
  Effect effect = Effect::Blur;
  Feather feather;  // for Effect::Fade

  SampleKind kind() const { return patches[0].coding.kind; }
};

void run_batch(Cpu& cpu, const PatchBatch& batch);
void run_batch(Gpu& gpu, const PatchBatch& batch);

// Collects the patches of one frame, and runs them in as few batches as it can with one frame's
// worth of scratch memory.
class PatchQueue {
 public:
  PatchQueue(Device& device, const Picture& frame, Effect effect);

  void reserve(size_t patches) { patches_.reserve(patches); }
  // A patch whose buffers alone would exceed the scratch memory is split.
  void add(Patch patch);

  // Several batches can't work in place, since a later one would read what an earlier one wrote.
  bool fits_one_batch() const { return floats_needed_ <= float_budget_; }

  void apply(const Feather& feather = {});

 private:
  // Sets the patch's pitch, and returns the sizes of its two buffers in floats.
  std::array<size_t, 2> lay_out_buffers(Patch& patch) const;

  Device& device_;
  Effect effect_;
  size_t float_budget_;
  size_t floats_needed_ = 0;
  std::vector<Patch> patches_;
};

}  // namespace cudafx::detail::blur
