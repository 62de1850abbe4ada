#include "gpu/uploader.h"

#include "core/copy.h"

namespace cudafx::gst {

void Uploader::upload(Gpu& gpu, const Plane& from, const Plane& to) {
  constexpr int kPieceBytes = 4 << 20;
  const int piece_rows = ceil_div(kPieceBytes, from.row_bytes());
  if (from.height < piece_rows / 4 || to.stride < 0 || !Gpu::is_pageable(from.data))
    return gpu.transfer(from, to);

  const Plane pinned = pinned_like(from);
  for (int y = 0; y < from.height; y += piece_rows) {
    const Rect piece{0, y, from.width, lesser(piece_rows, from.height - y)};
    const std::array copy{PlaneCopy{from.crop(piece), pinned.crop(piece)}};
    copy_planes(cpu_, copy);
    gpu.transfer(pinned.crop(piece), to.crop(piece));
  }
}

Plane Uploader::pinned_like(const Plane& plane) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[used_++];
  if (const size_t bytes = static_cast<size_t>(plane.row_bytes()) * plane.height;
      block.bytes < bytes) {
    block = {Gpu::allocate_pinned(bytes), bytes};
  }
  return {block.memory.get(), plane.row_bytes(), plane.width, plane.height, plane.texel_bytes};
}

}  // namespace cudafx::gst
