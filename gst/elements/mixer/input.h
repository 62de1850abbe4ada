// One sink pad of cudavideomixer.
#pragma once

#include <gst/video/video.h>

#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "compose/compose.h"
#include "meta/provenance.h"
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
  // Whether the mixer stopped while other caps than those were waiting for their first frame.
  bool take_stale_caps() { return std::exchange(has_stale_caps_, false); }
  void stop();

  // These may come from any thread. The base class picks the frames to show and drops the others
  // without a word, so each is noted as it leaves the pad's queue.
  void note(GstVideoAggregatorPad* pad, GstBuffer* buffer);
  void start_stream();
  void flush();
  // For the buffer that is now on show. Its views are left empty.
  Link link_to(const Feed& feed);

 private:
  struct Noted {
    const GstBuffer* buffer = nullptr;  // only to be compared
    SnapshotPtr snapshot;
    int caps = 0;  // how many had been announced
  };

  Feed feed(GstVideoAggregatorPad* pad);

  uint64_t serial_ = new_serial();
  std::mutex intake_mutex_;  // guards these three
  Intake intake_;
  std::deque<Noted> unshown_;
  Noted shown_;

  int caps_announced_ = 0;
  int caps_shown_ = 0;
  bool has_stale_caps_ = false;
  Video announced_;  // which the frame on show may not have yet
  GstVideoInfo described_{};
  std::shared_ptr<const Video> video_;
};

}  // namespace cudafx::gst
