// Redaction over time: looking ahead, confidence, and what is said of a detector that isn't heard.

#include <algorithm>

#include "support/pipeline.h"
#include "support/reference_regions.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr const char* kFill = "cudaredact style=fill margin=0 hold=0";
constexpr Size kSize{640, 120};

void end_stream(Rig& rig) {
  gst_harness_push_event(rig.harness(), gst_event_new_eos());
}

// Pushes grey frames with the boxes that `detect` adds, to the end.
std::vector<Picture> play(Rig& rig, int frames,
                          const std::function<void(int, const BufferPtr&)>& detect) {
  for (int frame = 0; frame < frames; ++frame) {
    BufferPtr buffer = rig.buffer_for(Picture::flat("GRAY8", kSize, {200}));
    detect(frame, buffer);
    check_equal(rig.push(std::move(buffer)), GST_FLOW_OK);
  }
  end_stream(rig);
  std::vector<Picture> outputs;
  while (rig.outputs_waiting() > 0) outputs.push_back(rig.read(rig.pull()));
  check_equal(outputs.size(), frames);
  return outputs;
}

bool is_hidden(const Picture& picture, const Rect& box) {
  return picture.crop(box) == Picture::flat("GRAY8", box.size(), {0});
}

void add_parameters(GstVideoRegionOfInterestMeta* box, const std::string& text) {
  gst_video_region_of_interest_meta_add_param(box,
                                              gst_structure_from_string(text.c_str(), nullptr));
}

// Writes down what passes a pad: each frame's number and width, and the events between.
class Recorder {
 public:
  explicit Recorder(GstPad* pad) {
    gst_pad_add_probe(
        pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
        [](GstPad* on, GstPadProbeInfo* info, gpointer text) {
          *static_cast<std::string*>(text) +=
              GST_IS_EVENT(info->data)
                  ? concat(GST_EVENT_TYPE_NAME(info->data), ' ')
                  : concat((GST_BUFFER_PTS(info->data) * 30 + 30) / GST_SECOND, '@',
                           field_of(CapsPtr(gst_pad_get_current_caps(on)).get(), "width"), ' ');
          return GST_PAD_PROBE_OK;
        },
        &text_, nullptr);
  }

  std::string take() { return std::exchange(text_, {}); }

 private:
  std::string text_;
};

}  // namespace

GST_START_TEST(a_subject_is_covered_before_and_between_its_detections) {
  const auto subject = [](int frame) { return Rect{25 * frame, 30, 60, 60}; };
  Rig rig(concat(kFill, " look-ahead=5"));
  const std::vector<Picture> out = play(rig, 22, [&](int frame, const BufferPtr& buffer) {
    if (frame % 5 == 3) add_box(buffer, subject(frame));
  });
  for (int frame = 0; frame < 22; ++frame) {
    Pixels expected(kSize);
    if (frame >= 3 && frame <= 18) expected.add_box(subject(frame));
    for (int later = frame + 1; later <= min(frame + 5, 18); ++later) {
      if (later % 5 == 3) expected.add_box(subject(later));
    }
    in_context(concat("frame ", frame), [&] { check_black_in(out[frame], expected); });
  }
}
GST_END_TEST;

GST_START_TEST(an_object_is_known_by_its_track_or_else_by_label_and_nearness) {
  // Whether the place halfway between two boxes is hidden.
  const auto is_followed = [](int distance, const char* label, const char* parameters) {
    Rig rig(concat(kFill, " look-ahead=2"));
    return is_hidden(play(rig, 3,
                          [&](int frame, const BufferPtr& buffer) {
                            if (frame == 1) return;
                            add_parameters(add_box(buffer, {frame / 2 * distance, 0, 20, 20},
                                                   frame == 0 ? "face" : label),
                                           parameters);
                          })[1],
                     {distance / 2, 0, 20, 20});
  };
  check(is_followed(80, "face", "none"), "four sizes are too far");
  check(!is_followed(82, "face", "none"), "more are near enough");
  check(!is_followed(60, "plate", "none"), "a face became a plate");
  check(is_followed(600, "face", "object_id,id=7"), "its track was ignored");

  // The one that is missed ends up nearer to where the other is than to where it was itself.
  Rig rig(concat(kFill, " look-ahead=4"));
  const std::vector<Picture> out = play(rig, 5, [](int frame, const BufferPtr& buffer) {
    if (frame % 4 == 0) add_box(buffer, {20 * frame, 0, 24, 24});
    add_box(buffer, {110, 0, 24, 24});
  });
  for (int frame = 0; frame < 5; ++frame)
    check(is_hidden(out[frame], {20 * frame, 0, 24, 24}), "frame ", frame, " shows it");
}
GST_END_TEST;

GST_START_TEST(a_waiting_frame_keeps_the_properties_that_it_arrived_under) {
  Rig rig("cudablur style=fill look-ahead=3");
  const std::vector<Picture> out = play(rig, 8, [&](int frame, const BufferPtr&) {
    rig.set_all(frame < 6 ? concat("zones=", 8 * frame, ",0,8,16")
                          : "area=frame style=gaussian sigma=0");
  });
  for (int frame = 0; frame < 8; ++frame) {
    Pixels expected(kSize);
    if (frame < 6) expected.add_box({8 * frame, 0, 8, 16});
    in_context(concat("frame ", frame), [&] { check_black_in(out[frame], expected); });
  }
}
GST_END_TEST;

GST_START_TEST(looking_ahead_reveals_nothing_of_a_background) {
  Rig rig(concat(kFill, " area=background look-ahead=3"));
  const std::vector<Picture> out = play(rig, 3, [](int frame, const BufferPtr& buffer) {
    if (frame != 1) add_box(buffer, {10 * frame, 0, 20, 20});
  });
  check(is_hidden(out[1], Rect::of(kSize)), "the frame without a box shows something");
  check_equal(out[0].row(0, 0)[19] - out[0].row(0, 0)[20], 200);
}
GST_END_TEST;

GST_START_TEST(looking_ahead_counts_frames_of_the_same_view) {
  Rig rig(concat(kFill, " look-ahead=2"), {.in_fields = "multiview-mode=frame-by-frame,views=2"});
  std::string hidden;
  for (const Picture& out : play(rig, 10, [](int frame, const BufferPtr& buffer) {
         if (frame % 2 == 0)
           GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
         if (frame == 7) add_box(buffer, {0, 0, 8, 8});
       }))
    hidden += out.at(0, 0, 0) == 0 ? 'H' : '-';
  check_equal(hidden, "---H-H-H--");
}
GST_END_TEST;

GST_START_TEST(waiting_frames_keep_their_order_among_events) {
  Rig rig("cudaredact look-ahead=2");
  const auto push = [&](int width, int frames) {
    for (; frames > 0; --frames)
      check_equal(rig.push(rig.buffer_for(Picture("NV12", {width, 16}))), GST_FLOW_OK);
  };
  const auto send = [&](GstEvent* event) { gst_harness_push_event(rig.harness(), event); };
  push(32, 1);
  Recorder recorder(rig.harness()->sinkpad);
  push(32, 2);
  check_equal(recorder.take(), "0@32 ");

  send(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty("mark")));
  push(32, 2);
  check_equal(recorder.take(), "1@32 2@32 ");
  push(64, 3);
  check_equal(recorder.take(), "custom-downstream 3@32 4@32 caps 5@64 ");

  send(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "kept", nullptr)));
  rig.flush();
  push(64, 3);
  check_equal(recorder.take(), "tag segment 8@64 ");

  rig.set("look-ahead", "4");
  push(64, 3);
  check_equal(recorder.take(), "9@64 ");
  rig.set("look-ahead", "1");
  push(64, 1);
  check_equal(recorder.take(), "10@64 11@64 12@64 13@64 ");

  gst_pad_peer_query(rig.harness()->srcpad, MiniObjectPtr<GstQuery>(gst_query_new_drain()).get());
  check_equal(recorder.take(), "14@64 ");
  push(64, 1);
  send(gst_event_new_gap(GST_SECOND, GST_SECOND));
  push(64, 1);
  end_stream(rig);
  check_equal(recorder.take(), "15@64 gap 16@64 eos ");
}
GST_END_TEST;

GST_START_TEST(looking_ahead_goes_on_across_new_caps) {
  Rig rig(concat(kFill, " look-ahead=3"));
  const std::vector<Picture> inputs{
      Picture::flat("GRAY8", {16, 16}, {200}), Picture::flat("GRAY8", {64, 8}, {200}),
      Picture::flat("NV12", {8, 8}, {200, 9, 9}), Picture::flat("GRAY8", {32, 32}, {200})};
  for (const Picture& in : inputs) {
    BufferPtr buffer = rig.buffer_for(in);
    if (&in == &inputs.back()) add_box(buffer, {16, 0, 16, 32});
    // Neither may make it use the new caps for a frame that is waiting.
    gst_harness_push_upstream_event(rig.harness(), gst_event_new_reconfigure());
    const CapsPtr caps(gst_pad_get_current_caps(rig.harness()->srcpad));
    const MiniObjectPtr<GstQuery> query(gst_query_new_allocation(caps.get(), TRUE));
    check(gst_pad_peer_query(rig.harness()->srcpad, query.get()), "upstream gets no pool");
    check_equal(rig.push(std::move(buffer)), GST_FLOW_OK);
  }
  check_equal(rig.outputs_waiting(), 1);
  for (const Picture& in : inputs) {
    const Picture out = rig.read(rig.pull());
    const auto [width, height] = in.size();
    check(out.format() == in.format() && out.size() == in.size() &&
              out.at(0, width / 2 - 1, 0) == 200 && out.at(0, width / 2, height - 1) <= 16,
          "the frame of ", in.size(), " is wrong");
    rig.push(rig.buffer_for(inputs.back()));
  }
}
GST_END_TEST;

GST_START_TEST(caps_that_wait_in_line_survive_a_flush_and_may_be_refused) {
  Rig rig(concat(kFill, " look-ahead=2"), {.out_fields = "width=[1,40]"});
  const auto push = [&](int width) {
    return rig.push(rig.buffer_for(Picture("NV12", {width, 16})));
  };
  push(16);
  push(32);
  rig.flush();
  for (int frame = 0; frame < 3; ++frame) check_equal(push(32), GST_FLOW_OK);
  check_equal(rig.read(rig.pull()).size().width, 32);

  GstFlowReturn flow = GST_FLOW_OK;
  for (int frame = 0; frame < 3 && flow == GST_FLOW_OK; ++frame) flow = push(64);
  check_equal(flow, GST_FLOW_NOT_NEGOTIATED);
  check_equal(rig.output_field("width"), "32");
}
GST_END_TEST;

GST_START_TEST(a_box_stays_for_its_frames_or_its_time_whichever_is_longer) {
  const auto frames_hidden = [](const std::string& element) {
    Rig rig(element + " style=fill");
    const auto outputs = play(rig, 30, [](int frame, const BufferPtr& buffer) {
      if (frame == 0) add_box(buffer, {0, 0, 8, 8});
    });
    return std::ranges::count_if(outputs, [](const Picture& out) { return out.at(0, 2, 2) == 0; });
  };
  check_equal(frames_hidden("cudaredact"), 16);
  check_equal(frames_hidden("cudaredact hold=20"), 21);
  check_equal(frames_hidden("cudaredact hold=4"), 5);
  check_equal(frames_hidden("cudaredact hold-time=0"), 6);
  check_equal(frames_hidden("cudaredact hold=0 hold-time=100000000"), 4);
  check_equal(frames_hidden("cudaredact area=background"), 30 - 6);
  check_equal(frames_hidden("cudablur area=regions hold=5"), 6);
}
GST_END_TEST;

GST_START_TEST(a_held_box_goes_on_at_its_last_velocity_unless_it_reveals) {
  const auto last_frame = [](const std::string& element) {
    Rig rig(element + " style=fill margin=0 hold=3");
    return play(rig, 6, [](int frame, const BufferPtr& buffer) {
      if (frame == 0 || frame == 2) add_box(buffer, {10 + 15 * frame, 10 + frame, 20, 20});
    })[5];
  };
  Pixels expected(kSize);
  expected.add_box({40, 12, 20, 20});
  check_black_in(last_frame("cudablur area=regions"), expected);
  check_black_in(last_frame("cudaredact area=background"), expected.inverted());
  expected.add_box({85, 15, 20, 20});
  check_black_in(last_frame("cudaredact hold-time=0"), expected);
}
GST_END_TEST;

GST_START_TEST(the_latency_follows_the_timestamps) {
  for (const char* rate : {"0/1", "30/1"}) {
    Rig rig("cudaredact look-ahead=5");
    const Picture in("NV12", {16, 16});
    rig.buffer_for(in);
    const CapsPtr caps(
        gst_caps_copy(CapsPtr(gst_pad_get_current_caps(rig.harness()->srcpad)).get()));
    gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, std::stoi(rate), 1, nullptr);
    gst_pad_push_event(rig.harness()->srcpad, gst_event_new_caps(caps.get()));
    GstClockTime time = 0;
    const auto latency_after = [&](int frames, GstClockTime interval) {
      for (; frames > 0; --frames) {
        BufferPtr buffer = rig.buffer_for(in);
        buffer->pts = time += interval * GST_MSECOND;
        rig.push(std::move(buffer));
      }
      return gst_harness_query_latency(rig.harness()) / GST_MSECOND;
    };
    check_equal(latency_after(5, 100), 500);
    check_equal(rig.outputs_waiting(), 0);
    check(latency_after(1, 20'000) <= 1000, "a stall counts as latency");
    check_equal(latency_after(300, 50), 250);
  }
}
GST_END_TEST;

GST_START_TEST(the_wait_is_reported_as_latency) {
  Rig rig("cudaredact look-ahead=6");
  for (const int frames : {6, 0, 30}) {
    rig.set("look-ahead", concat(frames));
    rig.push(rig.buffer_for(Picture("NV12", {16, 16})));
    check_equal(gst_harness_query_latency(rig.harness()), frames * (GST_SECOND / 30));
    check(MiniObjectPtr<GstMessage>(
              gst_bus_pop_filtered(rig.messages().bus(), GST_MESSAGE_LATENCY)) != nullptr,
          "the change was not announced");
  }
}
GST_END_TEST;

GST_START_TEST(waiting_frames_do_not_starve_a_fixed_pool) {
  const Picture in = Picture::noise("NV12", {32, 16}, 1);
  Rig rig("cudaredact look-ahead=20", {.cuda_in = false, .cuda_out = false});
  rig.buffer_for(in);
  const PoolPtr pool(gst_video_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, parse_caps(in.caps(), false).get(), in.info().size, 2,
                                    2);
  gst_buffer_pool_set_config(pool.get(), config);
  gst_buffer_pool_set_active(pool.get(), TRUE);
  for (int frame = 0; frame < 30; ++frame) {
    GstBufferPoolAcquireParams at_once{};
    at_once.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT;
    GstBuffer* buffer = nullptr;
    check_equal(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, &at_once), GST_FLOW_OK);
    in.write(buffer);
    rig.push(BufferPtr(buffer));
  }
  check_equal(rig.outputs_waiting(), 10);
  check(rig.read(BufferPtr(gst_harness_pull(rig.harness()))) == in, "the copy differs");
}
GST_END_TEST;

GST_START_TEST(a_decoded_clip_keeps_its_frames_and_times_across_a_seek) {
  const auto play_with = [](int look_ahead) {
    const bool has_surfaces = on_gpu() && GST_CHECK_VERSION(1, 24, 0);
    Pipeline pipeline(concat("filesrc location=", media_path("car-detection.mp4"),
                             " ! qtdemux ! h264parse ! ", on_gpu() ? "nvh264dec" : "avdec_h264",
                             has_surfaces ? " num-output-surfaces=0" : "",
                             " ! cudaredact zones=10%,10%,30%,30% look-ahead=", look_ahead,
                             " ! video/x-raw(ANY) ! appsink name=out sync=false max-buffers=2"));
    pipeline.settle(GST_STATE_PAUSED);
    check(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME,
                           gst::combine(GST_SEEK_FLAG_FLUSH, GST_SEEK_FLAG_ACCURATE),
                           GST_SEEK_TYPE_SET, 4 * GST_SECOND, GST_SEEK_TYPE_SET, 11 * GST_SECOND),
          "the seek failed");
    pipeline.set_state(GST_STATE_PLAYING);
    std::vector<std::pair<GstClockTime, Picture>> frames;
    while (const SamplePtr sample = pipeline.pull())
      frames.emplace_back(gst_sample_get_buffer(sample.get())->pts, picture_of(sample));
    return frames;
  };
  const auto at_once = play_with(0);
  check(at_once.size() > 80 && play_with(70) == at_once, "the frames or their times differ");
}
GST_END_TEST;

GST_START_TEST(detections_below_the_least_confidence_are_ignored) {
  Rig rig(concat(kFill, " min-confidence=0.7"));
  const std::vector<std::string> stated{"detection,confidence=0.69",   "detection,confidence=0.7",
                                        "extra-data,score=(float)0.2", "detection,confidence=-1.0",
                                        "detection,confidence=high",   "none"};
  const Picture out = play(rig, 1, [&](int, const BufferPtr& buffer) {
    for (int i = 0; std::cmp_less(i, stated.size()); ++i)
      add_parameters(add_box(buffer, {i, 0, 1, 1}), stated[i]);
  })[0];
  check_equal(out.crop({0, 0, 6, 1}).row(0, 0), {200, 0, 200, 0, 0, 0});
}
GST_END_TEST;

GST_START_TEST(one_warning_says_that_boxes_are_not_hidden_or_do_not_come) {
  const auto warnings = [](const char* element, int frames, int first_box) {
    Rig rig(element);
    play(rig, frames, [&](int frame, const BufferPtr& buffer) {
      if (frame >= first_box) add_box(buffer, {0, 0, 8, 8});
    });
    return rig.messages().take(GST_MESSAGE_WARNING);
  };
  const std::vector<std::string> ignored = warnings("cudablur", 3, 1);
  check_equal(ignored.size(), 1);
  check_contains(ignored[0], "not being hidden");
  const std::vector<std::string> unheard = warnings("cudaredact", 70, 30);
  check_equal(unheard.size(), 1);
  check_contains(unheard[0], "brought no box");
  // A stream may end before 30 frames have shown it.
  check_contains(warnings("cudaredact", 1, 1).at(0), "brought no box");
  check_contains(warnings("cudaredact labels=faces", 2, 0).at(0), "they were labelled \"face\"");
  check_equal(warnings("cudablur area=frame", 3, 1), {});
  check_equal(warnings("cudablur area=regions", 40, 40), {});
  check_equal(warnings("cudaredact", 40, 29), {});
  check_equal(warnings("cudaredact zones=0,0,8,8", 40, 40), {});
}
GST_END_TEST;

#if !GST_CHECK_VERSION(1, 26, 0)
GST_START_TEST(segmentation_is_refused_where_gstreamer_has_none) {
  Rig rig("cudaredact");
  rig.process(Picture("NV12", {16, 16}));
  rig.set("mask", "segmentation");
  check_contains(rig.refusal(Picture("NV12", {16, 16})), "GStreamer 1.26 or later");
}
GST_END_TEST;
#endif

static Suite* redact_streams_suite() {
  Suite* s = suite_create("redact_streams");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_subject_is_covered_before_and_between_its_detections);
  tcase_add_test(tc, an_object_is_known_by_its_track_or_else_by_label_and_nearness);
  tcase_add_test(tc, a_waiting_frame_keeps_the_properties_that_it_arrived_under);
  tcase_add_test(tc, looking_ahead_reveals_nothing_of_a_background);
  tcase_add_test(tc, looking_ahead_counts_frames_of_the_same_view);
  tcase_add_test(tc, waiting_frames_keep_their_order_among_events);
  tcase_add_test(tc, looking_ahead_goes_on_across_new_caps);
  tcase_add_test(tc, caps_that_wait_in_line_survive_a_flush_and_may_be_refused);
  tcase_add_test(tc, a_box_stays_for_its_frames_or_its_time_whichever_is_longer);
  tcase_add_test(tc, a_held_box_goes_on_at_its_last_velocity_unless_it_reveals);
  tcase_add_test(tc, the_latency_follows_the_timestamps);
  tcase_add_test(tc, the_wait_is_reported_as_latency);
  tcase_add_test(tc, waiting_frames_do_not_starve_a_fixed_pool);
  tcase_add_test_needing(tc, a_decoded_clip_keeps_its_frames_and_times_across_a_seek, Needs::Media);
  tcase_add_test(tc, detections_below_the_least_confidence_are_ignored);
  tcase_add_test(tc, one_warning_says_that_boxes_are_not_hidden_or_do_not_come);
#if !GST_CHECK_VERSION(1, 26, 0)
  tcase_add_test(tc, segmentation_is_refused_where_gstreamer_has_none);
#endif
  return s;
}

CUDAFX_CHECK_SUITE(redact_streams);

}  // namespace cudafx::test
