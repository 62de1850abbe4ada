#include "gpu/gpu.h"

namespace cudafx::apply {

std::unique_ptr<Gpu> Gpu::at(GstPad* /*pad*/) {
  return nullptr;
}

}  // namespace cudafx::apply
