// Works out where cudavideomixer puts its inputs, and which output caps that takes.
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

// Returns the input that the output's format and colorimetry follow: the lowest-numbered one that
// is not gray, or else the lowest-numbered one with caps, or else null.
const VideoCaps* reference_video_of(std::span<const PadState> inputs);

// Fixates the output caps. `plan.in` is the input that they should resemble.
void negotiate_mix(const MixerSettings& settings, std::span<const PadState> inputs, Plan& plan,
                   GstStructure* out);

// Returns a layer for each eye of each pad that has a buffer. The pictures have no planes yet, and
// a placement's view is an index into `inputs`.
std::vector<Layer> lay_out(const MixerSettings& settings, std::span<const PadState> inputs,
                           const VideoCaps& out);

}  // namespace cudafx::gst
