#include "picture/repack.h"

namespace cudafx {
namespace {

Repacking repacking(const Picture& packed, const Picture& nv16) {
  return {packed.planes[0], nv16.planes[0], nv16.planes[1], packed.format->components[0].channel};
}

GatherTexels gathering(const Picture& from, const Picture& to, int plane) {
  const Format& format = *to.format;
  GatherTexels gather{to.planes[plane]};
  for (int c = 0; c < 4; ++c) {
    const bool holds_alpha = c == kAlpha && plane > 0 && gather.to.texel_bytes == 4;
    if (format.components[c].plane != plane && !holds_alpha) continue;
    gather.from[gather.count] = from.channel(c);
    gather.first_bits[gather.count++] = format.first_bit(c);
    if (holds_alpha) gather.alpha_block = format.chroma_block();
  }
  return gather;
}

}  // namespace

void repack(Device& device, const Picture& from, const Picture& to) {
  const TraceScope trace(device, "repack");
  on_backend(device, [&](auto& backend) {
    if (from.format->is_packed_422()) return run_unpacking(backend, repacking(from, to));
    if (to.format->is_packed_422()) return run_packing(backend, repacking(to, from));
    for_each_field(from, to, [&](const Picture& in, const Picture& out) {
      for (int p = 0; p < out.plane_count(); ++p)
        backend.for_each(out.planes[p].size(), gathering(in, out, p));
    });
  });
}

// Both loops move one byte of each NV16 plane at a time. At an odd width the last luma is the
// packed format's padding, and lands in the padding of the scratch frame's aligned rows.
void run_unpacking(Cpu& cpu, const Repacking& params) {
  cpu.for_each({params.chroma.row_bytes(), params.chroma.height}, [params](int x, int y) {
    params.luma.row(y)[x] = params.packed.row(y)[2 * x + params.first_luma];
    params.chroma.row(y)[x] = params.packed.row(y)[2 * x + 1 - params.first_luma];
  });
}

void run_packing(Cpu& cpu, const Repacking& params) {
  cpu.for_each({params.chroma.row_bytes(), params.chroma.height}, [params](int x, int y) {
    params.packed.row(y)[2 * x + params.first_luma] =
        params.luma.row(y)[min(x, params.luma.width - 1)];
    params.packed.row(y)[2 * x + 1 - params.first_luma] = params.chroma.row(y)[x];
  });
}

}  // namespace cudafx
