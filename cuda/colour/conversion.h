// What convert() and split() hand to a back end.
#pragma once

#include "colour/convert.h"
#include "core/backends.h"

namespace cudafx {

// RGB to YUV in fixed point. The weights go by position in the pixel, so one code path serves
// every channel order.
struct Matrix {
  struct Row {
    std::array<int16_t, 4> weights{};
    int32_t offset = 0;  // includes the half that rounds
  };
  std::array<Row, 3> rows{};  // Y, U, V
  int shift = 0;
  int peak = 0;

  static Matrix between(const Picture& in, const Picture& out);

  // The code value for the mean of 2^`log_count` weighed pixels.
  constexpr uint32_t code(int row, int sum, int log_count) const {
    return clamp((sum + rows[row].offset * (1 << log_count)) >> (shift + log_count), 0, peak);
  }
};

// The weighted sum of a pixel's channels.
template <int kDepth>
constexpr int weigh(const Matrix::Row& row, uint32_t pixel) {
  int sum = 0;
  for (int channel = 0; channel < 32 / kDepth; ++channel) {
    sum += row.weights[channel] * static_cast<int>((pixel >> (kDepth * channel)) % (1U << kDepth));
  }
  return sum;
}

// Chroma from the sums of three columns of two rows: eight pixels' worth in both sitings.
constexpr int eightfold_chroma(Site siting, int before, int even, int odd) {
  return siting == Site::Cosited ? before + 2 * even + odd : 2 * (even + odd);
}

enum class RgbLayout : uint8_t { Bytes3, Bytes4, Bits10 };
enum class YuvLayout : uint8_t { Nv12, I420, P010 };

constexpr RgbLayout layout_of_rgb(const Format& rgb) {
  if (rgb.depth == 10) return RgbLayout::Bits10;
  return rgb.planes[0].texel_bytes == 3 ? RgbLayout::Bytes3 : RgbLayout::Bytes4;
}

constexpr int bytes_of(RgbLayout layout) {
  return layout == RgbLayout::Bytes3 ? 3 : 4;
}

constexpr int depth_of(RgbLayout layout) {
  return layout == RgbLayout::Bits10 ? 10 : 8;
}

struct Conversion {
  Plane rgb;
  std::array<Plane, kMaxPlanes> yuv;
  Matrix matrix;
  Site siting = Site::Centre;
  RgbLayout rgb_layout = RgbLayout::Bytes4;
  YuvLayout yuv_layout = YuvLayout::Nv12;
};

// Full-size Y, U and V. A plane without data is left out.
struct Splitting {
  Plane rgb;
  std::array<Plane, 2> y_and_u;
  std::array<Plane, 2> v_rows;  // the even ones and the odd ones
  Matrix matrix;
  RgbLayout rgb_layout = RgbLayout::Bytes4;

  // Where row `y` of a component goes, or null.
  constexpr uint8_t* destination(int component, int y) const {
    const Plane& plane = component < 2 ? y_and_u[component] : v_rows[y % 2];
    return plane.data == nullptr ? nullptr : plane.row(component < 2 ? y : y / 2);
  }
};

// Undoes a decoder's splitting of rows of bytes into "U" and "V".
struct Interleave {
  Plane even;
  Plane odd;
  Plane out;

  constexpr void operator()(int x, int y) const {
    write_bytes(out.texel(2 * x, y), even.row(y)[x] | odd.row(y)[x] << 8, 2);
  }
};

// Calls `work.operator()<layout>()`.
template <class Work>
void with_layout(RgbLayout layout, const Work& work) {
  if (layout == RgbLayout::Bytes3) return work.template operator()<RgbLayout::Bytes3>();
  if (layout == RgbLayout::Bytes4) return work.template operator()<RgbLayout::Bytes4>();
  work.template operator()<RgbLayout::Bits10>();
}

// Calls `work.operator()<rgb_layout, yuv_layout>()`.
template <class Work>
void with_layouts(const Conversion& job, const Work& work) {
  with_layout(job.rgb_layout, [&]<RgbLayout kRgb>() {
    if (job.yuv_layout == YuvLayout::Nv12) return work.template operator()<kRgb, YuvLayout::Nv12>();
    if (job.yuv_layout == YuvLayout::I420) return work.template operator()<kRgb, YuvLayout::I420>();
    work.template operator()<kRgb, YuvLayout::P010>();
  });
}

// The rows that share a row of chroma, on the CPU.
struct RowPair {
  std::array<const uint8_t*, 2> rgb;       // four bytes a pixel
  std::array<const uint8_t*, 2> next_rgb;  // as long, and only fetched into the cache
  std::array<uint8_t*, 2> luma;
  std::array<uint8_t*, 2> chroma;  // the second only for I420
};

// For eight-bit RGB. Starts at an even column above 0, and returns the first that it left undone.
int convert_in_vectors(const Conversion& job, const RowPair& rows, int first);

void run_conversion(Cpu& cpu, const Conversion& job);
void run_conversion(Gpu& gpu, const Conversion& job);
void run_splitting(Cpu& cpu, const Splitting& job);
void run_splitting(Gpu& gpu, const Splitting& job);

}  // namespace cudafx
