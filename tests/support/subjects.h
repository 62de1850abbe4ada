// One setting of each pixel element, with its reference, for the cases that apply to them all.
#pragma once

#include "support/reference.h"

namespace cudafx::test {

inline constexpr Size kSampleSize{48, 32};

struct Subject {
  std::string element;
  std::string settings;
  // False where the element must refuse the picture.
  std::function<bool(const Picture& in)> takes;
  std::function<void(const Picture& in, const Picture& out)> check_output;

  // For an element that needs a property to go with the size, as "name=value".
  std::function<std::string(Size in)> setting_for = [](Size) { return ""; };

  std::string description(Size in = kSampleSize) const {
    return element + ' ' + settings + ' ' + setting_for(in);
  }
  // From its pad template.
  std::vector<std::string> formats() const;
  // A small picture that it takes.
  Picture sample(uint64_t seed = 1, Size size = kSampleSize) const {
    return Picture::noise(formats().front(), size, seed);
  }
};

// Fails if the plugin has a pixel element that is not among them.
std::vector<Subject> subjects();

// Runs `work` on each, naming it in any failure.
void for_each_subject(const std::function<void(const Subject&)>& work);

}  // namespace cudafx::test
