#include "bench/device.h"

#include <gmodule.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

#include <cstring>

#include "bench/floor.h"
#include "support/check.h"

namespace cudafx::test {
namespace {

// A sample of the host's noise shows which bits a format uses, and where opaque alpha lies.
NoiseBits noise_bits(const Picture& sample, int plane) {
  NoiseBits bits{.random = 0, .set = ~0U};
  for (int x = 0; x < sample.plane_extent(plane).width; x += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, sample.bytes() + sample.info().offset[plane] + x, sizeof word);
    bits.random |= word;
    bits.set &= word;
  }
  return bits;
}

// `layout` gives the offsets and strides of the planes in `memory`.
void fill_with_noise(const Trial& trial, int index, uint8_t* memory, const GstVideoInfo& layout) {
  const Picture sample = Picture::noise(trial.format, {512, 2}, 1, trial.opaque);
  const Picture one_row(trial.format, {trial.size.width, 1});
  const Picture one_column(trial.format, {1, trial.size.height});
  for (int p = 0; std::cmp_less(p, layout.finfo->n_planes); ++p) {
    queue_noise(memory + layout.offset[p], layout.stride[p], one_row.plane_extent(p).width,
                one_column.plane_extent(p).height, index * GST_VIDEO_MAX_PLANES + p,
                noise_bits(sample, p));
  }
  wait_for_gpu(gpu_context());
}

}  // namespace

void write_device_noise(const Trial& trial, int index, GstBuffer* buffer) {
  check(is_in_cuda_memory(buffer), "the element's pool is not of CUDA memory");
  GstVideoInfo info;
  gst_video_info_set_format(&info, gst_video_format_from_string(trial.format.c_str()),
                            trial.size.width, trial.size.height);
  GstVideoFrame frame;
  check(gst_video_frame_map(&frame, &info, buffer, gst::combine(GST_MAP_WRITE, GST_MAP_CUDA)),
        "an input can't be mapped");
  const auto current = make_current(gpu_context());
  fill_with_noise(trial, index, frame.map[0].data, frame.info);
  gst_video_frame_unmap(&frame);
}

Picture device_noise_picture(const Trial& trial, int index) {
  const auto current = make_current(gpu_context());
  Picture picture(trial.format, trial.size);
  const auto memory = allocate_on_gpu(picture.info().size);
  fill_with_noise(trial, index, memory.get(), picture.info());
  copy_and_wait(picture.bytes(), memory.get(), picture.info().size);
  return picture;
}

#if CUDA_VERSION >= 12060 && GST_CHECK_VERSION(1, 24, 0)

namespace {

// The benchmark also runs without a driver, so it doesn't link with one.
template <class Function>
auto driver_call(const char* name) {
  return [name](auto... arguments) {
    static GModule* const driver = g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY);
    gpointer function = nullptr;
    check(g_module_symbol(driver, name, &function), "the driver is too old for ", name);
    const CUresult result = reinterpret_cast<Function*>(function)(arguments...);
    check(result == CUDA_SUCCESS, name, " failed with CUDA error ", result);
  };
}
#define DRIVER(name) driver_call<decltype(name)>(#name)

}  // namespace

ContextPtr new_partial_gpu_context(int& multiprocessors) {
  constexpr CUdevice kDevice = 0;
  CUdevResource whole{};
  DRIVER(cuDeviceGetDevResource)(kDevice, &whole, CU_DEV_RESOURCE_TYPE_SM);
  check(std::cmp_less_equal(multiprocessors, whole.sm.smCount), "the GPU has only ",
        whole.sm.smCount, " multiprocessors");
  CUdevResource part{};
  unsigned parts = 1;
  // Without this flag, Hopper is partitioned only in eights.
  DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr,
                                      CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING,
                                      multiprocessors);
  multiprocessors = static_cast<int>(part.sm.smCount);

  CUdevResourceDesc description = nullptr;
  DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1U);
  CUgreenCtx green = nullptr;
  DRIVER(cuGreenCtxCreate)(&green, description, kDevice, CU_GREEN_CTX_DEFAULT_STREAM);
  CUcontext handle = nullptr;
  DRIVER(cuCtxFromGreenCtx)(&handle, green);
  const ObjectPtr<GstCudaContext> context(gst_cuda_context_new_wrapped(handle, kDevice));
  check(context != nullptr, "GStreamer can't wrap the green context");
  return ContextPtr(gst_context_new_cuda_context(context.get()));
}

#else

ContextPtr new_partial_gpu_context(int& /*multiprocessors*/) {
  throw std::runtime_error("--multiprocessors needs a build with CUDA 12.6 and GStreamer 1.24");
}

#endif

}  // namespace cudafx::test
