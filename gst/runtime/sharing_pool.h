#pragma once

#include "runtime/handles.h"

namespace cudafx::gst {

// Writable buffers that share other buffers' pixels.
//
// A plain shallow copy lets its original go back to the pool while the memory is still shared, and
// the pool then discards it and allocates anew. These let go of the memory first.
class SharingPool {
 public:
  SharingPool();
  SharingPool(const SharingPool&) = delete;
  SharingPool& operator=(const SharingPool&) = delete;
  ~SharingPool();

  BufferPtr empty_buffer();

  // Adds the memory of `original`, and what `also` names, to a buffer from such a pool.
  static void append(GstBuffer* buffer, GstBuffer* original,
                     GstBufferCopyFlags also = GST_BUFFER_COPY_NONE);

 private:
  PoolPtr pool_;
};

}  // namespace cudafx::gst
