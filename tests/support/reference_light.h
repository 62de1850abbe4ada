// Light as the standards write it, in float64.
#pragma once

#include <array>
#include <string>

namespace cudafx::test {

using Triple = std::array<double, 3>;

struct Light {
  std::string transfer = "sdr";   // or "pq" or "hlg"
  std::string primaries = "709";  // or "p3" or "2020"

  // The last two numbers of a colorimetry in caps.
  std::string numbers() const;
  // Between an RGB signal and cd/m².
  Triple shown_by(Triple signal) const;
  Triple signal_for(Triple light) const;
  // Negative where this gamut lacks the colour.
  Triple from_primaries_of(const Light& other, const Triple& light) const;

  bool operator==(const Light&) const = default;
};

inline const Light kPq{"pq", "2020"};
inline const Light kHlg{"hlg", "2020"};

// The output's signal. `pq_peak` is the source's if that is PQ. A channel is NaN
// where its light is within 1% of its pixel's brightest from zero, since nothing is promised there.
Triple converted_light(const Triple& signal, const Light& from, const Light& to, double pq_peak,
                       bool compresses);

}  // namespace cudafx::test
