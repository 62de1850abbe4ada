// Where cudavideomixer puts its inputs, and what frame that takes.
#pragma once

#include "elements/mixer/input.h"
#include "runtime/plan.h"

namespace cudafx::gst {

enum class Background : uint8_t { Checker, Black, White, Transparent };
enum class MixerLayout : uint8_t { Manual, Grid };

struct MixerSettings {
  Background background = Background::Black;
  MixerLayout layout = MixerLayout::Manual;
  int columns = 0;
  bool ignore_inactive_pads = false;
  bool zero_size_is_unscaled = true;
};

// What the output's format and colour go by: the lowest-numbered that has colour, or else that has
// caps, or null.
const Video* model_video_of(std::span<const Feed> feeds);

// Fixes the output's caps, for a plan whose input is the video that they are to be like.
void negotiate_mix(const MixerSettings& settings, std::span<const Feed> feeds, Plan& plan,
                   GstStructure* out);

// A layer for each eye of each feed with a buffer. Their pictures have no planes yet, and their
// placements' views are indices of feeds.
std::vector<Layer> lay_out(const MixerSettings& settings, std::span<const Feed> feeds,
                           const Video& out);

}  // namespace cudafx::gst
