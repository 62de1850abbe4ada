// What a camera's path is judged by.
#pragma once

#include <glib.h>

#include <algorithm>
#include <iostream>

#include "support/suite.h"

namespace cudafx::test {

// Where a window begins in each frame.
struct Course {
  std::vector<double> places;

  double speed(size_t frame) const { return places[frame] - places[frame - 1]; }
  double travel() const { return std::ranges::max(places) - std::ranges::min(places); }

  double most_change_of_speed() const {
    double most = 0;
    for (size_t i = 2; i < places.size(); ++i)
      most = std::max(most, std::abs(speed(i) - speed(i - 1)));
    return most;
  }

  // The frames in which it sets off the other way.
  std::vector<int> turns() const {
    std::vector<int> frames;
    double last = 0;
    for (size_t i = 1; i < places.size(); ++i) {
      if (speed(i) * last < 0) frames.push_back(static_cast<int>(i));
      if (speed(i) != 0) last = speed(i);
    }
    return frames;
  }

  void check_turns_apart(int frames,
                         std::source_location where = std::source_location::current()) const {
    const std::vector<int> all = turns();
    for (size_t i = 1; i < all.size(); ++i)
      check({all[i] - all[i - 1] >= frames, where}, "it turns at ", all[i - 1], " and ", all[i]);
  }
};

// For the manual.
template <class... Parts>
void show_figure(const Parts&... parts) {
  if (g_getenv("CUDAFX_SHOW_FIGURES") != nullptr)
    std::cout << "\n  " << concat(parts...) << std::flush;
}

}  // namespace cudafx::test
