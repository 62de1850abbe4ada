// One direction at a time: gray into a sheet, seams out of it, a map from what is left, and only
// then colour, gathered once through the map.

#include "seamcarve/seamcarve.h"

#include <algorithm>
#include <cmath>

#include "core/copy.h"
#include "core/packed422.h"
#include "seamcarve/passes.h"
#include "seamcarve/steps.h"

namespace cudafx {
namespace {

// At stability 1. More penalty holds seams even as a subject walks onto them, and more inertia
// makes the map lag behind it; either squeezes the subject. Less of either lets the picture shake.
constexpr int kMostPenalty = 240;
constexpr int kMostInertia = 200;

// Between picture coordinates and a sheet's places and lines, either way.
Rect oriented(const Rect& rect, bool vertical) {
  return vertical ? Rect{rect.y, rect.x, rect.height, rect.width} : rect;
}

GrayView gray_of(const Frame& frame, bool vertical) {
  const Format& format = *frame.format;
  const auto& [red, green, blue] = format.components;
  return {frame.planes[0],
          vertical,
          format.model == Model::Rgb,
          {red.channel, green.channel, blue.channel},
          format.shift + format.depth - 8};
}

void resample(Device& device, const Frame& in, const Frame& out, const SourceMap& map,
              bool vertical) {
  const Step step(device, "resample");
  const Format& format = *in.format;
  for (int p = 0; p < format.plane_count; ++p) {
    for_each(device, out.planes[p].size(),
             Resample{in.planes[p], out.planes[p], map, vertical, format.planes[p],
                      format.sample_bytes(), format.shift});
  }
}

void follow(Device& device, const SourceMap& map, bool vertical, std::span<CarvedBox> boxes) {
  std::vector<Rect> rects;
  int tallest = 0;
  for (const CarvedBox& box : boxes) {
    rects.push_back(box.rect.empty() ? Rect{} : oriented(box.rect, vertical));
    tallest = greater(tallest, rects.back().height);
  }
  if (tallest == 0) return;

  std::vector<FollowBoxes::Run> runs(rects.size() * tallest);
  Scratch scratch(device);
  const FollowBoxes step{map, scratch.copy_of<Rect>(rects),
                         scratch.array<FollowBoxes::Run>(runs.size()), tallest};
  for_each(device, {tallest, static_cast<int>(rects.size())}, step);
  device.read(runs.data(), step.runs, std::span(runs).size_bytes());

  for (size_t i = 0; i < boxes.size(); ++i) {
    int begin = map.length;
    int end = 0;
    for (const FollowBoxes::Run& run : std::span(runs).subspan(i * tallest, tallest)) {
      if (run.begin == run.end) continue;
      begin = lesser<int>(begin, run.begin);
      end = greater<int>(end, run.end);
    }
    boxes[i].rect = oriented(Rect::between(begin, rects[i].y, end, rects[i].bottom()), vertical);
  }
}

}  // namespace

bool SeamCarver::carve(Device& device, const Frame& in, const Frame& out, const CarveParams& params,
                       std::span<CarvedBox> boxes) {
  const bool width_changes = in.size.width != out.size.width;
  const bool height_changes = in.size.height != out.size.height;
  if (!width_changes) histories_[0] = {};
  if (!height_changes) histories_[1] = {};
  if (!width_changes && !height_changes) {
    copy_frame(device, in, out);
    return true;
  }

  bool protected_kept = true;
  with_422_unpacked(device, in, out, [&](const Frame& from, const Frame& to) {
    Scratch scratch(device);
    Frame between = width_changes ? to : from;
    if (width_changes && height_changes) {
      between = scratch.frame(*from.format, {to.size.width, from.size.height});
    }
    if (width_changes)
      protected_kept &= carve_direction(device, from, between, false, params, boxes);
    if (height_changes) protected_kept &= carve_direction(device, between, to, true, params, boxes);
  });
  return protected_kept;
}

bool SeamCarver::carve_direction(Device& device, const Frame& in, const Frame& out, bool vertical,
                                 const CarveParams& params, std::span<CarvedBox> boxes) {
  const Size size = oriented(Rect::of(in.size), vertical).size();
  const int target = vertical ? out.size.height : out.size.width;
  const size_t lines = size.height;

  History& history = histories_[vertical ? 1 : 0];
  if (history.length != size.width || history.target != target || history.lines != size.height) {
    history = {};
    history = {size.width, target, size.height, device.allocate(lines * target * sizeof(int32_t)),
               device.allocate(lines * size.width * sizeof(PastPixel))};
  }
  std::vector<Rect> protected_boxes;
  for (const CarvedBox& box : boxes) {
    if (box.is_protected && !box.rect.empty())
      protected_boxes.push_back(oriented(box.rect, vertical));
  }

  Scratch scratch(device);
  const GrayView gray = gray_of(in, vertical);
  Past past;
  past.change = scratch.array<int>(Past::kProbes + 1);
  if (params.mode == CarveMode::Live && params.stability > 0) {
    past.pixels = reinterpret_cast<PastPixel*>(history.pixels.get());
    past.size = size;
    past.valid = history.valid;
    past.penalty = static_cast<int>(std::lround(kMostPenalty * params.stability));
    // A blend of two maps would resample the protected boxes, and squeeze any that move.
    past.inertia = protected_boxes.empty()
                       ? static_cast<int>(std::lround(kMostInertia * std::sqrt(params.stability)))
                       : 0;
  }
  history.valid = past.pixels != nullptr;
  if (past.valid) {
    for_each(device, {Past::kProbes, 1}, ProbeChange{gray, past});
    for_each(device, {1, 1}, TotalChange{past});
  }

  Sheet sheet{nullptr, round_up(size.width, 8), size.width, size.height};
  sheet.spots = scratch.array<Spot>(lines * sheet.pitch);
  const std::span<const Rect> on_device(scratch.copy_of<Rect>(protected_boxes),
                                        protected_boxes.size());
  for_each(device, size, FillSheet{gray, sheet, past, on_device});

  const int seams = std::abs(target - size.width);
  const bool protected_kept =
      shorten(device, sheet, size.width - seams, params, !protected_boxes.empty());

  if (past.pixels != nullptr)
    for_each(device, {sheet.length, sheet.lines}, RememberKept{sheet, past});
  const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), target};
  for_each(device, {target, sheet.lines}, BuildMap{sheet, map, past});
  resample(device, in, out, map, vertical);
  follow(device, map, vertical, boxes);
  return protected_kept;
}

void SeamCarver::forget() {
  for (History& history : histories_) history.valid = false;
}

std::array<double, 2> SeamCarver::source_of(Device& device, int x, int y) const {
  std::array<double, 2> point{static_cast<double>(x), static_cast<double>(y)};
  for (const int direction : {1, 0}) {
    const History& history = histories_[direction];
    if (!history.map) continue;
    const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), history.target};
    const int place = clamp(static_cast<int>(point[direction]), 0, history.target - 1);
    const int line = clamp(static_cast<int>(point[1 - direction]), 0, history.lines - 1);
    int32_t position = 0;
    device.read(&position, &map.at(place, line), sizeof position);
    point[direction] = static_cast<double>(position) / SourceMap::kOne;
  }
  return point;
}

}  // namespace cudafx
