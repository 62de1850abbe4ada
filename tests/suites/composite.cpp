#include <gst/base/gstbasetransform.h>

#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr const char* kPairs = "multiview-mode=frame-by-frame";

Picture tiled(const std::vector<Picture>& views, int columns) {
  const Picture& first = views.front();
  const int count = static_cast<int>(views.size());
  const Size size{first.size().width * columns, first.size().height * ceil_div(count, columns)};
  const bool yuv = GST_VIDEO_INFO_IS_YUV(&first.info());
  return Picture::painted(first.format(), size, [&](int c, int x, int y) {
    const auto [width, height] = first.size_of(c);
    const int index = y / height * columns + x / width;
    if (index < count) return views[index].at(c, x % width, y % height);
    return c == kAlpha ? 255 : (yuv ? (c == 0 ? 16 : 128) : 0) * (first.peak() + 1) / 256;
  });
}

std::vector<Picture> views_of(const std::string& format, Size size, int count = 2) {
  std::vector<Picture> views;
  views.reserve(count);
  for (int i = 0; i < count; ++i) views.push_back(Picture::noise(format, size, i + 1));
  return views;
}

Picture pack(Rig& rig, const std::vector<Picture>& views) {
  for (const Picture& view : views) {
    BufferPtr buffer = rig.buffer_for(view);
    buffer->pts = GST_CLOCK_TIME_NONE;
    check_equal(rig.push(std::move(buffer)), GST_FLOW_OK);
  }
  check_equal(rig.outputs_waiting(), 1);
  return rig.read(rig.pull());
}

Picture pack(const std::string& settings, const std::vector<Picture>& views,
             const Route& route = {.in_fields = kPairs}) {
  Rig rig("cudacomposite " + settings, route);
  return pack(rig, views);
}

// Pushes flat frames that show their numbers, and returns the pairs that come out.
std::string pairs_from(Rig& rig, std::initializer_list<int> numbers,
                       const std::function<void(int, GstBuffer*)>& stamp) {
  std::string pairs;
  for (const int number : numbers) {
    BufferPtr buffer = rig.buffer_for(Picture::flat("RGBA", {4, 4}, {number}));
    stamp(number, buffer.get());
    check_equal(rig.push(std::move(buffer)), GST_FLOW_OK);
    if (rig.outputs_waiting() == 0) continue;
    const Picture out = rig.read(rig.pull());
    pairs += concat(out.at(0, 0, 0), '+', out.at(0, 4, 0), ' ');
  }
  return pairs;
}

void stamp_as_camera(int number, GstBuffer* buffer) {
  buffer->pts = number * GST_SECOND / 30;
}

// As GStreamer's GL elements do: the second view has neither the flag nor a time.
void stamp_as_bundles(int number, GstBuffer* buffer) {
  buffer->pts = number % 2 == 0 ? number / 2 * GST_SECOND / 30 : GST_CLOCK_TIME_NONE;
  if (number % 2 == 0) GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
}

}  // namespace

GST_START_TEST(pairs_are_copied_exactly_in_every_format) {
  for (const char* format : all_formats()) {
    const bool subsampled = GST_VIDEO_INFO_IS_YUV(&Picture(format, {1, 1}).info());
    for (const Padding padding : {Padding::Aligned, Padding::Awkward}) {
      const Route route{.in_fields = kPairs, .padding = padding};
      const std::vector<Picture> beside = views_of(format, {subsampled ? 278 : 277, 21});
      check_matches(pack("", beside, route), exactly(tiled(beside, 2)));
      const std::vector<Picture> above = views_of(format, {37, subsampled ? 22 : 21});
      check_matches(pack("layout=top-bottom swap=true", above, route),
                    exactly(tiled({above[1], above[0]}, 1)));
    }
  }
}
GST_END_TEST;

GST_START_TEST(every_input_layout_to_every_output_layout) {
  const std::vector<Picture> eyes = views_of("RGB", {22, 10});
  const Picture anaglyph = Picture::painted(
      "RGB", {22, 10}, [&](int c, int x, int y) { return eyes[c == 0 ? 0 : 1].at(c, x, y); });
  const std::vector<std::tuple<std::string, std::string, std::vector<Picture>>> inputs{
      {"", kPairs, eyes},
      {"", "multiview-mode=multiview-frame-by-frame,views=2", eyes},
      {"", "multiview-mode=side-by-side", {tiled(eyes, 2)}},
      {"", "multiview-mode=top-bottom", {tiled(eyes, 1)}},
      {"",
       "multiview-mode=top-bottom,multiview-flags=(GstVideoMultiviewFlagsSet)1:ffffffff",
       {tiled({eyes[1], eyes[0]}, 1)}},
      {"input-layout=frame-by-frame", "multiview-mode=mono", eyes},
      {"input-layout=side-by-side", "", {tiled(eyes, 2)}},
      {"input-layout=top-bottom", "", {tiled(eyes, 1)}}};
  const std::vector<std::pair<std::string, Picture>> outputs{{"side-by-side", tiled(eyes, 2)},
                                                             {"top-bottom", tiled(eyes, 1)},
                                                             {"grid", tiled(eyes, 2)},
                                                             {"left", eyes[0]},
                                                             {"right", eyes[1]},
                                                             {"anaglyph", anaglyph}};
  for (const auto& [settings, fields, frames] : inputs) {
    for (const auto& [layout, expected] : outputs) {
      check(pack(concat(settings, " layout=", layout), frames, {.in_fields = fields}) == expected,
            settings, fields, " to ", layout, " is wrong");
    }
  }
}
GST_END_TEST;

GST_START_TEST(anaglyph_in_every_channel_order) {
  for (const char* format : {"RGBA", "BGRx", "ARGB", "xBGR", "BGR"}) {
    const std::vector<Picture> eyes = views_of(format, {45, 7});
    check_matches(pack("layout=anaglyph", eyes),
                  exactly(Picture::painted(format, {45, 7}, [&](int c, int x, int y) {
                    return eyes[c == 0 ? 0 : 1].at(c, x, y);
                  })));
  }
}
GST_END_TEST;

GST_START_TEST(separated_views_share_one_buffer) {
  const std::vector<Picture> eyes = views_of("I420", {20, 12});
  Rig rig("cudacomposite", {.in_fields = "multiview-mode=separated,views=2", .cuda_in = false});
  BufferPtr buffer = rig.buffer_for(eyes[0]);
  buffer.reset(gst_buffer_append(gst_buffer_new_memdup(eyes[0].bytes(), eyes[0].info().size),
                                 gst_buffer_new_memdup(eyes[1].bytes(), eyes[1].info().size)));
  check_matches(rig.read(rig.process(std::move(buffer))), exactly(tiled(eyes, 2)));
}
GST_END_TEST;

GST_START_TEST(a_mono_picture_goes_to_both_eyes) {
  const Picture in = Picture::noise("NV12", {20, 11}, 1);
  check_element("cudacomposite", in, exactly(tiled({in, in}, 2)));
}
GST_END_TEST;

GST_START_TEST(grids_have_black_empty_cells) {
  for (const char* format : {"RGBA", "NV12", "UYVY", "I420_10LE", "GRAY8"}) {
    for (const auto& [count, columns, expected_columns] :
         {std::tuple{5, 0, 3}, {3, 1, 1}, {3, 5, 5}, {64, 0, 8}}) {
      const std::vector<Picture> views = views_of(format, {10, 6}, count);
      check_matches(
          pack(concat("layout=grid columns=", columns), views,
               {.in_fields = concat("multiview-mode=multiview-frame-by-frame,views=", count)}),
          exactly(tiled(views, expected_columns)));
    }
  }
}
GST_END_TEST;

GST_START_TEST(half_squeezes_by_area) {
  for (const char* format : all_formats()) {
    const std::vector<Picture> eyes = views_of(format, {44, 20});
    const Picture beside = pack("half=true", eyes);
    const Picture above = pack("half=true layout=top-bottom", eyes);
    for (const int eye : {0, 1}) {
      check_matches(beside.crop({22 * eye, 0, 22, 20}), shrunk(eyes[eye], {22, 20}, 0));
      check_matches(above.crop({0, 10 * eye, 44, 10}), shrunk(eyes[eye], {44, 10}, 0));
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_caps_describe_the_packing) {
  const auto caps_of = [](const std::string& settings, const Route& route, int frames) {
    Rig rig("cudacomposite " + settings, route);
    pack(rig, views_of("RGBA", {8, 8}, frames));
    return concat(rig.output_field("multiview-mode"), ' ', rig.output_field("framerate"), ' ',
                  rig.output_field("pixel-aspect-ratio"),
                  rig.output_field("multiview-flags").find("+half-aspect") != std::string::npos
                      ? " half"
                      : "");
  };
  const std::string half_input =
      "multiview-mode=side-by-side,multiview-flags=(GstVideoMultiviewFlagsSet)4000:ffffffff";
  check_equal(caps_of("", {.in_fields = kPairs}, 2), "side-by-side 30/1 1/1");
  check_equal(caps_of("input-layout=frame-by-frame layout=top-bottom half=true", {}, 2),
              "top-bottom 15/1 1/1 half");
  check_equal(caps_of("half=true",
                      {.out_fields = "multiview-flags=(GstVideoMultiviewFlagsSet)0:ffffffff"}, 1),
              "side-by-side 30/1 2/1");
  check_equal(caps_of("layout=right", {.in_fields = half_input}, 1), "right 30/1 2/1");
  check_equal(caps_of("layout=grid", {.in_fields = kPairs}, 2), "mono 30/1 1/1");
}
GST_END_TEST;

GST_START_TEST(views_that_do_not_fit_are_refused) {
  check_contains(Rig("cudacomposite").refusal(Picture("NV12", {21, 10})), "split a chroma sample");
  check_contains(Rig("cudacomposite layout=top-bottom").refusal(Picture("I420", {20, 11})),
                 "split a chroma sample");
  check_contains(Rig("cudacomposite half=true").refusal(Picture("UYVY", {22, 10})),
                 "split a chroma sample");
  check_contains(Rig("cudacomposite input-layout=side-by-side").refusal(Picture("RGBA", {21, 10})),
                 "two equal views");
  check_contains(Rig("cudacomposite layout=anaglyph").refusal(Picture("NV12", {20, 10})), "RGB");
  check_contains(Rig("cudacomposite").refusal(Picture("RGBA", {8193, 1})), "16384");
  check_contains(Rig("cudacomposite", {.in_fields = "multiview-mode=checkerboard"})
                     .refusal(Picture("RGBA", {8, 8})),
                 "checkerboard");
  check_contains(
      Rig("cudacomposite", {.in_fields = "multiview-mode=multiview-frame-by-frame,views=3"})
          .refusal(Picture("RGBA", {8, 8})),
      "two views");
}
GST_END_TEST;

GST_START_TEST(a_dropped_frame_never_swaps_the_eyes) {
  const std::initializer_list<int> with_gaps{0, 1, 2, 4, 5, 7, 8, 9};
  Rig camera("cudacomposite input-layout=frame-by-frame");
  check_equal(pairs_from(camera, with_gaps, stamp_as_camera), "0+1 4+5 8+9 ");
  check_equal(camera.messages().take(GST_MESSAGE_WARNING).size(), 1);
  Rig bundles("cudacomposite", {.in_fields = kPairs});
  check_equal(pairs_from(bundles, with_gaps, stamp_as_bundles), "0+1 4+5 8+9 ");
  Rig same_times("cudacomposite", {.in_fields = kPairs});
  check_equal(
      pairs_from(same_times, with_gaps,
                 [](int number, GstBuffer* buffer) { stamp_as_camera(number / 2, buffer); }),
      "0+1 4+5 8+9 ");
}
GST_END_TEST;

GST_START_TEST(a_camera_slower_than_its_caps_is_paired_by_counting) {
  Rig rig("cudacomposite input-layout=frame-by-frame");
  check_equal(
      pairs_from(rig, {0, 1, 2, 3, 4, 5, 6, 7},
                 [](int number, GstBuffer* buffer) { stamp_as_camera(2 * number, buffer); }),
      "4+5 6+7 ");
}
GST_END_TEST;

GST_START_TEST(a_decoders_frame_rate_counts_buffers) {
  for (const bool flagged : {false, true}) {
    Rig rig("cudacomposite", {.in_fields = kPairs});
    const auto stamp = [&](int number, GstBuffer* buffer) {
      stamp_as_camera(number, buffer);
      if (flagged && number % 2 == 0)
        GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
    };
    check_equal(pairs_from(rig, {0, 1}, stamp), "0+1 ");
    check_equal(rig.output_field("framerate"), "15/1");
    check_equal(pairs_from(rig, {2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, stamp), "2+3 4+5 6+7 8+9 10+11 ");
    check_equal(rig.messages().take(GST_MESSAGE_WARNING), {});
    check_equal(gst_harness_query_latency(rig.harness()), GST_SECOND / 30);
    check_equal(pairs_from(rig, {13, 14, 15, 16, 18, 19}, stamp), "14+15 18+19 ");
  }
  Rig spread("cudacomposite", {.in_fields = kPairs});
  check_equal(
      pairs_from(spread, {0, 1, 2, 4, 5},
                 [](int number, GstBuffer* buffer) { buffer->pts = number * GST_SECOND / 60; }),
      "0+1 4+5 ");
  check_equal(spread.output_field("framerate"), "30/1");
}
GST_END_TEST;

GST_START_TEST(the_eyes_stay_when_a_stream_plays_backwards) {
  for (const auto& [settings, fields] :
       {std::pair{"input-layout=frame-by-frame", ""}, {"", kPairs}}) {
    for (const bool played_forwards_first : {false, true}) {
      Rig rig(concat("cudacomposite ", settings), {.in_fields = fields});
      rig.buffer_for(Picture("RGBA", {4, 4}));
      if (played_forwards_first) pairs_from(rig, {0, 1}, stamp_as_camera);
      rig.flush();
      rig.play_backwards();
      check_equal(pairs_from(rig, {59, 58, 57, 56, 55, 53, 52}, stamp_as_camera),
                  "58+59 56+57 52+53 ");
    }
  }
  // An element that unpacks frames sends each bundle in order, whichever way they come.
  Rig unpacked("cudacomposite", {.in_fields = kPairs});
  unpacked.buffer_for(Picture("RGBA", {4, 4}));
  unpacked.play_backwards();
  check_equal(pairs_from(unpacked, {58, 59, 56, 57}, stamp_as_bundles), "58+59 56+57 ");
}
GST_END_TEST;

GST_START_TEST(a_pair_has_the_captions_of_both_its_buffers) {
  Rig rig("cudacomposite input-layout=frame-by-frame");
  for (guint8 eye = 0; eye < 2; ++eye) {
    BufferPtr buffer = rig.buffer_for(Picture("RGBA", {4, 4}));
    gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, &eye, 1);
    rig.push(std::move(buffer));
  }
  check_equal(gst_buffer_get_n_meta(rig.pull().get(), GST_VIDEO_CAPTION_META_API_TYPE), 2);
}
GST_END_TEST;

GST_START_TEST(a_seek_may_land_on_either_eye) {
  Rig rig("cudacomposite input-layout=frame-by-frame");
  check_equal(pairs_from(rig, {20, 21, 22}, stamp_as_camera), "20+21 ");
  rig.flush();
  check_equal(pairs_from(rig, {7, 8, 9}, stamp_as_camera), "8+9 ");
}
GST_END_TEST;

GST_START_TEST(qos_drops_whole_pairs) {
  Rig rig("cudacomposite", {.in_fields = kPairs});
  check_equal(pairs_from(rig, {0, 1, 2}, stamp_as_bundles), "0+1 ");
  gst_harness_push_upstream_event(
      rig.harness(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1, 0, 70 * GST_MSECOND));
  check_equal(pairs_from(rig, {3, 4, 5, 6, 7}, stamp_as_bundles), "6+7 ");
}
GST_END_TEST;

GST_START_TEST(new_caps_and_the_end_drop_a_lone_view) {
  Rig rig("cudacomposite", {.in_fields = kPairs});
  check_equal(pairs_from(rig, {0}, stamp_as_bundles), "");
  const std::vector<Picture> eyes = views_of("RGBA", {6, 6});
  BufferPtr left = rig.buffer_for(eyes[0]);
  stamp_as_bundles(2, left.get());
  rig.push(std::move(left));
  check(pack(rig, {eyes[1]}) == tiled(eyes, 2), "the first pair in the new caps is wrong");
  check_equal(pairs_from(rig, {4}, stamp_as_bundles), "");
  gst_harness_push_event(rig.harness(), gst_event_new_eos());
  check_equal(rig.outputs_waiting(), 0);
  check_contains(rig.messages().take(GST_MESSAGE_WARNING).at(0), "lone");
}
GST_END_TEST;

GST_START_TEST(a_pair_has_the_times_and_the_boxes_of_both_eyes) {
  Rig rig("cudacomposite input-layout=frame-by-frame");
  for (int eye = 0; eye < 2; ++eye) {
    BufferPtr buffer = rig.buffer_for(Picture("NV12", {64, 48}));
    add_box(buffer, {16, 8 + eye, 32, 24});
    rig.push(std::move(buffer));
  }
  const BufferPtr out = rig.pull();
  check_equal(boxes_of(out), {"16,8,32,24", "80,9,32,24"});
  check_equal(out->pts, 0);
  check_equal(out->duration, GST_SECOND / 15);
  check_equal(gst_harness_query_latency(rig.harness()), GST_SECOND / 30);
}
GST_END_TEST;

GST_START_TEST(an_input_that_is_already_packed_passes_through) {
  const std::vector<Picture> eyes = views_of("RGBA", {8, 8});
  Rig rig("cudacomposite input-layout=side-by-side");
  rig.process(tiled(eyes, 2));
  for (const bool swap : {false, true, false}) {
    rig.set("swap", swap ? "true" : "false");
    check(rig.process(tiled(eyes, 2)) == tiled({eyes[swap ? 1 : 0], eyes[swap ? 0 : 1]}, 2),
          "wrong with swap=", swap);
    check_equal(gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(rig.element())) != FALSE,
                !swap);
  }
}
GST_END_TEST;

static Suite* composite_suite() {
  Suite* s = suite_create("composite");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, pairs_are_copied_exactly_in_every_format);
  tcase_add_test(tc, every_input_layout_to_every_output_layout);
  tcase_add_test(tc, anaglyph_in_every_channel_order);
  tcase_add_test(tc, separated_views_share_one_buffer);
  tcase_add_test(tc, a_mono_picture_goes_to_both_eyes);
  tcase_add_test(tc, grids_have_black_empty_cells);
  tcase_add_test(tc, half_squeezes_by_area);
  tcase_add_test(tc, the_caps_describe_the_packing);
  tcase_add_test(tc, views_that_do_not_fit_are_refused);
  tcase_add_test(tc, a_dropped_frame_never_swaps_the_eyes);
  tcase_add_test(tc, a_camera_slower_than_its_caps_is_paired_by_counting);
  tcase_add_test(tc, a_decoders_frame_rate_counts_buffers);
  tcase_add_test(tc, the_eyes_stay_when_a_stream_plays_backwards);
  tcase_add_test(tc, a_pair_has_the_captions_of_both_its_buffers);
  tcase_add_test(tc, a_seek_may_land_on_either_eye);
  tcase_add_test(tc, qos_drops_whole_pairs);
  tcase_add_test(tc, new_caps_and_the_end_drop_a_lone_view);
  tcase_add_test(tc, a_pair_has_the_times_and_the_boxes_of_both_eyes);
  tcase_add_test(tc, an_input_that_is_already_packed_passes_through);
  return s;
}

CUDAFX_CHECK_SUITE(composite);

}  // namespace cudafx::test
