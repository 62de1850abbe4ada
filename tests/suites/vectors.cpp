// The CPU back end, on every instruction set that this machine has.

#include <hwy/targets.h>

#include "support/rig.h"

namespace cudafx::test {

CASE_NEEDING(Cpu, every_target_matches_the_references) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  check(!targets.empty(), "Highway has no target");
  for (const int64_t target : targets) {
    // The plugin shares the library, and so the choice.
    hwy::SetSupportedTargetsForTest(target);
    in_context(hwy::TargetName(target), [] {
      for (const char* format : {"RGBA", "ARGB", "RGB", "NV12", "P010_10LE", "GRAY16_LE"}) {
        for (const bool opaque : {false, true}) {
          const Picture in = Picture::noise(format, {300, 20}, 1, opaque);
          for (const double sigma : {2, 9})
            check_element(concat("cudablur sigma=", sigma), in, blurred(in, sigma));
          check_element("cudadownsample factor=2", in, shrunk(in, {150, 10}, 2));
        }
      }
      for (const char* from : {"BGRx", "RGB"}) {
        const Picture in = Picture::noise(from, {301, 9}, 2);
        for (const std::string to : {"NV12", "I420", "P010_10LE"}) {
          for (const char* siting : {"jpeg", "mpeg2"}) {
            check_element(
                "cudargba2nv12", in,
                converted(in, {.depth = to == "P010_10LE" ? 10 : 8, .siting = siting}),
                {.out_fields = concat("format=", to, ",colorimetry=bt709,chroma-site=", siting)});
          }
        }
      }
    });
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace cudafx::test
