// Composites a list of layers into a frame.
#pragma once

#include <deque>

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

// Returns the sprite of a layer, in `memory(bytes)`, and appends the item that fills its pixels.
Sprite plan_sprite(const Layer& layer, const Picture& frame,
                   const std::function<uint8_t*(size_t)>& memory, std::vector<ResampleItem>& items);

// Composites one stream of frames on one device, and keeps its plans from frame to frame.
class Compositor {
 public:
  // Draws the layers, lowest first, on the sRGB colour 0xAARRGGBB or else on what the frame holds.
  // Layers that replace whole chroma samples are drawn directly, and what they cover is not drawn.
  // The rest are then blended in one pass.
  void compose(Device& device, std::span<const Layer> layers, std::optional<uint32_t> background,
               const Picture& frame);

 private:
  using Region = std::vector<Rect>;

  void blend_layers(Device& device, std::span<const std::pair<const Layer*, Region>> layers,
                    const Picture& frame, bool uses_frame_alpha);

  Resampler direct_;
  std::deque<Resampler> sprite_batches_;
};

}  // namespace cudafx
