#include "support/reference.h"

#include <cmath>
#include <memory>
#include <numeric>

#include "support/check.h"

namespace cudafx::test {
namespace {

using Row = std::vector<double>;
using Weights = std::vector<std::pair<int, double>>;  // of each source sample that counts
using Sampler = std::function<double(int x, int y)>;

Row gaussian(double sigma, int radius) {
  if (sigma == 0) return {1};
  if (radius == 0) radius = static_cast<int>(std::ceil(6 * sigma));
  Row weights;
  for (int d = -radius; d <= radius; ++d) weights.push_back(std::exp(-d * d / (2 * sigma * sigma)));
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

// Where the taps centred on `centre` fall once the borders repeat: sample, and weight.
Weights folded(const Row& taps, int centre, int length) {
  Weights sources;
  sources.reserve(taps.size());
  int position = centre - static_cast<int>(taps.size()) / 2;
  for (const double tap : taps) {
    const int source = clamp(position++, 0, length - 1);
    if (sources.empty() || sources.back().first != source) sources.emplace_back(source, 0);
    sources.back().second += tap;
  }
  return sources;
}

// The samples that output `i` overlaps, with weights that sum to 1.
Weights overlapped(int i, int sources, int outputs, int factor) {
  const double begin = factor > 0 ? i * factor : 1.0 * i * sources / outputs;
  const double end = factor > 0 ? min((i + 1) * factor, sources) : (i + 1.0) * sources / outputs;
  Weights shares;
  for (int s = static_cast<int>(begin); s < end; ++s) {
    shares.emplace_back(s, (min(end, s + 1.0) - max(begin, 1.0 * s)) / (end - begin));
  }
  return shares;
}

// The weights of each output column of each component, which are the same for all its rows.
template <class WeightsOf>
auto column_weights(const Picture& in, int width, const WeightsOf& of) {
  std::vector<std::vector<Weights>> table(in.components());
  for (int c = 0; c < in.components(); ++c) {
    const int columns = ceil_div(width, 1 << in.x_shift(c));
    for (int x = 0; x < columns; ++x) table[c].push_back(of(c, x, columns));
  }
  return std::make_shared<decltype(table)>(std::move(table));  // since a Reference gets copied
}

Row separable(const Sampler& sample, int in_width, const Weights& down,
              const std::vector<Weights>& across) {
  Row columns(in_width);
  for (const auto& [y, weight] : down) {
    for (int x = 0; x < in_width; ++x) columns[x] += weight * sample(x, y);
  }
  Row row(across.size());
  for (size_t x = 0; x < row.size(); ++x) {
    for (const auto& [source, weight] : across[x]) row[x] += weight * columns[source];
  }
  return row;
}

// `filter` applied to one component, weighted by alpha if asked and if there is any in reach.
Row filtered(const Picture& in, int c, bool weigh,
             const std::function<Row(const Sampler&)>& filter) {
  Row row = filter([&](int x, int y) { return in.at(c, x, y); });
  if (!weigh || !in.has_weights() || c == kAlpha) return row;
  const Row alpha = filter([&](int x, int y) { return alpha_under(in, c, x, y); });
  const Row product =
      filter([&](int x, int y) { return in.at(c, x, y) * alpha_under(in, c, x, y); });
  for (size_t x = 0; x < row.size(); ++x) row[x] = alpha[x] > 0 ? product[x] / alpha[x] : row[x];
  return row;
}

}  // namespace

double alpha_under(const Picture& picture, int component, int x, int y) {
  if (picture.x_shift(component) == 0) return picture.at(kAlpha, x, y);
  const auto column = [&](int i) {
    return picture.at(kAlpha, i, 2 * y) + picture.at(kAlpha, i, 2 * y + 1);
  };
  return (column(2 * x) + column(2 * x + 1)) / 4.0;
}

void check_matches(const Picture& actual, const Reference& reference, int row_step,
                   std::source_location where) {
  for (int c = 0; c < actual.components(); ++c) {
    const auto [width, height] = actual.size_of(c);
    const bool weighted = reference.weighted_by_alpha && actual.has_weights() && c != kAlpha;
    for (int y = 0; y < height; y = y + 1 < height ? min(y + row_step, height - 1) : height) {
      const Row expected = reference.row(c, y);
      const bool is_subsampled = actual.x_shift(c) > 0;
      const Row alpha = weighted && !is_subsampled ? reference.row(kAlpha, y) : Row{};
      check({std::cmp_equal(expected.size(), width), where}, "the output is ", actual.size(),
            ", not ", expected.size(), " wide");
      for (int x = 0; x < width; ++x) {
        if (std::isnan(expected[x]) && reference.has_gaps) continue;
        double error = actual.at(c, x, y) - expected[x];
        double tolerance = reference.tolerance;
        if (weighted && is_subsampled) {
          error *= alpha_under(actual, c, x, y) / 255;
        } else if (weighted && alpha[x] < 254.999 && (alpha[x] > 0 || reference.has_lobes)) {
          error = (actual.at(c, x, y) * actual.at(kAlpha, x, y) - expected[x] * alpha[x]) / 255;
          tolerance = 2 * max(tolerance, 1.0);
        }
        // A tolerance of a half is correct rounding, with ties going up.
        if (error <= tolerance + 1e-7 && error >= -tolerance + (tolerance == 0.5 ? 1e-7 : 0))
          continue;
        check({false, where}, actual.format(), ' ', actual.size(), " component ", c, " at ", x, ',',
              y, " is ", actual.at(c, x, y), ", expected ", expected[x]);
      }
    }
  }
}

Reference exactly(const Picture& picture) {
  return {[&picture](int c, int y) {
            const std::vector<int> row = picture.row(c, y);
            return Row(row.begin(), row.end());
          },
          0};
}

Reference blurred(const Picture& in, double sigma, int radius, bool premultiply,
                  double vertical_scale) {
  std::vector<Row> taps(in.components());
  for (int c = 0; c < in.components(); ++c)
    taps[c] = gaussian(sigma / (1 << in.x_shift(c)), radius);
  const auto across = column_weights(
      in, in.size().width, [&](int c, int x, int columns) { return folded(taps[c], x, columns); });
  const auto row = [=, &in](int c, int y) {
    const Size size = in.size_of(c);
    const auto down =
        folded(gaussian(vertical_scale * sigma / (1 << in.y_shift(c)), radius), y, size.height);
    return filtered(in, c, premultiply, [&](const Sampler& sample) {
      return separable(sample, size.width, down, (*across)[c]);
    });
  };
  return {row, (max((in.peak() + 1) / 1024.0, 1.0)) * (sigma > 16 ? 2 : 1), premultiply};
}

Reference shrunk(const Picture& in, Size size, int factor, AlphaRule rule) {
  const auto across = column_weights(in, size.width, [&](int c, int x, int columns) {
    return overlapped(x, in.size_of(c).width, columns, factor);
  });
  const auto row = [=, &in](int c, int y) {
    const Size from = in.size_of(c);
    const int rows = ceil_div(size.height, 1 << in.y_shift(c));
    Row means = filtered(in, c, rule == AlphaRule::Weighted, [&](const Sampler& sample) {
      return separable(sample, from.width, overlapped(y, from.height, rows, factor), (*across)[c]);
    });
    if (rule == AlphaRule::Mask && c == kAlpha) {
      for (double& alpha : means) alpha = alpha > in.peak(c) - 1e-9 ? in.peak(c) : 0;
    }
    return means;
  };
  // The mean alpha under a chroma sample is rounded before it weighs.
  if (rule == AlphaRule::Weighted && in.format() == "A420") return {row, 1, true};
  return {row, factor > 0 ? 0.5 : 0.501};
}

Reference converted(const Picture& rgb, const Yuv& yuv) {
  const auto code = [=, &rgb](int c, int x, int y) {
    const auto [kr, kb] = yuv.matrix == 601   ? std::pair{0.299, 0.114}
                          : yuv.matrix == 709 ? std::pair{0.2126, 0.0722}
                                              : std::pair{0.2627, 0.0593};
    const auto primary = [&](int i) {
      const double step = (rgb.peak() + 1) / 256.0;
      return yuv.from_full_range ? 1.0 * rgb.at(i, x, y) / rgb.peak()
                                 : (rgb.at(i, x, y) / step - 16) / 219;
    };
    const double luma = kr * primary(0) + (1 - kr - kb) * primary(1) + kb * primary(2);
    const double step = 1 << (yuv.depth - 8);
    if (c == 0) return yuv.full_range ? luma * (256 * step - 1) : (16 + 219 * luma) * step;
    const double difference =
        c == 1 ? (primary(2) - luma) / (2 * (1 - kb)) : (primary(0) - luma) / (2 * (1 - kr));
    return 128 * step + difference * (yuv.full_range ? 256 * step - 1 : 224 * step);
  };
  return {[=, &rgb](int c, int y) {
    const bool subsampled = c > 0 && yuv.siting != "444";
    Row row(ceil_div(rgb.size().width, subsampled ? 2 : 1));
    for (int x = 0; std::cmp_less(x, row.size()); ++x) {
      const auto column = [&](int i) {
        return (code(c, 2 * x + i, 2 * y) + code(c, 2 * x + i, 2 * y + 1)) / 2;
      };
      const double value = !subsampled            ? code(c, x, y)
                           : yuv.siting == "jpeg" ? (column(0) + column(1)) / 2
                                                  : (column(-1) + 2 * column(0) + column(1)) / 4;
      row[x] = clamp(value, 0.0, (1 << yuv.depth) - 1.0);
    }
    return row;
  }};
}

}  // namespace cudafx::test
