#include "picture/packed422.h"

namespace cudafx {
namespace {

Repacking repacking(const Picture& packed, const Picture& nv16) {
  return {packed.planes[0], nv16.planes[0], nv16.planes[1], packed.format->components[0].channel};
}

}  // namespace

void unpack_422(Device& device, const Picture& packed, const Picture& nv16) {
  const TraceScope trace(device, "unpack 4:2:2");
  on_backend(device, [&](auto& backend) { run_unpacking(backend, repacking(packed, nv16)); });
}

void pack_422(Device& device, const Picture& nv16, const Picture& packed) {
  const TraceScope trace(device, "pack 4:2:2");
  on_backend(device, [&](auto& backend) { run_packing(backend, repacking(packed, nv16)); });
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
    job.packed.row(y)[2 * x + job.first_luma] = job.luma.row(y)[lesser(x, job.luma.width - 1)];
    job.packed.row(y)[2 * x + 1 - job.first_luma] = job.chroma.row(y)[x];
  });
}

}  // namespace cudafx
