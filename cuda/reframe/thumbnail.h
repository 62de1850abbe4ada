// A gray thumbnail of a few thousand cells, which is all that the host sees of a frame. Both back
// ends make the same one.
#pragma once

#include <optional>

#include "core/backends.h"
#include "picture/gray.h"

namespace cudafx::detail::reframe {

// The window moves along its rows, so the picture is transposed if the window moves vertically.
struct Thumbnail {
  static constexpr int kWidth = 96;
  static constexpr int kHeight = 54;

  std::array<std::array<uint8_t, kWidth>, kHeight> cells;
};

// A thumbnail that the device may still be making. It owns pinned memory, so it must be destroyed
// before the device.
class PendingThumbnail {
 public:
  void start(Device& device, const Picture& picture, bool vertical);
  // Waits for the thumbnail, but for none of the work that was queued after it.
  const Thumbnail& get() const;

 private:
  Thumbnail on_host_{};
  Memory pinned_;
  std::optional<Event> ready_;
  bool is_on_gpu_ = false;
};

// Estimates the mean gray of one cell from a regular grid of its pixels.
struct AverageCell {
  static constexpr int kSamples = 6;  // each way
  GrayView gray;
  Size size;  // of the picture, transposed as the thumbnail is
  Thumbnail* thumbnail;

  CUDAFX_PORTABLE void operator()(int x, int y) const {
    const auto sample = [](int cell, int index, int cells, int length) {
      return (2 * (cell * kSamples + index) + 1) * length / (2 * cells * kSamples);
    };
    const int sum = gray.with_reader([&](const auto& at) {
      int total = 0;
      CUDAFX_UNROLL
      for (int j = 0; j < kSamples; ++j) {
        const int pixel_y = sample(y, j, Thumbnail::kHeight, size.height);
        CUDAFX_UNROLL
        for (int i = 0; i < kSamples; ++i)
          total += at(sample(x, i, Thumbnail::kWidth, size.width), pixel_y);
      }
      return total;
    });
    thumbnail->cells[y][x] = static_cast<uint8_t>(sum / (kSamples * kSamples));
  }
};

}  // namespace cudafx::detail::reframe
