#include "redact/groups.h"

#include <algorithm>
#include <tuple>

#include "redact/shapes.h"
#include "redact/tuning.h"

namespace cudafx::detail::redact {
namespace {

// Beyond kMaxExactRegions, regions whose sigmas are within this ratio may share the largest.
constexpr double kMaxSigmaRatio = 1.5;

// A region that shows in the frame.
struct Member {
  Rect bounds;
  double sigma;
  const Region* region;
  Member* next = nullptr;  // in its cluster
};

// Regions that will become one group, as a linked list.
struct Cluster {
  Rect bounds;
  double sigma;
  Member* first;
  Member* last;

  void absorb(const Cluster& other) {
    bounds = bounds.joined(other.bounds);
    sigma = max(sigma, other.sigma);
    last->next = other.first;
    last = other.last;
  }
};

// Joins clusters of about one sigma wherever one patch for both is less work than a patch for each.
class Clustering {
 public:
  Clustering(Size frame, double sigma, bool only_overlaps)
      : frame_(frame), halo_(tuning::patch_halo(sigma)), only_overlaps_(only_overlaps) {}

  // A cluster that has grown may now be worth joining to others, so this repeats until none is.
  void join(std::vector<Cluster>& clusters) const {
    for (size_t before = 0; clusters.size() != before;) {
      before = clusters.size();
      size_t kept = 0;
      size_t hint = 0;
      for (const Cluster& cluster : clusters) {
        hint = find_partner(std::span(clusters).first(kept), cluster.bounds, hint);
        if (hint < kept) {
          clusters[hint].absorb(cluster);
        } else {
          clusters[kept++] = cluster;
        }
      }
      clusters.resize(kept);
    }
  }

 private:
  // The work of one patch, in pixels.
  int cost(const Rect& bounds) const {
    return min(bounds.width + halo_, frame_.width) * min(bounds.height + halo_, frame_.height);
  }

  // Returns the index of a cluster to join `bounds` to, or the count if there is none. The boxes
  // held from each frame come in much the same order, so the search starts after the `last` result.
  size_t find_partner(std::span<const Cluster> clusters, const Rect& bounds, size_t last) const {
    const bool must_join = clusters.size() >= tuning::kMaxClusters;
    const int search_radius = only_overlaps_ ? 0 : must_join ? kMaxSide : halo_;
    const Rect near = bounds.grown({search_radius, search_radius});
    size_t best = clusters.size();
    int least_waste = must_join ? INT32_MAX : 1;
    for (size_t tried = 0, i = last + 1; tried < clusters.size() && least_waste > 0; ++tried, ++i) {
      if (i >= clusters.size()) i = 0;
      const Rect& other = clusters[i].bounds;
      if (!other.meets(near)) continue;
      const int waste = cost(other.joined(bounds)) - cost(other) - cost(bounds);
      if (waste < least_waste) std::tie(best, least_waste) = std::pair(i, waste);
    }
    return best;
  }

  Size frame_;
  int halo_;
  bool only_overlaps_;
};

Coverage pixels_of(const Device& device, const ChromaGrid& grid, const Cluster& cluster,
                   Shape shape) {
  Coverage merged;
  std::vector<Rect> parts;
  const auto merge_parts = [&] {
    device.throw_if_cancelled();
    std::ranges::copy(merged.rects(), std::back_inserter(parts));
    merged = Coverage(flatten_trails(parts));
    parts.clear();
  };
  for (const Member* member = cluster.first; member != nullptr; member = member->next) {
    if (!merged.empty() && merged.contains(member->bounds)) continue;
    const auto add = [&](const Rect& part) {
      if (part.meets(grid.frame)) parts.push_back(grid.cover(part));
    };
    if (const Coverage* outline = member->region->outline) {
      std::ranges::for_each(outline->rects(), add);
    } else if (shape == Shape::Ellipse) {
      std::ranges::for_each(ellipse_rows(member->region->box, grid.frame), add);
    } else {
      parts.push_back(member->bounds);
    }
    if (parts.size() > tuning::kMaxPendingRects) merge_parts();
  }
  merge_parts();
  return merged;
}

}  // namespace

ChromaGrid::ChromaGrid(const Picture& picture) : block(picture.format->chroma_block()) {
  // An interlaced chroma row serves two rows of its own field, so a block spans four of the frame.
  if (picture.interlaced && block.height > 1) block.height *= 2;
  frame = Rect::of(picture.size).widened_to(block);
}

Coverage ChromaGrid::dilate(const Coverage& pixels, int by) const {
  return pixels.grown({round_up(by, block.width), round_up(by, block.height)}).within(frame);
}

std::vector<Group> group_regions(const Device& device, const ChromaGrid& grid,
                                 std::span<const Region> regions, Style style, Shape shape) {
  std::vector<Member> members;
  members.reserve(regions.size());
  for (const Region& region : regions) {
    if (region.box.meets(grid.frame))
      members.push_back({grid.cover(region.box), style == Style::Fill ? 0 : region.sigma, &region});
  }
  const bool is_exact = members.size() <= kMaxExactRegions;
  // Of two regions with one sigma the first wins. That shows if their pixelation cells differ.
  if (is_exact) std::ranges::stable_sort(members, std::greater{}, &Member::sigma);

  // Each round takes the regions with the largest sigma that is left, or with nearly that.
  std::vector<Group> groups;
  std::vector<Cluster> clusters;
  for (std::span rest(members); !rest.empty();) {
    const double sigma = (is_exact ? rest[0] : std::ranges::max(rest, {}, &Member::sigma)).sigma;
    const double min_sigma = is_exact ? sigma : sigma / kMaxSigmaRatio;
    const std::span<Member> weaker = std::ranges::partition(
        rest, [&](const Member& member) { return member.sigma >= min_sigma; });
    clusters.clear();
    clusters.reserve(rest.size());
    for (Member& member : rest.first(rest.size() - weaker.size()))
      clusters.push_back({member.bounds, member.sigma, &member, &member});
    // Joining would move the pixelation cells, which start at the corner of a group.
    if (!is_exact || style != Style::Pixelate)
      Clustering(grid.frame.size(), sigma, is_exact).join(clusters);
    if (!is_exact) std::ranges::sort(clusters, std::greater{}, &Cluster::sigma);
    for (const Cluster& cluster : clusters)
      groups.push_back({cluster.sigma, cluster.bounds, pixels_of(device, grid, cluster, shape)});
    rest = weaker;
  }
  return groups;
}

void resolve_overlaps(const Device& device, std::vector<Group>& groups) {
  for (size_t i = 0; i < groups.size(); ++i) {
    device.throw_if_cancelled();
    Coverage& pixels = groups[i].pixels;
    std::vector<Rect> taken;
    for (const Group& stronger : std::span(groups).first(i)) {
      if (stronger.pixels.bounds().meets(pixels.bounds()))
        std::ranges::copy(stronger.pixels.rects(), std::back_inserter(taken));
    }
    if (!taken.empty()) pixels = pixels.without(std::move(taken));
  }
}

Coverage pixels_of(std::span<const Group> groups) {
  std::vector<Rect> parts;
  for (const Group& group : groups)
    std::ranges::copy(group.pixels.rects(), std::back_inserter(parts));
  return Coverage(std::move(parts));
}

}  // namespace cudafx::detail::redact
