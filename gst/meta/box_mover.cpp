#include "meta/box_mover.h"

#include <algorithm>
#include <map>
#include <utility>

#include "meta/analytics.h"

namespace cudafx::gst {
namespace {

// What stands for a box or a mask where no mask can go. It is empty if nothing has to: a
// detection's mask is within its box, and a backdrop is no subject.
Box without_mask(Box box) {
  if (box.segment) {
    const bool is_subject = box.segment->owners == 0 && !box.segment->is_backdrop();
    box.rect = is_subject ? box.bounds_of(box.pixels()) : Rect{};
  }
  box.segment.reset();
  box.has_mask = false;
  return box;
}

// The boxes of one input, on their way to the output.
class MovedBoxes {
 public:
  MovedBoxes(const Making& making, const Link& link, std::vector<Box>& moved)
      : making_(making),
        shown_(*link.shown),
        routes_(making.map->routes(link.views)),
        moved_(moved) {}

  void add_shown(const Box& box) {
    if (making_.geometry == Geometry::Kept) moved_.push_back(box);
    for (int i = 0; std::cmp_less(i, routes_.size()); ++i) {
      const Route& route = routes_[i];
      if (route.is_copy) {
        add_copy(without_mask(box), route);
      } else if (route.warp != nullptr) {
        if (!box.is_plain()) add_image(without_mask(box), i);
      } else if (making_.geometry != Geometry::Kept) {
        add_image(box, i);
      }
    }
  }

  void add_skipped(const Snapshot& skipped) {
    const bool is_timed = GST_CLOCK_TIME_IS_VALID(shown_.time) && skipped.time <= shown_.time;
    const Placement resizing{0, Rect::of(skipped.size), Rect::of(shown_.size)};
    for (const Box& box : skipped.boxes) {
      Box copy = without_mask(box);
      copy.rect = Route{&resizing}.image_of(copy.rect);
      copy.age += is_timed ? shown_.time - skipped.time : 0;
      for (const Route& route : routes_) add_copy(copy, route);
    }
  }

 private:
  void add_image(Box box, int route_index) {
    const Route& route = routes_[route_index];
    if (!route.takes(box.rect)) return;
    box.rect = route.image_of(box.rect);
    box.route = route_index;
    if (box.segment) {
      std::shared_ptr<const Mask>& mask = box.segment->mask;
      std::shared_ptr<const Mask>& known = masks_[{mask.get(), route_index}];
      if (!known) known = mask->moved(route.image_of(mask->place()), route.orientation());
      mask = known;
    }
    if (!box.rect.empty()) moved_.push_back(std::move(box));
  }

  // A copy is clipped, or that of a border would lie over the picture too.
  void add_copy(Box box, const Route& route) {
    if (box.rect.empty() || !route.takes(box.rect)) return;
    box.rect = route.image_of(box.rect).grown({route.spread, route.spread}).intersection(route.to);
    box.is_copy = true;
    box.region = nullptr;
    if (!box.rect.empty()) moved_.push_back(std::move(box));
  }

  const Making& making_;
  const Snapshot& shown_;
  std::vector<Route> routes_;
  std::vector<Box>& moved_;
  std::map<std::pair<const Mask*, int>, std::shared_ptr<const Mask>> masks_;
};

void move_link(const Making& making, const Link& link, GstBuffer* input, GstBuffer* output,
               std::vector<Box>& all) {
  const size_t first = all.size();
  for (const Box& box : making.followed) all.emplace_back(box).has_mask = false;
  if (!link.shown->boxes.empty() || !link.skipped.empty()) {
    MovedBoxes moved(making, link, all);
    for (const Box& box : link.shown->boxes) moved.add_shown(box);
    for (const SnapshotPtr& skipped : link.skipped) moved.add_skipped(*skipped);
  }

  const auto own = std::span(all).subspan(first);
  const bool is_kept = making.geometry == Geometry::Kept;
  for (const Box& box : own) {
    const bool was_read = box.region != nullptr;
    if (is_kept ? box.is_copy && !was_read : box.is_copy || was_read) add_region(output, box);
  }
  if (!is_kept) move_analytics(input, own, making.scale, output);
}

}  // namespace

bool BoxMover::has_work(const Making& making) const {
  return producer_ != 0 || making.geometry != Geometry::Kept ||
         (making.map && !making.map->copies.empty()) ||
         std::ranges::any_of(
             making.links, [](const Link& link) { return link.pad != 0 || !link.skipped.empty(); });
}

void BoxMover::move(Making making, GstBuffer* output) {
  static const CoordinateMap kUnmoved;
  if (!has_work(making)) return;
  if (producer_ == 0) producer_ = new_serial();
  if (!making.map) making.map = {std::shared_ptr<void>(), &kUnmoved};

  std::vector<Box> boxes;
  auto input = making.buffers.begin();
  for (const Link& link : making.links) {
    if (link.views.first < link.views.end) move_link(making, link, (input++)->get(), output, boxes);
  }
  attach_provenance(output,
                    std::make_shared<Provenance>(producer_, making.size, std::move(making.map),
                                                 std::move(making.links), std::move(boxes)));
}

}  // namespace cudafx::gst
