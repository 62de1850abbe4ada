#include "redact/groups.h"

#include <algorithm>
#include <tuple>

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
        // In a crowd, most boxes lie within the cluster that the one before them joined.
        if (kept == 0 || clusters[hint].bounds.intersection(cluster.bounds) != cluster.bounds)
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

void add_primitives(std::vector<Primitive>& primitives, const ChromaGrid& grid,
                    const Cluster& cluster, Shape shape) {
  // A rectangle joins the one before it if their union is a rectangle too. So a held box that
  // stands still, or moves along an axis, remains a single primitive.
  const auto add_rect = [&, first = primitives.size()](const Rect& rect) {
    if (primitives.size() > first && primitives.back().shape == Shape::Rectangle) {
      Rect& last = primitives.back().box;
      const auto area = [](const Rect& of) { return of.empty() ? 0 : of.width * of.height; };
      if (area(last.joined(rect)) == area(last) + area(rect) - area(last.intersection(rect))) {
        last = last.joined(rect);
        return;
      }
    }
    primitives.push_back({rect, Shape::Rectangle});
  };
  for (const Member* member = cluster.first; member != nullptr; member = member->next) {
    if (const Coverage* outline = member->region->outline) {
      for (const Rect& rect : outline->rects()) {
        if (rect.meets(grid.frame)) add_rect(grid.cover(rect));
      }
    } else if (shape == Shape::Ellipse) {
      primitives.push_back({member->region->box, shape});
    } else {
      add_rect(member->bounds);
    }
  }
}

}  // namespace

ChromaGrid::ChromaGrid(const Picture& picture) : block(picture.format->chroma_block()) {
  // An interlaced chroma row serves two rows of its own field, so a block spans four of the frame.
  if (picture.interlaced && block.height > 1) block.height *= 2;
  frame = Rect::of(picture.size).widened_to(block);
}

Groups group_regions(const ChromaGrid& grid, std::span<const Region> regions, Style style,
                     Shape shape) {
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
  std::vector<Primitive> primitives;
  primitives.reserve(members.size());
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
    for (const Cluster& cluster : clusters) {
      const int first = static_cast<int>(primitives.size());
      add_primitives(primitives, grid, cluster, shape);
      if (const int end = static_cast<int>(primitives.size()); end > first)
        groups.push_back({cluster.sigma, cluster.bounds, first, end});
    }
    rest = weaker;
  }
  return {std::move(groups), std::move(primitives)};
}

}  // namespace cudafx::detail::redact
