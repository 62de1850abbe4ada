#include "colour/colour_map.h"

namespace cudafx {
namespace {

constexpr double kSdrGamma = 2.4;

// These two are PQ's inverse EOTF and its EOTF. Light is a fraction of PQ's peak.
double pq_signal_of(double light) {
  const double y = std::pow(light, pq::kM1);
  return std::pow((pq::kC1 + pq::kC2 * y) / (1 + pq::kC3 * y), pq::kM2);
}

double pq_light_of(double signal) {
  const double root = std::pow(signal, 1.0 / pq::kM2);
  return std::pow(max(root - pq::kC1, 0.0) / (pq::kC2 - pq::kC3 * root), 1.0 / pq::kM1);
}

EotfTable table_of(Transfer transfer) {
  const auto light_of = [&](double signal) {
    if (transfer == Transfer::Pq) return pq_light_of(signal);
    if (transfer == Transfer::Sdr) return std::pow(signal, kSdrGamma);
    return signal <= 0.5 ? signal * signal / 3
                         : (std::exp((signal - hlg::kC) / hlg::kA) + hlg::kB) / 12;
  };
  EotfTable table{};
  for (int step = 0; step <= EotfTable::kSteps; ++step) {
    const double low = max((step - 0.5) / EotfTable::kSteps, 0.0);
    const double high = min((step + 0.5) / EotfTable::kSteps, 1.0);
    const double slope = (light_of(high) - light_of(low)) / (high - low);
    table.lines[step] = {static_cast<float>(slope),
                         static_cast<float>(light_of(low) - slope * low)};
  }
  return table;
}

Matrix3 inverse(const Matrix3& m) {
  const auto cofactor = [&](int row, int column) {
    return m[(row + 1) % 3][(column + 1) % 3] * m[(row + 2) % 3][(column + 2) % 3] -
           m[(row + 1) % 3][(column + 2) % 3] * m[(row + 2) % 3][(column + 1) % 3];
  };
  const double determinant =
      m[0][0] * cofactor(0, 0) + m[0][1] * cofactor(0, 1) + m[0][2] * cofactor(0, 2);
  Matrix3 result{};
  for (int i = 0; i < 9; ++i) result[i / 3][i % 3] = cofactor(i % 3, i / 3) / determinant;
  return result;
}

// Returns the matrix from linear RGB to CIE XYZ. The white point is always D65, so no chromatic
// adaptation is needed.
Matrix3 xyz_matrix(const Primaries& primaries) {
  constexpr std::array kWhite{0.3127 / 0.3290, 1.0, 0.3583 / 0.3290};
  Matrix3 matrix{};
  for (int c = 0; c < 3; ++c) {
    matrix[0][c] = primaries[c].x;
    matrix[1][c] = primaries[c].y;
    matrix[2][c] = 1.0 - primaries[c].x - primaries[c].y;
  }
  const Matrix3 to_rgb = inverse(matrix);
  for (int c = 0; c < 3; ++c) {
    for (auto& row : matrix)
      row[c] *= std::inner_product(kWhite.begin(), kWhite.end(), to_rgb[c].begin(), 0.0);
  }
  return matrix;
}

Rgb floats_of(const std::array<double, 3>& row, double gain = 1) {
  return {static_cast<float>(gain * row[0]), static_cast<float>(gain * row[1]),
          static_cast<float>(gain * row[2])};
}

}  // namespace

const EotfTable& EotfTable::of(Transfer transfer) {
  static const std::array kTables{table_of(Transfer::Sdr), table_of(Transfer::Pq),
                                  table_of(Transfer::Hlg)};
  return kTables[static_cast<size_t>(transfer)];
}

ColourMap::ColourMap(const ColourSpace& from, const ColourSpace& to, double source_peak)
    : from_(from.transfer),
      exponent_(to.transfer == Transfer::Sdr  ? 1 / kSdrGamma
                : to.transfer == Transfer::Pq ? pq::kM1
                                              : 1) {
  if (from_ == Transfer::Hlg) steps_ |= kHlgOotf;
  if (to.transfer == Transfer::Pq) steps_ |= kPqInverseEotf;
  if (to.transfer == Transfer::Hlg) steps_ |= kHlgInverseEotf;

  const bool compresses = source_peak > peak_of(to.transfer) * 1.0001;
  // The tone curve and HLG's gain both need whole pixels, before any channel is clipped.
  headroom_ = compresses || to.transfer == Transfer::Hlg ? 10 : 0;
  const double gain = peak_of(from_) / peak_of(to.transfer) / std::exp2(headroom_);
  const Matrix3 source = xyz_matrix(from.primaries);
  const Matrix3 target = xyz_matrix(to.primaries);
  const Matrix3 between = product(inverse(target), source);
  for (int c = 0; c < 3; ++c) gamut_[c] = floats_of(between[c], gain);
  from_luminance_ = floats_of(source[1]);
  to_luminance_ = floats_of(target[1]);

  if (!compresses) return;
  // The tone curve is BT.2390's EETF, a Hermite spline in PQ signals. With its knee at the
  // standard's place, the spline reduces to one cubic term. A polynomial is fitted to that in
  // stops.
  const double target_peak = peak_of(to.transfer) / kPqPeak;
  const double top = pq_signal_of(source_peak / kPqPeak);
  const double ceiling = pq_signal_of(target_peak);
  const double knee = 1.5 * ceiling - 0.5 * top;
  const auto stops_at = [&](double signal) { return std::log2(pq_light_of(signal) / target_peak); };
  const double top_stops = stops_at(top);
  const double span = top_stops - stops_at(knee);
  depth_ = {{static_cast<float>((top_stops - headroom_) / span), static_cast<float>(-1 / span)}};
  shoulder_ = Polynomial<4>::fitting(
      [&](double depth) {
        const double signal = pq_signal_of(target_peak * std::exp2(top_stops - depth * span));
        const double fall = (ceiling - knee) * std::pow((top - signal) / (top - knee), 3);
        return stops_at(ceiling - fall) / std::pow(depth, 3);
      },
      0, 1);
}

}  // namespace cudafx
