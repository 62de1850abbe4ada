// The source pad of cudaviewmux, which negotiates caps for a set of views and pushes their buffers.
#pragma once

#include <span>
#include <vector>

#include "elements/viewmux/input.h"
#include "runtime/sharing_pool.h"

namespace cudafx::gst {

class Output {
 public:
  explicit Output(GstAggregator* self) : self_(self) {}

  // Pushes one buffer for each view, preceded by new caps if needed. A view without a buffer is
  // sent as a black frame with the caps of `model`.
  GstFlowReturn push(std::span<const ShownView> views, const ShownView& model, Fraction rate,
                     GstClockTime timestamp, GstClockTime duration);

  // Queries downstream again. The caps depend on the frames, so they are set with the next push.
  void reconfigure();
  void forget();

  // Returns the frame rate that downstream asks for, or 0/1.
  Fraction wanted_rate() const { return wanted_rate_; }
  // Returns how many of each input's buffers may be held here and downstream.
  guint buffers_kept() const;

 private:
  bool negotiate(std::span<const ShownView> views, const ShownView& model, Fraction rate);
  BufferPtr black_like(const ShownView& model);
  BufferPtr prepare(const BufferPtr& buffer, const VideoCaps& video);

  GstAggregator* self_;
  SharingPool sharing_pool_;
  std::vector<std::shared_ptr<const InputCaps>> negotiated_;
  Fraction rate_;
  Fraction wanted_rate_{0, 1};
  guint kept_downstream_ = 0;  // This counts the buffers of one view.
  bool accepts_any_layout_ = false;
  BufferPtr black_;
};

}  // namespace cudafx::gst
