#include <algorithm>
#include <map>

#include "elements/elements.h"
#include "elements/regions.h"
#include "redact/redact.h"

namespace cudafx::gst {
namespace {

enum class Area : uint8_t { Auto, Frame, Regions, Background };

struct Settings {
  double sigma = 2;
  int radius = 0;
  AlphaMode alpha_mode = AlphaMode::Weighted;
  Area area = Area::Auto;
  std::string zones;
  std::string labels;
  double margin = 0.1;
  int hold = 0;
  Style style = Style::Gaussian;
  Shape shape = Shape::Rectangle;
  double strength = 0.08;
  uint32_t fill_color = 0xFF000000;
};

std::vector<Property> properties() {
  return {
      number({"sigma", "Sigma",
              "Standard deviation of the Gaussian, in pixels; the least one in regions. 0 leaves "
              "the frame as it is"},
             &Settings::sigma, 0, kMaxSigma),
      number({"radius", "Radius",
              "Use exactly 2 * radius + 1 taps; 0 is the whole Gaussian. Ignored in regions"},
             &Settings::radius, 0, kMaxRadius),
      choice(
          {"alpha-mode", "Alpha mode", "How alpha affects colour"}, &Settings::alpha_mode,
          "GstCudaFxBlurAlphaMode",
          {{AlphaMode::Weighted, "weighted",
            "Colour is weighted by alpha, so transparent pixels leave no halo"},
           {AlphaMode::Independent, "independent", "Each channel alone, for premultiplied video"}}),
      choice({"area", "Area", "Which part of the frame changes"}, &Settings::area,
             "GstCudaFxBlurArea",
             {{Area::Auto, "auto", "The regions if zones or labels is set, otherwise the frame"},
              {Area::Frame, "frame", "The whole frame"},
              {Area::Regions, "regions", "Only the zones and the boxes in the metadata"},
              {Area::Background, "background", "All but the zones and the boxes in the metadata"}}),
      text({"zones", "Zones",
            "Fixed regions to hide, in pixels: \"x,y,w,h;x,y,w,h\". A malformed one is an error"},
           &Settings::zones),
      text({"labels", "Labels",
            "Labels of the region-of-interest and analytics boxes that are regions, between commas "
            "or "
            "semicolons, or \"all\"; unset, all are, given area=regions or area=background"},
           &Settings::labels),
      number({"margin", "Margin", "A metadata box grows by this share of its size on each side"},
             &Settings::margin, 0, 10),
      number({"hold", "Hold",
              "Frames for which a metadata box stays after the frame that carried it, to cover a "
              "detector's misses"},
             &Settings::hold, 0, 10000),
      choice({"style", "Style", "What is done to the area"}, &Settings::style, "GstCudaFxBlurStyle",
             {{Style::Gaussian, "gaussian", "Blur it"},
              {Style::Pixelate, "pixelate", "Average it in squares two sigmas wide"},
              {Style::Fill, "fill", "Overwrite it with fill-color"}}),
      choice({"shape", "Shape", "The shape of a region"}, &Settings::shape, "GstCudaFxBlurShape",
             {{Shape::Rectangle, "rectangle", "Its box"},
              {Shape::Ellipse, "ellipse", "The ellipse inscribed in its box"}}),
      number({"strength", "Strength",
              "A region's sigma is at least this share of its shorter side, so that large regions "
              "are as well hidden as small ones"},
             &Settings::strength, 0, 10),
      colour({"fill-color", "Fill colour",
              "The colour for style=fill, as 0xAARRGGBB; it overwrites, and never blends"},
             &Settings::fill_color),
  };
}

class Blur final : public FilterWith<Settings> {
 public:
  bool is_passthrough(const Plan& /*plan*/) const override {
    return area() != Area::Regions && settings().style == Style::Gaussian && settings().sigma == 0;
  }

  Treatment examine(const Plan& plan, int view, std::span<const Box> boxes) override {
    const Size frame = plan.in.size();
    if (std::exchange(held_at_size_, frame) != frame) held_.clear();
    std::vector<HeldBox>& held = held_[view];
    remember(boxes, held);
    regions_.clear();
    if (area() == Area::Frame) return Treatment::Separate;
    choice_.watch(frame, boxes);
    for (const Rect& zone : choice_.zones()) add_region(zone, frame);
    for (const HeldBox& box : held) add_region(with_margin(box.rect), frame);
    if (area() == Area::Background) return Treatment::Separate;
    return regions_.empty() ? Treatment::None : Treatment::InPlace;
  }

  // Regions are read with their surroundings, and in narrow accesses that count several times over.
  bool is_single_pass(const Plan& plan) const override {
    double pixels = 0;
    for (const auto& [box, sigma] : regions_)
      pixels += (box.width + 8 * sigma) * (box.height + 8 * sigma);
    return area() == Area::Regions && 6 * pixels < plan.in.info.width * plan.in.info.height;
  }

  void process(const Job& job) override {
    const Settings& s = settings();
    const RedactParams params{
        {s.sigma, s.radius, s.alpha_mode == AlphaMode::Weighted}, s.style, s.shape, s.fill_color};
    const auto redact = area() == Area::Regions ? redact_regions : redact_background;
    redact(job.device, job.inputs.front(), job.output, regions_, params);
  }

  void interrupt(Break cause) override {
    // Held boxes outlast new caps of the same size, such as a new frame rate.
    if (cause != Break::NewCaps) held_.clear();
    if (cause == Break::Stop) choice_.restart();
  }

 private:
  struct HeldBox {
    Rect rect;
    int age;
  };

  void accept(const Settings& settings) override { choice_.set(settings.zones, settings.labels); }

  Area area() const {
    if (settings().area != Area::Auto) return settings().area;
    return choice_.is_set() ? Area::Regions : Area::Frame;
  }

  void remember(std::span<const Box> boxes, std::vector<HeldBox>& held) {
    std::vector<Rect> renewed;
    renewed.reserve(boxes.size());
    for (const Box& box : boxes) {
      if (choice_.wants(box)) renewed.push_back(box.rect);
    }
    std::vector<Rect> sorted;
    if (settings().hold > 0) std::ranges::sort(sorted = renewed);
    for (HeldBox& box : held) ++box.age;
    std::erase_if(held, [&](const HeldBox& box) {
      return box.age > settings().hold || std::ranges::binary_search(sorted, box.rect);
    });
    for (const Rect& rect : renewed) held.push_back({rect, 0});
  }

  Rect with_margin(const Rect& box) const {
    const double across = settings().margin * box.width;
    const double down = settings().margin * box.height;
    return bounded_rect(box.x - across, box.y - down, box.width + 2 * across,
                        box.height + 2 * down);
  }

  void add_region(const Rect& box, Size frame) {
    if (box.intersection(Rect::of(frame)).empty()) return;
    const double for_its_size = settings().strength * lesser(box.width, box.height);
    regions_.push_back({box, clamp(for_its_size, settings().sigma, kMaxSigma)});
  }

  RegionChoice choice_{*this};
  std::map<int, std::vector<HeldBox>> held_;  // by view
  Size held_at_size_;
  std::vector<Region> regions_;
};

}  // namespace

const ElementDescription kBlurElement{
    .name = "cudablur",
    .type_name = "GstCudaFxBlur",
    .long_name = "Gaussian blur and redaction",
    .classification = "Filter/Effect/Video",
    .summary = "Blurs whole frames, or hides zones and detected objects",
    .sink_formats = kAllFormats,
    .source_formats = kAllFormats,
    .overlays = Overlays::BurntInFirst,  // text must be in the picture to be hidden with it
    .properties = properties,
    .create = create_filter<Blur>,
};

}  // namespace cudafx::gst
