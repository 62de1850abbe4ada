// The stage that unpacks and packs awkward formats. A filter that works plane by plane can't take
// packed 4:2:2 or packed 10-bit RGB, nor premultiply by another plane's alpha. It then runs on a
// copy in a working_format().
#pragma once

#include "core/backends.h"
#include "picture/picture.h"
#include "picture/scratch.h"

namespace cudafx {

// Converts exactly between a format and its working_format(), in either direction.
void repack(Device& device, const Picture& from, const Picture& to);

// Calls `work(in, out)`, in the working format. Work in place stays in place.
template <class Work>
void in_working_format(Device& device, const Picture& in, const Picture& out, bool premultiply,
                       const Work& work) {
  const Format* format = working_format(*in.format, premultiply);
  if (format == nullptr) return work(in, out);
  Scratch scratch(device);
  const Picture working_in = scratch_picture(scratch, in, *format, in.size);
  const bool in_place = in.planes[0].data == out.planes[0].data;
  const Picture working_out =
      in_place ? working_in : scratch_picture(scratch, out, *format, out.size);
  repack(device, in, working_in);
  work(working_in, working_out);
  repack(device, working_out, out);
}

// A for_each functor that assembles the texels of a plane from channels.
struct GatherTexels {
  Plane to;
  int count = 0;
  std::array<Channel, 4> from{};
  std::array<int, 4> first_bits{};
  Size alpha_block{1, 1};  // if larger, the last channel is the alpha of the pixels under a texel

  constexpr void operator()(int x, int y) const {
    uint32_t texel = 0;
    for (int i = 0; i < count; ++i) {
      // The mean alpha rounds up, so that a barely visible pixel keeps some weight.
      const bool is_mean = i + 1 == count && alpha_block.width > 1;
      texel |= (is_mean ? (from[i].fourfold_mean(x, y, alpha_block) + 3) / 4 : from[i].at(x, y))
               << first_bits[i];
    }
    write_bytes(to.texel(x, y), texel, to.texel_bytes);
  }
};

// Packed 4:2:2 is common enough for loops of its own. These are the two layouts of one picture.
struct Repacking {
  Plane packed;
  Plane luma;
  Plane chroma;
  int first_luma = 0;  // its channel in the packed texel
};

void run_unpacking(Cpu& cpu, const Repacking& params);
void run_unpacking(Gpu& gpu, const Repacking& params);
void run_packing(Cpu& cpu, const Repacking& params);
void run_packing(Gpu& gpu, const Repacking& params);

}  // namespace cudafx
