#include "transform/bundler.h"

#include <algorithm>

namespace cudafx::gst {

Bundle Bundler::add(const Plan& plan, BufferPtr buffer, const GstSegment& segment) {
  follow(plan);
  const auto [view, starts_bundle] = tracker_.locate(buffer.get(), segment);
  const int slot = plan.joins_views ? view : 0;
  if (!waiting_.empty() && (starts_bundle || waiting_[slot])) {
    waiting_.clear();
    if (!std::exchange(warned_, true))
      filter_.warn("a view is missing from the stream; frames that lack one are dropped");
  }
  waiting_.resize(plan.buffers_per_frame());
  waiting_[slot] = std::move(buffer);
  if (std::ranges::find(waiting_, nullptr, &BufferPtr::get) != waiting_.end()) return {};
  return {std::exchange(waiting_, {}), view - slot};
}

// Waiting views stay good if only the output changes.
void Bundler::follow(const Plan& plan) {
  if (plan.views.buffers != views_ || plan.in.rate() != video_.rate() ||
      plan.in.views().buffers != video_.views().buffers) {
    tracker_ = ViewTracker(plan.views.buffers, plan.in);
  } else if (plan.views.buffers == 1 || gst_video_info_is_equal(&plan.in.info, &video_.info)) {
    return;
  }
  tracker_.flush();
  waiting_.clear();
  views_ = plan.views.buffers;
  video_ = plan.in;
}

void Bundler::interrupt(Filter::Break cause) {
  if (cause == Filter::Break::NewCaps) return;
  if (cause == Filter::Break::End && !waiting_.empty())
    filter_.warn("the stream ended within a frame, whose lone views are dropped");
  waiting_.clear();
  tracker_.flush();
  if (cause != Filter::Break::Stop) return;
  tracker_ = {};
  views_ = 0;
  warned_ = false;
}

}  // namespace cudafx::gst
