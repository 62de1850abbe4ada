#include <algorithm>

#include "support/reference.h"

namespace cudafx::test {
namespace {

struct Pixel {
  int gray;
  int x;  // in the input
  int y;
};
using Grid = std::vector<std::vector<Pixel>>;

Grid grid_of(const Picture& in) {
  Grid grid(in.size().height);
  for (int y = 0; y < in.size().height; ++y) {
    for (int x = 0; x < in.size().width; ++x) {
      const auto top_bits = [&](int c) { return in.at(c, x, y) * 256 / (in.peak() + 1); };
      const int gray = GST_VIDEO_INFO_IS_RGB(&in.info())
                           ? (299 * top_bits(0) + 587 * top_bits(1) + 114 * top_bits(2)) / 1000
                           : top_bits(0);
      grid[y].push_back({gray, x, y});
    }
  }
  return grid;
}

Grid transposed(const Grid& grid) {
  Grid result(grid[0].size());
  for (const auto& row : grid) {
    for (size_t x = 0; x < row.size(); ++x) result[x].push_back(row[x]);
  }
  return result;
}

int gray_at(const Grid& grid, int x, int y) {
  return grid[clamp(y, 0, static_cast<int>(grid.size()) - 1)]
             [clamp(x, 0, static_cast<int>(grid[0].size()) - 1)]
                 .gray;
}

int sobel(const Grid& grid, int x, int y) {
  const auto g = [&](int dx, int dy) { return gray_at(grid, x + dx, y + dy); };
  return std::abs(g(1, -1) + 2 * g(1, 0) + g(1, 1) - g(-1, -1) - 2 * g(-1, 0) - g(-1, 1)) +
         std::abs(g(-1, 1) + 2 * g(0, 1) + g(1, 1) - g(-1, -1) - 2 * g(0, -1) - g(1, -1));
}

// The cost of stepping onto (x, y) from column x + dx of the row above.
int step_cost(const Grid& grid, int x, int y, int dx, bool forward) {
  if (!forward) return sobel(grid, x, y);
  return std::abs(gray_at(grid, x + 1, y) - gray_at(grid, x - 1, y)) +
         (dx == 0 ? 0 : std::abs(gray_at(grid, x, y - 1) - gray_at(grid, x + dx, y)));
}

void remove_seam(Grid& grid, bool forward) {
  const int width = static_cast<int>(grid[0].size());
  const int height = static_cast<int>(grid.size());
  std::vector<double> above(width);
  std::vector<std::vector<int>> parents(height, std::vector<int>(width));
  for (int y = 0; y < height; ++y) {
    std::vector<double> costs(width, 1e18);
    for (int x = 0; x < width; ++x) {
      for (int from = max(x - 1, 0); from <= min(x + 1, width - 1); ++from) {
        const double cost = above[from] + step_cost(grid, x, y, from - x, forward);
        if (cost >= costs[x]) continue;
        costs[x] = cost;
        parents[y][x] = from;
      }
    }
    above = costs;
  }
  auto x = std::ranges::min_element(above) - above.begin();
  for (int y = height - 1; y >= 0; x = parents[y--][x]) grid[y].erase(grid[y].begin() + x);
}

}  // namespace

Picture carved(const Picture& in, Size size, bool forward_energy) {
  Grid grid = grid_of(in);
  for (const size_t target : {size.width, size.height}) {
    while (grid[0].size() > target) remove_seam(grid, forward_energy);
    grid = transposed(grid);
  }
  return Picture::painted(in.format(), size, [&](int c, int x, int y) {
    return in.x_shift(c) > 0 ? 0 : in.at(c, grid[y][x].x, grid[y][x].y);
  });
}

std::vector<std::vector<int>> sobel_energy(const Picture& in) {
  const Grid grid = grid_of(in);
  std::vector<std::vector<int>> energy(grid.size());
  for (int y = 0; y < in.size().height; ++y) {
    for (int x = 0; x < in.size().width; ++x) energy[y].push_back(sobel(grid, x, y));
  }
  return energy;
}

}  // namespace cudafx::test
