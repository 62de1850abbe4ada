// Each row is made by the fastest loop that can: halving, any ratio, or 64-bit sums one by one.

#include <algorithm>
#include <optional>
#include <vector>

#include "resample/area/ratio_cpu.h"

namespace cudafx {
namespace {

template <class Column>
void add_row(const Shrinking job, const uint8_t* __restrict row, uint32_t weight,
             Column* __restrict columns) {
  const ptrdiff_t words = job.in.row_bytes() / 4;
  for (ptrdiff_t i = 0; i < words; ++i) columns[i].add(job, read_bytes(row + 4 * i, 4), weight);
  if (const int rest = job.in.row_bytes() % 4; rest != 0) {
    columns[words].add(job, read_bytes(row + 4 * words, rest), weight);
  }
}

template <class Texels>
void shrink_rows(const Cpu& cpu, const Shrinking job, int begin, int end) {
  using Column = Texels::Column;
  std::vector<Column> columns(ceil_div(job.in.row_bytes(), 4));
  std::vector<uint32_t> sums(columns.size() * Column::kSums);
  std::optional<RatioRows> ratio;

  for (int y = begin; y < end; ++y) {
    cpu.throw_if_cancelled();
    if (try_halving_row(job, y)) continue;
    if (!ratio) ratio.emplace(cpu, job);
    if (ratio->try_row(job, y)) continue;

    const Footprint down = job.y.footprint(y);
    std::ranges::fill(columns, Column{});
    for (int source = down.first; source <= down.last; ++source) {
      cpu.throw_if_cancelled();
      add_row(job, job.in.row(source), down.weight(source), columns.data());
    }
    uint32_t* next = sums.data();
    for (const Column& column : columns) next = std::ranges::copy(column.finish(), next).out;

    for (int x = 0; x < job.out.width; ++x) {
      const uint32_t texel =
          Texels::template mean<uint64_t>(job, SumsInRow{sums.data()}, x, down.total());
      write_bytes(job.out.texel(x, y), texel, Texels::kBytes);
    }
  }
}

}  // namespace

void run_shrinking(Cpu& cpu, std::span<const Shrinking> planes) {
  for (const Shrinking& job : planes) {
    const TraceScope trace(cpu, job.x.halves() && job.y.halves() ? "halve" : "shrink by any ratio");
    with_texels(job, [&]<class Texels>() {
      cpu.split_rows({job.in.row_bytes(), job.out.height},
                     [&](int begin, int end) { shrink_rows<Texels>(cpu, job, begin, end); });
    });
  }
}

}  // namespace cudafx
