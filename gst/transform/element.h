// The C++ side of a GstCudaFxTransform: a filter, a back end, and the way of a frame between them.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <optional>

#include "runtime/allocation.h"
#include "runtime/backend_selector.h"
#include "transform/frame_queue.h"
#include "transform/latency_estimator.h"

namespace cudafx::gst {

// The methods are GstBaseTransform's virtual functions, except that they throw.
//
// The sink pad's stream lock guards all that isn't marked otherwise. Other threads never wait for
// it: they take the plan and the back end, and use only what is const in them.
class Element {
 public:
  Element(GstBaseTransform* self, GstBaseTransformClass* parent, std::unique_ptr<Filter> filter,
          OverlayPolicy overlays);

  PropertyOwner& settings() { return dynamic_cast<PropertyOwner&>(*filter_); }
  BackendSelector& backend_selector() { return backend_selector_; }

  void start();
  void stop();
  // From any thread: ends the work on the current frame, and on any other until a flush or a start.
  void cancel() { cancelled_ = true; }

  CapsPtr transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const;
  CapsPtr fixate_caps(GstCaps* input, GstCaps* allowed);
  void set_caps(GstCaps* input, GstCaps* output);
  void decide_allocation(GstQuery* query);
  bool propose_allocation(GstQuery* decided, GstQuery* query);

  GstFlowReturn submit_input_buffer(BufferPtr buffer);
  GstFlowReturn generate_output(GstBuffer** output);

  bool sink_event(MiniObjectPtr<GstEvent> event);
  bool src_event(MiniObjectPtr<GstEvent> event);
  bool query(GstPadDirection direction, GstQuery* query);

 private:
  void set_backend(std::unique_ptr<Backend> backend);
  // The sink pad opens before start() has run, which matters if upstream is already playing.
  bool has_started() const { return backend_selector_.has_started(); }

  void latch_settings();
  void set_plan(Plan plan);
  void renew_plan();
  void reset(Filter::ResetCause cause);
  void post_warnings();
  void post_latency_if_changed();
  GstFlowReturn refusal() const;
  bool may_forward(GstBuffer* buffer) const;
  bool reconfigure();
  bool prepare_for(GstBuffer* buffer);
  bool prepare_route(PendingFrame& frame);
  GstFlowReturn finish_oldest(BufferPtr& output);
  void push_waiting();
  bool ends_waiting(GstEvent* event) const;
  void put_caps_in_line(EventPtr event);
  bool pass_on(EventPtr event);
  bool pass_on_from_line(std::vector<EventPtr> events);
  void navigate(MiniObjectPtr<GstEvent>& event) const;

  GstBaseTransform* self_;
  GstBaseTransformClass* parent_;
  std::unique_ptr<Filter> filter_;
  OverlayPolicy overlays_;
  BackendSelector backend_selector_;

  // Changed under the object lock too.
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Plan> plan_;

  std::atomic<GstClockTime> latency_ = 0;
  CancelFlag cancelled_ = false;

  bool plan_is_stale_ = false;
  std::unique_ptr<Renderer> renderer_;
  Bundler bundler_;
  DownstreamAllocation downstream_;
  std::string last_refusal_;
  FrameQueue waiting_;
  LatencyEstimator latency_estimator_;
  // While new caps wait in line, the sink pad has them already but the parent must not use them.
  int caps_in_line_ = 0;
  CapsPtr caps_in_force_;
  Plan plan_of_arrivals_;
  uint64_t arrivals_ = 0;
};

}  // namespace cudafx::gst
