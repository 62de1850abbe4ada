#include <algorithm>
#include <vector>

#include "convert/conversion.h"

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

// Converts rows two at a time: the luma as it goes, and the chroma from sums of columns.
template <RgbLayout kRgb, YuvLayout kYuv>
class RowPairs {
 public:
  explicit RowPairs(const Conversion& job)
      : job_(job), u_(job.rgb.width + 2), v_(job.rgb.width + 2) {}

  void convert(int pair) {
    std::ranges::fill(u_, 0);
    std::ranges::fill(v_, 0);
    add_row(2 * pair);
    add_row(lesser(2 * pair + 1, job_.rgb.height - 1));
    if (pair >= job_.yuv[1].height) return;
    if constexpr (kYuv == YuvLayout::I420) {
      store_chroma<1>(1, u_, job_.yuv[1].row(pair), 0);
      store_chroma<1>(2, v_, job_.yuv[2].row(pair), 0);
    } else {
      store_chroma<2>(1, u_, job_.yuv[1].row(pair), 0);
      store_chroma<2>(2, v_, job_.yuv[1].row(pair), 1);
    }
  }

 private:
  void add_row(int y) {
    constexpr int kDepth = depth_of(kRgb);
    const Matrix matrix = job_.matrix;
    const int width = job_.rgb.width;
    const uint8_t* __restrict rgb = job_.rgb.row(y);
    uint8_t* __restrict luma = job_.yuv[0].row(y);
    int* __restrict u = u_.data() + 1;
    int* __restrict v = v_.data() + 1;
    for (int x = 0; x < width; ++x) {
      const uint32_t pixel = read_bytes(rgb + ptrdiff_t{x} * bytes_of(kRgb), bytes_of(kRgb));
      store_sample<kYuv>(luma, x, matrix.code(0, weigh<kDepth>(matrix.rows[0], pixel), 0));
      u[x] += weigh<kDepth>(matrix.rows[1], pixel);
      v[x] += weigh<kDepth>(matrix.rows[2], pixel);
    }
  }

  template <int kChannels>
  void store_chroma(int component, std::vector<int>& columns, uint8_t* row, int channel) {
    columns.front() = columns[1];
    columns.back() = columns[columns.size() - 2];
    const Matrix matrix = job_.matrix;
    const Siting siting = job_.siting;
    const int width = job_.yuv[1].width;
    const int* sums = columns.data();
    for (int x = 0; x < width; ++x, sums += 2) {
      const int sum = eightfold_chroma(siting, sums[0], sums[1], sums[2]);
      store_sample<kYuv>(row, kChannels * x + channel, matrix.code(component, sum, 3));
    }
  }

  const Conversion& job_;
  std::vector<int> u_;  // with a column of border on each side
  std::vector<int> v_;
};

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
    cpu.split_rows(job.rgb.size(), [&](int begin, int end) {
      for (int y = begin; y < end; ++y) {
        for (int c = 0; c < 3; ++c) {
          uint8_t* codes = job.destination(c, y);
          if (codes != nullptr)
            split_row<kRgb>(job.matrix, c, job.rgb.row(y), job.rgb.width, codes);
        }
      }
    });
  });
}

void run_conversion(Cpu& cpu, const Conversion& job) {
  with_layouts(job, [&]<RgbLayout kRgb, YuvLayout kYuv>() {
    cpu.split_rows({2 * job.rgb.width, ceil_div(job.rgb.height, 2)}, [&](int begin, int end) {
      RowPairs<kRgb, kYuv> pairs(job);
      for (int pair = begin; pair < end; ++pair) pairs.convert(pair);
    });
  });
}

}  // namespace cudafx
