// A mixer between appsrcs and an appsink, with guarded buffers on both sides.
#pragma once

#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {

struct MixInput {
  Picture picture;
  std::string settings{};  // of its pad, as "name=value"
  std::string fields{};    // added to its caps
  Padding padding = Padding::Aligned;
  bool cuda = true;               // on the GPU, and only where CUDA memory can hold the picture
  GstContext* context = nullptr;  // if not the shared one
};

class Mix {
 public:
  // Of the route, only what is downstream's counts.
  Mix(const std::string& element, std::vector<MixInput> inputs, Route route = {});

  // Input `index`'s picture, as the next frame at 30 fps.
  BufferPtr buffer_for(size_t index) const;
  // Sends a frame to each input, or the given buffers, and returns the output.
  SamplePtr step(std::vector<BufferPtr> buffers = {});
  Picture frame() { return picture_of(step()); }

  ObjectPtr<GstPad> pad(size_t index) const;
  void set(size_t index, const std::string& settings) const;
  Pipeline& pipeline() { return pipeline_; }

 private:
  CapsPtr caps_of(size_t index) const;

  std::vector<MixInput> inputs_;
  Route route_;
  Pipeline pipeline_;
  GstClockTime frames_ = 0;
};

inline Picture mix(const std::string& settings, std::vector<MixInput> inputs,
                   const std::string& out_fields = "") {
  return Mix("cudavideomixer " + settings, std::move(inputs), {.out_fields = out_fields}).frame();
}

// As a pad's settings.
std::string placed_at(const Rect& rect);

}  // namespace cudafx::test
