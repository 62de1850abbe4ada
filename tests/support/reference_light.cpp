#include "support/reference_light.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace cudafx::test {
namespace {

using Matrix = std::array<Triple, 3>;

constexpr double kM1 = 0.1593017578125;
constexpr double kM2 = 78.84375;
constexpr double kC1 = 0.8359375;
constexpr double kC2 = 18.8515625;
constexpr double kC3 = 18.6875;
constexpr double kA = 0.17883277;
constexpr double kB = 1 - 4 * kA;
constexpr double kC = 0.55991073;

double pq_eotf(double signal) {
  const double root = std::pow(signal, 1 / kM2);
  return 10000 * std::pow(std::max(root - kC1, 0.0) / (kC2 - kC3 * root), 1 / kM1);
}

double inverse_pq_eotf(double light) {
  const double y = std::pow(light / 10000, kM1);
  return std::pow((kC1 + kC2 * y) / (1 + kC3 * y), kM2);
}

double bt2390(double light, double source_peak, double target_peak) {
  const double top = inverse_pq_eotf(source_peak);
  const double e = std::min(inverse_pq_eotf(light) / top, 1.0);
  const double max_lum = inverse_pq_eotf(target_peak) / top;
  const double ks = 1.5 * max_lum - 0.5;
  if (e < ks) return light;
  const double t = (e - ks) / (1 - ks);
  return pq_eotf(top *
                 ((2 * t * t * t - 3 * t * t + 1) * ks + (t * t * t - 2 * t * t + t) * (1 - ks) +
                  (-2 * t * t * t + 3 * t * t) * max_lum));
}

double dot(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

double luminance(const Light& of, const Triple& light) {
  return dot({0.2627, 0.6780, 0.0593}, kHlg.from_primaries_of(of, light));
}

}  // namespace

std::string Light::numbers() const {
  return std::string(transfer == "pq"    ? "14"
                     : transfer == "hlg" ? "15"
                                         : "5") +
         (primaries == "2020" ? ":7"
          : primaries == "p3" ? ":11"
                              : ":1");
}

Triple Light::shown_by(Triple signal) const {
  for (double& v : signal) {
    v = std::clamp(v, 0.0, 1.0);
    v = transfer == "pq"    ? pq_eotf(v)
        : transfer == "sdr" ? 203 * std::pow(v, 2.4)
        : v <= 0.5          ? v * v / 3
                            : (std::exp((v - kC) / kA) + kB) / 12;
  }
  const double gain = transfer == "hlg" ? 1000 * std::pow(luminance(*this, signal), 0.2) : 1;
  for (double& light : signal) light *= gain;
  return signal;
}

Triple Light::signal_for(Triple light) const {
  const double y = transfer == "hlg" ? luminance(*this, light) / 1000 : 0;
  for (double& v : light) {
    const double scene = y > 0 ? v / 1000 * std::pow(y, -0.2 / 1.2) : 0;
    v = transfer == "pq"    ? inverse_pq_eotf(v)
        : transfer == "sdr" ? std::pow(v / 203, 1 / 2.4)
        : scene <= 1.0 / 12 ? std::sqrt(3 * scene)
                            : kA * std::log(12 * scene - kB) + kC;
    v = std::min(v, 1.0);
  }
  return light;
}

// By way of BT.2020, with the well-known matrices.
Triple Light::from_primaries_of(const Light& other, const Triple& light) const {
  static const std::map<std::string, Matrix> kTo2020{{"709",
                                                      {{{0.627404, 0.329283, 0.043313},
                                                        {0.069097, 0.919540, 0.011362},
                                                        {0.016391, 0.088013, 0.895595}}}},
                                                     {"p3",
                                                      {{{0.753833, 0.198597, 0.047570},
                                                        {0.045744, 0.941777, 0.012479},
                                                        {-0.001210, 0.017602, 0.983609}}}}};
  static const std::map<std::string, Matrix> kFrom2020{{"709",
                                                        {{{1.660491, -0.587641, -0.072850},
                                                          {-0.124550, 1.132900, -0.008349},
                                                          {-0.018151, -0.100579, 1.118730}}}},
                                                       {"p3",
                                                        {{{1.343578, -0.282180, -0.061399},
                                                          {-0.065297, 1.075788, -0.010490},
                                                          {0.002822, -0.019598, 1.016777}}}}};
  const auto through = [](const auto& matrices, const std::string& name, const Triple& rgb) {
    if (name == "2020") return rgb;
    const Matrix& matrix = matrices.at(name);
    return Triple{dot(matrix[0], rgb), dot(matrix[1], rgb), dot(matrix[2], rgb)};
  };
  if (other.primaries == primaries) return light;
  return through(kFrom2020, primaries, through(kTo2020, other.primaries, light));
}

Triple converted_light(const Triple& signal, const Light& from, const Light& to, double pq_peak,
                       bool compresses) {
  const auto peak_of = [](const Light& light, double pq) {
    return light.transfer == "pq" ? pq : light.transfer == "hlg" ? 1000 : 203;
  };
  const double source_peak = peak_of(from, pq_peak);
  const double target_peak = peak_of(to, 10000);
  const Triple moved = to.from_primaries_of(from, from.shown_by(signal));
  const double brightest = std::ranges::max(moved);
  const double gain = compresses && source_peak > target_peak && brightest > 0
                          ? bt2390(brightest, source_peak, target_peak) / brightest
                          : 1;
  Triple result = moved;
  for (double& light : result) light = gain * std::max(light, 0.0);
  result = to.signal_for(result);
  for (int c = 0; c < 3; ++c) {
    if (std::abs(moved[c]) < brightest / 100) result[c] = NAN;
  }
  return result;
}

}  // namespace cudafx::test
