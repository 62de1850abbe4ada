// The sources and sinks of the coarse blur's filter: a plane's texels, and the coarse grid.
//
// A value is scaled as follows on its way through the blur.
//
//                          U8 and U16            Premultiplied
//     PlaneSource gives    code * 2^-24          w = alpha * kFullWeight, with alpha from 0 to 1,
//                                                and (colour - 128) * kColourUnit * w
//     slabs and grids      code - midpoint       as PlaneSource gives it
//     PlaneSink gets       that * kWeightScale   that * kWeightScale
//
// The first row costs next to no arithmetic (picture/load.cuh). The second is centred on zero,
// where fp16 is finest.
#pragma once

#include "blur/loader.cuh"
#include "blur/patch.h"
#include "blur/polyphase.cuh"
#include "blur/tuning.h"
#include "picture/store.cuh"

namespace cudafx::detail::blur {

template <SampleKind kKind>
inline constexpr Precision kPrecisionOf =
    kKind == SampleKind::U16 ? Precision::SplitFloat16 : Precision::Float16;

// The size of one of a patch's two grids, in whole 4x2 groups of points.
constexpr Size padded_grid_size(const Patch& patch, int buffer) {
  return {round_up((buffer == kDownsampled ? patch.x.downsampled : patch.x.smoothed).count, 4),
          round_up((buffer == kDownsampled ? patch.y.downsampled : patch.y.smoothed).count, 2)};
}

// A coarse grid in global memory, which is both a TileSource and a TileSink. It is planar, and each
// channel is a row-major array of groups of 4x2 points. A group is exactly a lane's share of an
// operand, so it moves with one vector access for each fp16 part, and needs no unpacking.
template <int kChannelCount, Precision kGridPrecision, int kLoads = tuning::kUpsampleLoadsInFlight>
class CoarseGrid {
 public:
  static constexpr int kChannels = kChannelCount;
  static constexpr Precision kPrecision = kGridPrecision;
  static constexpr int kChunksPerLoad = 1;
  static constexpr int kLoadsInFlight = kLoads;
  static constexpr float kScale = 1;
  static constexpr float bias = 0;
  static constexpr int kWarpFragments = 1;
  static constexpr float kInitialSum = 0;
  using Group = Operand<kPrecision>;
  using Load = std::array<Group, kChannels>;

  __device__ __forceinline__ CoarseGrid(const Patch& patch, int buffer, int first_channel = 0)
      : groups_{padded_grid_size(patch, buffer).width >> 2,
                padded_grid_size(patch, buffer).height >> 1},
        first_(reinterpret_cast<Group*>(patch.buffers[buffer]) + index(first_channel, 0, 0)) {}

  // Beyond the grid, its outermost groups repeat. CoarseAxis::cover() sees to it that all points of
  // such a group are equal along that axis, wherever they have any weight.
  __device__ __forceinline__ Load load(int x, int y) const {
    Load channels;
    CUDAFX_UNROLL
    for (int c = 0; c < kChannels; ++c)
      channels[c] = first_[index(c, clamp(x >> 2, 0, groups_.width - 1),
                                 clamp(y >> 1, 0, groups_.height - 1))]
                        .by_rows();
    return channels;
  }

  __device__ __forceinline__ void replicate_borders(Load& /*load*/, int /*x*/, int /*y*/) const {}

  __device__ __forceinline__ void for_each_operand(const Load& channels, int /*chunk*/, int channel,
                                                   const auto& work) const {
    CUDAFX_UNROLL
    for (const HalfFragment& part : channels[channel].parts) work(part);
  }

  __device__ __forceinline__ void set_column(int x) { first_ += x >> 2; }

  __device__ __forceinline__ void store(Fragment* sums, int y) const {
    CUDAFX_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      for_each_element([&](int r, int i) { sums[c].at(r, i) *= 1 / kWeightScale; });
      first_[index(c, 0, y >> 1)] = Group::of(sums[c]).by_rows();
    }
  }

 private:
  __device__ __forceinline__ unsigned index(int channel, int column, int row) const {
    return (channel * groups_.height + row) * groups_.width + column;
  }

  Size groups_;
  Group* first_;
};

// Whether a plane suits_loaders(), which read it in aligned vectors.
enum class Alignment : uint8_t { Vectors, None };

// A plane as a TileSource. Its borders are replicated without end.
template <SampleKind kKind, int kTexelBytes, Alignment kAlignment>
class PlaneSource {
 public:
  static constexpr bool kPremultiplies = kKind == SampleKind::Premultiplied;
  static constexpr int kChannels = kChannelsOf<kKind, kTexelBytes>;
  static constexpr Precision kPrecision = kPrecisionOf<kKind>;
  // A narrow load costs the L1 cache as much as a wide one, so a lane takes up to 16 bytes of a
  // row.
  static constexpr int kChunksPerLoad = 4 / kTexelBytes;
  static constexpr int kLoadsInFlight = kAlignment == Alignment::None ? 1
                                        : kTexelBytes <= 2 && kKind == SampleKind::U8
                                            ? tuning::kNarrowTexelLoadsInFlight
                                            : tuning::kWideTexelLoadsInFlight;
  static constexpr float kScale = kPremultiplies ? 1 : 1 / kSubnormalUnit;
  static constexpr int kRowWords = kChunksPerLoad * kTexelBytes;
  using Row = Words<kRowWords>;
  using Load = std::array<Row, 2>;

  const float bias;

  __device__ __forceinline__ PlaneSource(const Plane& plane, const SampleCoding& coding)
      : bias(kPremultiplies ? 0 : coding.midpoint()),
        loader_(loader_of<kKind, kTexelBytes>(plane, coding,
                                              kPremultiplies && coding.alpha_rotation != 0)) {}

  // Texels beyond the left or right border have arbitrary values until replicate_borders().
  __device__ __forceinline__ Load load(int x, int y) const {
    const Plane& plane = loader_.plane;
    const auto row = [&](int at) {
      if constexpr (kAlignment == Alignment::None) {
        const int left = clamp(x, 0, plane.width - 1);
        return load_unaligned_words<kRowWords>(plane.texel(left, at),
                                               (plane.width - left) * kTexelBytes);
      } else if constexpr (kTexelBytes == 3) {
        return loader_.fetch(max(x, 0), at);
      } else {
        return load_vector<Row>(plane, kTexelBytes * plane.width, max(x, 0) / (4U * kChunksPerLoad),
                                at);
      }
    };
    return {row(clamped_row(y)), row(clamped_row(y + 1))};
  }

  // `x` is a multiple of the load's width, so a load can straddle the right border but not the
  // left.
  __device__ __forceinline__ void replicate_borders(Load& rows, int x, int y) const {
    const Plane& plane = loader_.plane;
    const int valid_bytes = x < 0 ? 0 : (plane.width - x) * kTexelBytes;
    if (valid_bytes >= Row::kBytes) return;
    CUDAFX_UNROLL
    for (int r = 0; r < 2; ++r) {
      const uint32_t texel =
          read_bytes(plane.texel(x < 0 ? 0 : plane.width - 1, clamped_row(y + r)), kTexelBytes);
      const Words<kTexelBytes> border = packed<kTexelBytes>({texel, texel, texel, texel});
      CUDAFX_UNROLL
      for (int i = 0; i < kRowWords; ++i) {
        const uint32_t invalid = __funnelshift_lc(0, ~0U, 8 * max(valid_bytes - 4 * i, 0));
        rows[r][i] = (rows[r][i] & ~invalid) | (border[i % kTexelBytes] & invalid);
      }
    }
  }

  // Samples of more than ten bits take two operands, for their low bits and their high.
  __device__ __forceinline__ void for_each_operand(const Load& rows, int chunk, int channel,
                                                   const auto& work) const {
    Words<kTexelBytes> texels[2];  // the lane's four of this chunk, in each row
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kTexelBytes; ++i)
      texels[i / kTexelBytes][i % kTexelBytes] =
          rows[i / kTexelBytes][chunk * kTexelBytes + i % kTexelBytes];
    for_each_depth(
        loader_, [&](const auto& bits) { work(fragment_of(bits, texels[0], texels[1], channel)); });
  }

 private:
  __device__ __forceinline__ int clamped_row(int y) const {
    return clamp(y, 0, loader_.plane.height - 1);
  }

  LoaderOf<kKind, kTexelBytes> loader_;
};

// A patch's output as a TileSink. It rounds and packs the sums, and writes those texels that lie in
// the patch's area and its mask. A lane has 16 bytes of each of two rows, or 12 of 3-byte texels.
template <SampleKind kKind, int kTexelBytes>
class PlaneSink {
 public:
  static constexpr int kWarpFragments = 4 / kTexelBytes;
  // For U8 the MMAs do the rounding. Adding 2^15 fixes the exponent so that a code is 256 units in
  // the last place, and the second byte of the float is then the code. 128.5 restores the midpoint
  // and rounds to nearest.
  static constexpr float kInitialSum =
      kKind == SampleKind::U8 ? (0x1p15F + 128.5F) * kWeightScale : 0;

  explicit __device__ __forceinline__ PlaneSink(const Patch& patch) : patch_(patch) {}

  __device__ __forceinline__ void set_column(int x) {
    const Rect& area = patch_.area;
    x_ = x;
    column_ = patch_.out.texel(x, 0);
    stride_ = patch_.out.stride;
    const bool stores_vectors = x >= area.x && x + kLaneTexels <= area.right() &&
                                patch_.mask.allows_all() && patch_.out.is_aligned(alignof(Row));
    vector_rows_end_ = stores_vectors ? area.bottom() : 0;
  }

  __device__ __forceinline__ void store(Fragment* sums, int y) const {
    Row rows[2];
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kRowWords; ++i)
      rows[i / kRowWords][i % kRowWords] = packed_word(sums, i / kRowWords, i % kRowWords);
    if (y + 1 < vector_rows_end_) {
      CUDAFX_UNROLL
      for (int r = 0; r < 2; ++r)
        store_vector(rows[r], *reinterpret_cast<Row*>(column_ + (y + r) * stride_));
      return;
    }
    if (x_ + kLaneTexels <= patch_.area.x) return;
    // Shifting the rows up, rather than indexing them, keeps them in registers.
#pragma unroll 1
    for (const int end = min(y + 2, patch_.area.bottom()); y < end; ++y, rows[0] = rows[1])
      store_masked(rows[0], y);
  }

 private:
  static constexpr bool kIsU16 = kKind == SampleKind::U16;
  static constexpr int kChannels = kChannelsOf<kKind, kTexelBytes>;
  static constexpr int kLaneTexels = 4 * kWarpFragments;
  static constexpr int kRowWords = kWarpFragments * kTexelBytes;
  using Row = Words<kRowWords>;

  // One word of the lane's upper or lower row, as it is to be stored.
  __device__ __forceinline__ uint32_t packed_word(Fragment* sums, int row, int word) const {
    const SampleCoding& coding = patch_.coding;
    const auto sum = [&](int sample_in_word) {
      const int sample = word * (kIsU16 ? 2 : 4) + sample_in_word;
      const int texel = sample / kChannels;
      return sums[sample % kChannels * kWarpFragments + texel / 4].at(row, texel % 4);
    };
    // The low bits of the result are the nearest integer to the product.
    const auto rounded_product = [](float value, float factor) {
      return __float_as_uint(fmaf(value, factor, kRounder));
    };
    if constexpr (kKind == SampleKind::U8) {
      const auto second_bytes = [&](int i) {
        return __byte_perm(__float_as_uint(sum(i)), __float_as_uint(sum(i + 1)), 0x51);
      };
      return pack_shorts(second_bytes(0), second_bytes(2));
    } else if constexpr (kKind == SampleKind::Premultiplied) {
      const float unpremultiply = reciprocal(sum(kAlpha)) * (1 / kColourUnit / 255);
      const auto colour = [&](int c) {
        return rounded_product(saturated_fma(sum(c), unpremultiply, 128.0F / 255), 255);
      };
      const uint32_t pixel =
          pack_bytes(colour(0), colour(1), colour(2),
                     rounded_product(sum(kAlpha), 255 / (kFullWeight * kWeightScale)));
      return __funnelshift_l(pixel, pixel, coding.alpha_rotation);
    } else {
      const float per_code = reciprocal(coding.peak);
      const auto code = [&](int i) {
        return rounded_product(
            saturated_fma(sum(i), per_code / kWeightScale, coding.midpoint() * per_code),
            coding.peak);
      };
      return pack_shorts(code(0), code(1)) << coding.shift;
    }
  }

  __device__ __forceinline__ void store_vector(Row row, Row& to) const {
    if (const uint32_t preserved = patch_.coding.preserved_bits; kIsU16 && preserved != 0) {
      const Row old = to;
      CUDAFX_UNROLL
      for (int i = 0; i < kRowWords; ++i) row[i] |= old[i] & preserved;
    }
    to = row;
  }

  // The slow path, for the edges of the area, a mask, or a plane that isn't aligned.
  __device__ __forceinline__ void store_masked(const Row& row, int y) const {
    uint32_t writable = 0;  // a bit for each byte of `row`
    patch_.mask.for_each_run(y, max(patch_.area.x, x_), min(patch_.area.right(), x_ + kLaneTexels),
                             [&](int begin, int end) {
                               writable |= (1U << (end - x_) * kTexelBytes) -
                                           (1U << (begin - x_) * kTexelBytes);
                             });
    if (kIsU16 && patch_.coding.preserved_bits != 0) writable &= 0x5555 << patch_.coding.shift / 8;
    uint8_t* to = column_ + y * stride_;
    // Each store to pinned host memory is a bus transaction, so whole words are stored as words.
    const bool stores_words = patch_.out.is_aligned(4);
    CUDAFX_UNROLL
    for (int w = 0; w < kRowWords; ++w, writable >>= 4, to += 4) {
      if (stores_words && (writable & 15) == 15) {
        *reinterpret_cast<uint32_t*>(to) = row[w];
        continue;
      }
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (writable >> i & 1) to[i] = byte_of(row[w], i);
      }
    }
  }

  const Patch& patch_;
  int x_ = 0;
  uint8_t* column_ = nullptr;  // the lane's first texel in row 0
  ptrdiff_t stride_ = 0;
  int vector_rows_end_ = 0;  // above this row, the lane stores whole vectors
};

}  // namespace cudafx::detail::blur
