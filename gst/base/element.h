// The C++ side of a GstCudaFxTransform: a filter, a back end, and the way of a frame between them.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <mutex>

#include "base/backend.h"
#include "base/filter.h"

namespace cudafx::gst {

enum class BackendChoice : uint8_t { Auto, Cuda, Cpu };
enum class ActiveBackend : uint8_t { None, Cuda, Cpu };

struct BackendSettings {
  BackendChoice choice = BackendChoice::Auto;
  int device_id = -1;
  int threads = 0;
};

// The methods are GstBaseTransform's virtual functions, except that they throw.
class Element {
 public:
  Element(GstBaseTransform* self, GstBaseTransformClass* parent, std::unique_ptr<Filter> filter);

  Filter& filter() { return *filter_; }
  ActiveBackend active_backend() const { return active_backend_; }

  BackendSettings backend_settings;  // under the object lock

  void start();
  void stop();

  CapsPtr transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const;
  CapsPtr fixate_caps(GstCaps* input, GstCaps* allowed);
  void set_caps(GstCaps* input, GstCaps* output);
  void decide_allocation(GstQuery* query);
  bool propose_allocation(GstQuery* query);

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
  void interrupt(Filter::Break cause);
  bool may_forward(GstBuffer* buffer) const;
  void set_passthrough(bool wanted);
  GstFlowReturn acquire_output(BufferPtr& output);
  void render(std::span<const BufferPtr> inputs, GstBuffer* output);
  void log_steps(std::span<const std::string_view> steps);

  GstBaseTransform* self_;
  GstBaseTransformClass* parent_;
  std::unique_ptr<Filter> filter_;

  // Guards the filter and the back end against queries and events from other threads. It is never
  // held across a call to a neighbour.
  mutable std::recursive_mutex mutex_;
  std::shared_ptr<Backend> backend_;  // also under the object lock, for context queries
  std::atomic<ActiveBackend> active_backend_ = ActiveBackend::None;
  std::atomic<GstClockTime> latency_ = 0;
  bool downstream_takes_video_meta_ = false;
  std::string last_refusal_;
  std::string logged_steps_;

  // The frame between submit_input_buffer() and generate_output().
  std::vector<BufferPtr> inputs_;
  std::vector<Box> boxes_;
  Treatment treatment_ = Treatment::Separate;
};

}  // namespace cudafx::gst
