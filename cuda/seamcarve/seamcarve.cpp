// One direction at a time: gray into a sheet, seams out of it, a map from what is left, and only
// then colour, gathered once through the map.

#include "seamcarve/seamcarve.h"

#include <algorithm>
#include <cmath>

#include "picture/copy.h"
#include "picture/repack.h"
#include "seamcarve/passes.h"
#include "seamcarve/probes.h"
#include "seamcarve/removal.h"
#include "seamcarve/steps.h"

namespace cudafx {
namespace {

// At stability 1. More would hold seams even as a subject walks onto them, and less lets the
// picture shake.
constexpr int kMostChangePenalty = 160;
// At stability 1. More would make the map lag behind a subject, and less lets the picture shake.
constexpr int kMostInertia = 200;
// At stability 1. More would let a large subject be squeezed, and less lets small ones shake the
// picture.
constexpr int kMostPatience = 20;

template <class Probe>
void take_survey(Device& device, const Probe& probe) {
  using Sum = Probe::Sum;
  Scratch scratch(device);
  Sum* const by_part = scratch.array<Sum>(kSurveyParts + kSurveySide);
  Sum* const by_line = by_part + kSurveyParts;
  for_each(device, {kSurveySide, kSurveySide}, MeasureParts<Probe>{probe, by_part});
  for_each(device, {kSurveySide, 1}, AddUpLines<Sum>{by_part, by_line});
  for_each(device, {1, 1}, Conclude<Probe>{probe, by_line});
}

// Compares the frame with those before it, and leaves its penalties in the findings.
void set_penalties(Device& device, const GrayView& gray, const Past& past,
                   const CarveParams& params) {
  take_survey(device, ProbeChange{gray, past});
  Foreground* const grid = &past.findings->foreground;
  for_each(device, {kGridLength, kGridLines}, UpdateBackground{grid});
  for_each(device, {kGridLines, 1}, MarkSubjects{grid});
  for_each(device, {kGridLength, kGridLines}, WeighSubjects{grid});
  for_each(device, {kGridLength, 1},
           SetPenalties{past.findings,
                        static_cast<int>(std::lround(kMostChangePenalty * params.stability)),
                        most_penalty(past.size.height), params.energy == Energy::Forward});
}

void resample(Device& device, const Picture& in, const Picture& out, const SourceMap& map,
              bool vertical) {
  const TraceScope trace(device, "resample");
  const Format& format = *in.format;
  for (int p = 0; p < format.plane_count; ++p) {
    dispatch_texel_bytes(in.planes[p].texel_bytes, [&]<int kBytes>() {
      for_each(device, out.planes[p].size(),
               Resample<kBytes>{in.planes[p], out.planes[p], map, vertical, format.planes[p],
                                format.sample_bytes(), format.shift});
    });
  }
}

void follow(Device& device, const SourceMap& map, bool vertical, std::span<CarvedBox> boxes) {
  if (std::ranges::all_of(boxes, &Rect::empty, &CarvedBox::rect)) return;
  std::vector<Rect> rects;
  for (const CarvedBox& box : boxes)
    rects.push_back(box.rect.empty() ? Rect{} : oriented(box.rect, vertical));

  constexpr int kSlices = FollowBoxes::kSlices;
  std::vector<FollowBoxes::Run> runs(rects.size() * kSlices);
  Scratch scratch(device);
  const FollowBoxes step{map, scratch.copy_of<Rect>(rects),
                         scratch.array<FollowBoxes::Run>(runs.size())};
  for_each(device, {kSlices, static_cast<int>(rects.size())}, step);
  device.read(runs.data(), step.runs, std::span(runs).size_bytes());

  for (size_t i = 0; i < boxes.size(); ++i) {
    int begin = map.length;
    int end = 0;
    for (const FollowBoxes::Run& run : std::span(runs).subspan(i * kSlices, kSlices)) {
      begin = min<int>(begin, run.begin);
      end = max<int>(end, run.end);
    }
    boxes[i].rect = oriented(Rect::between(begin, rects[i].y, end, rects[i].bottom()), vertical);
  }
}

// By place and line.
std::vector<Rect> rects_of(std::span<const CarvedBox> boxes, Wish wish, bool vertical) {
  std::vector<Rect> rects;
  for (const CarvedBox& box : boxes) {
    if (box.wish == wish && !box.rect.empty()) rects.push_back(oriented(box.rect, vertical));
  }
  return rects;
}

// With all the pixels that take any of their chroma: an odd one takes half from the sample after
// it.
Coverage objects_in(const Picture& in, std::span<const CarvedBox> boxes, bool vertical) {
  const Size block = Orientation{.transposes = vertical}.turned(in.format->chroma_block());
  std::vector<Rect> objects = rects_of(boxes, Wish::Removed, vertical);
  for (Rect& object : objects) {
    const Rect wide = object.widened_to(block);
    object = Rect::between(wide.x - block.width + 1, wide.y, wide.right(), wide.bottom())
                 .intersection(oriented(Rect::of(in.size), vertical));
  }
  return Coverage(std::move(objects)).without(rects_of(boxes, Wish::Protected, vertical));
}

KeptPixels remember_kept(Device& device, const Sheet& sheet, int16_t* memory, const Past& past) {
  const KeptPixels kept{memory, sheet.length};
  for_each(device, {sheet.length, sheet.lines}, RememberKept{sheet, kept, past});
  return kept;
}

}  // namespace

Outcome SeamCarver::carve(Device& device, const Picture& in, const Picture& out,
                          const CarveParams& params, std::span<CarvedBox> boxes) {
  const Coverage objects(rects_of(boxes, Wish::Removed, false));
  Outcome outcome{
      .objects_gone = std::ranges::equal(
          objects.rects(), objects.without(rects_of(boxes, Wish::Protected, false)).rects())};
  std::vector<Rect> results(boxes.size());
  in_working_format(device, in, out, false, [&](const Picture& whole_in, const Picture& whole_out) {
    for (int index = 0; index < eye_count(in.packing); ++index) {
      const Rect from = eye_rect(in.size, in.packing, index);
      const Rect to = eye_rect(out.size, in.packing, index);
      Eye& eye = eyes_[index];
      if (eye.from != from || eye.to != to) {
        const std::scoped_lock lock(maps_mutex_);
        eye = {from, to, {}};
      }
      std::vector<CarvedBox> parts(boxes.begin(), boxes.end());
      for (CarvedBox& part : parts)
        part.rect = part.rect.intersection(from).moved(-from.x, -from.y);
      outcome &= carve_eye(device, whole_in.crop(from), whole_out.crop(to), eye, params, parts);
      for (size_t i = 0; i < boxes.size(); ++i)
        results[i] = results[i].joined(parts[i].rect.moved(to.x, to.y));
    }
  });
  for (size_t i = 0; i < boxes.size(); ++i)
    boxes[i].rect = with_overhang(results[i], boxes[i].rect, in.size);
  return outcome;
}

Outcome SeamCarver::carve_eye(Device& device, const Picture& in, const Picture& out, Eye& eye,
                              const CarveParams& params, std::span<CarvedBox> boxes) {
  std::array carves{in.size.width != out.size.width, in.size.height != out.size.height};
  // Objects go with the width, unless only the height changes or they reach right across.
  const Coverage objects = objects_in(in, boxes, false);
  const bool reach_across = std::ranges::any_of(
      objects.rects(), [&](const Rect& rect) { return rect.width > in.size.width - 2; });
  const bool removes_down = reach_across || (carves[1] && !carves[0]);
  if (!objects.empty()) carves[removes_down ? 1 : 0] = true;
  for (const bool vertical : {false, true}) {
    const std::scoped_lock lock(maps_mutex_);
    if (History& unused = eye.histories[vertical]; !carves[vertical])
      unused.has_map = unused.valid = false;
  }

  const auto carve = [&](const Picture& from, const Picture& to, bool vertical) {
    return carve_direction(device, from, to, vertical, vertical == removes_down,
                           eye.histories[vertical], params, boxes);
  };
  if (carves[0] != carves[1]) return carve(in, out, carves[1]);
  if (!carves[0]) {
    copy_picture(device, in, out);
    return {};
  }
  Scratch scratch(device);
  const Picture between = scratch.picture(in, *in.format, {out.size.width, in.size.height});
  Outcome outcome = carve(in, between, false);
  outcome &= carve(between, out, true);
  return outcome;
}

Outcome SeamCarver::carve_direction(Device& device, const Picture& in, const Picture& out,
                                    bool vertical, bool removes, History& history,
                                    const CarveParams& params, std::span<CarvedBox> boxes) {
  const Size size = oriented(Rect::of(in.size), vertical).size();
  const int target = vertical ? out.size.height : out.size.width;
  const int seams = std::abs(target - size.width);
  const size_t lines = size.height;

  if (!history.map) {
    const std::scoped_lock lock(maps_mutex_);
    history = {target,
               size.height,
               device.allocate(lines * target * sizeof(int32_t)),
               device.allocate(lines * size.width * sizeof(PastPixel)),
               device.allocate(lines * (size.width - seams) * sizeof(int16_t)),
               device.allocate(sizeof(Findings))};
  }

  Scratch scratch(device);
  const Marked protection(scratch, Coverage(rects_of(boxes, Wish::Protected, vertical)));
  const Marked objects(scratch, removes ? objects_in(in, boxes, vertical) : Coverage());
  const bool protects = !protection.pixels.empty();
  removes = !objects.pixels.empty();
  const GrayView gray(in, vertical);
  Past past;
  if (params.mode == CarveMode::Live && params.stability > 0) {
    past.pixels = reinterpret_cast<PastPixel*>(history.pixels.get());
    past.findings = reinterpret_cast<Findings*>(history.findings.get());
    past.size = size;
    past.grid_scale = Past::grid_scale_for(size);
    past.valid = history.valid;
    // Old seams could cross a protected box or miss an object, and a blend of two maps would
    // resample them.
    if (!protects && !removes && !history.had_removal) {
      past.inertia = static_cast<int>(std::lround(kMostInertia * std::sqrt(params.stability)));
      past.patience = static_cast<int>(std::lround(kMostPatience * params.stability));
    }
  }
  history.valid = false;  // in case this frame is left unfinished
  if (past.pixels != nullptr) set_penalties(device, gray, past, params);

  Sheet sheet{nullptr, round_up(size.width, 8), size.width, size.height};
  sheet.spots = scratch.array<Spot>(lines * sheet.pitch);
  for_each(device, size, FillSheet{gray, sheet, past, protection.view});

  Outcome outcome;
  history.had_removal = removes;
  if (removes) outcome = remove_objects(device, sheet, objects, protection, params.energy);
  // Widening doubles the seams that narrowing would take, and where objects went maybe more often.
  const int length = sheet.length;
  const bool widens_rest = length < min(size.width, target);
  const auto spare_memory = [&] { return scratch.array<int16_t>(lines * size.width); };
  const KeptPixels left = removes ? remember_kept(device, sheet, spare_memory(), {}) : KeptPixels{};
  outcome.protected_kept &=
      shorten(device, sheet, length >= target ? target : length - min(target - length, length / 2),
              params, protects);

  auto* const memory = removes ? spare_memory() : reinterpret_cast<int16_t*>(history.kept.get());
  if (past.valid && past.patience > 0)
    take_survey(device, ProbeMerit{sheet, {memory, sheet.length}, past});
  const KeptPixels kept = remember_kept(device, sheet, memory, past);
  const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), target};
  {
    const std::scoped_lock lock(maps_mutex_);
    if (widens_rest) {
      for_each(device, {length, sheet.lines}, WidenRest{left, kept, map});
    } else {
      for_each(device, {target, sheet.lines}, BuildMap{kept, map, past});
    }
    history.has_map = true;
  }
  history.valid = past.pixels != nullptr;
  resample(device, in, out, map, vertical);
  follow(device, map, vertical, boxes);
  return outcome;
}

void SeamCarver::forget() {
  for (Eye& eye : eyes_) {
    for (History& history : eye.histories) history.valid = false;
  }
}

void SeamCarver::release() {
  const std::scoped_lock lock(maps_mutex_);
  eyes_ = {};
}

std::array<double, 2> SeamCarver::source_of(const Device& device, int x, int y) const {
  const std::scoped_lock lock(maps_mutex_);
  const Eye& eye = eyes_[eyes_[1].to.intersection({x, y, 1, 1}).empty() ? 0 : 1];
  std::array<double, 2> point{static_cast<double>(x - eye.to.x), static_cast<double>(y - eye.to.y)};
  for (const int direction : {1, 0}) {
    const History& history = eye.histories[direction];
    if (!history.has_map) continue;
    const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), history.target};
    const int place = clamp(static_cast<int>(point[direction]), 0, history.target - 1);
    const int line = clamp(static_cast<int>(point[1 - direction]), 0, history.lines - 1);
    int32_t position = 0;
    device.peek(&position, &map.at(place, line), sizeof position);
    point[direction] = static_cast<double>(position) / SourceMap::kOne;
  }
  return {point[0] + eye.from.x, point[1] + eye.from.y};
}

}  // namespace cudafx
