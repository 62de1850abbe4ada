// UYVY and YUY2 interleave two grids of different widths. Operations that want one grid a plane
// work on an NV16 copy.
#pragma once

#include "core/backends.h"

namespace cudafx {

void unpack_422(Device& device, const Picture& packed, const Picture& nv16);
void pack_422(Device& device, const Picture& nv16, const Picture& packed);

// Calls `work(in, out)`, by way of NV16 if the frames are packed 4:2:2. One frame given as both
// stays one frame.
template <class Work>
void with_422_unpacked(Device& device, const Picture& in, const Picture& out, const Work& work) {
  if (!in.format->is_packed_422()) return work(in, out);
  Scratch scratch(device);
  const Format& nv16 = format_named("NV16");
  const Picture planar_in = scratch.picture(nv16, in.size);
  const bool in_place = in.planes[0].data == out.planes[0].data;
  const Picture planar_out = in_place ? planar_in : scratch.picture(nv16, out.size);
  unpack_422(device, in, planar_in);
  work(planar_in, planar_out);
  pack_422(device, planar_out, out);
}

// The two layouts of one picture.
struct Repacking {
  Plane packed;
  Plane luma;
  Plane chroma;
  int first_luma = 0;  // its channel in the packed texel
};

void run_unpacking(Cpu& cpu, const Repacking& job);
void run_unpacking(Gpu& gpu, const Repacking& job);
void run_packing(Cpu& cpu, const Repacking& job);
void run_packing(Gpu& gpu, const Repacking& job);

}  // namespace cudafx
