// The properties of cudablur and cudaredact, which differ only in their defaults.
#pragma once

#include "elements/regions.h"
#include "redact/redact.h"
#include "runtime/property.h"

namespace cudafx::gst {

enum class Area : uint8_t { Auto, Frame, Regions, Background };
enum class MaskSource : uint8_t { None, Segmentation, Alpha };

struct BlurSettings {
  double sigma = 2;
  int radius = 0;
  AlphaMode alpha_mode = AlphaMode::Weighted;
  Area area = Area::Auto;
  std::string zones{};
  std::string polygons{};
  std::string zone_size{};
  std::string labels{};
  double min_confidence = 0;
  MaskSource mask = MaskSource::None;
  double margin = 0.1;
  int feather = 0;
  int hold = 0;
  int64_t hold_time = -1;
  int look_ahead = 0;
  bool predict = false;
  Style style = Style::Gaussian;
  Shape shape = Shape::Rectangle;
  double strength = 0.08;
  uint32_t fill_color = 0xFF000000;
};

std::vector<Property> blur_properties(const BlurSettings& defaults);

}  // namespace cudafx::gst
