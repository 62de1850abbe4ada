#include "elements/elements.h"
#include "meta/overlay_painter.h"
#include "picture/copy.h"

namespace cudafx::gst {
namespace {

class OverlayCompositor final : public FilterWith<NoSettings> {
 public:
  Treatment examine(const Arrival& input) override {
    return has_overlays(input.buffer) ? Treatment::InPlace : Treatment::None;
  }

  bool is_single_pass(const Plan& /*plan*/) const override { return true; }

  void process(const Job& job) override {
    const Picture& in = job.inputs.front();
    if (in.planes[0].data != job.output.planes[0].data) copy_picture(job.device, in, job.output);
    painter_.draw(job.device, job.buffer, job.output);
  }

  void interrupt(Break cause) override {
    if (cause == Break::NewCaps || cause == Break::Stop) painter_ = {};
  }

 private:
  OverlayPainter painter_;
};

}  // namespace

const ElementDescription kOverlayElement{
    .name = "cudaoverlaycompositor",
    .type_name = "GstCudaFxOverlayCompositor",
    .long_name = "Overlay compositor",
    .classification = "Filter/Editor/Video",
    .summary = "Draws the text and logos that upstream attaches to frames",
    .sink_formats = kAllFormats,
    .source_formats = kAllFormats,
    .overlays = Overlays::Drawn,
    .properties = no_properties,
    .create = create_filter<OverlayCompositor>,
};

}  // namespace cudafx::gst
