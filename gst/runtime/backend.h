// Getting frames to a device and back. Filters know nothing of this.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/device.h"
#include "runtime/handles.h"
#include "runtime/mapping.h"

namespace cudafx::gst {

struct FrameWork {
  std::function<void(Device&, std::span<Picture> inputs, const Picture& output)> run;
  bool is_single_pass = false;  // as Filter::is_single_pass()
};

enum class PoolRole : uint8_t {
  Offered,  // downstream's own
  Output,   // ours, and its buffers go downstream
  Input,    // ours, and they don't
};

// One element's back end, from start to stop. Only the const members are for any thread.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual bool is_gpu() const = 0;

  // Runs `work` on the views as frames in the device's memory. Without inputs, it runs in place on
  // the output. On return, the output may be pushed and the inputs released.
  virtual void run(std::span<const View> inputs, const View& output, const FrameWork& work) = 0;

  // Runs `work` that only reads a little of a view. Memory of the host stays there.
  virtual void look(const View& input, const PictureWork& work) = 0;

  // What the last run() did, by name.
  virtual std::span<const std::string_view> trace() = 0;

  // For any other use of the device, or of memory that it allocated.
  virtual void use_device(const std::function<void(Device&)>& work) = 0;
  virtual void look_at_device(const std::function<void(const Device&)>& work) const = 0;

  // Waits for queued work, and lets go of the buffers that it was reading.
  virtual void drain() {}

  // How many input buffers run() may keep after it returns.
  virtual guint buffers_held() const { return 0; }

  // Whether output for `video` should go into this pool of downstream's.
  virtual bool can_use(GstBufferPool* /*pool*/, const Video& /*video*/) const { return true; }
  // An unconfigured pool of the memory that suits this back end best.
  virtual PoolPtr new_pool(const Video& video) = 0;
  // Takes note of how downstream has configured the pool that it offers, which may be null.
  virtual void learn_from(GstBufferPool* /*offered*/) {}
  // Adds what a pool needs to its configuration.
  virtual void configure(GstStructure* /*config*/, const Video& /*video*/, PoolRole /*role*/) {}

  // Answers a context query, if it is for this back end's context.
  virtual bool answer(GstQuery* /*query*/) const { return false; }
};

std::unique_ptr<Backend> open_cpu_backend(int threads, const CancelFlag& cancelled);

// The rest has a second definition, for builds without CUDA.

// Throws, with the cause, if the device is of no use. The threads copy pageable memory.
std::unique_ptr<Backend> open_cuda_backend(GstElement* element, int device_id, int threads,
                                           const CancelFlag& cancelled);

// To be called from GstElement::set_context, which is how a search for a context gets its answer.
void offer_cuda_context(GstElement* element, GstContext* context);

// The strides and offsets that CUDA memory was allocated with, or null for any other memory.
const GstVideoInfo* cuda_memory_layout(GstMemory* memory);

}  // namespace cudafx::gst
