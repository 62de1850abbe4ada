#pragma once

#include "base/handles.h"

namespace cudafx::gst {

// Writable buffers around another buffer's pixels and metadata.
//
// A plain shallow copy lets its original go back to the pool while the memory is still shared, and
// the pool then discards it and allocates anew. A shell lets go of the memory first.
class Shells {
 public:
  Shells();
  Shells(const Shells&) = delete;
  Shells& operator=(const Shells&) = delete;
  ~Shells();

  BufferPtr wrap(GstBuffer* original);

 private:
  PoolPtr pool_;
};

}  // namespace cudafx::gst
