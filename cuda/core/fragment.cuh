// 16x16 matrices, spread over the registers of a warp as the tensor cores want them.
//
//                  columns 0-3   4-7       8-11      12-15
//     rows 0, 1    lane 0        lane 1    lane 2    lane 3
//     rows 2, 3    lane 4        lane 5    lane 6    lane 7
//        ...
//     rows 14, 15  lane 28       lane 29   lane 30   lane 31
//
// A lane so holds 4x2 neighbours: a word or a vector of each of two rows, and whole chroma blocks.
// The hardware numbers the same places otherwise. That matters only where a product turns rows into
// columns, and tables of weights make up for it, with mma_row() and mma_column().
#pragma once

#include <cuda_fp16.h>

#include "core/launch.cuh"

namespace cudafx {

inline constexpr int kFragmentSide = 16;

// The hardware's numbers for a row and a column of the drawing.
constexpr int mma_row(int row) {
  return row / 2 + row % 2 * 8;
}

constexpr int mma_column(int column) {
  return column / 4 * 2 + column % 2 + column / 2 % 2 * 8;
}

// Where the element at the hardware's row and column lies, in the halves of 32 HalfFragments.
constexpr int half_index(int row, int column) {
  return (row % 8 * 4 + column % 8 / 2) * 8 + column / 8 * 4 + row / 8 * 2 + column % 2;
}

__device__ __forceinline__ int lane_row() {
  return threadIdx.x / 4 * 2;
}

__device__ __forceinline__ int lane_column() {
  return threadIdx.x % 4 * 4;
}

// A lane's part. Each word is two columns: of the upper row and the lower, then the same again.
using HalfFragment = uint4;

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

__device__ __forceinline__ HalfFragment rounded(const Fragment& f) {
  return {bits_of(__floats2half2_rn(f.left.x, f.left.y)),
          bits_of(__floats2half2_rn(f.left.z, f.left.w)),
          bits_of(__floats2half2_rn(f.right.x, f.right.y)),
          bits_of(__floats2half2_rn(f.right.z, f.right.w))};
}

// What rounded() left out.
__device__ __forceinline__ HalfFragment remainder(const Fragment& f, HalfFragment h) {
  const auto less = [](float4 values, uint32_t upper, uint32_t lower) {
    return float4{values.x - __low2float(pair_of(upper)), values.y - __high2float(pair_of(upper)),
                  values.z - __low2float(pair_of(lower)), values.w - __high2float(pair_of(lower))};
  };
  return rounded({less(f.left, h.x, h.y), less(f.right, h.z, h.w)});
}

// sum += p times the transpose of q. The result is laid out as the operands are, so it can be one
// of the next product without leaving its registers.
__device__ __forceinline__ void mma_transposed(Fragment& sum, HalfFragment p, HalfFragment q) {
  mma_m16n8k16(sum.left, p, {q.x, q.z});
  mma_m16n8k16(sum.right, p, {q.y, q.w});
}

// A matrix of halves, and if it is precise a second with what rounding left out.
template <bool kPrecise>
struct SplitHalfFragment {
  static constexpr int kParts = kPrecise ? 2 : 1;

  HalfFragment parts[kParts];

  static __device__ __forceinline__ SplitHalfFragment of(const Fragment& values) {
    SplitHalfFragment halves{{rounded(values)}};
    if constexpr (kPrecise) halves.parts[1] = remainder(values, halves.parts[0]);
    return halves;
  }

  // Samples are kept in memory so, to load into the registers that a product wants. It undoes
  // itself.
  __device__ __forceinline__ SplitHalfFragment by_rows() const {
    SplitHalfFragment halves;
    CUDAFX_UNROLL
    for (int i = 0; i < kParts; ++i)
      halves.parts[i] = {parts[i].x, parts[i].z, parts[i].y, parts[i].w};
    return halves;
  }

  __device__ __forceinline__ void mma_horizontal(Fragment& mid, HalfFragment samples) const {
    CUDAFX_UNROLL
    for (const HalfFragment& part : parts) mma_transposed(mid, part, samples);
  }

  template <bool kTransposes>
  __device__ __forceinline__ void mma_vertical(Fragment& sum, const SplitHalfFragment& mid) const {
    const SplitHalfFragment& p = kTransposes ? mid : *this;
    const SplitHalfFragment& q = kTransposes ? *this : mid;
    p.mma_horizontal(sum, q.parts[0]);
    if constexpr (kPrecise) mma_transposed(sum, p.parts[0], q.parts[1]);
  }
};

}  // namespace cudafx
