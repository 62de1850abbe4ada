// Blurring any list of rectangles at any strength, in floating point.
//
// A wide Gaussian has no fine detail, so it is computed on a coarser grid: reduce with a cubic
// B-spline, blur by the variance that is left, enlarge with the same spline. The grid runs on past
// the picture's borders, which repeat before reducing and so stay exact. All patches of a batch are
// read before any is written, so a batch may work in place.
#pragma once

#include <span>

#include "blur/gaussian.h"
#include "blur/mask.h"

namespace cudafx {

inline constexpr int kMaxStep = 16;

enum class Effect : uint8_t {
  Blur,
  Pixelate,
  Fill,
  Restore,  // the input, untouched
  Fade,     // from what the output holds to the input, with the distance from what is hidden
};

struct Cells {
  int first = 0;
  int count = 0;

  constexpr int end() const { return first + count; }
};

// One direction of a patch's coarse grid. Cell i lies at texel i * step.
struct CoarseAxis {
  int step = 1;
  int radius = 0;     // of the Gaussian on the grid
  float falloff = 0;  // its weight at distance d is centre * exp(-falloff * d * d)
  float centre = 1;
  Cells reduced;   // read from the picture; those beyond repeat the outermost
  Cells smoothed;  // needed to enlarge

  static int step_for(const Gaussian& gaussian, const Samples& samples);
  static CoarseAxis of(const Gaussian& gaussian, const Samples& samples, int step);

  // Picks the cells for some texels of a plane `length` long.
  void cover(const Cells& texels, int length);
};

// The cubic B-spline, this far from its centre.
constexpr float spline_at(float cells) {
  const float outer = max(2 - cells, 0.0F);
  const float inner = max(1 - cells, 0.0F);
  return (outer * outer * outer - 4 * inner * inner * inner) * (1.0F / 6);
}

// What a texel at `phase` within its cell takes from that cell's neighbours -1, 0, 1 and 2.
constexpr std::array<float, 4> spline_weights(int phase, int step) {
  if (step == 1) return {0, 1, 0, 0};
  const float t = static_cast<float>(phase) / static_cast<float>(step);
  return {spline_at(1 + t), spline_at(t), spline_at(1 - t), spline_at(2 - t)};
}

struct Patch {
  Plane in;
  Plane out;
  Samples samples;
  Rect area;  // in texels
  int channels = 1;
  Mask mask;

  CoarseAxis x;  // for Effect::Blur
  CoarseAxis y;
  Size cell{1, 1};      // for Effect::Pixelate: in texels, from the corner of `area`
  uint32_t colour = 0;  // for Effect::Fill: a whole texel

  // Two buffers of floats, set when the patch joins a batch. Their rows are `pitch` apart.
  std::array<float*, 2> buffers{};
  int pitch = 0;

  // Of the whole plane.
  static Patch of(const Plane& in, const Plane& out, const Samples& samples) {
    Patch patch;
    patch.in = in;
    patch.out = out;
    patch.samples = samples;
    patch.area = Rect::of(in.size());
    patch.channels = in.texel_bytes / samples.bytes();
    return patch;
  }

  void blur_by(const Device& device, const Gaussian& across, const Gaussian& down);

  // The chroma of packed 4:2:2. Whole words of it are written only once all luma has been.
  constexpr bool is_upper_layer() const { return samples.foreign_bits != 0 && channels == 2; }

  // Touches no byte of another layer.
  constexpr void write_texel(uint8_t* to, uint32_t texel, int bytes) const {
    for (int i = 0; i < bytes; ++i) {
      if (byte_of(samples.foreign_bits, i) == 0) to[i] = byte_of(texel, i);
    }
  }

  constexpr float* row(int buffer, int index) const {
    return buffers[buffer] + ptrdiff_t{index} * pitch;
  }
  constexpr Size cell_counts() const {
    return {ceil_div(area.width, cell.width), ceil_div(area.height, cell.height)};
  }
};

// For Effect::Fade.
struct Feather {
  Mask hidden;
  int pixels = 0;
};

struct Batch {
  std::span<const Patch> patches;
  const Rect* rects = nullptr;  // of the masks, in the device's memory
  Effect effect = Effect::Blur;
  Feather feather;

  SampleKind kind() const { return patches[0].samples.kind; }
};

void run_batch(Cpu& cpu, const Batch& batch);
void run_batch(Gpu& gpu, const Batch& batch);

// Collects the patches of one frame, and runs them in as few batches as fit a frame of scratch.
class PatchQueue {
 public:
  PatchQueue(Device& device, const Picture& frame, Effect effect);

  void reserve(size_t patches) { patches_.reserve(patches); }
  void add(Patch patch);

  // If not, a later batch would read what an earlier one wrote in place.
  bool fits_one_batch() const { return floats_needed_ <= floats_at_hand_; }

  void apply(std::span<const Rect> rects = {}, const Feather& feather = {});

 private:
  std::array<size_t, 2> lay_out(Patch& patch) const;

  Device& device_;
  Effect effect_;
  size_t floats_at_hand_;
  size_t floats_needed_ = 0;
  std::vector<Patch> patches_;
};

}  // namespace cudafx
