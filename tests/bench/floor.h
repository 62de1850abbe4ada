// The benchmark's own CUDA calls, apart from GStreamer's headers. The context must be current.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cudafx::test {

// Filled with noise, since zeros can move faster than data.
std::shared_ptr<uint8_t> allocate_on_gpu(size_t bytes);
std::shared_ptr<uint8_t> allocate_pinned(size_t bytes);

// Which bits of each 32-bit word of a plane are random, and which are always set.
struct NoiseBits {
  uint32_t random = 0;
  uint32_t set = 0;
};

// The noise depends on the seed and the position, and not on the stride.
void queue_noise(uint8_t* plane, size_t stride, int row_bytes, int rows, uint32_t seed,
                 NoiseBits bits);
void queue_copy_kernel(uint8_t* to, const uint8_t* from, size_t bytes);
void queue_copy_2d(uint8_t* to, size_t to_stride, const uint8_t* from, size_t row_bytes,
                   size_t rows);
// Between the host and the GPU, in either direction.
void copy_and_wait(void* to, const void* from, size_t bytes);

}  // namespace cudafx::test
