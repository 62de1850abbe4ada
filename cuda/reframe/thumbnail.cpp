#include "reframe/thumbnail.h"

namespace cudafx::detail::reframe {

void PendingThumbnail::start(Device& device, const Picture& picture, bool vertical) {
  const Size size = Orientation{.transposes = vertical}.turned(picture.size);
  const auto average_into = [&](Thumbnail* thumbnail) {
    for_each(device, {Thumbnail::kWidth, Thumbnail::kHeight},
             AverageCell{{picture, vertical}, size, thumbnail});
  };
  is_on_gpu_ = device.is_gpu();
  if (!is_on_gpu_) return average_into(&on_host_);
  if constexpr (kHaveCuda) {
    // The kernel writes straight to pinned memory. The thumbnail is so small that this is done
    // before a transfer would have started.
    if (!pinned_) pinned_ = Gpu::allocate_pinned(sizeof(Thumbnail));
    if (!ready_) ready_.emplace();
    average_into(reinterpret_cast<Thumbnail*>(pinned_.get()));
    ready_->record(static_cast<Gpu&>(device).stream());
  }
}

const Thumbnail& PendingThumbnail::get() const {
  if constexpr (kHaveCuda) {
    if (is_on_gpu_ && ready_) {
      ready_->wait();
      return *reinterpret_cast<const Thumbnail*>(pinned_.get());
    }
  }
  return on_host_;
}

}  // namespace cudafx::detail::reframe
