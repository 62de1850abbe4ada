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
    const bool weighs_chroma = c == kAlpha && plane > 0 && gather.to.texel_bytes == 4;
    if (format.components[c].plane != plane && !weighs_chroma) continue;
    gather.from[gather.count] = from.channel(c);
    gather.first_bits[gather.count++] = format.first_bit(c);
    if (weighs_chroma) gather.alpha_block = format.chroma_block();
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

// Both go a byte of each NV16 plane at a time. At an odd width the last luma is the packed
// format's padding, and lands in the padding of the scratch frame's aligned rows.
void run_unpacking(Cpu& cpu, const Repacking& job) {
  cpu.for_each({job.chroma.row_bytes(), job.chroma.height}, [job](int x, int y) {
    job.luma.row(y)[x] = job.packed.row(y)[2 * x + job.first_luma];
    job.chroma.row(y)[x] = job.packed.row(y)[2 * x + 1 - job.first_luma];
  });
}

void run_packing(Cpu& cpu, const Repacking& job) {
  cpu.for_each({job.chroma.row_bytes(), job.chroma.height}, [job](int x, int y) {
    job.packed.row(y)[2 * x + job.first_luma] = job.luma.row(y)[min(x, job.luma.width - 1)];
    job.packed.row(y)[2 * x + 1 - job.first_luma] = job.chroma.row(y)[x];
  });
}

}  // namespace cudafx
