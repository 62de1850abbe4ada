// The stages of carving a frame. The width is carved first and then the height, each like this:
//
// 1. The picture's gray goes into a WorkImage, with the live mode's penalties (temporal.h).
// 2. Seams are removed from the work image (passes.h, search.h).
// 3. The pixels that remain give a SourceMap, which has each output pixel's source position.
// 4. The colour planes are gathered through the map, so they are read only once.

#include "seamcarve/seamcarve.h"

#include <algorithm>
#include <cmath>

#include "picture/copy.h"
#include "picture/repack.h"
#include "picture/scratch.h"
#include "seamcarve/passes.h"
#include "seamcarve/removal.h"
#include "seamcarve/statistics.h"
#include "seamcarve/steps.h"

namespace cudafx {
namespace {

using namespace detail::seamcarve;

// Runs the three passes of reduction.h.
template <Statistic S>
void reduce(Device& device, const S& statistic) {
  using Sum = S::Sum;
  Scratch scratch(device);
  Sum* const part_sums = scratch.array<Sum>(kReductionParts + kReductionSide);
  Sum* const row_sums = part_sums + kReductionParts;
  for_each(device, {kReductionSide, kReductionSide}, MeasureParts<S>{statistic, part_sums});
  for_each(device, {kReductionSide, 1}, SumRows<Sum>{part_sums, row_sums});
  for_each(device, {1, 1}, Conclude<S>{statistic, row_sums});
}

// Compares the frame with the previous ones, and leaves its penalties in the SceneState.
void set_penalties(Device& device, const GrayView& gray, const TemporalState& state,
                   const CarveParams& params) {
  reduce(device, SceneChange{gray, state});
  Foreground* const grid = &state.scene->foreground;
  for_each(device, {kGridWidth, kGridHeight}, UpdateBackground{grid});
  for_each(device, {kGridHeight, 1}, MarkSubjects{grid});
  for_each(device, {kGridWidth, kGridHeight}, WeighSubjects{grid});
  for_each(
      device, {kGridWidth, 1},
      SetPenalties{state.scene, static_cast<int>(std::lround(kMaxChangePenalty * params.stability)),
                   max_penalty(state.size.height), params.energy == Energy::Forward});
}

void gather(Device& device, const Picture& in, const Picture& out, const SourceMap& map,
            bool vertical) {
  const TraceScope trace(device, "resample");
  const Format& format = *in.format;
  for (int p = 0; p < format.plane_count; ++p) {
    dispatch_texel_bytes(in.planes[p].texel_bytes, [&]<int kBytes>() {
      for_each(device, out.planes[p].size(),
               Gather<kBytes>{in.planes[p], out.planes[p], map, vertical, format.planes[p],
                              format.sample_bytes(), format.shift});
    });
  }
}

// Replaces each box by the bounds of the output pixels that show it.
void map_boxes(Device& device, const SourceMap& map, bool vertical, std::span<CarvedBox> boxes) {
  if (std::ranges::all_of(boxes, &Rect::empty, &CarvedBox::rect)) return;
  std::vector<Rect> rects;
  for (const CarvedBox& box : boxes)
    rects.push_back(box.rect.empty() ? Rect{} : oriented(box.rect, vertical));

  constexpr int kSlices = MapBoxes::kSlices;
  std::vector<MapBoxes::Run> runs(rects.size() * kSlices);
  Scratch scratch(device);
  const MapBoxes step{map, scratch.copy_of<Rect>(rects), scratch.array<MapBoxes::Run>(runs.size())};
  for_each(device, {kSlices, static_cast<int>(rects.size())}, step);
  device.read(runs.data(), step.runs, std::span(runs).size_bytes());

  for (size_t i = 0; i < boxes.size(); ++i) {
    int begin = map.width;
    int end = 0;
    for (const MapBoxes::Run& run : std::span(runs).subspan(i * kSlices, kSlices)) {
      begin = min<int>(begin, run.begin);
      end = max<int>(end, run.end);
    }
    boxes[i].rect = oriented(Rect::between(begin, rects[i].y, end, rects[i].bottom()), vertical);
  }
}

// Returns the boxes that have one role, in carving coordinates.
std::vector<Rect> rects_of(std::span<const CarvedBox> boxes, BoxRole role, bool vertical) {
  std::vector<Rect> rects;
  for (const CarvedBox& box : boxes) {
    if (box.role == role && !box.rect.empty()) rects.push_back(oriented(box.rect, vertical));
  }
  return rects;
}

// Returns the pixels to carve away: the objects, and every pixel that takes some of their chroma.
// That includes the odd pixel before an object, whose chroma is interpolated from the next sample.
Coverage objects_to_remove(const Picture& in, std::span<const CarvedBox> boxes, bool vertical) {
  const Size block = Orientation{.transposes = vertical}.turned(in.format->chroma_block());
  std::vector<Rect> objects = rects_of(boxes, BoxRole::Removed, vertical);
  for (Rect& object : objects) {
    const Rect wide = object.widened_to(block);
    object = Rect::between(wide.x - block.width + 1, wide.y, wide.right(), wide.bottom())
                 .intersection(oriented(Rect::of(in.size), vertical));
  }
  return Coverage(std::move(objects)).without(rects_of(boxes, BoxRole::Protected, vertical));
}

KeptPixels record_kept(Device& device, const WorkImage& image, int16_t* memory,
                       const TemporalState& state) {
  const KeptPixels kept{memory, image.width};
  for_each(device, {image.width, image.height}, RecordKept{image, kept, state});
  return kept;
}

LineMesh read_mesh(Device& device, const SourceMap& map, int height, bool vertical) {
  // Even sides keep a chroma sample in the tile of the luma sample whose position it follows.
  const auto tile_side = [](int side) { return round_up(ceil_div(side, kMaxMeshTiles), 2); };
  LineMesh mesh{vertical, map.width, {tile_side(map.width), tile_side(height)}, {}};
  const Size tiles{mesh.tiles_per_row(), ceil_div(height, mesh.tile.height)};
  mesh.sources.resize(static_cast<size_t>(tiles.width) * tiles.height);
  Scratch scratch(device);
  const BoundMeshTile step{map, height, mesh.tile, tiles.width,
                           scratch.array<LineMesh::Range>(mesh.sources.size())};
  for_each(device, tiles, step);
  device.read(mesh.sources.data(), step.sources, std::span(mesh.sources).size_bytes());
  return mesh;
}

}  // namespace

CarveResult SeamCarver::carve(Device& device, const Picture& in, const Picture& out,
                              const CarveParams& params, std::span<CarvedBox> boxes) {
  const Coverage objects(rects_of(boxes, BoxRole::Removed, false));
  CarveResult result{
      .objects_removed = std::ranges::equal(
          objects.rects(), objects.without(rects_of(boxes, BoxRole::Protected, false)).rects())};
  std::vector<Rect> results(boxes.size());
  in_working_format(device, in, out, false, [&](const Picture& whole_in, const Picture& whole_out) {
    for (int index = 0; index < eye_count(in.packing); ++index) {
      const Rect from = eye_rect(in.size, in.packing, index);
      const Rect to = eye_rect(out.size, in.packing, index);
      Eye& eye = eyes_[index];
      if (eye.source != from || eye.destination != to) {
        const std::scoped_lock lock(maps_mutex_);
        eye = {from, to, {}};
      }
      std::vector<CarvedBox> parts(boxes.begin(), boxes.end());
      for (CarvedBox& part : parts)
        part.rect = part.rect.intersection(from).moved(-from.x, -from.y);
      result &= carve_eye(device, whole_in.crop(from), whole_out.crop(to), eye, params, parts);
      for (size_t i = 0; i < boxes.size(); ++i)
        results[i] = results[i].joined(parts[i].rect.moved(to.x, to.y));
    }
  });
  for (size_t i = 0; i < boxes.size(); ++i)
    boxes[i].rect = with_overhang(results[i], boxes[i].rect, in.size);
  return result;
}

CarveResult SeamCarver::carve_eye(Device& device, const Picture& in, const Picture& out, Eye& eye,
                                  const CarveParams& params, std::span<CarvedBox> boxes) {
  std::array carves{in.size.width != out.size.width, in.size.height != out.size.height};
  // Objects are removed while the width is carved, unless only the height changes or they span the
  // whole width.
  const Coverage objects = objects_to_remove(in, boxes, false);
  const bool spans_width = std::ranges::any_of(
      objects.rects(), [&](const Rect& rect) { return rect.width > in.size.width - 2; });
  const bool removes_vertically = spans_width || (carves[1] && !carves[0]);
  if (!objects.empty()) carves[removes_vertically ? 1 : 0] = true;
  for (const bool vertical : {false, true}) {
    const std::scoped_lock lock(maps_mutex_);
    if (History& unused = eye.histories[vertical]; !carves[vertical])
      unused.has_map = unused.valid = false;
  }

  const auto carve = [&](const Picture& from, const Picture& to, bool vertical) {
    return carve_direction(device, from, to, vertical, vertical == removes_vertically,
                           eye.histories[vertical], params, boxes);
  };
  if (carves[0] != carves[1]) return carve(in, out, carves[1]);
  if (!carves[0]) {
    copy_picture(device, in, out);
    return {};
  }
  Scratch scratch(device);
  const Picture intermediate =
      scratch_picture(scratch, in, *in.format, {out.size.width, in.size.height});
  CarveResult result = carve(in, intermediate, false);
  result &= carve(intermediate, out, true);
  return result;
}

CarveResult SeamCarver::carve_direction(Device& device, const Picture& in, const Picture& out,
                                        bool vertical, bool removes, History& history,
                                        const CarveParams& params, std::span<CarvedBox> boxes) {
  const Size size = oriented(Rect::of(in.size), vertical).size();
  const int target = vertical ? out.size.height : out.size.width;
  const int seams = std::abs(target - size.width);
  const size_t height = size.height;

  if (!history.map) {
    const std::scoped_lock lock(maps_mutex_);
    history = {target,
               size.height,
               device.allocate(height * target * sizeof(int32_t)),
               device.allocate(height * size.width * sizeof(PixelHistory)),
               device.allocate(height * (size.width - seams) * sizeof(int16_t)),
               device.allocate(sizeof(SceneState))};
  }

  Scratch scratch(device);
  const Region protection(scratch, Coverage(rects_of(boxes, BoxRole::Protected, vertical)));
  const Region objects(scratch, removes ? objects_to_remove(in, boxes, vertical) : Coverage());
  const bool protects = !protection.pixels.empty();
  removes = !objects.pixels.empty();
  const GrayView gray(in, vertical);
  TemporalState state;
  if (params.mode == CarveMode::Live && params.stability > 0) {
    state.pixels = reinterpret_cast<PixelHistory*>(history.pixel_history.get());
    state.scene = reinterpret_cast<SceneState*>(history.scene_state.get());
    state.size = size;
    state.grid_scale = TemporalState::grid_scale_for(size);
    state.valid = history.valid;
    // Reused seams could cross a protected box or miss an object, and a blend of two maps would
    // resample the box.
    if (!protects && !removes && !history.had_removal) {
      state.inertia = static_cast<int>(std::lround(kMaxInertia * std::sqrt(params.stability)));
      state.hysteresis = static_cast<int>(std::lround(kMaxHysteresis * params.stability));
    }
  }
  history.valid = false;  // in case this frame is cancelled
  if (state.pixels != nullptr) set_penalties(device, gray, state, params);

  WorkImage image{nullptr, round_up(size.width, 8), size.width, size.height};
  image.pixels = scratch.array<WorkPixel>(height * image.pitch);
  for_each(device, size, FillWorkImage{gray, image, state, protection.view});

  CarveResult result;
  history.had_removal = removes;
  if (removes) result = remove_objects(device, image, objects, protection, params.energy);
  // Widening duplicates the seams that narrowing would remove. After an object has been removed, it
  // may have to repeat them more than once.
  const int width = image.width;
  const bool widens_after_removal = width < min(size.width, target);
  const auto spare_memory = [&] { return scratch.array<int16_t>(height * size.width); };
  const KeptPixels remaining =
      removes ? record_kept(device, image, spare_memory(), {}) : KeptPixels{};
  result.protected_kept &= carve_to_width(
      device, image, width >= target ? target : width - min(target - width, width / 2), params,
      protects);

  auto* const memory = removes ? spare_memory() : reinterpret_cast<int16_t*>(history.kept.get());
  if (state.valid && state.hysteresis > 0)
    reduce(device, SeamUpdateBenefit{image, {memory, image.width}, state});
  const KeptPixels kept = record_kept(device, image, memory, state);
  const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), target};
  {
    const std::scoped_lock lock(maps_mutex_);
    if (widens_after_removal) {
      for_each(device, {width, image.height}, WidenAfterRemoval{remaining, kept, map});
    } else {
      for_each(device, {target, image.height}, BuildMap{kept, map, state});
    }
    history.has_map = true;
  }
  history.valid = state.pixels != nullptr;
  gather(device, in, out, map, vertical);
  map_boxes(device, map, vertical, boxes);
  return result;
}

Mesh SeamCarver::last_mesh(Device& device, int eye_index, bool reads_map) const {
  const Eye& eye = eyes_[eye_index];
  Mesh mesh{eye.source, eye.destination, {}};
  for (const bool vertical : {false, true}) {
    const History& history = eye.histories[vertical];
    if (!history.has_map) continue;
    const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), history.target};
    mesh.steps.push_back(
        reads_map || history.had_removal
            ? read_mesh(device, map, history.height, vertical)
            : LineMesh::between(oriented(eye.source, vertical).width, map.width, vertical));
  }
  return mesh;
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
  const Eye& eye = eyes_[eyes_[1].destination.intersection({x, y, 1, 1}).empty() ? 0 : 1];
  std::array<double, 2> point{static_cast<double>(x - eye.destination.x),
                              static_cast<double>(y - eye.destination.y)};
  for (const int direction : {1, 0}) {
    const History& history = eye.histories[direction];
    if (!history.has_map) continue;
    const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), history.target};
    const int column = clamp(static_cast<int>(point[direction]), 0, history.target - 1);
    const int row = clamp(static_cast<int>(point[1 - direction]), 0, history.height - 1);
    int32_t position = 0;
    device.peek(&position, &map.at(column, row), sizeof position);
    point[direction] = static_cast<double>(position) / SourceMap::kOne;
  }
  return {point[0] + eye.source.x, point[1] + eye.source.y};
}

}  // namespace cudafx
