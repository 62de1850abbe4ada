#include "redact/groups.h"

#include <algorithm>
#include <tuple>

#include "redact/shapes.h"

namespace cudafx {
namespace {

constexpr double kMostRounding = 1.5;
// Of one strength. Every region is tried against them, and more could hardly save any area.
constexpr size_t kMostClusters = 128;

struct Member {
  Rect bounds;
  double sigma;
  const Region* region;
  Member* next = nullptr;  // in its cluster
};

struct Cluster {
  Rect bounds;
  double sigma;
  Member* first;
  Member* last;

  void take(const Cluster& other) {
    bounds = bounds.joined(other.bounds);
    sigma = max(sigma, other.sigma);
    last->next = other.first;
    last = other.last;
  }
};

// Joins regions of about one strength wherever it is less work to treat their bounds as one.
class Clustering {
 public:
  Clustering(Size frame, double sigma, bool only_overlaps)
      : frame_(frame), surround_(static_cast<int>(8 * sigma) + 16), only_overlaps_(only_overlaps) {}

  // Clusters that have grown may reach others, so this goes round until none joins.
  void join(std::vector<Cluster>& clusters) const {
    for (size_t before = 0; clusters.size() != before;) {
      before = clusters.size();
      size_t kept = 0;
      size_t hint = 0;
      for (const Cluster& cluster : clusters) {
        hint = partner(std::span(clusters).first(kept), cluster.bounds, hint);
        if (hint < kept) {
          clusters[hint].take(cluster);
        } else {
          clusters[kept++] = cluster;
        }
      }
      clusters.resize(kept);
    }
  }

 private:
  // A blur also reads what is around it, and any patch takes some setting up.
  int cost(const Rect& bounds) const {
    return min(bounds.width + surround_, frame_.width) *
           min(bounds.height + surround_, frame_.height);
  }

  // Past the end if there is none. Held boxes come in much the same order frame after frame, so the
  // search starts after the last partner.
  size_t partner(std::span<const Cluster> clusters, const Rect& bounds, size_t last) const {
    const bool must_join = clusters.size() >= kMostClusters;
    const int reach = only_overlaps_ ? 0 : must_join ? kMaxSide : surround_;
    const Rect near = bounds.grown({reach, reach});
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
  int surround_;
  bool only_overlaps_;
};

Coverage pixels_of(const Device& device, const BlockGrid& grid, const Cluster& cluster,
                   Shape shape) {
  // Curves take a rectangle a row, so they are summed up as they come.
  constexpr size_t kMostWaiting = 1 << 16;
  Coverage sum;
  std::vector<Rect> parts;
  const auto sum_up = [&] {
    device.throw_if_cancelled();
    std::ranges::copy(sum.rects(), std::back_inserter(parts));
    sum = Coverage(with_piles_flattened(parts));
    parts.clear();
  };
  for (const Member* member = cluster.first; member != nullptr; member = member->next) {
    if (!sum.empty() && sum.contains(member->bounds)) continue;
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
    if (parts.size() > kMostWaiting) sum_up();
  }
  sum_up();
  return sum;
}

}  // namespace

BlockGrid::BlockGrid(const Picture& picture) : block(picture.format->chroma_block()) {
  // An interlaced chroma row serves two rows of its own field, which are three apart.
  if (picture.interlaced && block.height > 1) block.height *= 2;
  frame = Rect::of(picture.size).widened_to(block);
}

Coverage BlockGrid::grow(const Coverage& pixels, int by) const {
  return pixels.grown({round_up(by, block.width), round_up(by, block.height)}).within(frame);
}

std::vector<Group> group_regions(const Device& device, const BlockGrid& grid,
                                 std::span<const Region> regions, Style style, Shape shape) {
  std::vector<Member> members;
  members.reserve(regions.size());
  for (const Region& region : regions) {
    if (region.box.meets(grid.frame))
      members.push_back({grid.cover(region.box), style == Style::Fill ? 0 : region.sigma, &region});
  }
  const bool is_exact = members.size() <= kMostExactRegions;
  // Among equals the first wins, which shows where their pixelation cells lie differently.
  if (is_exact) std::ranges::stable_sort(members, std::greater{}, &Member::sigma);

  std::vector<Group> groups;
  std::vector<Cluster> clusters;
  for (std::span rest(members); !rest.empty();) {
    const double sigma = (is_exact ? rest[0] : std::ranges::max(rest, {}, &Member::sigma)).sigma;
    const double least = is_exact ? sigma : sigma / kMostRounding;
    const std::span<Member> weaker =
        std::ranges::partition(rest, [&](const Member& member) { return member.sigma >= least; });
    clusters.clear();
    clusters.reserve(rest.size());
    for (Member& member : rest.first(rest.size() - weaker.size()))
      clusters.push_back({member.bounds, member.sigma, &member, &member});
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

}  // namespace cudafx
