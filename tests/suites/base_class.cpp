// What the base class offers to temporal filters and to warps, tested on the elements of
// probe_elements.h.

#include <gst/base/gstbasetransform.h>

#include "support/footage.h"
#include "support/probe_elements.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

using Texts = std::vector<std::string>;

constexpr Size kSize{64, 16};
constexpr GstClockTime kPeriod = 60 * GST_MSECOND;

// Frame `name` has that value in all samples, and starts at `name` periods.
BufferPtr frame(Rig& rig, int name, Size size = kSize) {
  BufferPtr buffer = rig.buffer_for(Picture::flat("Y444", size, {name, name, name}));
  buffer->pts = name * kPeriod;
  buffer->duration = kPeriod;
  return buffer;
}

void push(Rig& rig, std::initializer_list<int> names) {
  for (const int name : names) check_equal(rig.push(frame(rig, name)), GST_FLOW_OK);
}

void end(Rig& rig) {
  gst_harness_push_event(rig.harness(), gst_event_new_eos());
}

// Pulls all waiting outputs, and describes each.
Texts outputs(Rig& rig, const std::function<std::string(const BufferPtr&)>& describe) {
  Texts texts;
  while (rig.outputs_waiting() > 0)
    texts.push_back(describe(BufferPtr(gst_harness_pull(rig.harness()))));
  return texts;
}

// Lists these columns of each output's report.
Texts reports(Rig& rig, std::vector<Report> columns = {kPast, kCurrent, kFuture}) {
  return outputs(rig, [&](const BufferPtr& buffer) {
    const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer.get());
    std::array<uint8_t, kReportColumns> report{};
    gst_buffer_extract(buffer.get(), meta != nullptr ? meta->offset[0] : 0, report.data(),
                       report.size());
    std::string text;
    for (const Report column : columns) text += concat(int{report[column]});
    return text;
  });
}

// Lists each output as "start+duration" in milliseconds, with a "!" after a discontinuity.
Texts times(Rig& rig) {
  return outputs(rig, [](const BufferPtr& buffer) {
    return concat(buffer->pts / GST_MSECOND, '+', buffer->duration / GST_MSECOND,
                  GST_BUFFER_IS_DISCONT(buffer.get()) ? "!" : "");
  });
}

// A subject that moves further than its own width from frame to frame.
Footage running_subject(int detector_interval) {
  return {.ticks = 11,
          .subject = [](int tick) { return Rect{4 + 22 * tick, 40, 16, 16}; },
          .detect = box_on_every(detector_interval)};
}

// Converts to gray and back, around `elements`.
std::string in_gray(const std::string& elements, const std::string& redaction) {
  return concat("cudareformat ! video/x-raw,format=GRAY8 ! ", elements,
                " ! cudareformat ! video/x-raw,format=NV12 ! ", kFillWithWhite, ' ', redaction);
}

}  // namespace

GST_START_TEST(a_filter_reads_the_frames_before_and_after) {
  Rig rig("testtemporal outputs=1");
  push(rig, {1, 2, 3, 4});
  check_equal(reports(rig), {"012", "123", "234"});
  end(rig);
  check_equal(reports(rig), {"340"});

  Rig causal("testtemporal outputs=1 look-ahead=0");
  push(causal, {1, 2});
  check_equal(reports(causal), {"010", "120"});
}
GST_END_TEST;

GST_START_TEST(no_frame_is_lost_or_mixed_across_a_break) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (const std::string kind : {"segment", "gap", "caps", "discont", "drain"}) {
    Rig rig("testtemporal");
    push(rig, {1, 2});
    if (kind == "segment") gst_harness_push_event(rig.harness(), gst_event_new_segment(&segment));
    if (kind == "gap") gst_harness_push_event(rig.harness(), gst_event_new_gap(3 * kPeriod, 1));
    if (kind == "drain")
      gst_pad_peer_query(rig.harness()->srcpad,
                         MiniObjectPtr<GstQuery>(gst_query_new_drain()).get());
    for (const int name : {4, 5}) {
      BufferPtr buffer = frame(rig, name, kind == "caps" ? Size{32, 8} : kSize);
      if (kind == "discont" && name == 4)
        GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
      rig.push(std::move(buffer));
    }
    end(rig);
    in_context(kind, [&] {
      check_equal(reports(rig), {"012", "012", "120", "120", "045", "045", "450", "450"});
    });
  }
}
GST_END_TEST;

GST_START_TEST(a_flush_forgets_the_past_and_the_queue) {
  Rig rig("testtemporal outputs=1");
  push(rig, {1, 2});
  rig.flush();
  push(rig, {7, 8});
  check_equal(reports(rig), {"012", "078"});
}
GST_END_TEST;

GST_START_TEST(outputs_divide_the_time_of_their_frame) {
  for (const char* draw : {"report", "nothing"}) {
    Rig rig(concat("testtemporal outputs=3 draw=", draw));
    push(rig, {1});
    BufferPtr after_a_loss = frame(rig, 5);
    GST_BUFFER_FLAG_SET(after_a_loss.get(), GST_BUFFER_FLAG_DISCONT);
    rig.push(std::move(after_a_loss));
    end(rig);
    check_equal(times(rig), {"60+20", "80+20", "100+20", "300+20!", "320+20", "340+20"});
  }
}
GST_END_TEST;

GST_START_TEST(without_durations_the_rate_or_the_next_frame_decides) {
  for (const auto& [rate, expected] :
       {std::pair{"25/1", Texts{"60+20", "80+20", "120+20", "140+20"}},
        {"0/1", {"60+30", "90+30", "120+30", "150+30"}}}) {
    Rig rig("testtemporal", {.in_fields = concat("framerate=", rate)});
    for (const int name : {1, 2}) {
      BufferPtr buffer = frame(rig, name);
      buffer->duration = GST_CLOCK_TIME_NONE;
      rig.push(std::move(buffer));
    }
    end(rig);
    check_equal(times(rig), expected);
  }
}
GST_END_TEST;

GST_START_TEST(in_reverse_the_past_is_still_the_past) {
  const auto play = [](Rig& rig) {
    BufferPtr last = frame(rig, 3);
    rig.play_backwards();
    rig.push(std::move(last));
    push(rig, {2, 1});
  };
  Rig rig("testtemporal");
  play(rig);
  check_equal(reports(rig, {kPast, kCurrent, kFuture, kOutputIndex}),
              {"2301", "2300", "1231", "1230"});
  Rig timed("testtemporal");
  play(timed);
  check_equal(times(timed), {"210+30", "180+30", "150+30", "120+30"});
}
GST_END_TEST;

GST_START_TEST(each_view_has_its_own_neighbours) {
  Rig rig("testtemporal outputs=1", {.in_fields = "multiview-mode=frame-by-frame"});
  for (const int name : {1, 5, 2, 6, 3, 7}) {
    BufferPtr buffer = frame(rig, name);
    if (name < 5) GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    buffer->pts = name % 4 * GST_SECOND / 30;
    rig.push(std::move(buffer));
  }
  check_equal(reports(rig), {"012", "056", "123", "567"});
}
GST_END_TEST;

GST_START_TEST(pictures_know_their_field_order_and_the_output_is_progressive) {
  constexpr guint kInterlaced = GST_VIDEO_BUFFER_FLAG_INTERLACED;
  constexpr guint kTopFirst = kInterlaced | GST_VIDEO_BUFFER_FLAG_TFF;
  const auto play = [](Rig& rig) {
    for (const guint flags : {kTopFirst, kInterlaced, 0U}) {
      BufferPtr buffer = frame(rig, 1);
      GST_BUFFER_FLAG_SET(buffer.get(), flags);
      rig.push(std::move(buffer));
    }
  };
  const std::string element = "testtemporal outputs=1 look-ahead=0";
  Rig mixed(element, {.in_fields = "interlace-mode=mixed"});
  play(mixed);
  check_equal(reports(mixed, {kPastFieldOrder, kFieldOrder}), {"01", "12", "20"});
  Rig ordered(element, {.in_fields = "interlace-mode=interleaved,field-order=top-field-first"});
  play(ordered);
  check_equal(reports(ordered, {kFieldOrder}), {"1", "1", "1"});
  play(mixed);
  check_equal(
      outputs(mixed,
              [](const BufferPtr& out) { return concat(GST_BUFFER_FLAGS(out.get()) & kTopFirst); }),
      {"0", "0", "0"});
}
GST_END_TEST;

GST_START_TEST(all_outputs_have_the_boxes_and_only_the_first_has_the_captions) {
  for (const char* draw : {"report", "nothing"}) {
    Rig rig(concat("testtemporal draw=", draw));
    for (const int name : {1, 2, 3}) {
      BufferPtr buffer = frame(rig, name);
      add_box(buffer, {10 * name, 0, 4, 4});
      const std::array<guint8, 2> caption{};
      gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA608_RAW,
                                        caption.data(), caption.size());
      rig.push(std::move(buffer));
    }
    const Texts found = outputs(rig, [](const BufferPtr& buffer) {
      std::string text =
          concat(gst_buffer_get_n_meta(buffer.get(), GST_VIDEO_CAPTION_META_API_TYPE));
      gpointer state = nullptr;
      while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
                 buffer.get(), &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
        auto* box = reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
        const bool is_copy = gst_video_region_of_interest_meta_get_param(box, "copy") != nullptr;
        text += concat(is_copy ? " copy@" : " box@", box->x);
      }
      return text;
    });
    check_equal(found, {"1 box@10 copy@20", "0 box@10 copy@20", "1 box@20 copy@10 copy@30",
                        "0 box@20 copy@10 copy@30"});
  }
}
GST_END_TEST;

GST_START_TEST(a_late_frame_is_dropped_but_stays_a_neighbour) {
  Rig rig("testtemporal");
  push(rig, {1, 2});
  gst_base_transform_update_qos(GST_BASE_TRANSFORM(rig.element()), 1, 0, 2 * kPeriod + 1);
  push(rig, {3, 4});
  check_equal(reports(rig), {"012", "012", "234", "234"});
}
GST_END_TEST;

GST_START_TEST(outputs_do_not_pile_up_behind_a_failing_push) {
  Rig rig("testtemporal");
  push(rig, {1});
  const gulong refusal = gst_pad_add_probe(
      rig.harness()->sinkpad, GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        gst_buffer_unref(GST_PAD_PROBE_INFO_BUFFER(info));
        GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_NOT_LINKED;
        return GST_PAD_PROBE_HANDLED;
      },
      nullptr, nullptr);
  for (const int name : {2, 3, 4}) check_equal(rig.push(frame(rig, name)), GST_FLOW_NOT_LINKED);
  gst_pad_remove_probe(rig.harness()->sinkpad, refusal);
  push(rig, {5});
  check_equal(reports(rig), {"345", "345"});
}
GST_END_TEST;

// A buffer without a pool may be one of a decoder's few surfaces.
GST_START_TEST(past_frames_do_not_hold_on_to_upstreams_buffers) {
  Rig rig("testtemporal look-ahead=0");
  const BufferPtr surface = frame(rig, 1);
  rig.push(gst::share(surface.get()));
  check_equal(GST_MINI_OBJECT_REFCOUNT_VALUE(surface.get()), 1);
  push(rig, {2});
  check_equal(reports(rig), {"010", "010", "120", "120"});
}
GST_END_TEST;

GST_START_TEST(the_next_frame_is_reported_as_latency) {
  Rig rig("testtemporal");
  push(rig, {1});
  check_equal(gst_harness_query_latency(rig.harness()), GST_SECOND / 30);
}
GST_END_TEST;

GST_START_TEST(a_subject_does_not_show_through_the_neighbouring_frames) {
  const std::string trail = "testtemporal draw=maximum";
  check_no_leak(judge(in_gray(trail, "hold=0 predict=false"), running_subject(1)));
  // With a detector on every fifth frame, ten frames reach the redaction between two boxes.
  Footage sparse = running_subject(5);
  sparse.detect = box_on_every(5, 0, 1);
  check_no_leak(judge(in_gray(trail, "hold=0 predict=false look-ahead=20"), sparse));
  // videoscale drops the provenance, which leaves only the copies of the boxes.
  check_no_leak(judge(
      in_gray(trail + " ! videoscale method=nearest-neighbour ! video/x-raw,width=512,height=288",
              "hold=0 predict=false"),
      running_subject(1)));
}
GST_END_TEST;

GST_START_TEST(a_second_output_does_not_use_up_the_hold) {
  const Footage still{
      .ticks = 4, .subject = [](int) { return Rect{40, 40, 16, 16}; }, .detect = box_on_every(4)};
  check_no_leak(judge(in_gray("testtemporal draw=maximum neighbours=false", "hold=3"), still));
}
GST_END_TEST;

GST_START_TEST(a_warp_cuts_a_box_in_two_and_maps_the_pointer_back) {
  Rig rig("testwrap shift=20");
  BufferPtr buffer = frame(rig, 1);
  add_box(buffer, {4, 2, 8, 8});
  add_box(buffer, {40, 2, 10, 8});
  check_equal(boxes_of(rig.process(std::move(buffer))), {"24,2,8,8", "60,2,4,8", "0,2,6,8"});
  check_equal(rig.source_of(3, 5), "47,5");
  check_equal(rig.source_of(30, 5), "10,5");
}
GST_END_TEST;

GST_START_TEST(a_subject_stays_hidden_across_the_ends_of_a_warp) {
  const Footage footage{.ticks = 31,
                        .subject = [](int tick) { return Rect{60 + 4 * tick, 40, 32, 32}; },
                        .detect = box_on_every(10, 0, 1)};
  const Verdict verdict = judge(in_gray("testwrap shift=128", "hold=0 look-ahead=10"), footage);
  check_no_leak(verdict);
  // The bounds of both parts together would be a fifth of the frame.
  check(verdict.most_hidden < 0.12, verdict.most_hidden, " of a frame is hidden");

  // The ellipse inscribed in each part would leave the corners at the cut uncovered.
  const Footage on_the_cut{
      .ticks = 1, .subject = [](int) { return Rect{112, 40, 32, 32}; }, .detect = box_on_every(1)};
  check_no_leak(judge(in_gray("testwrap shift=128", "shape=ellipse"), on_the_cut));
}
GST_END_TEST;

static Suite* base_class_suite() {
  register_probe_elements();
  Suite* s = suite_create("base_class");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_filter_reads_the_frames_before_and_after);
  tcase_add_test(tc, no_frame_is_lost_or_mixed_across_a_break);
  tcase_add_test(tc, a_flush_forgets_the_past_and_the_queue);
  tcase_add_test(tc, outputs_divide_the_time_of_their_frame);
  tcase_add_test(tc, without_durations_the_rate_or_the_next_frame_decides);
  tcase_add_test(tc, in_reverse_the_past_is_still_the_past);
  tcase_add_test(tc, each_view_has_its_own_neighbours);
  tcase_add_test(tc, pictures_know_their_field_order_and_the_output_is_progressive);
  tcase_add_test(tc, all_outputs_have_the_boxes_and_only_the_first_has_the_captions);
  tcase_add_test(tc, a_late_frame_is_dropped_but_stays_a_neighbour);
  tcase_add_test(tc, outputs_do_not_pile_up_behind_a_failing_push);
  // The CUDA back end may hold the buffer a little longer, until its copy is known to be done.
  if (!on_gpu()) tcase_add_test(tc, past_frames_do_not_hold_on_to_upstreams_buffers);
  tcase_add_test(tc, the_next_frame_is_reported_as_latency);
  tcase_add_test_needing(tc, a_subject_does_not_show_through_the_neighbouring_frames, Needs::App);
  tcase_add_test_needing(tc, a_second_output_does_not_use_up_the_hold, Needs::App);
  tcase_add_test(tc, a_warp_cuts_a_box_in_two_and_maps_the_pointer_back);
  tcase_add_test_needing(tc, a_subject_stays_hidden_across_the_ends_of_a_warp, Needs::App);
  return s;
}

CUDAFX_CHECK_SUITE(base_class);

}  // namespace cudafx::test
