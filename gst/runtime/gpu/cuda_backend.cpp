// Memory of our own context is used where it lies. So is pinned memory, for work that goes over it
// once: the bus then carries input and output together. All else is staged through scratch frames.

#include <gst/cuda/gstcudabufferpool.h>

#include <algorithm>
#include <list>

#include "runtime/backend.h"
#include "runtime/gpu/held_inputs.h"
#include "runtime/gpu/pinned.h"
#include "runtime/gpu/streams.h"
#include "runtime/gpu/uploader.h"
#include "runtime/report.h"

namespace cudafx::gst {
namespace {

// A view, mapped on the GPU if it is in CUDA memory of any context, and else on the host.
struct Access {
  Access(const View& view, GstMapFlags flags) : Access(view, Layout(view), flags) {}

  GstBuffer* buffer;
  GstCudaMemory* memory;
  bool written_by_host;  // if so, mapping has just queued its upload
  // Asked before mapping: whoever waits for the memory clears its flag first, and mapping waits
  // with them.
  bool was_being_written;
  Mapping mapping;

 private:
  static GstCudaMemory* cuda_memory_in(const Layout& layout) {
    GstMemory* sole = layout.sole_memory();
    return gst_is_cuda_memory(sole) ? GST_CUDA_MEMORY_CAST(sole) : nullptr;
  }

  Access(const View& view, const Layout& layout, GstMapFlags flags)
      : buffer(view.buffer),
        memory(cuda_memory_in(layout)),
        written_by_host(memory != nullptr &&
                        GST_MEMORY_FLAG_IS_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD)),
        was_being_written(memory != nullptr && is_being_written(memory)),
        mapping(layout, memory != nullptr ? combine(flags, GST_MAP_CUDA) : flags) {}
};

// Whether this is host memory that kernels reach at the bus's speed, which takes whole vectors.
bool suits_kernels(const Access& access) {
  const Picture& frame = access.mapping.frame();
  return access.memory == nullptr &&
         std::ranges::all_of(
             std::span(frame.planes).first(frame.plane_count()), [](const Plane& plane) {
               return (reinterpret_cast<uintptr_t>(plane.data) | plane.stride) % 16 == 0 &&
                      Gpu::is_pinned(plane.data) &&
                      Gpu::is_pinned(plane.texel(plane.width - 1, plane.height - 1));
             });
}

// Those that cudaipcsink sets. By name, since their accessors came with different versions.
void copy_allocation_options(const GstStructure* from, GstStructure* to) {
  for (const char* option : {"cuda-alloc-method", "cuda-stream-ordered-alloc"}) {
    if (const GValue* value = gst_structure_get_value(from, option))
      gst_structure_set_value(to, option, value);
  }
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(GstElement* element, ContextPtr context, int threads, const CancelFlag& cancelled)
      : element_(element),
        context_(std::move(context)),
        pinned_(new_pinned_allocator(context_.get())),
        preferred_stream_(new_stream(context_.get())),
        stream_(preferred_stream_) {
    const CurrentContext current(context_.get());
    state_ = std::make_unique<State>(stream_.get(), threads, cancelled);
  }

  ~CudaBackend() override {
    const CurrentContext current(context_.get());
    guard(element_, [this] { state_->gpu.finish(); });
    state_.reset();
  }

  bool is_gpu() const override { return true; }

  void run(std::span<const View> inputs, const View& output, const FrameWork& work) override {
    const CurrentContext current(context_.get());
    const ProfilerRange range(GST_OBJECT_NAME(element_));
    state_->gpu.trace().clear();
    state_->held.release_finished();
    std::list<Access> sources;
    for (const View& view : inputs) sources.emplace_back(view, GST_MAP_READ);
    const Access target(output, inputs.empty() ? GST_MAP_READWRITE : GST_MAP_WRITE);
    try {
      queue_frame(sources, target, work);
    } catch (...) {
      abandon_frame();
      throw;
    }
    target.mapping.commit();
  }

  void look(const View& input, const PictureWork& work) override {
    const CurrentContext current(context_.get());
    const Access source(input, GST_MAP_READ);
    if (source.memory == nullptr) return work(state_->host, source.mapping.frame());
    Gpu& gpu = state_->gpu;
    try {
      if (!is_ours(source)) {
        Scratch scratch(gpu);
        work(gpu, stage(scratch, source, true));
        return gpu.finish();
      }
      const bool is_protected = order_after_producer(source);
      work(gpu, source.mapping.frame());
      if (is_protected) return;
      std::vector<BufferPtr> unprotected;
      unprotected.push_back(share(source.buffer));
      state_->held.hold(std::move(unprotected), gpu.stream());
    } catch (...) {
      abandon_frame();
      throw;
    }
  }

  std::span<const std::string_view> trace() override { return state_->gpu.trace(); }

  void use_device(const std::function<void(Device&)>& work) override {
    const CurrentContext current(context_.get());
    work(state_->gpu);
  }

  void look_at_device(const std::function<void(const Device&)>& work) const override {
    const CurrentContext current(context_.get());
    work(state_->gpu);
  }

  void drain() override {
    const CurrentContext current(context_.get());
    state_->gpu.finish();
    state_->held.release_all();
  }

  guint buffers_held() const override { return HeldInputs::kMostFrames; }

  bool can_use(GstBufferPool* pool, const Video& video) const override {
    if (GST_IS_CUDA_BUFFER_POOL(pool)) return GST_CUDA_BUFFER_POOL(pool)->context == context_.get();
    // A plain video pool has nothing that ours lacks, and ours is pinned.
    return !video.in_cuda_memory && G_OBJECT_TYPE(pool) != GST_TYPE_VIDEO_BUFFER_POOL;
  }

  PoolPtr new_pool(const Video& video) override {
    return PoolPtr(video.in_cuda_memory ? gst_cuda_buffer_pool_new(context_.get())
                                        : gst_video_buffer_pool_new());
  }

  // Downstream's stream becomes ours and then upstream's, so that a chain needs no events at all.
  void learn_from(GstBufferPool* offered) override {
    downstreams_config_.reset();
    if (offered == nullptr || !GST_IS_CUDA_BUFFER_POOL(offered) ||
        GST_CUDA_BUFFER_POOL(offered)->context != context_.get())
      return;
    downstreams_config_.reset(gst_buffer_pool_get_config(offered));
    if (SharedStream theirs = stream_in(downstreams_config_.get()))
      preferred_stream_ = std::move(theirs);
  }

  void configure(GstStructure* config, const Video& video, PoolRole role) override {
    if (video.in_cuda_memory) {
      set_stream(config, preferred_stream_);
      if (role == PoolRole::Output && downstreams_config_)
        copy_allocation_options(downstreams_config_.get(), config);
    } else if (role != PoolRole::Offered) {
      gst_buffer_pool_config_set_allocator(config, pinned_.get(), nullptr);
    }
  }

  bool answer(GstQuery* query) const override {
    return gst_cuda_handle_context_query(element_, query, context_.get());
  }

 private:
  // All that must be destroyed with the context current.
  struct State {
    State(Stream stream, int threads, const CancelFlag& cancelled)
        : gpu(stream, cancelled), host(1, cancelled), uploader(threads, cancelled) {}

    Gpu gpu;
    Cpu host;
    Event written;
    Event uploaded;
    HeldInputs held;
    Uploader uploader;
  };

  bool is_ours(const Access& access) const {
    return access.memory != nullptr && access.memory->context == context_.get();
  }

  void queue_frame(const std::list<Access>& sources, const Access& target, const FrameWork& work) {
    Gpu& gpu = state_->gpu;
    const SharedStream downstreams = is_ours(target) ? stream_of(target.memory) : nullptr;
    SharedStream stream = downstreams ? downstreams : preferred_stream_;
    gpu.move_to(stream.get());
    stream_ = std::move(stream);

    // With the output on the GPU there is nothing to overlap, and a transfer is the faster reader.
    const bool across_the_bus = work.is_single_pass && suits_kernels(target);
    state_->uploader.start_frame();
    Scratch scratch(gpu);
    std::vector<Picture> frames;
    std::vector<BufferPtr> unprotected;
    bool uploading = false;
    for (const Access& source : sources) {
      if (is_ours(source) && !order_after_producer(source))
        unprotected.push_back(share(source.buffer));
      const bool staged = !is_ours(source) && !(across_the_bus && suits_kernels(source));
      frames.push_back(staged ? stage(scratch, source, true) : source.mapping.frame());
      uploading |= staged;
    }
    if (uploading) state_->uploaded.record(gpu.stream());
    const bool downloading = !is_ours(target) && !across_the_bus;
    const Picture result =
        downloading ? stage(scratch, target, sources.empty()) : target.mapping.frame();
    if (sources.empty()) frames.push_back(result);

    work.run(gpu, frames, result);

    if (!is_ours(target)) {
      const TraceScope trace(gpu, downloading ? "download" : "straight into pinned memory");
      for (int p = 0; downloading && p < result.plane_count(); ++p)
        gpu.transfer(result.planes[p], target.mapping.frame().planes[p]);
      return gpu.finish();
    }
    if (!downstreams) return gpu.finish();
    if (uploading) state_->uploaded.wait();
    if (!unprotected.empty()) state_->held.hold(std::move(unprotected), gpu.stream());
  }

  // Returns whether the producer's next write will in turn come after our reads.
  bool order_after_producer(const Access& source) {
    const SharedStream theirs = stream_of(source.memory);
    if (theirs == stream_) return !source.written_by_host;
    if (source.was_being_written || is_being_written(source.memory)) {
      state_->written.record(theirs.get());
      state_->written.make_wait(stream_.get());
    }
    return false;
  }

  // A scratch frame that stands in for one outside our context.
  Picture stage(Scratch& scratch, const Access& access, bool with_contents) {
    const Picture& outside = access.mapping.frame();
    Picture staged = scratch.picture(outside);
    for (int p = 0; p < staged.plane_count(); ++p) {
      // Transfers can't reverse the rows, but kernels don't mind a negative stride.
      if (outside.planes[p].stride < 0) staged.planes[p] = staged.planes[p].upside_down();
    }
    if (access.memory != nullptr) wait_until_written(access.memory);
    for (int p = 0; with_contents && p < staged.plane_count(); ++p) {
      if (access.memory == nullptr) {
        state_->uploader.upload(state_->gpu, outside.planes[p], staged.planes[p]);
      } else {
        const TraceScope trace(state_->gpu, "copy from another context");
        state_->gpu.transfer(outside.planes[p], staged.planes[p]);
      }
    }
    return staged;
  }

  // What was queued before a failure must be over before its buffers are unmapped.
  void abandon_frame() noexcept {
    try {
      state_->gpu.finish();
    } catch (const std::exception& failure) {
      GST_DEBUG_OBJECT(element_, "after the first failure: %s", failure.what());
    }
  }

  GstElement* element_;
  ContextPtr context_;
  ObjectPtr<GstAllocator> pinned_;
  SharedStream preferred_stream_;
  StructurePtr downstreams_config_;  // of the CUDA pool that it offered, if any
  SharedStream stream_;              // that the last frame ran on
  std::unique_ptr<State> state_;
};

}  // namespace

std::unique_ptr<Backend> open_cuda_backend(GstElement* element, int device_id, int threads,
                                           const CancelFlag& cancelled) {
  return std::make_unique<CudaBackend>(element, find_context(element, device_id), threads,
                                       cancelled);
}

}  // namespace cudafx::gst
