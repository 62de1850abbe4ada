// NVTX ranges. NVTX is header-only, and loads a profiler's library if one is attached. Some
// toolkits lack the headers.

#include "core/gpu.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

namespace cudafx {
namespace {

#ifdef NVTX_VERSION

nvtxDomainHandle_t domain() {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("cudafx");
  return handle;
}

void push_range(const char* name) {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(domain(), &range);
}

void pop_range() {
  nvtxDomainRangePop(domain());
}

#else

void push_range(const char* /*name*/) {}
void pop_range() {}

#endif

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
  push_range(name);
}

ProfilerRange::~ProfilerRange() {
  pop_range();
}

void Gpu::open_range(const char* name) {
  push_range(name);
}

void Gpu::close_range() {
  pop_range();
}

}  // namespace cudafx
