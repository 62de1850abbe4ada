// The CPU's loops from packed RGB to YUV. The scalar code here does the ends of the rows and 10-bit
// RGB, and vectors_cpu.cpp does the rest.

#include <cstring>
#include <vector>

#include "colour/conversion.h"

namespace cudafx::detail::colour {
namespace {

template <YuvLayout kYuv>
void store_sample(uint8_t* row, int index, uint32_t code) {
  if constexpr (kYuv == YuvLayout::P010) {
    write_bytes(row + 2 * ptrdiff_t{index}, code << 6, 2);
  } else {
    row[index] = static_cast<uint8_t>(code);
  }
}

// Converts the 2x2 pixels from column `x` on.
template <int kDepth, YuvLayout kYuv>
void convert_block(const ConvertParams& params, const RowPair& rows, int x) {
  const FixedPointMatrix& matrix = params.matrix;
  const auto component_of = [&](int component, int r, int column) {
    return dot<kDepth>(matrix.rows[component],
                       read_bytes(rows.rgb[r] + 4 * clamp(column, 0, params.rgb.width - 1), 4));
  };
  for (int r = 0; r < 2; ++r) {
    for (int column = x; column < min(x + 2, params.rgb.width); ++column) {
      store_sample<kYuv>(rows.luma[r], column, matrix.code(0, component_of(0, r, column), 0));
    }
  }
  for (int c = 1; c <= 2; ++c) {
    const auto column = [&](int i) {
      return component_of(c, 0, x + i) + component_of(c, 1, x + i);
    };
    const uint32_t code =
        matrix.code(c, filter_chroma(params.siting, column(-1), column(0), column(1)), 3);
    if constexpr (kYuv == YuvLayout::I420) {
      store_sample<kYuv>(rows.chroma[c - 1], x / 2, code);
    } else {
      store_sample<kYuv>(rows.chroma[0], x + c - 1, code);
    }
  }
}

// Pads pixels from three bytes to four. The fourth is arbitrary, since its weight is zero.
const uint8_t* widen_pixels(const uint8_t* from, int width, uint8_t* to) {
  for (int x = 0; x + 1 < width; ++x) std::memcpy(to + 4 * x, from + 3 * x, 4);
  std::memcpy(to + 4 * (width - 1), from + 3 * (width - 1), 3);
  return to;
}

template <RgbLayout kRgb, YuvLayout kYuv>
void convert_pairs(const Cpu& cpu, const ConvertParams& params, int begin, int end) {
  const int width = params.rgb.width;
  std::vector<uint8_t> widened(kRgb == RgbLayout::Bytes3 ? 8 * width : 0);
  // A field may lack its last row of chroma.
  std::vector<uint8_t> discarded(params.yuv[1].row_bytes());
  for (int pair = begin; pair < end; ++pair) {
    cpu.throw_if_cancelled();
    RowPair rows{};
    for (int i = 0; i < 2; ++i) {
      const int y = min(2 * pair + i, params.rgb.height - 1);
      rows.rgb[i] = kRgb == RgbLayout::Bytes3
                        ? widen_pixels(params.rgb.row(y), width, &widened[4 * width * i])
                        : params.rgb.row(y);
      rows.next_rgb[i] = kRgb == RgbLayout::Bytes3
                             ? rows.rgb[i]
                             : params.rgb.row(min(y + 2, params.rgb.height - 1));
      rows.luma[i] = params.yuv[0].row(y);
      rows.chroma[i] =
          pair < params.yuv[1 + i].height ? params.yuv[1 + i].row(pair) : discarded.data();
    }
    convert_block<depth_of(kRgb), kYuv>(params, rows, 0);
    const int rest = kRgb == RgbLayout::Bits10 ? 2 : convert_in_vectors(params, rows, 2);
    for (int x = rest; x < width; x += 2) convert_block<depth_of(kRgb), kYuv>(params, rows, x);
  }
}

template <RgbLayout kRgb>
void split_row(const FixedPointMatrix matrix, int component, const uint8_t* __restrict rgb,
               int width, uint8_t* __restrict codes) {
  for (ptrdiff_t x = 0; x < width; ++x) {
    const uint32_t pixel = read_bytes(rgb + x * bytes_of(kRgb), bytes_of(kRgb));
    codes[x] = matrix.code(component, dot<depth_of(kRgb)>(matrix.rows[component], pixel), 0);
  }
}

}  // namespace

void split_frame(Cpu& cpu, const SplitParams& params) {
  dispatch_layout(params.rgb_layout, [&]<RgbLayout kRgb>() {
    cpu.for_each_row(params.rgb.size(), [&](int y) {
      for (int c = 0; c < 3; ++c) {
        uint8_t* codes = params.destination(c, y);
        if (codes != nullptr)
          split_row<kRgb>(params.matrix, c, params.rgb.row(y), params.rgb.width, codes);
      }
    });
  });
}

void convert_frame(Cpu& cpu, const ConvertParams& params) {
  dispatch_layouts(params, [&]<RgbLayout kRgb, YuvLayout kYuv>() {
    cpu.split_rows({2 * params.rgb.width, ceil_div(params.rgb.height, 2)},
                   [&](int begin, int end) { convert_pairs<kRgb, kYuv>(cpu, params, begin, end); });
  });
}

}  // namespace cudafx::detail::colour
