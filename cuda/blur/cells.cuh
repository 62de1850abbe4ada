// What the combs of a coarse blur read and write: a patch's texels, and its two grids of cells.
#pragma once

#include "blur/comb.cuh"
#include "blur/patch.h"
#include "picture/load.cuh"
#include "picture/store.cuh"

namespace cudafx {

template <SampleKind kKind>
inline constexpr bool kIsDeep = kKind == SampleKind::Shorts;
template <SampleKind kKind, int kBytes>
inline constexpr int kChannelsIn = kIsDeep<kKind> ? kBytes / 2 : kBytes;

constexpr Size padded_cells(const Patch& patch, int buffer) {
  return {round_up((buffer == 0 ? patch.x.reduced : patch.x.smoothed).count, 4),
          round_up((buffer == 0 ? patch.y.reduced : patch.y.smoothed).count, 2)};
}

// Cells are halves, centred on zero, and stored as the lanes hold them: channel by channel, in
// blocks of 4x2. Beyond the grid its outermost blocks repeat.
template <int kChannelCount, bool kIsPrecise, int kBatchSize = 2>
class CellGrid {
 public:
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kPrecise = kIsPrecise;
  static constexpr int kGang = 1;
  static constexpr int kQuartets = 1;
  static constexpr int kBatch = kBatchSize;
  static constexpr float kWorth = 1;
  static constexpr float kStart = 0;
  static constexpr float centre = 0;
  using Block = SplitHalfFragment<kPrecise>;
  using Piece = std::array<Block, kChannels>;

  __device__ __forceinline__ CellGrid(const Patch& patch, int buffer, int first_channel = 0)
      : blocks_{padded_cells(patch, buffer).width >> 2, padded_cells(patch, buffer).height >> 1},
        first_(reinterpret_cast<Block*>(patch.buffers[buffer]) + index(first_channel, 0, 0)) {}

  __device__ __forceinline__ Piece fetch(int x, int y) const {
    Piece piece;
    CUDAFX_UNROLL
    for (int c = 0; c < kChannels; ++c)
      piece[c] = first_[index(c, clamp(x >> 2, 0, blocks_.width - 1),
                              clamp(y >> 1, 0, blocks_.height - 1))]
                     .by_rows();
    return piece;
  }

  __device__ __forceinline__ void settle(Piece& /*piece*/, int /*x*/, int /*y*/) const {}

  __device__ __forceinline__ void for_each_part(const Piece& piece, int /*quartet*/, int channel,
                                                const auto& work) const {
    CUDAFX_UNROLL
    for (const HalfFragment& part : piece[channel].parts) work(part);
  }

  __device__ __forceinline__ void move_to(int x) { first_ += x >> 2; }

  __device__ __forceinline__ void store(Fragment* sums, int y) const {
    CUDAFX_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      for_each_element([&](int r, int i) { sums[c].at(r, i) *= 1 / kCombScale; });
      first_[index(c, 0, y >> 1)] = Block::of(sums[c]).by_rows();
    }
  }

 private:
  __device__ __forceinline__ unsigned index(int channel, int column, int row) const {
    return (channel * blocks_.height + row) * blocks_.width + column;
  }

  Size blocks_;
  Block* first_;
};

// A plane whose borders repeat for ever. `kAligned` if it suits the loaders.
template <SampleKind kKind, int kBytes, bool kAligned>
class TexelSource {
 public:
  static constexpr bool kWeighs = kKind == SampleKind::Weighted;
  static constexpr int kChannels = kChannelsIn<kKind, kBytes>;
  static constexpr bool kPrecise = kIsDeep<kKind>;
  // The cache takes as long over a narrow load as over a wide one.
  static constexpr int kQuartets = 4 / kBytes;
  static constexpr int kBatch = !kAligned ? 1 : kBytes <= 2 && !kPrecise ? 5 : 3;
  static constexpr float kWorth = kWeighs ? 1 : 1 / kSubnormalUnit;
  using Row = Words<kQuartets * kBytes>;
  using Piece = std::array<Row, 2>;

  const float centre;

  __device__ __forceinline__ TexelSource(const Plane& plane, const Samples& samples)
      : centre(kWeighs ? 0 : samples.centre()), loader_(loader_of(plane, samples)) {}

  __device__ __forceinline__ Piece fetch(int x, int y) const {
    const Plane& plane = loader_.plane;
    const auto row = [&](int at) {
      if constexpr (!kAligned) {
        const int left = clamp(x, 0, plane.width - 1);
        return load_unaligned_words<kQuartets * kBytes>(plane.texel(left, at),
                                                        (plane.width - left) * kBytes);
      } else if constexpr (kBytes == 3) {
        return loader_.fetch(max(x, 0), at);
      } else {
        return fetch_piece<Row>(plane, kBytes * plane.width, max(x, 0) / (4U * kQuartets), at);
      }
    };
    return {row(nearest_row(y)), row(nearest_row(y + 1))};
  }

  // Repeats the borders. Apart from fetch(), so that no load has to wait for another.
  __device__ __forceinline__ void settle(Piece& piece, int x, int y) const {
    const Plane& plane = loader_.plane;
    const int valid = x < 0 ? 0 : (plane.width - x) * kBytes;
    if (valid >= Row::kBytes) return;
    CUDAFX_UNROLL
    for (int r = 0; r < 2; ++r) {
      const uint32_t texel =
          read_bytes(plane.texel(x < 0 ? 0 : plane.width - 1, nearest_row(y + r)), kBytes);
      const Words<kBytes> border = packed<kBytes>({texel, texel, texel, texel});
      CUDAFX_UNROLL
      for (int i = 0; i < kQuartets * kBytes; ++i) {
        const uint32_t beyond = __funnelshift_lc(0, ~0U, 8 * max(valid - 4 * i, 0));
        piece[r][i] = (piece[r][i] & ~beyond) | (border[i % kBytes] & beyond);
      }
    }
  }

  __device__ __forceinline__ void for_each_part(const Piece& piece, int quartet, int channel,
                                                const auto& work) const {
    Words<kBytes> rows[2];
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kBytes; ++i)
      rows[i / kBytes][i % kBytes] = piece[i / kBytes][quartet * kBytes + i % kBytes];
    for_each_depth(loader_,
                   [&](const auto& bits) { work(fragment_of(bits, rows[0], rows[1], channel)); });
  }

 private:
  using Loader = std::conditional_t<(kChannels > 2), PixelLoader<kBytes, kChannels, kWeighs>,
                                    BitsLoader<kBytes, kChannels, !kPrecise>>;

  static __device__ __forceinline__ Loader loader_of(const Plane& plane, const Samples& samples) {
    if constexpr (kChannels > 2) {
      const bool is_rotated = kWeighs && samples.alpha_rotation != 0;
      return {{plane},
              {is_rotated ? Loader::selector(1, 2) : Loader::selector(0, 1),
               is_rotated ? Loader::selector(3, 0) : Loader::selector(2, kBytes - 1)}};
    } else if constexpr (kPrecise) {
      return {{plane}, {samples.shift, 16 + samples.shift}, static_cast<uint32_t>(samples.peak)};
    } else {
      return {{plane}, {0, 8}, 255};
    }
  }

  __device__ __forceinline__ int nearest_row(int y) const {
    return clamp(y, 0, loader_.plane.height - 1);
  }

  Loader loader_;
};

// The texels that a patch may write. A lane has 16 bytes of each of two rows, or 12.
template <SampleKind kKind, int kBytes>
class TexelSink {
 public:
  static constexpr int kGang = 4 / kBytes;
  // Leaves plain bytes rounded, as the second byte of their sums.
  static constexpr float kStart = kKind == SampleKind::Bytes ? (0x1p15F + 128.5F) * kCombScale : 0;

  __device__ __forceinline__ TexelSink(const Patch& patch, const Rect* rects)
      : patch_(patch), rects_(rects) {}

  __device__ __forceinline__ void move_to(int x) {
    const Rect& area = patch_.area;
    x_ = x;
    column_ = patch_.out.texel(x, 0);
    stride_ = patch_.out.stride;
    const bool is_whole = x >= area.x && x + 4 * kGang <= area.right() &&
                          patch_.mask.rect_count == 0 && patch_.out.is_aligned(alignof(Piece));
    whole_rows_ = is_whole ? area.bottom() : 0;
  }

  __device__ __forceinline__ void store(Fragment* sums, int y) const {
    Piece pieces[2];
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kWords; ++i)
      pieces[i / kWords][i % kWords] = word_of(sums, i / kWords, i % kWords);
    if (y + 1 < whole_rows_) {
      CUDAFX_UNROLL
      for (int r = 0; r < 2; ++r)
        store_whole(pieces[r], *reinterpret_cast<Piece*>(column_ + (y + r) * stride_));
      return;
    }
    if (x_ + 4 * kGang <= patch_.area.x) return;
#pragma unroll 1
    for (const int end = min(y + 2, patch_.area.bottom()); y < end; ++y, pieces[0] = pieces[1])
      store_each(pieces[0], y);
  }

 private:
  static constexpr int kChannels = kChannelsIn<kKind, kBytes>;
  static constexpr int kWords = kGang * kBytes;
  using Piece = Words<kWords>;

  __device__ __forceinline__ uint32_t word_of(Fragment* sums, int r, int index) const {
    const Samples& samples = patch_.samples;
    const auto sum = [&](int i) {
      const int sample = index * (kIsDeep<kKind> ? 2 : 4) + i;
      const int texel = sample / kChannels;
      return sums[sample % kChannels * kGang + texel / 4].at(r, texel % 4);
    };
    const auto code = [](float level, float peak) {
      return __float_as_uint(fmaf(level, peak, kRounder));
    };
    if constexpr (kKind == SampleKind::Bytes) {
      const auto pair = [&](int i) {
        return __byte_perm(__float_as_uint(sum(i)), __float_as_uint(sum(i + 1)), 0x51);
      };
      return pack_shorts(pair(0), pair(2));
    } else if constexpr (kKind == SampleKind::Weighted) {
      const float unweigh = reciprocal(sum(kAlpha)) * (1 / kColourUnit / 255);
      const auto colour = [&](int c) {
        return code(saturated_fma(sum(c), unweigh, 128.0F / 255), 255);
      };
      const uint32_t pixel = pack_bytes(colour(0), colour(1), colour(2),
                                        code(sum(kAlpha), 255 / (kFullWeight * kCombScale)));
      return __funnelshift_l(pixel, pixel, samples.alpha_rotation);
    } else {
      const float per_code = reciprocal(samples.peak);
      const auto sample = [&](int i) {
        return code(saturated_fma(sum(i), per_code / kCombScale, samples.centre() * per_code),
                    samples.peak);
      };
      return pack_shorts(sample(0), sample(1)) << samples.shift;
    }
  }

  __device__ __forceinline__ void store_whole(Piece piece, Piece& to) const {
    if (const uint32_t foreign = patch_.samples.foreign_bits; kIsDeep<kKind> && foreign != 0) {
      const Piece old = to;
      CUDAFX_UNROLL
      for (int i = 0; i < kWords; ++i) piece[i] |= old[i] & foreign;
    }
    to = piece;
  }

  __device__ __forceinline__ void store_each(const Piece& piece, int y) const {
    uint32_t allowed = 0;  // by byte
    patch_.mask.for_each_run(rects_, y, max(patch_.area.x, x_),
                             min(patch_.area.right(), x_ + 4 * kGang), [&](int begin, int end) {
                               allowed |=
                                   (1U << (end - x_) * kBytes) - (1U << (begin - x_) * kBytes);
                             });
    if (kIsDeep<kKind> && patch_.samples.foreign_bits != 0)
      allowed &= 0x5555 << patch_.samples.shift / 8;
    uint8_t* to = column_ + y * stride_;
    // Every store to system memory crosses the bus alone, so whole words go as words.
    const bool has_words = patch_.out.is_aligned(4);
    CUDAFX_UNROLL
    for (int w = 0; w < kWords; ++w, allowed >>= 4, to += 4) {
      if (has_words && (allowed & 15) == 15) {
        *reinterpret_cast<uint32_t*>(to) = piece[w];
        continue;
      }
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (allowed >> i & 1) to[i] = byte_of(piece[w], i);
      }
    }
  }

  const Patch& patch_;
  const Rect* rects_;
  int x_ = 0;
  uint8_t* column_ = nullptr;
  ptrdiff_t stride_ = 0;
  int whole_rows_ = 0;  // in which it may write all its texels at once
};

}  // namespace cudafx
