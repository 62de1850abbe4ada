#include "seamcarve/seamcarve.h"

#include <cmath>

#include "base/fields.h"
#include "core/error.h"
#include "elements/elements.h"
#include "elements/regions.h"

namespace cudafx::gst {
namespace {

struct Settings {
  int width = 0;
  int height = 0;
  CarveMode mode = CarveMode::Live;
  Energy energy = Energy::Sobel;
  double stability = 0.5;
  std::string zones;
  std::string labels;
};

std::vector<Property> properties() {
  return {
      number({"width", "Width",
              "Target width in pixels, up to 1.5 times the input's; 0 takes downstream's, or "
              "leaves it alone",
              kAffectsCaps},
             &Settings::width, 0, kMaxCarvedSide),
      number({"height", "Height",
              "Target height in pixels, up to 1.5 times the input's; 0 takes downstream's, or "
              "leaves it alone",
              kAffectsCaps},
             &Settings::height, 0, kMaxCarvedSide),
      choice({"mode", "Mode", "How seams are chosen"}, &Settings::mode, "GstCudaFxSeamCarveMode",
             {{CarveMode::Live, "live", "Many seams a pass, steady from frame to frame"},
              {CarveMode::Exact, "exact",
               "The classic algorithm, one seam at a time and each frame alone"}}),
      choice({"energy", "Energy", "What counts against removing a path of pixels"},
             &Settings::energy, "GstCudaFxSeamCarveEnergy",
             {{Energy::Sobel, "sobel", "The edges that it removes"},
              {Energy::Forward, "forward", "The edges that its removal creates"}}),
      number({"stability", "Stability",
              "With mode=live: 0 carves each frame afresh, 1 holds the seams longest"},
             &Settings::stability, 0, 1),
      text({"zones", "Zones", "Fixed regions to keep whole, in pixels: \"x,y,w,h;x,y,w,h\""},
           &Settings::zones),
      text({"labels", "Labels",
            "Comma-separated labels of the metadata boxes to keep whole; unset, all are"},
           &Settings::labels),
  };
}

int target_side(const char* side, int input, int requested, const GstStructure* output) {
  const int target = requested > 0 ? requested : nearest_allowed(output, side, input);
  if (target > most_widened(input)) {
    throw Error(Cause::Input, "a ", side, " of ", input, " can grow to ", most_widened(input),
                " at most, not to ", target);
  }
  return target;
}

class SeamCarve final : public FilterWith<Settings> {
 public:
  void widen(GstStructure* caps) const override {
    gst_structure_remove_fields(caps, "width", "height", nullptr);
  }

  void negotiate(const Video& input, GstStructure* output) override {
    const Size size = input.size();
    if (greater(size.width, size.height) > kMaxCarvedSide) {
      throw Error(Cause::Input, "seam carving takes up to ", kMaxCarvedSide, " pixels a side, got ",
                  size);
    }
    require_size(output,
                 {target_side("width", size.width, settings().width, output),
                  target_side("height", size.height, settings().height, output)},
                 concat("width=", settings().width, " height=", settings().height));
  }

  Geometry geometry() const override { return Geometry::Rearranged; }
  bool is_passthrough() const override { return in.size() == out.size(); }

  void process(const Job& job) override {
    const Rect frame = Rect::of(in.size());
    std::vector<CarvedBox> carved;
    carved.reserve(job.boxes.size());
    for (const Box& box : job.boxes)
      carved.push_back({box.rect.intersection(frame), choice_.wants(box)});
    for (const Rect& zone : choice_.zones_for(*this))
      carved.push_back({zone.intersection(frame), true});

    const CarveParams params{settings().mode, settings().energy, settings().stability};
    if (!carver_.carve(job.device, job.inputs.front(), job.output, params, carved) &&
        !std::exchange(warned_, true)) {
      warn(concat(out.size(),
                  " leaves no room to keep the protected regions whole; they are carved as little "
                  "as possible"));
    }
    for (size_t i = 0; i < job.boxes.size(); ++i) job.boxes[i].rect = carved[i].rect;
    std::erase_if(job.boxes, [](const Box& box) { return box.rect.empty(); });
  }

  Point source_of(Device& device, Point point) const override {
    const double x = clamp<double>(std::floor(point.x), 0, out.info.width - 1);
    const double y = clamp<double>(std::floor(point.y), 0, out.info.height - 1);
    const auto [source_x, source_y] =
        carver_.source_of(device, static_cast<int>(x), static_cast<int>(y));
    return {source_x + point.x - x, source_y + point.y - y};
  }

  void interrupt(Break cause) override {
    carver_.forget();
    if (cause != Break::NewCaps && cause != Break::Stop) return;
    carver_ = {};
    warned_ = false;
  }

 private:
  void accept(const Settings& settings) override { choice_.set(settings.zones, settings.labels); }

  RegionChoice choice_;
  SeamCarver carver_;
  bool warned_ = false;
};

}  // namespace

const ElementDescription kSeamCarveElement{
    .name = "cudaseamcarve",
    .type_name = "GstCudaFxSeamCarve",
    .long_name = "Seam carver",
    .classification = "Filter/Effect/Video/Scaler",
    .summary = "Resizes video by removing or doubling its least noticeable paths of pixels",
    .sink_formats = kAllFormats,
    .source_formats = kAllFormats,
    .properties = properties,
    .create = create_filter<SeamCarve>,
};

}  // namespace cudafx::gst
