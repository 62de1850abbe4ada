// cudaseamcarve resizes video by removing or duplicating seams.

#include "seamcarve/seamcarve.h"

#include <cmath>
#include <map>

#include "core/error.h"
#include "elements/elements.h"
#include "elements/regions.h"
#include "runtime/caps_fields.h"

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

void check_growth(Size from, Size to, bool of_an_eye) {
  for (const auto& [side, input, target] :
       {std::tuple{"width", from.width, to.width}, {"height", from.height, to.height}}) {
    if (target <= max_widened_side(input)) continue;
    throw Error(Cause::Input, of_an_eye ? "an eye's " : "a ", side, " of ", input, " can grow to ",
                max_widened_side(input), " at most, not to ", target);
  }
}

struct MeshWarp final : Warp {
  explicit MeshWarp(Mesh carved) : Warp(carved.from, carved.to), mesh(std::move(carved)) {}
  std::vector<Rect> images_of(const Rect& rect) const override { return {mesh.image_of(rect)}; }

  Mesh mesh;
};

class SeamCarve final : public FilterWith<Settings, CapsHooks, GeometryHooks> {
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
    check_growth(from, to, false);
    require_size(output, to, concat("width=", s.width, " height=", s.height));
    plan.geometry = Geometry::ContentAware;
    plan.map = {{{0, Rect::of(from), Rect::of(to)}}};

    // Eyes that are too small to have a chroma sample each are carved as one picture.
    Packing& packing = plan.views.packing;
    if (packing == Packing::SideBySide ? min(from.width, to.width) < 4
                                       : min(from.height, to.height) < 4)
      packing = Packing::Mono;
    for (int eye = 0; eye < eye_count(packing); ++eye)
      check_growth(eye_rect(from, packing, eye).size(), eye_rect(to, packing, eye).size(), true);
  }

  bool is_passthrough(const Plan& plan) const override {
    return plan.in.size() == plan.out.size() && !removed_zones_.is_set() &&
           !removed_selector_.is_set();
  }

  TransformMode prepare(const InputFrame& input) override {
    when_ = input.when;
    has_had_boxes_ |= input.links.front().shown->has_boxes;
    return TransformMode::OutOfPlace;
  }

  void process(const ProcessArgs& args) override {
    std::vector<Box>& boxes = args.geometry.boxes;
    std::vector<CarvedBox> carved;
    carved.reserve(boxes.size());
    for (const Box& box : boxes) carved.push_back({box.rect, role_of(box)});
    for (const auto& [zones, role] :
         {std::pair{&zones_, BoxRole::Protected}, {&removed_zones_, BoxRole::Removed}}) {
      for (const auto& zone : zones->place(args.plan.in.size())->at(when_))
        carved.push_back({zone.bounds, role});
    }
    selector_.check_labels(boxes);
    removed_selector_.check_labels(boxes);

    const CarveParams params{settings().mode, settings().energy, settings().stability};
    SeamCarver& carver = args.view == 0 ? first_view_ : other_views_[args.view];
    const CarveResult result =
        carver.carve(args.device, args.inputs.front(), args.output, params, carved);
    if (!result.objects_removed && !std::exchange(warned_of_object_, true))
      warn(
          "an object can't be wholly removed: it is protected or shut in by what is, or fills the "
          "frame");
    if (!result.protected_kept && !std::exchange(warned_, true)) {
      warn(concat(args.output.size,
                  " leaves no room to keep the protected regions whole; they are carved as little "
                  "as possible"));
    }
    // Redaction downstream needs the exact mesh of every frame. Fetching it waits for the GPU, so a
    // stream that has never had a box gets a conservative mesh instead.
    for (int eye = 0; eye < eye_count(args.plan.views.packing); ++eye) {
      Mesh mesh = carver.last_mesh(args.device, eye, has_had_boxes_);
      args.geometry.map.warps.push_back(std::make_shared<MeshWarp>(std::move(mesh)));
    }
    for (size_t i = 0; i < boxes.size(); ++i) boxes[i].rect = carved[i].rect;
    std::erase_if(boxes, [](const Box& box) { return box.rect.empty(); });
  }

  Point source_of(const Plan& plan, const Device& device, Point point) const override {
    const double x = clamp<double>(std::floor(point.x), 0, plan.out.info.width - 1);
    const double y = clamp<double>(std::floor(point.y), 0, plan.out.info.height - 1);
    const auto [source_x, source_y] =
        first_view_.source_of(device, static_cast<int>(x), static_cast<int>(y));
    return {source_x + point.x - x, source_y + point.y - y};
  }

  void reset(ResetCause cause) override {
    first_view_.forget();
    other_views_.clear();
    if (cause == ResetCause::Stop) {
      zones_.restart();
      selector_.restart();
      removed_zones_.restart();
      removed_selector_.restart();
      has_had_boxes_ = false;
    }
    if (cause != ResetCause::NewCaps && cause != ResetCause::Stop) return;
    first_view_.release();
    warned_ = warned_of_object_ = false;
  }

 private:
  void configure_from(const Settings& settings) override {
    zones_.set(settings.zones, settings.zone_size);
    selector_.set(settings.labels, settings.min_confidence);
    removed_zones_.set(settings.remove_zones, settings.zone_size);
    removed_selector_.set(settings.remove_labels, settings.min_confidence);
  }

  BoxRole role_of(const Box& box) {
    if (removed_selector_.is_set() && removed_selector_.selects(box) &&
        !selector_.selects_by_name(box))
      return BoxRole::Removed;
    return selector_.selects(box) ? BoxRole::Protected : BoxRole::None;
  }

  Zones zones_{*this};
  BoxSelector selector_{*this};
  Zones removed_zones_{*this};
  BoxSelector removed_selector_{*this, "remove-labels"};
  // The first view is outside the map because navigation reads it from other threads.
  SeamCarver first_view_;
  std::map<int, SeamCarver> other_views_;
  TimeRange when_;  // This is the time of the frame being processed.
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
    .properties = properties,
    .create = create_filter<SeamCarve>,
};

}  // namespace cudafx::gst
