// Fits a picture into a frame, and draws the borders that it leaves.
#pragma once

#include "compose/compose.h"

namespace cudafx {

enum class Fit : uint8_t {
  Stretch,
  Inside,  // letterboxed or pillarboxed
  Cover,   // cropped equally at both ends
};

// Places `from` in `frame`. `aspect` is the width over the height that it should have there.
// Borders are multiples of `block`.
Placement fit(const Rect& from, Orientation orientation, const Rect& frame, Fit how, double aspect,
              Size block);

enum class BorderStyle : uint8_t { Colour, Blur };

// BorderStyle::Blur shows an eye again, enlarged to cover its part of the frame, and blurred.
Placement border_cover(const Placement& eye, const Rect& frame);
double border_sigma(Size frame);

struct ReformatParams {
  ResampleParams resampling;
  BorderStyle border_style = BorderStyle::Colour;
  uint32_t border_colour = 0;  // 0xAARRGGBB
};

// Reformats one stream of frames on one device.
class Reformatter {
 public:
  // Draws a placement for each eye of `out`, and borders on what they leave of it.
  void run(Device& device, const Picture& in, const Picture& out, std::span<const Placement> eyes,
           const ReformatParams& params);

 private:
  Compositor borders_;
  Compositor eyes_;
};

}  // namespace cudafx
