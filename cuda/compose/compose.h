// Composites a list of layers into a frame.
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

// Moves an unrotated placement by `x`, `y`, and clips it to the frame. The result may be empty.
Placement moved_into(Size frame, const Placement& placement, int64_t x, int64_t y);

// Whether nothing under the layer shows through it.
bool hides_all(const Layer& layer);

// Occlusion culling: removes the layers that would not show. It reads no pixels.
void remove_hidden(std::vector<Layer>& layers);

// Draws the layers, lowest first, on the sRGB colour 0xAARRGGBB or else on what the frame holds.
// Layers that replace whole chroma samples are drawn directly, and what they cover is not drawn.
// The rest are then blended in one pass.
void compose(Device& device, TableCache& tables, std::span<const Layer> layers,
             std::optional<uint32_t> background, const Picture& frame);

// Converts a layer for blend(), into `memory(bytes)`.
Sprite make_sprite(Device& device, TableCache& tables, const Layer& layer, const Picture& frame,
                   const std::function<uint8_t*(size_t)>& memory);

}  // namespace cudafx
