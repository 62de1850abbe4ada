#include <algorithm>
#include <map>

#include "elements/blur/settings.h"
#include "elements/blur/timeline.h"
#include "elements/elements.h"
#include "meta/segmentation.h"

namespace cudafx::gst {
namespace {

// cudaredact is for hiding things, and so is strict about whatever could leave one showing.
enum class Purpose : uint8_t { Blurring, Redacting };

BlurSettings defaults_for(Purpose purpose) {
  if (purpose == Purpose::Blurring) return {};
  return {.sigma = 4, .area = Area::Regions, .hold = 5, .strength = 0.25};
}

// All that was set when a frame arrived. It goes by that however long it waits, so that a zone
// stays on the frames that it was meant for.
struct Terms {
  BlurSettings settings;  // with an area that isn't Auto
  std::shared_ptr<const Zones::Placed> zones;

  bool uses_alpha() const {
    return settings.mask == MaskSource::Alpha && settings.area != Area::Frame;
  }
  bool is_idle() const {
    return settings.area != Area::Regions && settings.style == Style::Gaussian &&
           settings.sigma == 0 && !uses_alpha();
  }

  // Rounded up, but 0.1 * 30 is 3.
  Size margin_of(const Rect& box) const {
    const auto beside = [this](int side) {
      return static_cast<int>(lesser(settings.margin * side + (1 - 1e-6), 1.0 * kFarthest));
    };
    return {beside(box.width), beside(box.height)};
  }
};

class Blur final : public FilterWith<BlurSettings> {
 public:
  explicit Blur(Purpose purpose) : FilterWith(defaults_for(purpose)), purpose_(purpose) {}

  bool adapt(Plan& plan) const override {
    plan.look_ahead = settings().look_ahead;
    return true;
  }
  void negotiate(Plan& plan, GstStructure* /*out*/) const override { adapt(plan); }

  bool is_passthrough(const Plan& /*plan*/) const override {
    return latest_->is_idle() &&
           std::ranges::all_of(arrived_, [](const auto& frame) { return frame.second->is_idle(); });
  }

  void preview(const Arrival& input, const Look& /*look*/) override {
    const Size frame = input.plan.in.size();
    if (std::exchange(frame_, frame) != frame) timelines_.clear();
    if (const Format& format = *input.plan.in.format; latest_->uses_alpha() && !format.has_alpha)
      throw Error(Cause::Input, "mask=alpha needs a format with alpha, and ", format.name,
                  " has none");
    if (area() != Area::Frame) {
      const auto& zones = zones_.place(frame, purpose_ == Purpose::Redacting);
      if (zones != latest_->zones)
        latest_ = std::make_shared<Terms>(Terms{latest_->settings, zones});
    }
    arrived_.erase(arrived_.begin(), arrived_.upper_bound(number_in_turn_));
    arrived_[input.number] = latest_;

    std::vector<Segment> segments;
    if (settings().mask == MaskSource::Segmentation)
      segments = read_segments(input.buffer, input.boxes);
    watch(input.boxes, segments);
    timelines_[input.view].add(input.number, detections_of(input.boxes, segments),
                               input.plan.look_ahead > 0);
  }

  Treatment examine(const Arrival& input) override {
    in_turn_ = arrived_.at(number_in_turn_ = input.number);
    const auto& [s, zones] = *in_turn_;
    Timeline& timeline = timelines_[input.view];
    timeline.advance_to(input.number, s.hold);
    regions_.clear();
    if (in_turn_->is_idle()) return Treatment::None;
    if (s.area == Area::Frame) return Treatment::Separate;

    for (const Rect& zone : zones->rects) add_region(zone);
    for (const auto& [bounds, pixels] : zones->polygons) add_region(bounds, &pixels);
    const auto add = [this](const Detection& detection) { add_detection(detection); };
    timeline.for_each_held(add);
    if (s.area == Area::Background) return Treatment::Separate;
    timeline.for_each_foreseen(add);
    if (in_turn_->uses_alpha()) return Treatment::Separate;
    return regions_.empty() ? Treatment::None : Treatment::InPlace;
  }

  // Regions are read with their surroundings, and in narrow accesses that count several times over.
  bool is_single_pass(const Plan& plan) const override {
    double pixels = 0;
    for (const auto& [box, sigma, outline] : regions_)
      pixels += (box.width + 8 * sigma) * (box.height + 8 * sigma);
    const BlurSettings& s = in_turn_->settings;
    return s.area == Area::Regions && s.feather == 0 && !in_turn_->uses_alpha() &&
           6 * pixels < plan.in.info.width * plan.in.info.height;
  }

  void process(const Job& job) override {
    const BlurSettings& s = in_turn_->settings;
    const RedactParams params{{s.sigma, s.radius, s.alpha_mode == AlphaMode::Weighted},
                              s.style,
                              s.shape,
                              s.fill_color,
                              s.feather,
                              in_turn_->uses_alpha()};
    const auto redact = s.area == Area::Regions ? redact_regions : redact_background;
    redact(job.device, job.inputs.front(), job.output, regions_, params);
  }

  void interrupt(Break cause) override {
    // Held boxes outlast new caps of the same size, such as a new frame rate.
    if (cause == Break::NewCaps) return;
    timelines_.clear();
    arrived_.clear();
    if (cause == Break::End) {
      choice_.conclude();
      if (frames_without_box_ > 0 && frames_without_box_ < kFramesBeforeWarning) warn_of_no_box();
    }
    if (cause != Break::Stop) return;
    zones_.restart();
    choice_.restart();
    frames_without_box_ = 0;
    has_warned_of_boxes_ = has_warned_of_mask_ = false;
  }

 private:
  void accept(const BlurSettings& settings) override {
    if (settings.mask == MaskSource::Segmentation && !has_segmentation()) {
      throw Error(Cause::Settings,
                  "mask=segmentation needs the analytics library of GStreamer 1.26 or later, and "
                  "the plugin was built without it, against ",
                  GST_VERSION_MAJOR, '.', GST_VERSION_MINOR);
    }
    zones_.set(settings.zones, settings.zone_size, settings.polygons);
    choice_.set(settings.labels, settings.min_confidence);
    Terms terms{settings, nullptr};
    if (settings.area == Area::Auto) {
      const bool has_regions =
          zones_.is_set() || choice_.is_set() || settings.mask != MaskSource::None;
      terms.settings.area = has_regions ? Area::Regions : Area::Frame;
    }
    latest_ = std::make_shared<Terms>(std::move(terms));
  }

  Area area() const { return latest_->settings.area; }

  // Warns of the mistakes that would leave a subject showing without a word.
  void watch(std::span<const Box> boxes, std::span<const Segment> segments) {
    if (area() == Area::Frame) {
      if (settings().area == Area::Auto && !boxes.empty() &&
          !std::exchange(has_warned_of_boxes_, true)) {
        warn(
            "boxes arrive but are not being hidden, since area=auto means the whole frame here; "
            "set labels or area=regions, or use cudaredact");
      }
      return;
    }
    std::vector<Box> with_segments;
    for (const Segment& segment : segments) {
      with_segments.push_back(segment.box);
      if (segment.fault != nullptr && !std::exchange(has_warned_of_mask_, true)) {
        warn(concat("a segmentation mask can't be read, since ", segment.fault, "; ",
                    area() == Area::Regions ? "its whole box is hidden" : "it reveals nothing"));
      }
    }
    if (!segments.empty()) {
      with_segments.insert(with_segments.end(), boxes.begin(), boxes.end());
      boxes = with_segments;
    }
    choice_.watch(boxes);

    if (!boxes.empty()) frames_without_box_ = kFramesBeforeWarning;
    if (frames_without_box_ == kFramesBeforeWarning) return;
    if (++frames_without_box_ == kFramesBeforeWarning) warn_of_no_box();
  }

  void warn_of_no_box() {
    const int frames = std::exchange(frames_without_box_, kFramesBeforeWarning);
    if (purpose_ != Purpose::Redacting || zones_.is_set() || latest_->uses_alpha()) return;
    warn(concat("the first ", frames == 1 ? "frame" : concat(frames, " frames"),
                " brought no box, and there is no zone, polygon or alpha mask either; "
                "GStreamer's CUDA converters drop boxes, so redact before them"));
  }

  std::vector<Detection> detections_of(std::span<const Box> boxes,
                                       std::span<const Segment> segments) {
    std::vector<Detection> detections;
    detections.reserve(boxes.size() + segments.size());
    std::vector<bool> has_mask(boxes.size());
    const bool reveals = area() == Area::Background;
    for (const Segment& segment : segments) {
      if (segment.detection != nullptr) has_mask[segment.detection - boxes.data()] = true;
      const Box& box = segment.box;
      if (box.rect.empty() || !(segment.is_backdrop ? choice_.names(box) : choice_.wants(box)) ||
          (reveals && segment.pixels.empty()))
        continue;
      Detection& detection = detections.emplace_back(Detection{box.rect, box.label, box.track});
      if (segment.pixels.empty()) continue;
      const Size margin = latest_->margin_of(box.rect);
      const Size doubt = reveals ? Size{} : segment.doubt;
      detection.outline = std::make_shared<Coverage>(segment.pixels.grown(
          {greater(margin.width, doubt.width), greater(margin.height, doubt.height)}));
    }
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (!has_mask[i] && !boxes[i].rect.empty() && choice_.wants(boxes[i]))
        detections.push_back({boxes[i].rect, boxes[i].label, boxes[i].track});
    }
    return detections;
  }

  void add_detection(const Detection& detection) {
    const Rect box = detection.box.grown(in_turn_->margin_of(detection.box));
    const Coverage* outline = detection.outline.get();
    add_region(outline != nullptr ? box.joined(outline->bounds()) : box, outline);
  }

  void add_region(const Rect& box, const Coverage* outline = nullptr) {
    if (!box.meets(Rect::of(frame_))) return;
    const double for_its_size = in_turn_->settings.strength * lesser(box.width, box.height);
    regions_.push_back({box, clamp(for_its_size, in_turn_->settings.sigma, kMaxSigma), outline});
  }

  Purpose purpose_;
  Zones zones_{*this};
  BoxChoice choice_{*this};
  std::shared_ptr<const Terms> latest_ = std::make_shared<Terms>();
  std::map<uint64_t, std::shared_ptr<const Terms>> arrived_;  // by number
  std::shared_ptr<const Terms> in_turn_ = latest_;
  uint64_t number_in_turn_ = 0;
  Size frame_;
  std::map<int, Timeline> timelines_;  // by view
  std::vector<Region> regions_;        // of the frame whose turn it is
  int frames_without_box_ = 0;
  bool has_warned_of_boxes_ = false;
  bool has_warned_of_mask_ = false;
};

template <Purpose kPurpose>
constexpr ElementDescription describe(const char* name, const char* type_name,
                                      const char* long_name, const char* summary) noexcept {
  return {
      .name = name,
      .type_name = type_name,
      .long_name = long_name,
      .classification = "Filter/Effect/Video",
      .summary = summary,
      .sink_formats = kAllFormats,
      .source_formats = kAllFormats,
      .overlays = Overlays::BurntInFirst,  // text must be in the picture to be hidden with it
      .properties = [] { return blur_properties(defaults_for(kPurpose)); },
      .create = []() -> std::unique_ptr<Filter> { return std::make_unique<Blur>(kPurpose); },
  };
}

}  // namespace

const ElementDescription kBlurElement =
    describe<Purpose::Blurring>("cudablur", "GstCudaFxBlur", "Gaussian blur and redaction",
                                "Blurs whole frames, or hides zones and detected objects");
const ElementDescription kRedactElement =
    describe<Purpose::Redacting>("cudaredact", "GstCudaFxRedact", "Redaction",
                                 "Hides zones and detected objects, with defaults made for that");

}  // namespace cudafx::gst
