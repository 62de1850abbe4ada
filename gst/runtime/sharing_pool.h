#pragma once

#include "runtime/handles.h"

namespace cudafx::gst {

// A pool of writable buffers that share the memory of other buffers.
//
// With a plain shallow copy, the original can return to its pool while its memory is still shared.
// That pool then discards the buffer and allocates a new one. The buffers of this pool release the
// shared memory first, and the original afterwards.
class SharingPool {
 public:
  SharingPool();
  SharingPool(const SharingPool&) = delete;
  SharingPool& operator=(const SharingPool&) = delete;
  ~SharingPool();

  BufferPtr empty_buffer();
  // Returns a writable buffer with the memory of `original`, and a copy of what `also` names.
  BufferPtr share(GstBuffer* original, GstBufferCopyFlags also) {
    BufferPtr buffer = empty_buffer();
    append(buffer.get(), original, also);
    return buffer;
  }

  // Appends the memory of `original` to a buffer from this pool, and also copies what `also` names.
  static void append(GstBuffer* buffer, GstBuffer* original,
                     GstBufferCopyFlags also = GST_BUFFER_COPY_NONE);

 private:
  PoolPtr pool_;
};

}  // namespace cudafx::gst
