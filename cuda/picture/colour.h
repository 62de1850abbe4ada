// What a stream's code values mean.
#pragma once

#include <array>

#include "picture/format.h"

namespace cudafx {

enum class Transfer : uint8_t { Sdr, Pq, Hlg };

struct Chromaticity {
  float x;
  float y;

  bool operator==(const Chromaticity&) const = default;
};

using Primaries = std::array<Chromaticity, 3>;  // of red, green and blue

// The transfer function and the primaries of an RGB signal. The default stands for all SD and HD
// video, and for sRGB.
struct ColourSpace {
  Transfer transfer = Transfer::Sdr;
  Primaries primaries{{{0.64F, 0.33F}, {0.30F, 0.60F}, {0.15F, 0.06F}}};

  bool operator==(const ColourSpace&) const = default;
};

struct Colorimetry {
  double kr = 0.2126;  // the luma weights of red and blue
  double kb = 0.0722;
  bool full_range = true;
  ColourSpace space{};

  bool operator==(const Colorimetry&) const = default;
};

// The chroma siting along one axis: between the luma samples, or on the first of them.
enum class Site : uint8_t { Centre, Cosited };

struct Siting {
  Site across = Site::Centre;
  Site down = Site::Centre;

  bool operator==(const Siting&) const = default;
};

enum class AlphaMode : uint8_t {
  Weighted,     // colour is filtered premultiplied by alpha
  Independent,  // each channel is filtered by itself
  Mask,         // the output is opaque if all its sources are, and otherwise transparent
};

// Premultiplication adds this fraction of one code of alpha to every pixel's alpha. That is too
// little to show beside any visible pixel. Where all pixels under a filter are transparent, it
// gives the colour of a plain filter, and not 0 / 0.
inline constexpr float kAlphaEpsilon = 0x1p-12F;

// The quantisation range of a component: code = zero + span * value.
struct Levels {
  double zero;
  double span;
};

// R, G and B have the levels of luma too.
constexpr Levels luma_levels(bool full_range, int depth) {
  const double scale = 1 << (depth - 8);
  return full_range ? Levels{0, 256 * scale - 1} : Levels{16 * scale, 219 * scale};
}

constexpr Levels chroma_levels(bool full_range, int depth) {
  const double scale = 1 << (depth - 8);
  return {128 * scale, full_range ? 256 * scale - 1 : 224 * scale};
}

constexpr Levels levels_of(const Format& format, int component, bool full_range) {
  if (format.is_float()) return {0, 1};
  if (component == kAlpha) return {0, (1 << format.depth_of(kAlpha)) - 1.0};
  const bool is_chroma = component > 0 && format.model != Model::Rgb;
  return (is_chroma ? chroma_levels : luma_levels)(full_range, format.depth);
}

using Matrix3 = std::array<std::array<double, 3>, 3>;

constexpr Matrix3 product(const Matrix3& left, const Matrix3& right) {
  Matrix3 result{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      for (int i = 0; i < 3; ++i) result[row][column] += left[row][i] * right[i][column];
    }
  }
  return result;
}

// The matrix from R'G'B' to Y'CbCr.
constexpr Matrix3 yuv_matrix(const Colorimetry& colorimetry) {
  const double kr = colorimetry.kr;
  const double kb = colorimetry.kb;
  const double kg = 1 - kr - kb;
  return {{{kr, kg, kb},
           {-kr / (2 - 2 * kb), -kg / (2 - 2 * kb), 0.5},
           {0.5, -kg / (2 - 2 * kr), -kb / (2 - 2 * kr)}}};
}

// The matrix from Y'CbCr to R'G'B'.
constexpr Matrix3 rgb_matrix(const Colorimetry& colorimetry) {
  const double kr = colorimetry.kr;
  const double kb = colorimetry.kb;
  const double kg = 1 - kr - kb;
  return {{{1, 0, 2 - 2 * kr},
           {1, -kb * (2 - 2 * kb) / kg, -kr * (2 - 2 * kr) / kg},
           {1, 2 - 2 * kb, 0}}};
}

}  // namespace cudafx
