// The benchmark's own CUDA calls, apart from GStreamer's headers. The context must be current.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cudafx::test {

// Filled with noise, since zeros can move faster than data.
std::shared_ptr<uint8_t> allocate_on_gpu(size_t bytes);
std::shared_ptr<uint8_t> allocate_pinned(size_t bytes);

void queue_copy_kernel(uint8_t* to, const uint8_t* from, size_t bytes);
void queue_copy_2d(uint8_t* to, size_t to_stride, const uint8_t* from, size_t row_bytes,
                   size_t rows);
void write_to_gpu(void* to, const void* from, size_t bytes);

}  // namespace cudafx::test
