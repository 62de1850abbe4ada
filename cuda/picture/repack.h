// Filters that go plane by plane can't take every format as it is, and work on a copy of those.
#pragma once

#include "core/backends.h"
#include "picture/picture.h"
#include "picture/scratch.h"

namespace cudafx {

// Between a format and its working_format(), either way. Exact.
void repack(Device& device, const Picture& from, const Picture& to);

// Calls `work(in, out)`, in the working format. One picture given as both stays one picture.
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

// Makes the texels of a plane from channels.
struct GatherTexels {
  Plane to;
  int count = 0;
  std::array<Channel, 4> from{};
  std::array<int, 4> first_bits{};
  Size alpha_block{1, 1};  // if larger, the last channel is the alpha of the pixels under a texel

  constexpr void operator()(int x, int y) const {
    uint32_t texel = 0;
    for (int i = 0; i < count; ++i) {
      // Rounded up, so that what shows at all has some weight.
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

void run_unpacking(Cpu& cpu, const Repacking& job);
void run_unpacking(Gpu& gpu, const Repacking& job);
void run_packing(Cpu& cpu, const Repacking& job);
void run_packing(Gpu& gpu, const Repacking& job);

}  // namespace cudafx
