#include <algorithm>
#include <atomic>
#include <map>

#include "elements/blur/settings.h"
#include "elements/blur/subjects.h"
#include "elements/elements.h"
#include "meta/segmentation.h"
#include "redact/shapes.h"

namespace cudafx::gst {
namespace {

// cudaredact is for hiding things, and so is strict about whatever could leave one showing.
enum class Purpose : uint8_t { Blurring, Redacting };

constexpr int kUsualHold = 5;

BlurSettings defaults_for(Purpose purpose) {
  if (purpose == Purpose::Blurring) return {};
  return {.sigma = 4, .area = Area::Regions, .hold = kUsualHold, .predict = true, .strength = 0.25};
}

// All that was set when a frame arrived. It goes by that however long it waits, so that a zone
// stays on the frames that it was meant for.
struct Terms {
  BlurSettings settings;  // with an area that isn't Auto, and a hold time that isn't -1
  std::shared_ptr<const Zones::Placed> zones;

  bool uses_alpha() const {
    return settings.mask == MaskSource::Alpha && settings.area != Area::Frame;
  }
  bool is_idle() const {
    return settings.area != Area::Regions && settings.style == Style::Gaussian &&
           settings.sigma == 0 && !uses_alpha();
  }

  Persistence persistence() const {
    return {settings.hold, settings.hold_time, settings.look_ahead > 0, settings.predict,
            settings.area == Area::Background};
  }

  // Rounded up, but 0.1 * 30 is 3.
  Size margin_of(const Rect& box) const {
    const auto beside = [this](int side) {
      return static_cast<int>(min(settings.margin * side + (1 - 1e-6), 1.0 * kMaxCoordinate));
    };
    return {beside(box.width), beside(box.height)};
  }
};

class Blur final : public FilterWith<BlurSettings> {
 public:
  explicit Blur(Purpose purpose) : FilterWith(defaults_for(purpose)), purpose_(purpose) {}

  bool adapt(Plan& plan) const override {
    plan.look_ahead = settings().look_ahead;
    plan.looks_across_caps = true;
    return true;
  }
  void negotiate(Plan& plan, GstStructure* /*out*/) const override { adapt(plan); }

  bool is_passthrough(const Plan& /*plan*/) const override {
    return latest_->is_idle() &&
           std::ranges::all_of(arrived_, [](const auto& frame) { return frame.second->is_idle(); });
  }

  void preview(const Arrival& input, const Look& /*look*/) override {
    const Size frame = input.plan.in.size();
    if (const Format& format = *input.plan.in.format; latest_->uses_alpha() && !format.has_alpha)
      throw Error(Cause::Input, "mask=alpha needs a format with alpha, and ", format.name,
                  " has none");
    if (area() != Area::Frame) {
      const auto& zones = zones_.place(frame, purpose_ == Purpose::Redacting);
      if (zones != latest_->zones)
        latest_ = std::make_shared<Terms>(Terms{latest_->settings, zones});
      zones_off_frame_ = max<uint64_t>(zones_off_frame_.load(), zones->off_frame);
    }
    arrived_.erase(arrived_.begin(), arrived_.upper_bound(number_in_turn_));
    arrived_[input.number] = latest_;

    seen_.clear();
    subjects_.add(input.number, *input.links.front().shown, latest_->persistence(),
                  [this](std::span<const Box* const> boxes) { return choose(boxes); });
    watch();
  }

  Treatment examine(const Arrival& input) override {
    in_turn_ = arrived_.at(number_in_turn_ = input.number);
    frame_ = input.plan.in.size();
    const auto& [s, zones] = *in_turn_;
    regions_.clear();
    outlines_.clear();
    const bool has_regions = !in_turn_->is_idle() && s.area != Area::Frame;
    if (has_regions) {
      for (const auto& zone : zones->at(input.when))
        add_region(zone.bounds, zone.polygon ? &*zone.polygon : nullptr);
    }
    // The timelines move on in any case.
    subjects_.cover(input.number, *input.links.front().shown, in_turn_->persistence(),
                    [this, has_regions](const Appearance& appearance) {
                      if (has_regions) add_region(appearance);
                    });
    if (!has_regions) return in_turn_->is_idle() ? Treatment::None : Treatment::Separate;
    if (s.area == Area::Background || in_turn_->uses_alpha()) return Treatment::Separate;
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
    if (std::exchange(number_counted_, number_in_turn_) != number_in_turn_) ++frames_hidden_;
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
    if (cause == Break::NewCaps) return;
    subjects_ = {};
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
    frames_hidden_ = zones_off_frame_ = 0;
  }

  uint64_t frames_hidden() const { return frames_hidden_; }
  uint64_t zones_off_frame() const { return zones_off_frame_; }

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
    if (settings.hold_time < 0) {
      const bool is_guarding = purpose_ == Purpose::Redacting && settings.hold >= kUsualHold &&
                               terms.settings.area != Area::Background;
      terms.settings.hold_time = is_guarding ? GST_SECOND / 2 : 0;
    }
    latest_ = std::make_shared<Terms>(std::move(terms));
  }

  Area area() const { return latest_->settings.area; }

  // Warns of the mistakes that would leave a subject showing without a word.
  void watch() {
    if (area() == Area::Frame) {
      if (settings().area == Area::Auto && !seen_.empty() &&
          !std::exchange(has_warned_of_boxes_, true)) {
        warn(
            "boxes arrive but are not being hidden, since area=auto means the whole frame here; "
            "set labels or area=regions, or use cudaredact");
      }
      return;
    }
    choice_.watch(seen_);
    if (!seen_.empty()) frames_without_box_ = kFramesBeforeWarning;
    if (frames_without_box_ == kFramesBeforeWarning) return;
    if (++frames_without_box_ == kFramesBeforeWarning) warn_of_no_box();
  }

  void warn_of_no_box() {
    const int frames = std::exchange(frames_without_box_, kFramesBeforeWarning);
    const bool hides_nothing =
        purpose_ == Purpose::Redacting && !zones_.is_set() && !latest_->uses_alpha();
    if (!hides_nothing && !choice_.is_set()) return;
    warn(concat("the first ", frames == 1 ? "frame" : concat(frames, " frames"), " brought no box",
                choice_.is_set() ? ", so nothing labelled " + choice_.quoted_labels() + " was found"
                                 : ", and there is no zone, polygon or alpha mask either",
                "; a detector must come first, and GStreamer's CUDA converters drop its boxes"));
  }

  std::vector<Detection> choose(std::span<const Box* const> boxes) {
    const bool uses_masks = settings().mask == MaskSource::Segmentation;
    std::vector<Detection> detections;
    detections.reserve(boxes.size());
    for (const Box* box : boxes) {
      if (box->segment && !uses_masks) continue;
      seen_.push_back(box->label);
      if (box->segment) {
        add_mask(*box, *box->segment, detections);
      } else if (!(box->has_mask && uses_masks) && !box->rect.empty() && choice_.wants(*box)) {
        Detection& detection = detections.emplace_back(
            Detection{.box = box->rect, .label = box->label, .track = box->track, .age = box->age});
        // A copy has been clipped, so the ellipse in it is not its subject's.
        if (box->is_copy && settings().shape == Shape::Ellipse) {
          detection.outline = std::make_shared<Coverage>(
              std::vector{box->rect.grown(latest_->margin_of(box->rect))});
        }
      }
    }
    return detections;
  }

  void add_mask(const Box& box, const Segment& segment, std::vector<Detection>& detections) {
    const bool reveals = area() == Area::Background;
    if (const char* fault = segment.mask->fault();
        fault != nullptr && area() != Area::Frame && !std::exchange(has_warned_of_mask_, true)) {
      warn(concat("a segmentation mask can't be read, since ", fault, "; ",
                  reveals ? "it reveals nothing" : "its whole box is hidden"));
    }
    if (!(segment.is_backdrop() ? choice_.names(box) : choice_.wants(box))) return;
    const Coverage pixels = box.pixels();
    const Rect bounds = box.bounds_of(pixels);
    if (bounds.empty() || (reveals && pixels.empty())) return;
    Detection& detection = detections.emplace_back(Detection{bounds, box.label, box.track});
    if (pixels.empty()) return;
    const Size margin = latest_->margin_of(bounds);
    const Size doubt = reveals ? Size{} : segment.mask->doubt();
    detection.outline = std::make_shared<Coverage>(
        pixels.grown({max(margin.width, doubt.width), max(margin.height, doubt.height)}));
  }

  // A subject ends where its picture does, as at the edge of a mixer's layer. Filters smear it over
  // that edge as over any other, so what hides it goes on by the margin.
  void add_region(const Appearance& appearance) {
    const Size margin = in_turn_->margin_of(appearance.box);
    Rect box = appearance.box.grown(margin);
    const Coverage* outline = nullptr;
    if (appearance.outline) {
      outline = outlines_.emplace_back(appearance.outline).get();
      box = box.joined(outline->bounds());
    }
    if (appearance.clip == Route::kEverywhere) return add_region(box, outline);

    const BlurSettings& s = in_turn_->settings;
    const Rect in_frame = box.intersection(Rect::of(frame_));
    if (!in_frame.meets(appearance.clip)) return;
    const Rect shown =
        in_frame.intersection(appearance.clip.grown(s.area == Area::Background ? Size{} : margin));
    if (shown != in_frame) {
      Coverage cut = outline != nullptr          ? outline->within(shown)
                     : s.shape == Shape::Ellipse ? Coverage(ellipse_rows(box, shown))
                                                 : Coverage({shown});
      outline = outlines_.emplace_back(std::make_shared<Coverage>(std::move(cut))).get();
    }
    add_region(box, outline);
  }

  void add_region(const Rect& box, const Coverage* outline) {
    if (!box.meets(Rect::of(frame_))) return;
    const double for_its_size = in_turn_->settings.strength * min(box.width, box.height);
    regions_.push_back({box, clamp(for_its_size, in_turn_->settings.sigma, kMaxSigma), outline});
  }

  Purpose purpose_;
  Zones zones_{*this};
  BoxChoice choice_{*this};
  std::shared_ptr<const Terms> latest_ = std::make_shared<Terms>();
  std::map<uint64_t, std::shared_ptr<const Terms>> arrived_;  // by number
  std::shared_ptr<const Terms> in_turn_ = latest_;
  uint64_t number_in_turn_ = 0;
  Subjects subjects_;
  std::vector<GQuark> seen_;  // the labels that the last frame has brought
  // Of the frame whose turn it is. Its regions point to those outlines.
  Size frame_;
  std::vector<std::shared_ptr<const Coverage>> outlines_;
  std::vector<Region> regions_;
  int frames_without_box_ = 0;
  bool has_warned_of_boxes_ = false;
  bool has_warned_of_mask_ = false;
  uint64_t number_counted_ = 0;  // process() sees each view of a frame
  std::atomic<uint64_t> frames_hidden_ = 0;
  std::atomic<uint64_t> zones_off_frame_ = 0;
};

std::vector<Property> properties_for(Purpose purpose) {
  std::vector<Property> properties = blur_properties(defaults_for(purpose));
  properties.push_back(read_only_count(
      {"frames-hidden", "Frames hidden", "Frames in which anything was hidden, since the start"},
      &Blur::frames_hidden));
  properties.push_back(read_only_count(
      {"zones-off-frame", "Zones off the frame",
       "The most zones and polygons that lay wholly outside a frame, since the start"},
      &Blur::zones_off_frame));
  return properties;
}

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
      .properties = [] { return properties_for(kPurpose); },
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
