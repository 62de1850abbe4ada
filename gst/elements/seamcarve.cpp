#include "seamcarve/seamcarve.h"

#include <cmath>
#include <map>

#include "core/error.h"
#include "elements/elements.h"
#include "elements/regions.h"
#include "runtime/fields.h"

namespace cudafx::gst {
namespace {

struct Settings {
  int width = 0;
  int height = 0;
  CarveMode mode = CarveMode::Live;
  Energy energy = Energy::Sobel;
  double stability = 0.5;
  std::string zones;
  std::string zone_size;
  std::string labels;
  std::string remove_zones;
  std::string remove_labels;
  double min_confidence = 0;
};

std::vector<Property> properties() {
  return {
      number({"width", "Width",
              "Target width in pixels, up to 1.5 times the input's; 0 takes downstream's, or "
              "leaves it alone",
              Affects::Caps},
             &Settings::width, 0, kMaxCarvedSide),
      number({"height", "Height",
              "Target height in pixels, up to 1.5 times the input's; 0 takes downstream's, or "
              "leaves it alone",
              Affects::Caps},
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
      text({"zones", "Zones",
            "Fixed regions to keep whole, in pixels or percentages: \"x,y,w,h;x,y,w,h\""},
           &Settings::zones),
      zone_size_property<Settings>(),
      text({"labels", "Labels",
            "Labels of the metadata boxes to keep whole, between commas or semicolons; unset, all "
            "are"},
           &Settings::labels),
      text({"remove-zones", "Remove zones", "Fixed regions to carve away, written as zones are"},
           &Settings::remove_zones),
      text({"remove-labels", "Remove labels",
            "Labels of the metadata boxes to carve away; unset, none are"},
           &Settings::remove_labels),
      min_confidence_property<Settings>(),
  };
}

void check_growth(const char* side, int input, int target, bool of_an_eye) {
  if (target <= most_widened(input)) return;
  throw Error(Cause::Input, of_an_eye ? "an eye's " : "a ", side, " of ", input, " can grow to ",
              most_widened(input), " at most, not to ", target);
}

class SeamCarve final : public FilterWith<Settings> {
 public:
  void remove_changing_fields(GstStructure* caps) const override {
    gst_structure_remove_fields(caps, "width", "height", nullptr);
  }

  void negotiate(Plan& plan, GstStructure* output) const override {
    const Size from = plan.in.size();
    if (max(from.width, from.height) > kMaxCarvedSide) {
      throw Error(Cause::Input, "seam carving takes up to ", kMaxCarvedSide, " pixels a side, got ",
                  from);
    }
    const Settings& s = settings();
    const Size to{s.width > 0 ? s.width : nearest_allowed(output, "width", from.width),
                  s.height > 0 ? s.height : nearest_allowed(output, "height", from.height)};
    check_growth("width", from.width, to.width, false);
    check_growth("height", from.height, to.height, false);
    require_size(output, to, concat("width=", s.width, " height=", s.height));
    plan.geometry = Geometry::Warped;
    plan.map = {{{0, Rect::of(from), Rect::of(to)}}};

    // Eyes too small for a chroma sample each are beyond keeping apart.
    Packing& packing = plan.views.packing;
    if (packing == Packing::SideBySide ? min(from.width, to.width) < 4
                                       : min(from.height, to.height) < 4)
      packing = Packing::Mono;
    for (int eye = 0; eye < eye_count(packing); ++eye) {
      check_growth("width", eye_rect(from, packing, eye).width, eye_rect(to, packing, eye).width,
                   true);
      check_growth("height", eye_rect(from, packing, eye).height, eye_rect(to, packing, eye).height,
                   true);
    }
  }

  bool is_passthrough(const Plan& plan) const override {
    return plan.in.size() == plan.out.size() && !removed_zones_.is_set() &&
           !removed_choice_.is_set();
  }

  Treatment examine(const Arrival& input) override {
    when_ = input.when;
    has_had_boxes_ |= input.links.front().shown->has_boxes;
    return Treatment::Separate;
  }

  void process(const Job& job) override {
    std::vector<CarvedBox> carved;
    carved.reserve(job.boxes.size());
    for (const Box& box : job.boxes) carved.push_back({box.rect, wish_for(box)});
    for (const auto& [zones, wish] :
         {std::pair{&zones_, Wish::Protected}, {&removed_zones_, Wish::Removed}}) {
      for (const auto& zone : zones->place(job.plan.in.size())->at(when_))
        carved.push_back({zone.bounds, wish});
    }
    choice_.watch(job.boxes);
    removed_choice_.watch(job.boxes);

    const CarveParams params{settings().mode, settings().energy, settings().stability};
    SeamCarver& carver = job.view == 0 ? first_view_ : other_views_[job.view];
    const Outcome outcome =
        carver.carve(job.device, job.inputs.front(), job.output, params, carved);
    if (!outcome.objects_gone && !std::exchange(warned_of_object_, true))
      warn(
          "an object can't be wholly removed: it is protected or shut in by what is, or fills the "
          "frame");
    if (!outcome.protected_kept && !std::exchange(warned_, true)) {
      warn(concat(job.output.size,
                  " leaves no room to keep the protected regions whole; they are carved as little "
                  "as possible"));
    }
    // Redaction downstream needs the warp of every frame, but a stream that never has a box must
    // not wait for the GPU on its account.
    for (int eye = 0; eye < eye_count(job.plan.views.packing); ++eye)
      job.warps.push_back(carver.last_warp(job.device, eye, has_had_boxes_));
    for (size_t i = 0; i < job.boxes.size(); ++i) job.boxes[i].rect = carved[i].rect;
    std::erase_if(job.boxes, [](const Box& box) { return box.rect.empty(); });
  }

  Point source_of(const Plan& plan, const Device& device, Point point) const override {
    const double x = clamp<double>(std::floor(point.x), 0, plan.out.info.width - 1);
    const double y = clamp<double>(std::floor(point.y), 0, plan.out.info.height - 1);
    const auto [source_x, source_y] =
        first_view_.source_of(device, static_cast<int>(x), static_cast<int>(y));
    return {source_x + point.x - x, source_y + point.y - y};
  }

  void interrupt(Break cause) override {
    first_view_.forget();
    other_views_.clear();
    if (cause == Break::Stop) {
      zones_.restart();
      choice_.restart();
      removed_zones_.restart();
      removed_choice_.restart();
      has_had_boxes_ = false;
    }
    if (cause != Break::NewCaps && cause != Break::Stop) return;
    first_view_.release();
    warned_ = warned_of_object_ = false;
  }

 private:
  void accept(const Settings& settings) override {
    zones_.set(settings.zones, settings.zone_size);
    choice_.set(settings.labels, settings.min_confidence);
    removed_zones_.set(settings.remove_zones, settings.zone_size);
    removed_choice_.set(settings.remove_labels, settings.min_confidence);
  }

  Wish wish_for(const Box& box) {
    if (removed_choice_.is_set() && removed_choice_.wants(box) && !choice_.names(box))
      return Wish::Removed;
    return choice_.wants(box) ? Wish::Protected : Wish::None;
  }

  Zones zones_{*this};
  BoxChoice choice_{*this};
  Zones removed_zones_{*this};
  BoxChoice removed_choice_{*this, "remove-labels"};
  SeamCarver first_view_;  // apart, since navigation reads it from other threads
  std::map<int, SeamCarver> other_views_;
  TimeRange when_;  // of the frame in turn
  bool has_had_boxes_ = false;
  bool warned_ = false;
  bool warned_of_object_ = false;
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
