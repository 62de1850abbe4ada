#include "blur/blur.h"

#include "blur/direct.h"
#include "blur/layers.h"
#include "blur/patch.h"

namespace cudafx {
namespace {

std::vector<PlaneBlur> jobs_for(const Picture& in, const Picture& out, const BlurParams& params) {
  std::vector<PlaneBlur> jobs;
  for (const PlanePart& part : parts_of(in)) {
    const auto [x, y] = gaussians_for(in, part.plane, params);
    jobs.push_back(
        {part.of(in), part.of(out), Samples::of(*in.format, part.plane, params.premultiply), x, y});
  }
  return jobs;
}

// One job for both layers of each part, or none if two eyes share a texel.
std::vector<PlaneBlur> interleaved(const Picture& in, std::span<const PlaneBlur> layers) {
  if (eye_rect(in.size, in.packing, 1).x % 2 != 0) return {};
  const std::span lumas = layers.first(layers.size() / 2);
  std::vector<PlaneBlur> jobs(lumas.begin(), lumas.end());
  for (PlaneBlur& job : jobs) {
    job.samples = {};
    job.interleaving = {layers.back().samples.shift / 8, layers.back().x};
  }
  return jobs;
}

template <class Backend>
void blur_planes(Backend& backend, const Picture& in, const Picture& out,
                 const BlurParams& params) {
  const std::vector<PlaneBlur> jobs = jobs_for(in, out, params);
  const bool has_layers = is_layered(*in.format);
  if (has_layers) {
    const std::vector<PlaneBlur> joined = interleaved(in, jobs);
    if (!joined.empty() && suits_direct_blur(backend, joined[0], joined))
      return blur_directly(backend, joined);
  }

  std::vector<PlaneBlur> direct;
  PatchQueue patches(backend, in, Effect::Blur);
  for (const PlaneBlur& job : jobs) {
    if (!has_layers && suits_direct_blur(backend, job, jobs)) {
      direct.push_back(job);
      continue;
    }
    Patch patch = Patch::of(job.in, job.out, job.samples);
    // Luma goes first, when there is no chroma yet to leave alone.
    if (!patch.is_upper_layer()) patch.samples.foreign_bits = 0;
    patch.blur_by(backend, job.x, job.y);
    patches.add(patch);
  }
  if (!direct.empty()) blur_directly(backend, direct);
  patches.apply();
}

}  // namespace

std::vector<float> PlaneBlur::taps_across(int byte) const {
  const bool is_chroma = byte == interleaving.chroma_byte;
  std::vector<float> taps(radius_across() + 1);
  size_t distance = 0;
  for (const float tap : (is_chroma ? interleaving.chroma_x : x).taps()) {
    taps[distance] = tap;
    distance += is_chroma ? 2 : 1;
  }
  return taps;
}

void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params) {
  in_planes(device, in, out, params.premultiply, [&](const Picture& from, const Picture& to) {
    on_backend(device, [&](auto& backend) { blur_planes(backend, from, to, params); });
  });
}

}  // namespace cudafx
