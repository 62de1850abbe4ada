// A picture's gray in a few thousand cells, for the host to look at. It is the same from both back
// ends.
#pragma once

#include <optional>

#include "core/backends.h"
#include "picture/gray.h"

namespace cudafx {

// Its lines run along the direction in which the window moves.
struct Thumbnail {
  static constexpr int kLength = 96;
  static constexpr int kLines = 54;

  std::array<std::array<uint8_t, kLength>, kLines> cells;
};

// A thumbnail that may still be in the making. It has memory of the device, and so must go first.
class PendingThumbnail {
 public:
  void start(Device& device, const Picture& picture, bool vertical);
  // Waits for it, but for none of the work that was queued after it.
  const Thumbnail& get() const;

 private:
  Thumbnail on_host_{};
  Memory pinned_;
  std::optional<Event> made_;
  bool is_on_gpu_ = false;
};

struct AverageCell {
  static constexpr int kSamples = 6;  // each way
  GrayView gray;
  Size size;  // by place and line
  Thumbnail* thumbnail;

  CUDAFX_PORTABLE void operator()(int x, int line) const {
    const auto sample = [](int cell, int index, int cells, int length) {
      return (2 * (cell * kSamples + index) + 1) * length / (2 * cells * kSamples);
    };
    const int sum = gray.with_reader([&](const auto& at) {
      int total = 0;
      CUDAFX_UNROLL
      for (int down = 0; down < kSamples; ++down) {
        const int y = sample(line, down, Thumbnail::kLines, size.height);
        CUDAFX_UNROLL
        for (int i = 0; i < kSamples; ++i)
          total += at(sample(x, i, Thumbnail::kLength, size.width), y);
      }
      return total;
    });
    thumbnail->cells[line][x] = static_cast<uint8_t>(sum / (kSamples * kSamples));
  }
};

}  // namespace cudafx
