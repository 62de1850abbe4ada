// Nothing waits behind a frame, however long it takes.

#include <future>
#include <thread>

#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

struct SlowFrame {
  const char* description;
  const char* format;
  Size size;
};

// Each takes a second or more.
std::vector<SlowFrame> slow_frames() {
  std::vector<SlowFrame> frames;
#ifdef CUDAFX_HAVE_SEAMCARVE
  frames.push_back({"cudaseamcarve mode=exact width=100", "GRAY8", {6000, 2160}});
#endif
  if (!on_gpu())
    frames.push_back({"cudablur n-threads=1 sigma=200 radius=127", "RGBA", {8192, 4096}});
  return frames;
}

void navigate(GstElement* element) {
  gst_element_send_event(element,
                         gst_navigation_event_new_mouse_move(9, 9, GST_NAVIGATION_MODIFIER_NONE));
}

void check_cut_short(const std::function<void(Rig&)>& interrupt,
                     const std::function<void(Rig&)>& resume) {
  for (const auto& [description, format, size] : slow_frames()) {
    Rig rig(description, {.downstream_has_pool = false});
    BufferPtr buffer = rig.buffer_for(Picture(format, size));
    const Log log;
    auto flow = std::async(std::launch::async, [&] { return rig.push(std::move(buffer)); });
    g_usleep(100000);
    navigate(rig.element());
    interrupt(rig);
    check_equal(flow.get(), GST_FLOW_FLUSHING);
    check(log.text().find("steps:") == std::string::npos, description, " finished its frame");
    check_equal(rig.messages().take(GST_MESSAGE_ERROR), {});

    resume(rig);
    const Picture small = Picture::noise(format, {120, 16}, 1);
    check(rig.process(small) == process(description, small), description, " is wrong afterwards");
  }
}

}  // namespace

GST_START_TEST(a_flush_ends_the_work_on_a_frame) {
  check_cut_short([](Rig& rig) { rig.flush(); }, [](Rig&) {});
}
GST_END_TEST;

GST_START_TEST(a_seek_and_going_to_ready_end_the_work_on_a_mix) {
  std::string pads;
  std::string sources;
  for (int i = 0; i < 16; ++i) {
    pads += concat(" sink_", i, "::width=8192 sink_", i, "::height=4096 sink_", i, "::alpha=0.5");
    sources += concat(" videotestsrc ! video/x-raw,format=RGBA ! mix.sink_", i);
  }
  Pipeline pipeline(concat("cudavideomixer name=mix n-threads=1", pads, " ! fakesink", sources));
  const Log log;
  pipeline.set_state(GST_STATE_PAUSED);
  g_usleep(300000);
  check(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SECOND),
        "the seek failed");
  g_usleep(100000);
  pipeline.settle(GST_STATE_READY);
  check(log.text().find("steps:") == std::string::npos, "it finished a frame");
  check_equal(pipeline.messages().take(GST_MESSAGE_ERROR), {});
}
GST_END_TEST;

GST_START_TEST(going_to_ready_ends_the_work_on_a_frame) {
  check_cut_short([](Rig& rig) { gst_element_set_state(rig.element(), GST_STATE_READY); },
                  [](Rig& rig) {
                    gst_element_set_state(rig.element(), GST_STATE_PLAYING);
                    gst_harness_push_event(rig.harness(), gst_event_new_stream_start("again"));
                    rig.restart();
                  });
}
GST_END_TEST;

GST_START_TEST(a_handler_of_messages_may_wait_for_another_thread_that_uses_the_element) {
  std::vector<std::string> descriptions{"cudablur zones=100,0,8,8",
                                        "cudacomposite input-layout=frame-by-frame"};
#ifdef CUDAFX_HAVE_SEAMCARVE
  descriptions.emplace_back("cudaseamcarve width=8 zones=0,0,16,16");
#endif
  for (const std::string& description : descriptions) {
    Rig rig(description);
    int handled = 0;
    gst_bus_set_sync_handler(
        rig.messages().bus(),
        [](GstBus*, GstMessage* message, gpointer count) {
          if (message->type != GST_MESSAGE_WARNING && message->type != GST_MESSAGE_LATENCY)
            return GST_BUS_PASS;
          std::jthread(navigate, GST_ELEMENT(message->src)).join();
          ++*static_cast<int*>(count);
          return GST_BUS_PASS;
        },
        &handled, nullptr);
    check_equal(rig.push(rig.buffer_for(Picture("RGBA", {16, 16}))), GST_FLOW_OK);
    check_equal(handled, 1);
  }
}
GST_END_TEST;

static Suite* stopping_suite() {
  Suite* s = suite_create("stopping");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_flush_ends_the_work_on_a_frame);
  tcase_add_test(tc, going_to_ready_ends_the_work_on_a_frame);
  tcase_add_test(tc, a_handler_of_messages_may_wait_for_another_thread_that_uses_the_element);
  if (!on_gpu()) {
    tcase_add_test(tc, a_seek_and_going_to_ready_end_the_work_on_a_mix);
  }
  return s;
}

CUDAFX_CHECK_SUITE(stopping);

}  // namespace cudafx::test
