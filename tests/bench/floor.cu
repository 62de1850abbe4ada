#include <cuda_runtime.h>

#include <stdexcept>

#include "floor.h"

namespace cudafx::test {
namespace {

constexpr int kThreads = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// blockIdx.y is the row. The hash is SplitMix64's finalizer.
__global__ void fill_with_noise(uint8_t* plane, size_t stride, size_t row_words, uint32_t seed,
                                NoiseBits bits) {
  const size_t x = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (x >= row_words) return;
  uint64_t hash = ((uint64_t{seed} << 32) + blockIdx.y * row_words + x) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
  reinterpret_cast<uint32_t*>(plane + blockIdx.y * stride)[x] =
      (hash >> 32 & bits.random) | bits.set;
}

__global__ void copy(uint4* to, const uint4* from, size_t count) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) to[i] = from[i];
}

}  // namespace

std::shared_ptr<uint8_t> allocate_on_gpu(size_t bytes) {
  uint8_t* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  fill_with_noise<<<bytes / 4 / kThreads + 1, kThreads>>>(memory, 0, bytes / 4, 0, {.random = ~0U});
  return {memory, cudaFree};
}

std::shared_ptr<uint8_t> allocate_pinned(size_t bytes) {
  uint8_t* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return {memory, cudaFreeHost};
}

void queue_noise(uint8_t* plane, size_t stride, int row_bytes, int rows, uint32_t seed,
                 NoiseBits bits) {
  const int row_words = (row_bytes + 3) / 4;
  fill_with_noise<<<dim3(row_words / kThreads + 1, rows), kThreads>>>(plane, stride, row_words,
                                                                      seed, bits);
  check(cudaGetLastError());
}

void queue_copy_kernel(uint8_t* to, const uint8_t* from, size_t bytes) {
  copy<<<bytes / 16 / kThreads + 1, kThreads>>>(reinterpret_cast<uint4*>(to),
                                                reinterpret_cast<const uint4*>(from), bytes / 16);
  check(cudaGetLastError());
}

void queue_copy_2d(uint8_t* to, size_t to_stride, const uint8_t* from, size_t row_bytes,
                   size_t rows) {
  check(cudaMemcpy2DAsync(to, to_stride, from, row_bytes, row_bytes, rows, cudaMemcpyDefault));
}

void copy_and_wait(void* to, const void* from, size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

}  // namespace cudafx::test
