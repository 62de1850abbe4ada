// Making a frame of a list of layers.
#pragma once

#include "compose/blend.h"
#include "resample/resample.h"

namespace cudafx {

struct Layer {
  Picture picture;
  Placement placement;  // within the frame
  ResampleParams resampling{};
  float opacity = 1;
  Operator op = Operator::Source;
};

// What a frame shows of an unturned placement that is moved by `x`, `y`. It may be empty.
Placement moved_into(Size frame, const Placement& placement, int64_t x, int64_t y);

// Whether nothing shows through it.
bool hides_all(const Layer& layer);

// Removes those that would add nothing to a frame. It looks at no pixels.
void remove_hidden(std::vector<Layer>& layers);

// Draws the layers, lowest first, on the sRGB colour 0xAARRGGBB or else on what the frame holds.
// Layers that replace whole chroma samples go straight into the frame, and spare the work under
// them. The rest are then blended in one pass.
void compose(Device& device, TableCache& tables, std::span<const Layer> layers,
             std::optional<uint32_t> background, const Picture& frame);

// Converts a layer for blend(), into `memory(bytes)`.
Sprite make_sprite(Device& device, TableCache& tables, const Layer& layer, const Picture& frame,
                   const std::function<uint8_t*(size_t)>& memory);

}  // namespace cudafx
