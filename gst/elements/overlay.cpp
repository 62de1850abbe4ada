// cudaoverlaycompositor blends overlay compositions into the frames that carry them.

#include "elements/elements.h"
#include "meta/overlay_painter.h"
#include "picture/copy.h"

namespace cudafx::gst {
namespace {

class OverlayCompositor final : public FilterWith<NoSettings> {
 public:
  TransformMode prepare(const InputFrame& input) override {
    return has_overlays(input.buffer) ? TransformMode::InPlace : TransformMode::Unchanged;
  }

  bool is_single_pass(const Plan& /*plan*/) const override { return true; }

  void process(const ProcessArgs& args) override {
    const Picture& in = args.inputs.front();
    if (in.planes[0].data != args.output.planes[0].data) copy_picture(args.device, in, args.output);
    painter_.draw(args.device, args.buffer, args.output);
  }

  void reset(ResetCause cause) override {
    if (cause == ResetCause::NewCaps || cause == ResetCause::Stop) painter_ = {};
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
    .overlays = OverlayPolicy::BlendInFilter,
    .create = create_filter<OverlayCompositor>,
};

}  // namespace cudafx::gst
