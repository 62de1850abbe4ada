// The C++ side of a GstCudaFxTransform: a filter, a back end, and the way of a frame between them.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <optional>

#include "runtime/allocation.h"
#include "transform/renderer.h"

namespace cudafx::gst {

enum class BackendChoice : uint8_t { Auto, Cuda, Cpu };
enum class ActiveBackend : uint8_t { None, Cuda, Cpu };

struct BackendSettings {
  BackendChoice choice = BackendChoice::Auto;
  int device_id = -1;
  int threads = 0;
};

// The methods are GstBaseTransform's virtual functions, except that they throw.
//
// The sink pad's stream lock guards all that isn't marked otherwise. Other threads never wait for
// it: they take the plan and the back end, and use only what is const in them.
class Element {
 public:
  Element(GstBaseTransform* self, GstBaseTransformClass* parent, std::unique_ptr<Filter> filter,
          bool passes_overlays);

  Filter& filter() { return *filter_; }
  ActiveBackend active_backend() const { return active_backend_; }

  BackendSettings backend_settings;  // under the object lock

  void start();
  void stop();
  // From any thread: ends the work on the current frame, and on any other until a flush or a start.
  void cancel() { cancelled_ = true; }

  CapsPtr transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const;
  CapsPtr fixate_caps(GstCaps* input, GstCaps* allowed);
  void set_caps(GstCaps* input, GstCaps* output);
  void decide_allocation(GstQuery* query);
  bool propose_allocation(GstQuery* decided, GstQuery* query);

  GstFlowReturn submit_input_buffer(bool is_discont, BufferPtr buffer);
  GstFlowReturn generate_output(GstBuffer** output);

  bool sink_event(MiniObjectPtr<GstEvent> event);
  bool src_event(MiniObjectPtr<GstEvent> event);
  bool query(GstPadDirection direction, GstQuery* query);

 private:
  std::unique_ptr<Backend> open_backend();
  void set_backend(std::unique_ptr<Backend> backend);
  // The sink pad opens before start() has run, which matters if upstream is already playing.
  bool has_started() const { return active_backend_ != ActiveBackend::None; }
  bool offers_cuda_memory() const;

  void latch_settings();
  void set_plan(Plan plan);
  void renew_plan();
  void interrupt(Filter::Break cause);
  void post_warnings();
  void post_latency_if_changed();
  GstFlowReturn refusal() const;
  bool may_forward(GstBuffer* buffer) const;
  bool prepare_route(Task& task);
  void navigate(MiniObjectPtr<GstEvent>& event) const;

  GstBaseTransform* self_;
  GstBaseTransformClass* parent_;
  std::unique_ptr<Filter> filter_;
  bool passes_overlays_;

  // Changed under the object lock too.
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const Plan> plan_;

  std::atomic<ActiveBackend> active_backend_ = ActiveBackend::None;
  std::atomic<GstClockTime> latency_ = 0;
  CancelFlag cancelled_ = false;

  bool plan_is_stale_ = false;
  std::optional<Renderer> renderer_;
  Bundler bundler_;
  Demands downstream_;
  std::string last_refusal_;
  std::optional<Task> task_;  // between submit_input_buffer() and generate_output()
};

}  // namespace cudafx::gst
