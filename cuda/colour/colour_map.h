// Converts an RGB signal to another transfer function and other primaries, with tone mapping.
// docs/light.md defines the result.
//
//     signal -> EOTF -> linear light -> gamut matrix -> log2 -> tone curve -> exp2 -> inverse EOTF
//
// The tone curve works in stops, the base 2 logarithm of light. There its gain is an addition, and
// the power that each inverse EOTF starts with is a multiplication, so one exp2 does both.
#pragma once

#include "core/fast_math.h"
#include "picture/colour.h"

namespace cudafx {

// These luminances are in cd/m².
inline constexpr double kSdrWhite = 203;
inline constexpr double kHlgPeak = 1000;
inline constexpr double kPqPeak = 10000;

constexpr double peak_of(Transfer transfer) {
  return transfer == Transfer::Pq ? kPqPeak : transfer == Transfer::Hlg ? kHlgPeak : kSdrWhite;
}

// The constants of SMPTE ST 2084, by its names.
namespace pq {
inline constexpr float kM1 = 2610.0F / 16384;
inline constexpr float kM2 = 2523.0F / 32;
inline constexpr float kC1 = 3424.0F / 4096;
inline constexpr float kC2 = 2413.0F / 128;
inline constexpr float kC3 = 2392.0F / 128;
}  // namespace pq

// And those of HLG in ITU-R BT.2100.
namespace hlg {
inline constexpr float kA = 0.17883277F;
inline constexpr float kB = 0.28466892F;
inline constexpr float kC = 0.55991073F;
inline constexpr float kGamma = 1.2F;
}  // namespace hlg

using Rgb = std::array<float, 3>;

constexpr float dot(const Rgb& a, const Rgb& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

CUDAFX_PORTABLE float saturated_dot(const Rgb& a, const Rgb& b, float start) {
  return saturated_fma(a[2], b[2], start + a[0] * b[0] + a[1] * b[1]);
}

template <class Function>
CUDAFX_PORTABLE Rgb each_of(const Rgb& rgb, const Function& function) {
  return {function(rgb[0]), function(rgb[1]), function(rgb[2])};
}

// An EOTF as a piecewise linear table, from a signal to a fraction of the peak luminance. For HLG
// it is the inverse OETF, and gives scene light.
struct alignas(16) EotfTable {
  static constexpr int kSteps = 512;

  // Line i is the chord over the signals that round to i / kSteps.
  struct alignas(8) Line {
    float slope;
    float offset;
  };
  std::array<Line, kSteps + 1> lines;

  static const EotfTable& of(Transfer transfer);

  CUDAFX_PORTABLE float operator()(float signal) const {
    const Line line = lines[std::bit_cast<uint32_t>(signal * kSteps + kRounder) - kRounderBits];
    return line.slope * signal + line.offset;
  }
};

class ColourMap {
 public:
  ColourMap() = default;
  // The tone curve brings `source_peak` down to the peak of `to`. What is still brighter is
  // clipped.
  ColourMap(const ColourSpace& from, const ColourSpace& to, double source_peak);

  // Calls `transform_all(step)` for each step in turn, which must replace every pixel by
  // `step(pixel)`. So each branch is taken once for many pixels. Signals are within 0..1.
  // `table` is that of from(), in the fastest memory at hand.
  template <class TransformAll>
  CUDAFX_PORTABLE void apply(const EotfTable& table, const TransformAll& transform_all) const {
    const auto run = [&](Step step, const auto& function) {
      if ((steps_ & step) != 0) transform_all(function);
    };
    transform_all([&](const Rgb& signal) { return each_of(signal, table); });
    run(kHlgOotf, [this](const Rgb& scene) { return hlg_ootf(scene); });
    transform_all([this](const Rgb& light) { return tone_mapped(stops_of(light)); });
    run(kPqInverseEotf, [](const Rgb& power) { return pq_inverse_eotf(power); });
    run(kHlgInverseEotf, [this](const Rgb& light) { return hlg_inverse_eotf(light); });
  }

  Transfer from() const { return from_; }

  Rgb operator()(Rgb signal) const {
    apply(EotfTable::of(from_), [&](const auto& step) { signal = step(signal); });
    return signal;
  }

 private:
  // The steps are chosen at run time, but their order is fixed. A loop over a free list of them
  // made the kernels 3 to 9% slower on an H200.
  enum Step : uint8_t { kHlgOotf = 1, kPqInverseEotf = 2, kHlgInverseEotf = 4 };

  static constexpr float kLn2 = std::numbers::ln2_v<float>;

  CUDAFX_PORTABLE Rgb hlg_ootf(const Rgb& scene) const {
    const float gain = fast_pow(dot(from_luminance_, scene), hlg::kGamma - 1);
    return each_of(scene, [=](float light) { return light * gain; });
  }

  CUDAFX_PORTABLE Rgb stops_of(const Rgb& light) const {
    const auto stops = [&](int c) { return fast_log2(saturated_dot(gamut_[c], light, 0)); };
    return {stops(0), stops(1), stops(2)};
  }

  // Applies the tone curve to the brightest channel, and the same gain to the others, which keeps
  // the hue. The result is a fraction of the output's peak, raised to `exponent_`: for SDR, the
  // signal.
  CUDAFX_PORTABLE Rgb tone_mapped(const Rgb& stops) const {
    const float brightest = fast_max(fast_max(stops[0], stops[1]), stops[2]);
    const float depth = saturated_fma(brightest, depth_.terms[1], depth_.terms[0]);
    const float on_the_curve = depth * depth * depth * shoulder_(depth);
    const float change = exponent_ * fast_min(on_the_curve - brightest, headroom_);
    return each_of(stops, [&](float value) { return fast_exp2(exponent_ * value + change); });
  }

  static CUDAFX_PORTABLE Rgb pq_inverse_eotf(const Rgb& power) {
    return each_of(power, [](float y) {
      return fast_pow((pq::kC1 + pq::kC2 * y) * reciprocal(1 + pq::kC3 * y), pq::kM2);
    });
  }

  CUDAFX_PORTABLE Rgb hlg_inverse_eotf(const Rgb& light) const {
    const float gain = fast_pow(dot(to_luminance_, light), 1 / hlg::kGamma - 1);
    return each_of(light, [=](float value) {
      const float scene = saturated_fma(value, gain, 0);
      const float bright = fast_log2(12 * scene - hlg::kB) * (hlg::kA * kLn2) + hlg::kC;
      return scene <= 1.0F / 12 ? fast_sqrt(3 * scene) : bright;
    });
  }

  Transfer from_ = Transfer::Sdr;
  unsigned steps_ = 0;
  // The gamut matrix also scales light so that it clips at 1, which is `headroom_` stops above the
  // output's peak.
  std::array<Rgb, 3> gamut_{};
  float headroom_ = 0;
  float exponent_ = 1;
  Rgb from_luminance_{};
  Rgb to_luminance_{};

  // The tone curve. Depth runs from 0 at the source's peak to 1 at the knee, and the curve falls
  // from the output's peak by the cube of that times the shoulder. The defaults put the curve
  // above all light, so that it has no effect.
  Polynomial<1> depth_{{1}};
  Polynomial<4> shoulder_{{100}};
};

}  // namespace cudafx
