#include <cstring>
#include <vector>

#include "colour/conversion.h"

namespace cudafx {
namespace {

template <YuvLayout kYuv>
void store_sample(uint8_t* row, int index, uint32_t code) {
  if constexpr (kYuv == YuvLayout::P010) {
    write_bytes(row + 2 * ptrdiff_t{index}, code << 6, 2);
  } else {
    row[index] = static_cast<uint8_t>(code);
  }
}

// The two columns from `x` on.
template <int kDepth, YuvLayout kYuv>
void convert_block(const Conversion& job, const RowPair& rows, int x) {
  const Matrix& matrix = job.matrix;
  const auto weighed = [&](int component, int r, int column) {
    return weigh<kDepth>(matrix.rows[component],
                         read_bytes(rows.rgb[r] + 4 * clamp(column, 0, job.rgb.width - 1), 4));
  };
  for (int r = 0; r < 2; ++r) {
    for (int column = x; column < min(x + 2, job.rgb.width); ++column) {
      store_sample<kYuv>(rows.luma[r], column, matrix.code(0, weighed(0, r, column), 0));
    }
  }
  for (int c = 1; c <= 2; ++c) {
    const auto column = [&](int i) { return weighed(c, 0, x + i) + weighed(c, 1, x + i); };
    const uint32_t code =
        matrix.code(c, eightfold_chroma(job.siting, column(-1), column(0), column(1)), 3);
    if constexpr (kYuv == YuvLayout::I420) {
      store_sample<kYuv>(rows.chroma[c - 1], x / 2, code);
    } else {
      store_sample<kYuv>(rows.chroma[0], x + c - 1, code);
    }
  }
}

// The fourth byte, which weighs nothing, is whatever follows.
const uint8_t* widen_pixels(const uint8_t* from, int width, uint8_t* to) {
  for (int x = 0; x + 1 < width; ++x) std::memcpy(to + 4 * x, from + 3 * x, 4);
  std::memcpy(to + 4 * (width - 1), from + 3 * (width - 1), 3);
  return to;
}

template <RgbLayout kRgb, YuvLayout kYuv>
void convert_pairs(const Cpu& cpu, const Conversion& job, int begin, int end) {
  const int width = job.rgb.width;
  std::vector<uint8_t> widened(kRgb == RgbLayout::Bytes3 ? 8 * width : 0);
  std::vector<uint8_t> discarded(
      job.yuv[1].row_bytes());  // a field may lack its last row of chroma
  for (int pair = begin; pair < end; ++pair) {
    cpu.throw_if_cancelled();
    RowPair rows{};
    for (int i = 0; i < 2; ++i) {
      const int y = min(2 * pair + i, job.rgb.height - 1);
      rows.rgb[i] = kRgb == RgbLayout::Bytes3
                        ? widen_pixels(job.rgb.row(y), width, &widened[4 * width * i])
                        : job.rgb.row(y);
      rows.next_rgb[i] =
          kRgb == RgbLayout::Bytes3 ? rows.rgb[i] : job.rgb.row(min(y + 2, job.rgb.height - 1));
      rows.luma[i] = job.yuv[0].row(y);
      rows.chroma[i] = pair < job.yuv[1 + i].height ? job.yuv[1 + i].row(pair) : discarded.data();
    }
    convert_block<depth_of(kRgb), kYuv>(job, rows, 0);
    const int rest = kRgb == RgbLayout::Bits10 ? 2 : convert_in_vectors(job, rows, 2);
    for (int x = rest; x < width; x += 2) convert_block<depth_of(kRgb), kYuv>(job, rows, x);
  }
}

template <RgbLayout kRgb>
void split_row(const Matrix matrix, int component, const uint8_t* __restrict rgb, int width,
               uint8_t* __restrict codes) {
  for (ptrdiff_t x = 0; x < width; ++x) {
    const uint32_t pixel = read_bytes(rgb + x * bytes_of(kRgb), bytes_of(kRgb));
    codes[x] = matrix.code(component, weigh<depth_of(kRgb)>(matrix.rows[component], pixel), 0);
  }
}

}  // namespace

void run_splitting(Cpu& cpu, const Splitting& job) {
  with_layout(job.rgb_layout, [&]<RgbLayout kRgb>() {
    cpu.for_each_row(job.rgb.size(), [&](int y) {
      for (int c = 0; c < 3; ++c) {
        uint8_t* codes = job.destination(c, y);
        if (codes != nullptr) split_row<kRgb>(job.matrix, c, job.rgb.row(y), job.rgb.width, codes);
      }
    });
  });
}

void run_conversion(Cpu& cpu, const Conversion& job) {
  with_layouts(job, [&]<RgbLayout kRgb, YuvLayout kYuv>() {
    cpu.split_rows({2 * job.rgb.width, ceil_div(job.rgb.height, 2)},
                   [&](int begin, int end) { convert_pairs<kRgb, kYuv>(cpu, job, begin, end); });
  });
}

}  // namespace cudafx
