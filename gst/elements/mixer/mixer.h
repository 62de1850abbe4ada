// The C++ side of cudavideomixer: a back end, and the way of a frame through it.
#pragma once

#include "elements/mixer/layout.h"
#include "meta/box_mover.h"
#include "runtime/backend_choice.h"
#include "runtime/report.h"

namespace cudafx::gst {

// The methods are GstVideoAggregator's virtual functions, except that they throw. They are for the
// aggregator's thread, or for when it has none, unless they are const.
class Mixer : public Settable<MixerSettings> {
 public:
  explicit Mixer(GstAggregator* self) : self_(self), backend_choice_(element()) {}

  BackendChoice& backend_choice() { return backend_choice_; }
  // For any thread: set, it ends the work on the current frame.
  CancelFlag& cancelled() { return cancelled_; }

  void start();
  void stop();

  CapsPtr sink_caps(GstPad* pad) const;
  // Those of them within `filter` that are interlaced as the mix is.
  CapsPtr caps_to_offer(GstPad* pad, GstCaps* filter);
  CapsPtr choose_caps(GstCaps* allowed);
  void decide_allocation(GstQuery* query);
  void propose_allocation(GstQuery* query);
  void keep_position();
  GstFlowReturn create_output_buffer(GstBuffer** output);
  GstFlowReturn aggregate_frames(GstBuffer* output);

  // Lets go of the input buffers that queued work is reading.
  void drain() { backend_->drain(); }
  bool answer_context(GstQuery* query) const;
  // Sends a pointer's event to the highest layer under it.
  bool navigate(MiniObjectPtr<GstEvent> event, Point point) const;

 private:
  struct Shown {
    std::vector<ObjectPtr<GstPad>> pads;  // by view
    CoordinateMap map;
  };

  GstElement* element() const { return GST_ELEMENT_CAST(self_); }
  void set_backend(std::shared_ptr<Backend> backend);
  void draw(Device& device, std::vector<Layer>& layers, const Picture& frame);
  Layer checker_for(Device& device, const Picture& frame);

  GstAggregator* self_;
  BackendChoice backend_choice_;
  CancelFlag cancelled_ = false;

  // Changed under the object lock too.
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Shown> shown_;

  std::atomic<bool> has_warned_of_interlacing_ = false;

  Plan plan_;  // of the output; it has a map only while overlays are moved
  BoxMover box_mover_;
  bool has_had_input_ = false;
  GstClockTime empty_until_ = 0;  // the end of the frames that went out before any input came
  TableCache tables_;
  ReusableMemory checker_memory_;
  Picture checker_;  // a pixel for each square
  StepLog step_log_;
};

}  // namespace cudafx::gst
