#pragma once

#include "picture/picture.h"

namespace cudafx {

// The picture's gray values, by place and line: its rows, or if `vertical` its columns.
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

  constexpr int at(int x, int line) const {
    const auto top_bits = [&](int c) {
      const uint8_t* bytes = tops_[c].first + x * tops_[c].along + line * tops_[c].between_lines;
      return shift_ == 0 ? bytes[0] : read_bytes(bytes, 2) >> shift_ & 0xFF;
    };
    return static_cast<int>(
        is_rgb_ ? (299 * top_bits(0) + 587 * top_bits(1) + 114 * top_bits(2)) / 1000 : top_bits(0));
  }

 private:
  // Where a channel's top 8 bits start.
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
