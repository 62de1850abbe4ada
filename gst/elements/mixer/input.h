// One sink pad of cudavideomixer.
#pragma once

#include <gst/video/video.h>

#include <memory>

#include "compose/compose.h"
#include "runtime/handles.h"
#include "runtime/settings.h"
#include "runtime/video.h"

namespace cudafx::gst {

enum class SizingPolicy : uint8_t { None, KeepAspectRatio, Cover };

struct LayerSettings {
  int xpos = 0;
  int ypos = 0;
  int width = -1;
  int height = -1;
  double alpha = 1;
  Operator op = Operator::Over;
  SizingPolicy sizing_policy = SizingPolicy::None;
  int crop_left = 0;
  int crop_right = 0;
  int crop_top = 0;
  int crop_bottom = 0;
  Method method = Method::Bicubic;
};

// A pad at one moment.
struct Feed {
  ObjectPtr<GstPad> pad;
  uint64_t number = 0;
  LayerSettings settings;
  std::shared_ptr<const Video> video;  // null until it has caps, and while it is inactive
  BufferPtr buffer;                    // null if it has nothing to show
};

// All but the settings are for the aggregator's thread.
class MixerInput : public Settable<LayerSettings> {
 public:
  static GType pad_type();
  static MixerInput& of(void* pad);

  // From the lowest layer up.
  static std::vector<Feed> feeds_of(GstElement* mixer);

  // Throws if they are no video that can be mixed. Returns them as the base class is to have them:
  // with their colorimetry and the shape of their pixels spelled out in full.
  CapsPtr announce_caps(const GstCaps* caps);

 private:
  Feed feed(GstVideoAggregatorPad* pad);

  Video announced_;  // which the frame on show may not have yet
  GstVideoInfo described_{};
  std::shared_ptr<const Video> video_;
};

}  // namespace cudafx::gst
