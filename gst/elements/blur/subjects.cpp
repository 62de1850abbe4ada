#include "elements/blur/subjects.h"

#include <algorithm>
#include <utility>

namespace cudafx::gst {
namespace {

// A stream that no frame has shown for this long has lost its pad.
constexpr uint64_t kFramesUntilForgotten = 1 << 14;

// Of the resampling filters: Lanczos, in pixels of the coarser of its two pictures.
constexpr Size kWidestSupport{3, 3};

uint64_t branch_of(const Link& link, uint64_t branch) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  return link.pad == 0 ? branch : (branch + link.pad) * kOddMultiplier;
}

// A box just outside the route isn't dropped, since its margin may still reach in.
void take_along(const CoordinateMap& map, const Route& route, const Appearance& before,
                bool reveals, const Subjects::Visit& visit) {
  const int smear = reveals ? 0 : route.spread;
  const auto image_of = [&](const Rect& rect) {
    const Rect image = route.image_of(rect);
    return image.empty() ? image : image.grown({smear, smear});
  };
  // A filter reads past the edge of a layer, even of one that is just out of view.
  const Size support = reveals ? Size{} : kWidestSupport;
  const Rect clip = image_of(before.clip.grown(support)).grown(support).intersection(route.to);
  Appearance after{image_of(before.box), nullptr, clip};
  if (after.box.empty() || after.clip.empty()) return;
  if (before.outline) after.outline = std::make_shared<Coverage>(before.outline->mapped(image_of));
  if (!reveals) return visit(after);

  // A layer above it is of another stream, whose pixels this box must not reveal.
  const Coverage own = map.uncovered(route, false).within(after.clip);
  for (const Rect& piece : own.rects()) visit({after.box, after.outline, piece});
}

}  // namespace

Subjects::Key Subjects::Key::of(const Snapshot& picture, uint64_t branch) {
  return {branch, picture.provenance ? picture.provenance->producer : 0, picture.view};
}

void Subjects::add(uint64_t number, const Snapshot& frame, const Persistence& terms,
                   const Choose& choose) {
  Arrival arrival{terms, choose};
  add(arrival, frame, 0, {number, false, false, {}});
  std::erase_if(streams_, [&](const auto& stream) {
    return stream.second.last_number + kFramesUntilForgotten < number;
  });
}

void Subjects::add(Arrival& arrival, const Snapshot& picture, uint64_t branch,
                   Timeline::Entry entry) {
  Stream& stream = streams_[Key::of(picture, branch)];
  stream.last_number = entry.number;
  if (std::exchange(stream.last_serial, picture.serial) == picture.serial) return;
  entry.starts_stream |= picture.starts_stream;

  if (picture.provenance) {
    // They are withdrawn only from this branch. Another may show the same box.
    std::vector<const Box*>& withdrawn = arrival.withdrawn;
    const size_t count = withdrawn.size();
    withdrawn.insert(withdrawn.end(), picture.withdrawn.begin(), picture.withdrawn.end());
    for (const Link& link : picture.provenance->links) {
      for (const SnapshotPtr& skipped : link.skipped)
        add(arrival, *skipped, branch_of(link, branch),
            {entry.number, true, entry.starts_stream, {}});
      add(arrival, *link.shown, branch_of(link, branch), entry);
    }
    withdrawn.resize(count);
  }

  std::vector<const Box*> own;
  own.reserve(picture.boxes.size());
  for (const Box& box : picture.boxes) {
    if (box.origin == &box && std::ranges::count(arrival.withdrawn, &box) == 0) own.push_back(&box);
  }
  entry.detections = arrival.choose(own);
  stream.timeline.add(picture, std::move(entry), arrival.terms);
}

void Subjects::cover(uint64_t number, const Snapshot& picture, uint64_t branch,
                     const Persistence& terms, const Visit& visit) {
  Stream& stream = streams_[Key::of(picture, branch)];
  stream.last_number = max(stream.last_number, number);
  stream.timeline.cover(number, terms, [&](const Detection& detection) {
    visit({detection.box, detection.outline});
  });
  if (!picture.provenance) return;

  const CoordinateMap& map = *picture.provenance->map;
  for (const Link& link : picture.provenance->links) {
    std::optional<std::vector<Route>> routes;  // most inputs have no subject to take along them
    cover(number, *link.shown, branch_of(link, branch), terms, [&](const Appearance& before) {
      if (!routes) routes = map.routes(link.views);
      for (const Route& route : *routes) take_along(map, route, before, terms.reveals, visit);
    });
  }
}

}  // namespace cudafx::gst
