// Buffers whose rows and planes lie inside borders of a known byte, so that a stray read spoils
// the picture and a stray write is seen.
#pragma once

#include "support/gpu.h"
#include "support/picture.h"

namespace cudafx::test {

enum class Padding : uint8_t {
  Aligned,   // strides and offsets that suit the widest accesses
  Awkward,   // odd ones
  BottomUp,  // negative strides
};

// If `context` is null, in system memory, which may be pinned.
BufferPtr new_guarded_buffer(const Picture& shape, Padding padding, GstContext* context,
                             bool pinned = false);
PoolPtr new_guarded_pool(Padding padding, GstContext* context, bool pinned);

// Does nothing to a buffer that is not guarded.
void check_guards(GstBuffer* buffer, const Picture& shape);

}  // namespace cudafx::test
