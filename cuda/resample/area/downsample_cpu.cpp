// The area average on the CPU. Each row is made by the first loop that can: the vector loop for
// halving, the vector loop for any ratio, or the scalar loop here, which has 64-bit sums.

#include <algorithm>
#include <optional>
#include <vector>

#include "resample/area/ratio_cpu.h"

namespace cudafx::detail::area {
namespace {

template <class Column>
void add_row(const PlaneParams plane, const uint8_t* __restrict row, uint32_t weight,
             Column* __restrict columns) {
  const ptrdiff_t words = plane.in.row_bytes() / 4;
  for (ptrdiff_t i = 0; i < words; ++i) columns[i].add(plane, read_bytes(row + 4 * i, 4), weight);
  if (const int rest = plane.in.row_bytes() % 4; rest != 0) {
    columns[words].add(plane, read_bytes(row + 4 * words, rest), weight);
  }
}

template <TexelKind Texels>
void shrink_rows(const Cpu& cpu, const PlaneParams plane, int begin, int end) {
  using Column = Texels::Column;
  std::vector<Column> columns(ceil_div(plane.in.row_bytes(), 4));
  std::vector<uint32_t> sums(columns.size() * Column::kSums);
  std::optional<RowShrinker> shrinker;

  for (int y = begin; y < end; ++y) {
    cpu.throw_if_cancelled();
    if (try_halving_row(plane, y)) continue;
    if (!shrinker) shrinker.emplace(cpu, plane);
    if (shrinker->try_row(plane, y)) continue;

    const Footprint rows_covered = plane.y.footprint(y);
    std::ranges::fill(columns, Column{});
    for (int source = rows_covered.first; source <= rows_covered.last; ++source) {
      cpu.throw_if_cancelled();
      add_row(plane, plane.in.row(source), rows_covered.weight(source), columns.data());
    }
    uint32_t* next = sums.data();
    for (const Column& column : columns) next = std::ranges::copy(column.finish(), next).out;

    for (int x = 0; x < plane.out.width; ++x) {
      const uint32_t texel =
          Texels::template mean<uint64_t>(plane, ColumnSums{sums.data()}, x, rows_covered.total());
      write_bytes(plane.out.texel(x, y), texel, Texels::kBytes);
    }
  }
}

}  // namespace

void shrink_planes(Cpu& cpu, std::span<const PlaneParams> planes) {
  for (const PlaneParams& plane : planes) {
    const TraceScope trace(
        cpu, plane.x.is_halving() && plane.y.is_halving() ? "halve" : "shrink by any ratio");
    dispatch_texels(plane, [&]<class Texels>() {
      cpu.split_rows({plane.in.row_bytes(), plane.out.height},
                     [&](int begin, int end) { shrink_rows<Texels>(cpu, plane, begin, end); });
    });
  }
}

}  // namespace cudafx::detail::area
