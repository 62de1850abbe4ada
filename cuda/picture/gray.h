#pragma once

#include "picture/picture.h"

namespace cudafx {

// Reads any picture as 8-bit gray, by line and by position along the line. The lines are the
// picture's rows, or its columns if `vertical` is set.
class GrayView {
 public:
  GrayView(const Picture& picture, bool vertical) : is_rgb_(picture.format->model == Model::Rgb) {
    for (int c = 0; c < (is_rgb_ ? 3 : 1); ++c) {
      const auto [plane, first_bit, depth] = picture.channel(c);
      const int lowest = first_bit + depth - 8;
      tops_[c] = {plane.data + lowest / 8, vertical ? plane.stride : plane.texel_bytes,
                  vertical ? plane.texel_bytes : plane.stride};
      shift_ = lowest % 8;
    }
  }

  // Returns `work(read)`, where `read(x, line)` is at() specialised for the format. It has no
  // branch, so a GPU can keep many of its loads in flight.
  template <class Work>
  constexpr int with_reader(const Work& work) const {
    if (is_rgb_) return shift_ == 0 ? reading<true, false>(work) : reading<true, true>(work);
    return shift_ == 0 ? reading<false, false>(work) : reading<false, true>(work);
  }

  constexpr int at(int x, int line) const {
    return with_reader([&](const auto& read) { return read(x, line); });
  }

 private:
  template <bool kIsRgb, bool kShifts, class Work>
  constexpr int reading(const Work& work) const {
    return work([this](int x, int line) {
      const auto top_bits = [&](int c) -> uint32_t {
        const uint8_t* bytes = tops_[c].first + x * tops_[c].along + line * tops_[c].between_lines;
        return kShifts ? read_bytes(bytes, 2) >> shift_ & 0xFF : bytes[0];
      };
      return static_cast<int>(kIsRgb ? (299 * top_bits(0) + 587 * top_bits(1) + 114 * top_bits(2)) /
                                           1000
                                     : top_bits(0));
    });
  }

  // The address of a channel's top 8 bits in the first pixel, and the strides to the others.
  struct Top {
    const uint8_t* first;
    ptrdiff_t along;
    ptrdiff_t between_lines;
  };

  std::array<Top, 3> tops_{};
  int shift_ = 0;
  bool is_rgb_;
};

}  // namespace cudafx
