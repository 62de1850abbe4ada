// The C++ side of cudavideomixer, which negotiates the output and composes each frame.
#pragma once

#include "elements/mixer/layout.h"
#include "meta/box_mover.h"
#include "runtime/backend_selector.h"
#include "runtime/report.h"

namespace cudafx::gst {

// The methods implement GstVideoAggregator's virtual functions, but report errors by throwing.
// Const methods are thread-safe. The others run on the aggregator's thread, or while it is stopped.
class Mixer : public SettingsStore<MixerSettings> {
 public:
  explicit Mixer(GstAggregator* self) : self_(self), backend_selector_(element()) {}

  BackendSelector& backend_selector() { return backend_selector_; }
  // Any thread may set this flag to abandon the current frame.
  CancelFlag& cancelled() { return cancelled_; }

  void start();
  void stop();

  CapsPtr sink_caps(GstPad* pad) const;
  // Returns the sink caps that intersect `filter` and match the interlacing of the mix.
  CapsPtr caps_to_offer(GstPad* pad, GstCaps* filter);
  CapsPtr choose_caps(GstCaps* allowed);
  void decide_allocation(GstQuery* query);
  void propose_allocation(GstQuery* query);
  void keep_position();
  GstFlowReturn create_output_buffer(GstBuffer** output);
  GstFlowReturn aggregate_frames(GstBuffer* output);

  // Waits for queued work, and releases the input buffers that it was reading.
  void drain() { backend_->drain(); }
  bool answer_context(GstQuery* query) const;
  // Sends a pointer event to the highest layer under the pointer.
  bool navigate(MiniObjectPtr<GstEvent> event, Point point) const;

 private:
  struct VisibleLayers {
    std::vector<ObjectPtr<GstPad>> pads;  // The pads are indexed by view.
    CoordinateMap map;
  };

  GstElement* element() const { return GST_ELEMENT_CAST(self_); }
  void set_backend(std::shared_ptr<Backend> backend);
  void draw(Device& device, std::vector<Layer>& layers, const Picture& frame);
  Layer checker_for(Device& device, const Picture& frame);

  GstAggregator* self_;
  BackendSelector backend_selector_;
  CancelFlag cancelled_ = false;

  // These are written under the object lock, so that other threads can copy them.
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const VisibleLayers> shown_;

  std::atomic<bool> has_warned_of_interlacing_ = false;

  Plan plan_;  // The plan describes the output. Its map is set only while overlays are moved.
  BoxMover box_mover_;
  bool has_had_input_ = false;
  // The frames that were pushed before any input arrived end at this time.
  GstClockTime empty_until_ = 0;
  TableCache tables_;
  ReusableMemory checker_memory_;
  Picture checker_;  // The checker pattern has one pixel for each square.
  StepLog step_log_;
};

}  // namespace cudafx::gst
