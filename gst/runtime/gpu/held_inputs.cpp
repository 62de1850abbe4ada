#include "runtime/gpu/held_inputs.h"

#include <algorithm>
#include <utility>

namespace cudafx::gst {
namespace {

// Buffers are let go only when another frame comes, so a bounded pool must keep enough for one.
size_t frames_to_spare(const std::vector<BufferPtr>& buffers) {
  size_t frames = HeldInputs::kMostFrames;
  const GstBufferPool* last_asked = nullptr;
  for (const BufferPtr& buffer : buffers) {
    if (buffer->pool == nullptr || std::exchange(last_asked, buffer->pool) == buffer->pool)
      continue;
    const StructurePtr config(gst_buffer_pool_get_config(buffer->pool));
    guint most = 0;
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
    const size_t each_frame =
        max<size_t>(std::ranges::count(buffers, buffer->pool, &GstBuffer::pool), 1);
    if (most > 0) frames = min(frames, max<size_t>(most / each_frame, 1) - 1);
  }
  return frames;
}

}  // namespace

void HeldInputs::hold(std::vector<BufferPtr> buffers, Stream stream) {
  const size_t most = frames_to_spare(buffers);
  if (spare_events_.empty()) spare_events_.emplace_back();
  entries_.push_back({std::move(buffers), std::move(spare_events_.back())});
  spare_events_.pop_back();
  entries_.back().read.record(stream);
  while (entries_.size() > most) {
    entries_.front().read.wait();
    release_oldest();
  }
}

void HeldInputs::release_finished() {
  while (!entries_.empty() && entries_.front().read.reached()) release_oldest();
}

void HeldInputs::release_all() {
  while (!entries_.empty()) release_oldest();
}

void HeldInputs::release_oldest() {
  spare_events_.push_back(std::move(entries_.front().read));
  entries_.pop_front();
}

}  // namespace cudafx::gst
