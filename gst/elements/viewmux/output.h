// The source pad of cudaviewmux: caps for a set of views, and buffers that suit downstream.
#pragma once

#include <span>
#include <vector>

#include "elements/viewmux/input.h"
#include "runtime/sharing_pool.h"

namespace cudafx::gst {

class Output {
 public:
  explicit Output(GstAggregator* self) : self_(self) {}

  // Pushes one buffer a view, after new caps if they are due. Views without a buffer are black, in
  // the likeness of `model`.
  GstFlowReturn push(std::span<const ShownView> views, const ShownView& model, Fraction rate,
                     GstClockTime timestamp, GstClockTime duration);

  // Asks downstream again. Caps follow the frames that are sent, so they wait for the next ones.
  void reconfigure();
  void forget();

  // The frame rate that downstream asks for, or 0/1.
  Fraction wanted_rate() const { return wanted_rate_; }
  // The buffers that each input must be able to spare.
  guint buffers_kept() const;

 private:
  bool negotiate(std::span<const ShownView> views, const ShownView& model, Fraction rate);
  BufferPtr black_like(const ShownView& model);
  BufferPtr prepare(GstBuffer* buffer, const Video& video);

  GstAggregator* self_;
  SharingPool sharing_pool_;
  std::vector<std::shared_ptr<const InputCaps>> negotiated_;
  Fraction rate_;
  Fraction wanted_rate_{0, 1};
  guint kept_downstream_ = 0;  // of each view
  bool any_layout_will_do_ = false;
  BufferPtr black_;
};

}  // namespace cudafx::gst
