#include "reframe/thumbnail.h"

namespace cudafx {

void PendingThumbnail::start(Device& device, const Picture& picture, bool vertical) {
  const Size size = Orientation{.transposes = vertical}.turned(picture.size);
  const auto average_into = [&](Thumbnail* thumbnail) {
    for_each(device, {Thumbnail::kLength, Thumbnail::kLines},
             AverageCell{{picture, vertical}, size, thumbnail});
  };
  is_on_gpu_ = device.is_gpu();
  if (!is_on_gpu_) return average_into(&on_host_);
  if constexpr (kHaveCuda) {
    // It is so small that the kernel writes it to the host sooner than a transfer would start.
    if (!pinned_) pinned_ = Gpu::allocate_pinned(sizeof(Thumbnail));
    if (!made_) made_.emplace();
    average_into(reinterpret_cast<Thumbnail*>(pinned_.get()));
    made_->record(static_cast<Gpu&>(device).stream());
  }
}

const Thumbnail& PendingThumbnail::get() const {
  if constexpr (kHaveCuda) {
    if (is_on_gpu_ && made_) {
      made_->wait();
      return *reinterpret_cast<const Thumbnail*>(pinned_.get());
    }
  }
  return on_host_;
}

}  // namespace cudafx
