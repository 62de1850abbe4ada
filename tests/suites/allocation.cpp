// What downstream asks of buffers reaches whoever makes them, and no element holds up the GPU.

#include <deque>

#include "support/element_cases.h"
#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr guint kKept = 20;

// Has the pad's element ask for many buffers. In CUDA memory it offers a pool with `options`.
void ask_for_many_buffers(GstPad* pad, const char* options = "options") {
  const auto answer = [](GstPad*, GstPadProbeInfo* info, gpointer text) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    PoolPtr pool;
    if (gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory")) {
      pool = new_cuda_pool(shared_gpu_context());
      GstStructure* config = gst_buffer_pool_get_config(pool.get());
      gst_buffer_pool_config_set_params(config, caps, 0, 0, 0);
      if (std::string_view(static_cast<const char*>(text)) == "unordered")
        gst_structure_set(config, "cuda-stream-ordered-alloc", G_TYPE_BOOLEAN, FALSE, nullptr);
      if (std::string_view(static_cast<const char*>(text)) == "mmap") ask_for_mmap(config);
      gst_buffer_pool_set_config(pool.get(), config);
    }
    gst_query_add_allocation_pool(query, pool.get(), 0, kKept, 0);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return GST_PAD_PROBE_HANDLED;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer, const_cast<char*>(options),
                    nullptr);
}

struct Offer {
  PoolPtr pool;
  guint least = 0;
};

// What an element offers upstream, before a sink that asks for many buffers.
Offer offer_of(const std::string& element, const char* options = "") {
  const std::string memory = on_gpu() ? "(memory:CUDAMemory)" : "";
  Pipeline pipeline(
      concat("videotestsrc ! video/x-raw,format=NV12,width=72,height=48 ! cudablur name=first ! ",
             "video/x-raw", memory, " ! ", element, " ! video/x-raw", memory,
             " ! appsink name=out sync=false max-buffers=1 drop=true"));
  ask_for_many_buffers(GST_PAD(pipeline.element("out")->sinkpads->data), options);
  pipeline.set_state(GST_STATE_PLAYING);
  pipeline.pull();
  const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline.element("first").get(), "src"));
  const MiniObjectPtr<GstQuery> query(
      gst_query_new_allocation(CapsPtr(gst_pad_get_current_caps(pad.get())).get(), TRUE));
  check(gst_pad_peer_query(pad.get(), query.get()), element, " offers nothing");
  Offer offer;
  GstBufferPool* pool = nullptr;
  gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, &offer.least, nullptr);
  offer.pool.reset(pool);
  return offer;
}

// Every way in which an element passes its input buffers on.
std::vector<std::string> forwarders() {
  std::vector<std::string> elements{"cudablur zones=8,8,32,32", "cudablur labels=face",
                                    "cudaviewmux"};
  for_each_transform([&](const ElementCase& tested) {
    if (!tested.idle.empty()) elements.push_back(concat(tested.element, ' ', tested.idle));
  });
  return elements;
}

}  // namespace

GST_START_TEST(buffers_that_are_passed_on_count_for_downstream_too) {
  for (const std::string& element : forwarders()) {
    const guint least = offer_of(element).least;
    check(least >= kKept, element, " asks for only ", least);
  }
  check(offer_of("cudadownsample").least < kKept, "it asks for buffers that it never passes on");
}
GST_END_TEST;

GST_START_TEST(downstreams_pool_options_survive_work_in_place) {
  for (const auto& [options, field] :
       {std::pair{"unordered", "cuda-stream-ordered-alloc"}, {"mmap", "cuda-alloc-method"}}) {
    for (const char* element : {"cudablur zones=8,8,32,32", "cudablur sigma=0"}) {
      const gst::StructurePtr config(
          gst_buffer_pool_get_config(offer_of(element, options).pool.get()));
      check(gst_structure_has_field(config.get(), field), element, " loses ", field);
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_decoder_is_not_starved_by_a_sink_that_keeps_its_buffers) {
  // Where the decoder has the property, it then has just the surfaces that it is asked for.
  const std::string decoder = !on_gpu()                     ? "avdec_h264"
                              : GST_CHECK_VERSION(1, 24, 0) ? "nvh264dec num-output-surfaces=0"
                                                            : "nvh264dec";
  std::vector<std::string> elements = forwarders();
  elements.insert(elements.end(), {"cudablur", "cudadownsample", "cudacomposite",
                                   "cudablur zones=8,8,32,32 ! cudablur labels=face",
                                   "cudaviewmux ! cudacomposite"});
  for (const std::string& element : elements) {
    Pipeline pipeline(concat("filesrc location=", media_path("car-detection.mp4"),
                             " ! qtdemux ! h264parse ! ", decoder, " ! ", element, " ! video/x-raw",
                             on_gpu() ? "(memory:CUDAMemory)" : "",
                             " ! appsink name=out sync=false max-buffers=1"));
    ask_for_many_buffers(GST_PAD(pipeline.element("out")->sinkpads->data));
    pipeline.set_state(GST_STATE_PLAYING);
    std::deque<SamplePtr> kept;
    // To the end, since GstH264Decoder leaks the tags of the frames that it holds when it stops.
    int frames = 0;
    in_context(element, [&] {
      for (; kept.emplace_back(pipeline.pull()); ++frames) {
        if (kept.size() == kKept - 1) kept.pop_front();
      }
      check_equal(frames, 377);
    });
  }
}
GST_END_TEST;

GST_START_TEST(growing_scratch_memory_waits_for_no_other_stream) {
  const Picture in = Picture::noise("NV12", {640, 480}, 1);
  Rig rig("cudablur area=regions shape=ellipse");
  std::vector<BufferPtr> buffers;
  for (const int boxes : {4, 4, 300}) {
    buffers.push_back(rig.buffer_for(in));
    for (int i = 0; i < boxes; ++i) add_box(buffers.back(), {i % 20 * 30, i / 20 * 30, 20, 20});
    upload_now(buffers.back().get());
  }
  // Outputs are kept, since GStreamer's own frees would wait.
  const std::array warm{rig.process(std::move(buffers[0])), rig.process(std::move(buffers[1]))};
  BlockedStream other(shared_gpu_context());
  check_equal(rig.push(std::move(buffers[2])), GST_FLOW_OK);
  check(other.release(), "the frame waited for another stream");
}
GST_END_TEST;

static Suite* allocation_suite() {
  Suite* s = suite_create("allocation");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, buffers_that_are_passed_on_count_for_downstream_too);
  tcase_add_test_needing(tc, a_decoder_is_not_starved_by_a_sink_that_keeps_its_buffers,
                         Needs::Media);
  if (on_gpu()) {
    tcase_add_test(tc, downstreams_pool_options_survive_work_in_place);
    tcase_add_test(tc, growing_scratch_memory_waits_for_no_other_stream);
  }
  return s;
}

CUDAFX_CHECK_SUITE(allocation);

}  // namespace cudafx::test
