// The benchmark's side of the GPU: its context, and the inputs that it makes there.
#pragma once

#include "bench/timing.h"

namespace cudafx::test {

// Fills a buffer in CUDA memory with frame `index` of a trial's noise. The noise is made on the
// device, since making and uploading it on the host takes far longer than the timed runs do.
void write_device_noise(const Trial& trial, int index, GstBuffer* buffer);
// The same frame on the host, for checking the output.
Picture device_noise_picture(const Trial& trial, int index);

// A green context, which runs kernels on only this many multiprocessors. The driver rounds the
// count up to what it can partition, and `multiprocessors` is set to that.
ContextPtr new_partial_gpu_context(int& multiprocessors);

}  // namespace cudafx::test
