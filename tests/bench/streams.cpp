#include <algorithm>
#include <deque>
#include <future>
#include <iomanip>
#include <iostream>

#include "bench/table.h"
#include "support/messages.h"

namespace cudafx::test {
namespace {

constexpr const char* kChain = "cudablur ! cudadownsample";

void print(const char* source, int streams, double frames, gint64 microseconds, size_t bytes) {
  std::cout << std::fixed << std::setprecision(0) << "streams/" << streams << " from " << source
            << " | frames/s " << frames * 1e6 / static_cast<double>(microseconds) << " | MiB each "
            << static_cast<double>(bytes) / streams / (1 << 20) << std::endl;
}

void time_rings(int streams) {
  const Trial trial{.elements = kChain,
                    .format = "NV12",
                    .size = {1920, 1080},
                    .frames_per_run = 400,
                    .keeps_pictures = false};
  const size_t free_before = free_gpu_bytes(gpu_context());
  std::barrier<> together(streams);
  std::vector<std::future<Timing>> running(streams);
  for (auto& stream : running)
    stream = std::async(std::launch::async, time_trial, trial, &together);
  gint64 began = G_MAXINT64;
  gint64 ended = 0;
  size_t least_free = free_before;
  for (auto& stream : running) {
    const Timing timing = stream.get();
    began = min(began, timing.began);
    ended = max(ended, timing.ended);
    least_free = min(least_free, timing.gpu_bytes_free);
  }
  print("a ring", streams, 1.0 * streams * kRuns * trial.frames_per_run, ended - began,
        free_before - least_free);
}

void time_decoders(int streams, const std::string& clip) {
  const size_t free_before = free_gpu_bytes(gpu_context());
  std::deque<ObjectPtr<GstElement>> pipelines;
  for (int i = 0; i < streams; ++i) {
    pipelines.push_back(parse_launch(
        concat("filesrc location=\"", clip, "\" ! parsebin ! nvh264dec ! ", kChain,
               " ! video/x-raw(memory:CUDAMemory) ! fakesink name=sink enable-last-sample=false")));
    gst_element_set_context(pipelines.back().get(), gpu_context());
    gst_element_set_state(pipelines.back().get(), GST_STATE_PAUSED);
  }
  for (const auto& pipeline : pipelines)
    gst_element_get_state(pipeline.get(), nullptr, nullptr, 60 * GST_SECOND);

  const gint64 began = g_get_monotonic_time();
  for (const auto& pipeline : pipelines) gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  guint64 frames = 0;
  for (const auto& pipeline : pipelines) {
    Messages messages(pipeline.get());
    if (!messages.wait_for_end()) check(false, shown(messages.take(GST_MESSAGE_ERROR)));
    GstStructure* stats = nullptr;
    g_object_get(ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(pipeline.get()), "sink")).get(),
                 "stats", &stats, nullptr);
    frames +=
        g_value_get_uint64(gst_structure_get_value(gst::StructurePtr(stats).get(), "rendered"));
  }
  print("nvh264dec", streams, static_cast<double>(frames), g_get_monotonic_time() - began,
        free_before - free_gpu_bytes(gpu_context()));
  for (const auto& pipeline : pipelines) gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

}  // namespace

void time_streams(const std::string& clip) {
  for (const int streams : {1, 8, 32}) time_rings(streams);
  if (clip.empty()) return;
  for (const int streams : {1, 8, 32}) time_decoders(streams, clip);
}

}  // namespace cudafx::test
