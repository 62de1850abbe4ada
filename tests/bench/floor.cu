#include <cuda_runtime.h>

#include <stdexcept>

#include "floor.h"

namespace cudafx::test {
namespace {

constexpr int kThreads = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void scramble(uint32_t* words, size_t count) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) words[i] = (i * 0x9E3779B97F4A7C15 ^ i << 23) * 0x2545F4914F6CDD1D >> 32;
}

__global__ void copy(uint4* to, const uint4* from, size_t count) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) to[i] = from[i];
}

}  // namespace

std::shared_ptr<uint8_t> allocate_on_gpu(size_t bytes) {
  uint8_t* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  scramble<<<bytes / 4 / kThreads + 1, kThreads>>>(reinterpret_cast<uint32_t*>(memory), bytes / 4);
  return {memory, cudaFree};
}

std::shared_ptr<uint8_t> allocate_pinned(size_t bytes) {
  uint8_t* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return {memory, cudaFreeHost};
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

void write_to_gpu(void* to, const void* from, size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
}

}  // namespace cudafx::test
