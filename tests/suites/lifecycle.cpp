// What every element does alike as states change, streams are sought, and caps come and go.

#include <gst/app/app.h>

#include "support/element_cases.h"
#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

// The element's input goes to the appsink "in", and its output to "out".
std::string side_by_side(const ElementCase& tested) {
  return concat(tested.source(),
                "tee name=t ! queue ! appsink name=in sync=false async=false t. ! queue ! ",
                tested.description(), " name=subject ! appsink name=out sync=false max-buffers=2");
}

void seek(Pipeline& pipeline, GstClockTime start, GstClockTime stop) {
  // Sent from one sink only, since the source would otherwise take it twice.
  check(gst_element_seek(pipeline.element("out").get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                         GST_SEEK_TYPE_SET, static_cast<gint64>(start), GST_SEEK_TYPE_SET,
                         static_cast<gint64>(stop)),
        "the seek failed");
}

// Frames `first` up to `end` must come next, each made from its own input.
void check_frames(Pipeline& pipeline, const ElementCase& tested, int first, int end) {
  for (int frame = first; frame < end; ++frame) {
    const SamplePtr out = pipeline.pull();
    tested.check_output(picture_of(pipeline.pull("in")), picture_of(out));
    check_equal(gst_util_uint64_scale_round(gst_sample_get_buffer(out.get())->pts, 30, GST_SECOND),
                frame);
  }
}

}  // namespace

GST_START_TEST(states_up_and_down) {
  for_each_element([](const ElementCase& tested) {
    Pipeline pipeline(side_by_side(tested));
    for (const GstState state :
         {GST_STATE_READY, GST_STATE_NULL, GST_STATE_PAUSED, GST_STATE_READY, GST_STATE_PLAYING,
          GST_STATE_NULL, GST_STATE_PLAYING, GST_STATE_READY, GST_STATE_NULL}) {
      pipeline.settle(state);
      if (tested.touches_pixels()) {
        check_equal(property_of(pipeline.element("subject").get(), "active-backend"),
                    state >= GST_STATE_PAUSED ? backend_name() : "none");
      }
      if (state == GST_STATE_PLAYING) check_frames(pipeline, tested, 0, 3);
    }
  });
}
GST_END_TEST;

GST_START_TEST(a_stopped_element_offers_no_pool) {
  for_each_transform([](const ElementCase& tested) {
    Rig rig(tested.description());
    rig.process(tested.sample());
    const CapsPtr caps(gst_pad_get_current_caps(rig.harness()->srcpad));
    gst_element_set_state(rig.element(), GST_STATE_READY);
    const MiniObjectPtr<GstQuery> query(gst_query_new_allocation(caps.get(), TRUE));
    check(!gst_pad_peer_query(rig.harness()->srcpad, query.get()), "it answered");
    gst_element_set_state(rig.element(), GST_STATE_PLAYING);
  });
}
GST_END_TEST;

GST_START_TEST(pausing_loses_no_frame) {
  for_each_element([](const ElementCase& tested) {
    Pipeline pipeline(side_by_side(tested));
    for (int first = 0; first < 20; first += 5) {
      pipeline.settle(GST_STATE_PLAYING);
      check_frames(pipeline, tested, first, first + 5);
      pipeline.settle(GST_STATE_PAUSED);
    }
  });
}
GST_END_TEST;

GST_START_TEST(flushing_seeks_and_reuse_after_the_end) {
  for_each_element([](const ElementCase& tested) {
    Pipeline pipeline(side_by_side(tested));
    for (int use = 0; use < 2; ++use) {
      pipeline.settle(GST_STATE_PAUSED);
      seek(pipeline, 5 * GST_SECOND, 60 * GST_SECOND);
      pipeline.settle(GST_STATE_PLAYING);
      check_frames(pipeline, tested, 150, 153);
      // In mid-stream, and then from its end.
      for (const int second : {2, 1}) {
        seek(pipeline, second * GST_SECOND, (second + 1) * GST_SECOND);
        check_frames(pipeline, tested, 30 * second, 30 * second + 30);
        check(pipeline.pull() == nullptr, "the stream runs past the end of its segment");
      }
      pipeline.settle(GST_STATE_READY);
    }
  });
}
GST_END_TEST;

GST_START_TEST(caps_change_from_upstream) {
  for_each_element([](const ElementCase& tested) {
    if (tested.element == "cudavideomixer") return;  // which sends such a frame only with the next
    Pipeline pipeline(concat("appsrc name=in format=time ! ", tested.description(),
                             " name=subject ! appsink name=out sync=false"));
    pipeline.set_state(GST_STATE_PLAYING);
    GstClockTime frame = 0;
    for (const std::string& format : tested.formats()) {
      for (const Size size : {Size{1, 1}, {320, 1}, {1, 240}, {20, 8}, {130, 72}}) {
        const Picture in = Picture::noise(format, size, frame);
        if (!tested.takes(in)) continue;
        set_properties(pipeline.element("subject").get(), tested.setting_for(size));
        gst_app_src_set_caps(GST_APP_SRC(pipeline.element("in").get()),
                             CapsPtr(gst_caps_from_string(in.caps().c_str())).get());
        pipeline.push("in", in, frame++ * GST_SECOND / 30, GST_SECOND / 30);
        in_context(in.caps(), [&] { tested.check_output(in, picture_of(pipeline.pull())); });
      }
    }
  });
}
GST_END_TEST;

GST_START_TEST(the_first_frame_after_new_caps_or_a_flush_is_right) {
  for_each_transform([](const ElementCase& tested) {
    Rig rig(tested.description(), {.downstream_has_pool = false});
    int seed = 0;
    for (const Size size : {Size{64, 36}, {130, 72}, {20, 8}, {64, 36}}) {
      const Picture in = Picture::noise(tested.formats()[seed++ % 2], size, 7);
      rig.set_all(tested.setting_for(size));
      tested.check_output(in, rig.process(in));
      rig.flush();
      tested.check_output(in, rig.process(in));
    }
  });
}
GST_END_TEST;

GST_START_TEST(memory_and_pools_change_from_downstream) {
  for_each_transform([](const ElementCase& tested) {
    Rig rig(tested.description());
    int seed = 0;
    for (const Route& route : {Route{},
                               {.padding = Padding::Awkward, .cuda_out = false},
                               {.downstream_has_pool = false},
                               {.cuda_out = false, .downstream_has_pool = false},
                               {.padding = Padding::BottomUp}}) {
      rig.reroute(route);
      const Picture in = tested.sample(++seed);
      const BufferPtr out = rig.process(rig.buffer_for(in));
      check_equal(is_in_cuda_memory(out.get()), on_gpu() && route.cuda_out);
      tested.check_output(in, rig.read(out));
    }
  });
}
GST_END_TEST;

GST_START_TEST(caps_from_downstream_that_cannot_be_met_stop_frames_until_they_can) {
  for_each_transform([](const ElementCase& tested) {
    Rig rig(tested.description());
    rig.process(tested.sample());
    rig.ask_for("height=16000");  // at which even cudareformat's width would be too large
    check_equal(rig.push(rig.buffer_for(tested.sample(2))), GST_FLOW_NOT_NEGOTIATED);
    check_equal(rig.outputs_waiting(), 0);
    rig.ask_for("");
    tested.check_output(tested.sample(3), rig.process(tested.sample(3)));
  });
}
GST_END_TEST;

GST_START_TEST(the_format_and_the_matrix_change_from_downstream) {
  const Picture in = Picture::noise("RGBA", kSampleSize, 1);
  Rig rig("cudargba2nv12");
  for (const auto& [fields, yuv] :
       {std::pair{"format=NV12,colorimetry=bt601", Yuv{.matrix = 601}},
        {"format=P010_10LE,colorimetry=bt709", {.depth = 10}},
        {"format=I420,colorimetry=bt709,chroma-site=mpeg2", {.siting = "mpeg2"}}}) {
    rig.ask_for(fields);
    check_matches(rig.process(in), converted(in, yuv));
  }
}
GST_END_TEST;

GST_START_TEST(caps_may_change_again_while_a_frame_is_negotiated) {
  const Picture in = Picture::noise("NV12", {128, 96}, 1);
  for (const auto& [first, second] : {std::pair{128, 64}, {64, 128}, {64, 32}}) {
    Rig rig("cudadownsample", {.out_fields = "width=96,height=72"});
    rig.process(in);
    const auto ask = [&](int width) {
      rig.ask_for(concat("width=", width, ",height=", width * 3 / 4));
    };
    std::function<void()> once = [&, width = second] { ask(width); };
    gst_pad_add_probe(
        rig.harness()->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        [](GstPad*, GstPadProbeInfo*, gpointer call) {
          (*static_cast<std::function<void()>*>(call))();
          return GST_PAD_PROBE_REMOVE;
        },
        &once, nullptr);
    ask(first);
    check_matches(rig.process(in), shrunk(in, {second, second * 3 / 4}, 0));
  }
}
GST_END_TEST;

static Suite* lifecycle_suite() {
  Suite* s = suite_create("lifecycle");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, states_up_and_down);
  tcase_add_test(tc, a_stopped_element_offers_no_pool);
  tcase_add_test(tc, pausing_loses_no_frame);
  tcase_add_test(tc, flushing_seeks_and_reuse_after_the_end);
  tcase_add_test(tc, caps_change_from_upstream);
  tcase_add_test(tc, the_first_frame_after_new_caps_or_a_flush_is_right);
  tcase_add_test(tc, memory_and_pools_change_from_downstream);
  tcase_add_test(tc, caps_from_downstream_that_cannot_be_met_stop_frames_until_they_can);
  tcase_add_test(tc, the_format_and_the_matrix_change_from_downstream);
  tcase_add_test(tc, caps_may_change_again_while_a_frame_is_negotiated);
  return s;
}

CUDAFX_CHECK_SUITE(lifecycle);

}  // namespace cudafx::test
