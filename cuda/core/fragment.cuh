// Fragments: 16x16 matrices, distributed over the registers of a warp as operands of mma.m16n8k16.
//
//                  columns 0-3   4-7       8-11      12-15
//     rows 0, 1    lane 0        lane 1    lane 2    lane 3
//     rows 2, 3    lane 4        lane 5    lane 6    lane 7
//        ...
//     rows 14, 15  lane 28       lane 29   lane 30   lane 31
//
// Each lane holds a block of 4x2 neighbouring pixels. So it loads and stores one vector in each of
// two rows, and has all the pixels of a 4:2:0 chroma sample. This is a permutation of the rows and
// columns that the PTX manual gives for the same registers. The tables of weights are permuted to
// match, in both their outputs and their sources, so nothing else has to know: see mma_row() and
// mma_column().
#pragma once

#include <cuda_fp16.h>

#include "core/launch.cuh"

namespace cudafx {

inline constexpr int kFragmentSide = 16;

// These map a row and a column of the drawing to their indices in the PTX manual's layout.
constexpr int mma_row(int row) {
  return row / 2 + row % 2 * 8;
}

constexpr int mma_column(int column) {
  return column / 4 * 2 + column % 2 + column / 2 % 2 * 8;
}

// Returns the index of an element in a warp's 32 HalfFragments, seen as one array of __half. The
// row and the column are the PTX manual's.
constexpr int half_index(int row, int column) {
  return (row % 8 * 4 + column % 8 / 2) * 8 + column / 8 * 4 + row / 8 * 2 + column % 2;
}

__device__ __forceinline__ int lane_row() {
  return threadIdx.x / 4 * 2;
}

__device__ __forceinline__ int lane_column() {
  return threadIdx.x % 4 * 4;
}

// A lane's part of an fp16 fragment. x and y hold columns 0 and 1 of its upper and its lower row,
// and z and w hold columns 2 and 3.
using HalfFragment = uint4;

// A lane's part of an fp32 accumulator.
struct Fragment {
  float4 left;  // columns 0 and 1 of the upper row, then of the lower
  float4 right;

  static __device__ __forceinline__ Fragment of(float value) {
    return {{value, value, value, value}, {value, value, value, value}};
  }

  __device__ __forceinline__ float& at(int row, int column) {
    float4& pairs = column < 2 ? left : right;
    if (row == 0) return column % 2 == 0 ? pairs.x : pairs.y;
    return column % 2 == 0 ? pairs.z : pairs.w;
  }
};

// Calls `work(row, column)` for a lane's eight elements.
template <class Work>
__device__ __forceinline__ void for_each_element(const Work& work) {
  CUDAFX_UNROLL
  for (int i = 0; i < 8; ++i) work(i / 4, i % 4);
}

__device__ __forceinline__ uint32_t bits_of(__half2 pair) {
  return reinterpret_cast<uint32_t&>(pair);
}

__device__ __forceinline__ __half2 pair_of(uint32_t bits) {
  return reinterpret_cast<__half2&>(bits);
}

__device__ __forceinline__ HalfFragment to_half(const Fragment& f) {
  return {bits_of(__floats2half2_rn(f.left.x, f.left.y)),
          bits_of(__floats2half2_rn(f.left.z, f.left.w)),
          bits_of(__floats2half2_rn(f.right.x, f.right.y)),
          bits_of(__floats2half2_rn(f.right.z, f.right.w))};
}

// Returns the rounding error of `h`, which is to_half(f).
__device__ __forceinline__ HalfFragment rounding_error(const Fragment& f, HalfFragment h) {
  const auto less = [](float4 values, uint32_t upper, uint32_t lower) {
    return float4{values.x - __low2float(pair_of(upper)), values.y - __high2float(pair_of(upper)),
                  values.z - __low2float(pair_of(lower)), values.w - __high2float(pair_of(lower))};
  };
  return to_half({less(f.left, h.x, h.y), less(f.right, h.z, h.w)});
}

// sum += P * transpose(Q), by the PTX manual's indices. The result has the layout of the operands,
// so it can be an operand of the next product without leaving its registers.
__device__ __forceinline__ void mma_transposed(Fragment& sum, HalfFragment p, HalfFragment q) {
  mma_m16n8k16(sum.left, p, {q.x, q.z});
  mma_m16n8k16(sum.right, p, {q.y, q.w});
}

// An fp16 operand. With `kSplit` it is the sum of a high and a low fp16 part, which gives about 22
// bits of precision for two or three times as many products.
template <bool kSplit>
struct SplitHalfFragment {
  static constexpr int kParts = kSplit ? 2 : 1;

  HalfFragment parts[kParts];

  static __device__ __forceinline__ SplitHalfFragment of(const Fragment& values) {
    SplitHalfFragment halves{{to_half(values)}};
    if constexpr (kSplit) halves.parts[1] = rounding_error(values, halves.parts[0]);
    return halves;
  }

  // Swaps the two middle words, so that each row of the lane is contiguous. An operand that is
  // stored in that order loads straight into the register pairs of mma's B operand. Applying this
  // twice restores the original.
  __device__ __forceinline__ SplitHalfFragment by_rows() const {
    SplitHalfFragment halves;
    CUDAFX_UNROLL
    for (int i = 0; i < kParts; ++i)
      halves.parts[i] = {parts[i].x, parts[i].z, parts[i].y, parts[i].w};
    return halves;
  }

  // With this operand as the weights of a horizontal filter: sum += weights * transpose(samples).
  // The sum has a row for each output column, and a column for each input row.
  __device__ __forceinline__ void mma_horizontal(Fragment& sum, HalfFragment samples) const {
    CUDAFX_UNROLL
    for (const HalfFragment& part : parts) mma_transposed(sum, part, samples);
  }

  // With this operand as the weights of a vertical filter: sum += weights * transpose(filtered),
  // where `filtered` is a result of mma_horizontal(). The second transpose undoes the first.
  // Swapping the operands gives the transposed tile at no cost. The product of the two low parts
  // is negligible, and is left out.
  template <bool kTransposes>
  __device__ __forceinline__ void mma_vertical(Fragment& sum,
                                               const SplitHalfFragment& filtered) const {
    const SplitHalfFragment& p = kTransposes ? filtered : *this;
    const SplitHalfFragment& q = kTransposes ? *this : filtered;
    p.mma_horizontal(sum, q.parts[0]);
    if constexpr (kSplit) mma_transposed(sum, p.parts[0], q.parts[1]);
  }
};

}  // namespace cudafx
