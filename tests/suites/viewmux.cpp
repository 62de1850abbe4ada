#include <gst/app/app.h>
#include <gst/check/gsttestclock.h>

#include <algorithm>
#include <set>

#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

std::string source(int number, int fps = 30, const std::string& more = "",
                   const std::string& caps = "format=RGBA,width=4,height=4") {
  return concat(" appsrc name=in", number, " format=time max-bytes=0 ", more, " caps=video/x-raw,",
                caps, ",framerate=", fps, "/1 ! m.sink_", number);
}

constexpr const char* kMux =
    "cudaviewmux name=m ! cudacomposite layout=grid columns=4 ! appsink name=out sync=false";

// Shows its number plus one, since black is 0.
Picture numbered(int frame, int input = 0) {
  return Picture::flat("RGBA", {4, 4}, {frame + 1, input, 0, 255});
}

// Frames `first` to `last` of a stream.
void feed(Pipeline& pipeline, int input, int first, int last, int fps = 30, bool end = true) {
  const std::string name = concat("in", input);
  for (int i = first; i <= last; ++i)
    pipeline.push(name, numbered(i, input), i * GST_SECOND / fps, GST_SECOND / fps);
  if (end) pipeline.end(name);
}

// The frame that each of the first `views` cells shows, or '-' for black.
std::string cells_of(const Picture& grid, int views = 2) {
  std::string cells;
  for (int i = 0; i < views; ++i) {
    const int shown = grid.at(0, 4 * i, 0);
    cells += concat(i > 0 ? "+" : "", shown == 0 ? "-" : concat(shown - 1));
  }
  return cells;
}

std::string all_cells(Pipeline& pipeline) {
  std::string cells;
  for (const Picture& frame : pipeline.frames()) cells += cells_of(frame) + ' ';
  return cells;
}

}  // namespace

GST_START_TEST(a_stream_that_ends_early_keeps_its_last_frame) {
  Pipeline pipeline(kMux + source(0) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  feed(pipeline, 0, 0, 89);
  feed(pipeline, 1, 0, 29);
  const std::vector<Picture> frames = pipeline.frames();
  check_equal(frames.size(), 90);
  for (int i = 0; i < 90; ++i) check_equal(cells_of(frames[i]), concat(i, '+', min(i, 29)));
}
GST_END_TEST;

GST_START_TEST(a_stream_that_starts_late_is_black_until_then) {
  Pipeline pipeline(kMux + source(0) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  feed(pipeline, 0, 102, 104);
  feed(pipeline, 1, 100, 104);
  check_equal(all_cells(pipeline), "-+100 -+101 102+102 103+103 104+104 ");
}
GST_END_TEST;

GST_START_TEST(the_fastest_input_sets_the_rate_and_a_gap_shifts_nothing) {
  Pipeline pipeline(kMux + source(0, 15) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  feed(pipeline, 0, 0, 3, 15);
  feed(pipeline, 1, 0, 2, 30, false);
  feed(pipeline, 1, 5, 6);
  check_equal(all_cells(pipeline), "0+0 0+1 1+2 1+2 2+2 2+5 3+6 3+6 ");
}
GST_END_TEST;

GST_START_TEST(views_go_by_their_pads_numbers) {
  Pipeline pipeline(kMux + source(10) + source(2) + source(0));
  pipeline.set_state(GST_STATE_PLAYING);
  for (const int input : {0, 2, 10}) feed(pipeline, input, 0, 0);
  const Picture grid = pipeline.frames().at(0);
  check_equal<std::vector<int>>({grid.at(1, 0, 0), grid.at(1, 4, 0), grid.at(1, 8, 0)}, {0, 2, 10});
}
GST_END_TEST;

GST_START_TEST(stills_make_one_frame) {
  Pipeline pipeline(kMux + source(0, 0) + source(1, 0));
  pipeline.set_state(GST_STATE_PLAYING);
  for (const char* input : {"in0", "in1"}) {
    pipeline.push(input, Picture::flat("RGBA", {4, 4}, {8}), GST_CLOCK_TIME_NONE,
                  GST_CLOCK_TIME_NONE);
    pipeline.end(input);
  }
  check_equal(all_cells(pipeline), "7+7 ");
}
GST_END_TEST;

GST_START_TEST(views_keep_their_memory_and_metadata) {
  Pipeline pipeline("cudaviewmux name=m ! appsink name=out sync=false" + source(0) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  std::vector<BufferPtr> inputs;
  for (int i = 0; i < 2; ++i) {
    inputs.emplace_back(gst_buffer_new_allocate(nullptr, 64, nullptr))->pts = 0;
    add_box(inputs[i], {i, 0, 2, 2});
    gst_app_src_push_buffer(GST_APP_SRC(pipeline.element(concat("in", i)).get()),
                            gst_buffer_ref(inputs[i].get()));
  }
  for (int i = 0; i < 2; ++i) {
    const SamplePtr sample = pipeline.pull();
    const BufferPtr view = gst::share(gst_sample_get_buffer(sample.get()));
    check_equal(field_of(gst_sample_get_caps(sample.get()), "multiview-mode"), "frame-by-frame");
    check(gst_buffer_peek_memory(view.get(), 0) == gst_buffer_peek_memory(inputs[i].get(), 0),
          "the pixels were copied");
    check_equal(GST_BUFFER_FLAG_IS_SET(view.get(), GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE), i == 0);
    check_equal(boxes_of(view), {concat(i, ",0,2,2")});
  }
}
GST_END_TEST;

GST_START_TEST(streams_that_differ_are_refused_by_name) {
  for (const char* other : {"format=I420,width=8,height=4", "format=NV12,width=4,height=4",
                            "format=I420,width=4,height=4,colorimetry=bt709",
                            "format=I420,width=4,height=4,colorimetry=(string)1:4:0:0",
                            "format=I420,width=4,height=4,pixel-aspect-ratio=2/1"}) {
    Pipeline pipeline(concat(
        kMux, " videotestsrc num-buffers=1 ! video/x-raw,format=I420,width=4,height=4 ! m.sink_0",
        " videotestsrc num-buffers=1 ! video/x-raw,", other, " ! m.sink_1"));
    const std::string error = pipeline.run_to_error();
    check_contains(error, "sink_0 has 4x4 I420, bt601 matrix, limited range");
    check_contains(error, "sink_1 has");
  }
}
GST_END_TEST;

GST_START_TEST(streams_of_another_light_are_refused_but_sdr_labels_may_differ) {
  const auto pair_of = [](const char* first, const char* second) {
    const char* source =
        " videotestsrc num-buffers=1 ! "
        "video/x-raw,format=P010_10LE,width=4,height=4,colorimetry=(string)";
    return concat(kMux, source, first, " ! m.sink_0", source, second, " ! m.sink_1");
  };
  for (const auto& [first, second, its_light, others_light] :
       {std::tuple{"bt2100-pq", "bt2100-hlg", "PQ", "HLG"},
        {"bt2100-pq", "bt2020-10", "PQ", "SDR"},
        {"2:3:5:7", "bt709", "bt2020 primaries", "bt709 primaries"}}) {
    const std::string error = Pipeline(pair_of(first, second)).run_to_error();
    check_contains(error.substr(0, error.find("sink_1")), its_light);
    check_contains(error.substr(error.find("sink_1")), others_light);
  }
  check_equal(Pipeline(pair_of("bt709", "2:3:7:4")).frames().size(), 1);
}
GST_END_TEST;

GST_START_TEST(every_frame_of_a_variable_rate_input_is_shown) {
  for (const int announced : {0, 1000000, 1}) {
    for (const GstClockTime duration :
         std::vector<GstClockTime>{GST_CLOCK_TIME_NONE, GST_SECOND / 60}) {
      Pipeline pipeline(kMux + source(0, announced) + source(1, 5));
      pipeline.set_state(GST_STATE_PLAYING);
      for (int i = 0; i < 120; ++i)
        pipeline.push("in0", numbered(i), i * GST_SECOND / 60, duration);
      pipeline.end("in0");
      feed(pipeline, 1, 0, 9, 5);
      std::string expected;
      for (int i = 0; i < 120; ++i) expected += concat(i, '+', i / 12, ' ');
      in_context(concat(announced, " fps"), [&] { check_equal(all_cells(pipeline), expected); });
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_rate_is_variable_only_where_it_has_to_be) {
  const auto rates_and_count = [](const std::string& mux, int variable_fps, int frames) {
    Pipeline pipeline(mux + source(0, 0) + source(1));
    pipeline.set_state(GST_STATE_PLAYING);
    for (int i = 0; i < frames; ++i)
      pipeline.push("in0", numbered(i), i * GST_SECOND / variable_fps, GST_CLOCK_TIME_NONE);
    pipeline.end("in0");
    feed(pipeline, 1, 0, 29);
    std::set<std::string> rates;
    int count = 0;
    for (; const SamplePtr sample = pipeline.pull(); ++count)
      rates.insert(field_of(gst_sample_get_caps(sample.get()), "framerate"));
    return concat(shown(std::vector(rates.begin(), rates.end())), count);
  };
  check_equal(rates_and_count(kMux, 1, 1), "30/1 30");
  check_equal(rates_and_count(kMux, 10, 10), "30/1 30");
  check_equal(rates_and_count(kMux, 60, 60), "0/1 60");
  check_equal(rates_and_count("cudaviewmux name=m ! cudacomposite ! video/x-raw,framerate=30/1 ! "
                              "appsink name=out sync=false",
                              60, 59),
              "30/1 30");
}
GST_END_TEST;

GST_START_TEST(a_rate_that_the_timestamps_refute_brings_no_flood) {
  for (const GstClockTime duration :
       std::vector<GstClockTime>{GST_CLOCK_TIME_NONE, GST_USECOND, GST_SECOND / 30}) {
    Pipeline pipeline(kMux + source(0, 1000000) + source(1));
    pipeline.set_state(GST_STATE_PLAYING);
    for (int i = 0; i < 4; ++i) pipeline.push("in0", numbered(i), i * GST_SECOND / 30, duration);
    pipeline.end("in0");
    feed(pipeline, 1, 0, 3);
    check_equal(all_cells(pipeline), "0+0 1+1 2+2 3+3 ");
  }
}
GST_END_TEST;

GST_START_TEST(the_selected_start_time_is_honoured) {
  for (const auto& [selection, expected] : {std::pair{"zero", "-+- -+- 2+- 3+3 4+4 "},
                                            {"first", "2+- 3+3 4+4 "},
                                            {"set start-time=100000000", "3+3 4+4 "},
                                            {"set start-time=33333333", "-+- 2+- 3+3 4+4 "}}) {
    Pipeline pipeline(concat("cudaviewmux name=m start-time-selection=", selection,
                             " ! cudacomposite ! appsink name=out sync=false", source(0),
                             source(1)));
    pipeline.set_state(GST_STATE_PLAYING);
    feed(pipeline, 0, 2, 4);
    feed(pipeline, 1, 3, 4);
    check_equal(all_cells(pipeline), expected);
  }
}
GST_END_TEST;

GST_START_TEST(each_caption_goes_out_once) {
  // The frames of the first stream are repeated, and then two of them fall into one tick.
  Pipeline pipeline("cudaviewmux name=m ! appsink name=out sync=false" + source(0, 15) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  for (const guint8 time : {0, 67, 133, 200, 205}) {
    GstBuffer* buffer = gst_buffer_new_allocate(nullptr, 64, nullptr);
    buffer->pts = time * GST_MSECOND;
    buffer->duration = GST_MSECOND * (time == 0 ? 67 : 1);
    gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, &time, 1);
    gst_app_src_push_buffer(GST_APP_SRC(pipeline.element("in0").get()), buffer);
  }
  pipeline.end("in0");
  feed(pipeline, 1, 0, 8);
  std::vector<int> captions;
  while (const SamplePtr sample = pipeline.pull()) {
    gpointer state = nullptr;
    while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
               gst_sample_get_buffer(sample.get()), &state, GST_VIDEO_CAPTION_META_API_TYPE))
      captions.push_back(reinterpret_cast<GstVideoCaptionMeta*>(meta)->data[0]);
  }
  check_equal(captions, {0, 67, 133, 200, 205});
}
GST_END_TEST;

GST_START_TEST(time_never_goes_back) {
  for (const int fps : {0, 30}) {
    Pipeline pipeline(kMux + source(0, fps) + source(1, 0));
    pipeline.set_state(GST_STATE_PLAYING);
    for (const char* input : {"in0", "in1"}) {
      for (const int frame : {0, 1, 2, 30, 1, 2, 31, 32})
        pipeline.push(input, numbered(frame), frame * GST_SECOND / 30, GST_SECOND / 30);
      pipeline.end(input);
    }
    std::vector<GstClockTime> times;
    while (const SamplePtr sample = pipeline.pull())
      times.push_back(gst_sample_get_buffer(sample.get())->pts);
    check(times.size() >= 6 && std::ranges::is_sorted(times), "the times are ", shown(times));
  }
}
GST_END_TEST;

GST_START_TEST(both_streams_may_change_size_together) {
  Pipeline pipeline(kMux + source(0) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  const Picture larger = Picture::flat("RGBA", {6, 6}, {9, 9, 9, 9});
  for (const int input : {0, 1}) {
    const std::string name = concat("in", input);
    feed(pipeline, input, 0, 0, 30, false);
    gst_app_src_set_caps(GST_APP_SRC(pipeline.element(name).get()),
                         CapsPtr(gst_caps_from_string(larger.caps().c_str())).get());
    pipeline.push(name, larger, GST_SECOND / 30, GST_SECOND / 30);
    pipeline.end(name);
  }
  const std::vector<Picture> frames = pipeline.frames();
  check(frames.size() == 2 && frames[0].size() == Size{16, 4} &&
            frames[1].crop({6, 0, 6, 6}) == larger,
        "the frames are wrong");
}
GST_END_TEST;

GST_START_TEST(the_eyes_match_after_a_flushing_seek) {
  const std::string ball =
      " videotestsrc pattern=ball num-buffers=400 ! video/x-raw,format=NV12,width=64,height=48 ! "
      "queue ! m.sink_";
  Pipeline pipeline(
      concat("cudaviewmux name=m ! cudacomposite ! appsink name=out sync=false max-buffers=1", ball,
             0, ball, 1));
  pipeline.set_state(GST_STATE_PLAYING);
  pipeline.pull();
  for (const GstClockTime target : {2 * GST_SECOND, GST_SECOND}) {
    check(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                  static_cast<gint64>(target)),
          "the seek failed");
    for (int i = 0; i < 3; ++i) {
      const SamplePtr sample = pipeline.pull();
      const Picture both = picture_of(sample);
      check_equal(gst_sample_get_buffer(sample.get())->pts, target + i * GST_SECOND / 30);
      check(both.crop({0, 0, 64, 48}) == both.crop({64, 0, 64, 48}), "the eyes differ");
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_live_stream_that_stalls_does_not_freeze_the_rest) {
  Pipeline pipeline(concat(kMux, " async=false", source(0, 30, "is-live=true min-latency=0"),
                           source(1, 30, "is-live=true min-latency=0")));
  const ObjectPtr<GstClock> clock(gst_test_clock_new());
  GstTestClock* test_clock = GST_TEST_CLOCK(clock.get());
  gst_pipeline_use_clock(GST_PIPELINE(pipeline.get()), clock.get());
  pipeline.set_state(GST_STATE_PLAYING);
  feed(pipeline, 0, 0, 3, 30, false);
  feed(pipeline, 1, 0, 0, 30, false);
  check_equal(cells_of(picture_of(pipeline.pull())), "0+0");

  const MiniObjectPtr<GstQuery> latency(gst_query_new_latency());
  GstClockTime least = 0;
  check(gst_element_query(pipeline.element("m").get(), latency.get()), "the latency is unknown");
  gst_query_parse_latency(latency.get(), nullptr, &least, nullptr);
  check_equal(least, GST_SECOND / 30);

  GstAppSrc* playing = GST_APP_SRC(pipeline.element("in0").get());
  for (const guint64 frame : {1, 2}) {
    // The frame must reach the muxer before its deadline does, or the last one is rightly repeated.
    // It has arrived once the source has taken the frame after it from its queue.
    while (gst_app_src_get_current_level_buffers(playing) > 2 - frame) g_usleep(1000);
    SamplePtr sample;
    // A wait on the clock starts again whenever a buffer arrives, so one crank may not be enough.
    while (!sample) {
      gst_test_clock_crank(test_clock);
      sample.reset(gst_app_sink_try_pull_sample(GST_APP_SINK(pipeline.element("out").get()),
                                                5 * GST_SECOND));
    }
    check_equal(cells_of(picture_of(sample)), concat(frame, "+0"));
  }
  feed(pipeline, 1, 3, 3, 30, false);
  check_equal(cells_of(picture_of(pipeline.pull())), "3+3");
}
GST_END_TEST;

GST_START_TEST(pads_come_and_go_while_playing) {
  Pipeline pipeline(kMux + source(0) + source(1));
  pipeline.set_state(GST_STATE_PLAYING);
  const auto step = [&](int frame, std::initializer_list<int> inputs) {
    for (const int input : inputs) feed(pipeline, input, frame, frame, 30, false);
    return cells_of(picture_of(pipeline.pull()), 3);
  };
  check_equal(step(0, {0, 1}), "0+0+-");

  const ObjectPtr<GstElement> mux = pipeline.element("m");
  const ObjectPtr<GstElement> third = parse_launch(
      "appsrc name=in2 format=time caps=video/x-raw,format=RGBA,width=4,height=4,framerate=30/1");
  gst_bin_add(GST_BIN(pipeline.get()), third.get());
  check(gst_element_link_pads(third.get(), "src", mux.get(), "sink_2"), "the new pad won't link");
  gst_element_sync_state_with_parent(third.get());
  check_equal(step(1, {0, 1, 2}), "1+1+1");

  gst_element_release_request_pad(
      mux.get(), ObjectPtr<GstPad>(gst_element_get_static_pad(mux.get(), "sink_1")).get());
  check_equal(step(2, {0, 2}), "2+2+-");
}
GST_END_TEST;

GST_START_TEST(there_are_64_pads_at_most) {
  const ObjectPtr<GstElement> mux = parse_launch("cudaviewmux");
  int granted = 0;
  while (granted < 100 && ObjectPtr<GstPad>(gst_element_request_pad_simple(mux.get(), "sink_%u")))
    ++granted;
  check_equal(granted, 64);
}
GST_END_TEST;

GST_START_TEST(packing_agrees_with_compositor) {
  const auto through = [](const std::string& packer) {
    const std::string caps =
        " num-buffers=3 ! video/x-raw,format=I420,width=64,height=48 ! m.sink_";
    return Pipeline(concat(packer,
                           " ! video/x-raw,format=I420 ! appsink name=out sync=false videotestsrc "
                           "pattern=ball",
                           caps, "0 videotestsrc pattern=colors", caps, 1))
        .frames();
  };
  const std::vector<Picture> ours = through("cudaviewmux name=m ! cudacomposite");
  check(ours.size() == 3 && ours == through("compositor name=m sink_1::xpos=64"),
        "the frames differ");
}
GST_END_TEST;

static Suite* viewmux_suite() {
  Suite* s = suite_create("viewmux");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_stream_that_ends_early_keeps_its_last_frame);
  tcase_add_test(tc, a_stream_that_starts_late_is_black_until_then);
  tcase_add_test(tc, the_fastest_input_sets_the_rate_and_a_gap_shifts_nothing);
  tcase_add_test(tc, views_go_by_their_pads_numbers);
  tcase_add_test(tc, stills_make_one_frame);
  tcase_add_test(tc, views_keep_their_memory_and_metadata);
  tcase_add_test(tc, streams_that_differ_are_refused_by_name);
  tcase_add_test(tc, streams_of_another_light_are_refused_but_sdr_labels_may_differ);
  tcase_add_test(tc, every_frame_of_a_variable_rate_input_is_shown);
  tcase_add_test(tc, the_rate_is_variable_only_where_it_has_to_be);
  tcase_add_test(tc, a_rate_that_the_timestamps_refute_brings_no_flood);
  tcase_add_test(tc, the_selected_start_time_is_honoured);
  tcase_add_test(tc, each_caption_goes_out_once);
  tcase_add_test(tc, time_never_goes_back);
  tcase_add_test(tc, both_streams_may_change_size_together);
  tcase_add_test(tc, the_eyes_match_after_a_flushing_seek);
  tcase_add_test(tc, a_live_stream_that_stalls_does_not_freeze_the_rest);
  tcase_add_test(tc, pads_come_and_go_while_playing);
  tcase_add_test(tc, there_are_64_pads_at_most);
  tcase_add_test(tc, packing_agrees_with_compositor);
  return s;
}

CUDAFX_CHECK_SUITE(viewmux);

}  // namespace cudafx::test
