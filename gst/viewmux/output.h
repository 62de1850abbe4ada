// The source pad of cudaviewmux: caps for a set of views, and buffers that suit downstream.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/fields.h"
#include "viewmux/input.h"
#include "viewmux/shells.h"

namespace cudafx::gst {

struct ShownView {
  std::string pad_name;
  std::shared_ptr<const Stream> stream;  // null, like the buffer, if there is nothing to show yet
  BufferPtr buffer;
};

class Output {
 public:
  explicit Output(GstAggregator* self) : self_(self) {}

  // Pushes one buffer a view, after new caps if they are due. At least one view has a buffer.
  GstFlowReturn push(std::span<const ShownView> views, Fraction rate, GstClockTime timestamp,
                     GstClockTime duration);

  void renegotiate() {
    negotiated_.clear();
    black_.reset();
  }

 private:
  bool negotiate(std::span<const ShownView> views, const ShownView& model, Fraction rate);
  BufferPtr black_like(const ShownView& model);
  BufferPtr prepare(GstBuffer* buffer, const Video& video);

  GstAggregator* self_;
  Shells shells_;
  std::vector<std::shared_ptr<const Stream>> negotiated_;
  Fraction rate_;
  bool any_layout_will_do_ = false;
  BufferPtr black_;
};

}  // namespace cudafx::gst
