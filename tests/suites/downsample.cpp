#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

void check_factor(const Picture& in, int factor) {
  const Size size{max(in.size().width / factor, 1), max(in.size().height / factor, 1)};
  check_element(concat("cudadownsample factor=", factor), in, shrunk(in, size, factor));
}

void check_size(const Picture& in, Size size) {
  check_element("cudadownsample", in, shrunk(in, size, 0),
                {.out_fields = concat("width=", size.width, ",height=", size.height)});
}

std::string negotiated(Size in, const std::string& asked, const std::string& in_fields = "") {
  Rig rig("cudadownsample", {.in_fields = in_fields, .out_fields = asked});
  const Size size = rig.process(Picture("GRAY8", in)).size();
  return concat(size, ' ', rig.output_field("pixel-aspect-ratio"));
}

}  // namespace

GST_START_TEST(whole_factors_are_correctly_rounded_in_every_format) {
  for (const char* format : all_formats()) {
    for (const int factor : {2, 3, 8, 64})
      check_factor(Picture::noise(format, {203, 37}, factor), factor);
    check_factor(Picture::noise(format, {2204, 12}, 1), 2);
    check_factor(Picture::noise(format, {2204, 12}, 1), 5);
  }
}
GST_END_TEST;

GST_START_TEST(any_ratio_in_every_format) {
  for (const char* format : all_formats()) {
    const Picture in = Picture::noise(format, {2211, 15}, 2);
    for (const Size size : {Size{1474, 10}, {2210, 14}, {983, 15}, {37, 4}, {3, 7}, {1, 1}})
      check_size(in, size);
  }
}
GST_END_TEST;

// For each value, one block whose mean lies on the tie above it, and one just short of that.
GST_START_TEST(ties_round_up_at_any_area) {
  for (const Size block : {Size{3, 2}, {7, 14}, {30, 68}, {31, 66}, {32, 64}, {31, 700}}) {
    const Picture in =
        Picture::painted("GRAY8", {510 * block.width, block.height}, [&](int, int x, int y) {
          const int index = x / block.width;
          const int place = y * block.width + x % block.width;
          return index / 2 + (place + 1 - index % 2 < block.width * block.height / 2 ? 1 : 0);
        });
    check(process("cudadownsample", in, {.out_fields = "width=510,height=1"}) ==
              Picture::painted("GRAY8", {510, 1}, [](int, int x, int) { return (x + 1) / 2; }),
          "means of ", block, " are rounded wrongly");
  }
}
GST_END_TEST;

GST_START_TEST(sums_beyond_32_bits) {
  for (const char* format : {"RGBA", "GRAY16_LE"}) {
    const Picture white =
        Picture::flat(format, {641, 481}, {65535 >> (format[0] == 'R' ? 8 : 0), 255, 255, 255});
    check_size(white, {320, 239});
    check_size(white, {1, 1});
    check_size(Picture::noise(format, {641, 481}, 3), {317, 100});
  }
}
GST_END_TEST;

GST_START_TEST(alpha_modes) {
  for (const char* format : {"RGBA", "ABGR"}) {
    const Picture noise = Picture::noise(format, {96, 48}, 4);
    // Opaque, transparent and mixed areas, with borders off the blocks.
    const Picture in = Picture::painted(format, noise.size(), [&](int c, int x, int y) {
      return c != kAlpha || x > 70 ? noise.at(c, x, y) : (x + y / 5) % 31 < 17 ? 255 : 0;
    });
    for (const auto& [name, rule] : {std::pair{"weighted", AlphaRule::Weighted},
                                     {"independent", AlphaRule::Independent},
                                     {"mask", AlphaRule::Mask}}) {
      const std::string element = concat("cudadownsample alpha-mode=", name);
      for (const int factor : {1, 2, 3})
        check_element(concat(element, " factor=", factor), in,
                      shrunk(in, {96 / factor, 48 / factor}, factor, rule));
      check_element(element, in, shrunk(in, {41, 30}, 0, rule),
                    {.out_fields = "width=41,height=30"});
    }
  }
}
GST_END_TEST;

GST_START_TEST(alpha_weighs_between_sizes_with_no_common_factor) {
  for (const char* format : {"RGBA", "ARGB"}) {
    const Picture noise = Picture::noise(format, {1201, 301}, 5);
    const Picture in = Picture::painted(format, noise.size(), [&](int c, int x, int y) {
      return c != kAlpha || x > 800 ? noise.at(c, x, y) : (x + y / 5) % 31 < 17 ? 255 : 0;
    });
    for (const Size size : {Size{601, 150}, {290, 100}}) check_size(in, size);
  }
}
GST_END_TEST;

GST_START_TEST(known_values) {
  for (int phase = 0; phase < 3; ++phase) {
    const Picture stripes = Picture::painted(
        "GRAY8", {12, 3}, [&](int, int x, int) { return x % 3 == phase ? 255 : 0; });
    check_equal(process("cudadownsample factor=3", stripes).row(0, 0), {85, 85, 85, 85});
  }
  const Picture ramp = Picture::painted("GRAY8", {16, 4}, [](int, int x, int) { return 4 * x; });
  check_equal(process("cudadownsample factor=4", ramp).row(0, 0), {6, 22, 38, 54});
  const Picture three = Picture::painted("GRAY8", {3, 1}, [](int, int x, int) { return 90 * x; });
  check_equal(process("cudadownsample", three, {.out_fields = "width=2,height=1"}).row(0, 0),
              {30, 150});
  const Picture edge =
      Picture::painted("RGBA", {6, 2}, [](int, int x, int) { return x < 3 ? 255 : 0; });
  check_equal(process("cudadownsample factor=2", edge).row(0, 0), {255, 255, 0});
}
GST_END_TEST;

GST_START_TEST(flat_pictures_keep_their_values) {
  for (const char* format : {"RGBA", "UYVY", "YUY2"}) {
    for (const int factor : {3, 5}) {
      const Picture expected =
          Picture::flat(format, {90 / factor, 30 / factor}, {200, 90, 31, 255});
      check_element(concat("cudadownsample factor=", factor),
                    Picture::flat(format, {90, 30}, {200, 90, 31, 255}), exactly(expected));
    }
  }
  check_matches(
      process("cudadownsample factor=2", Picture::flat("NV12", {1366, 768}, {63, 102, 240})),
      exactly(Picture::flat("NV12", {683, 384}, {63, 102, 240})));
}
GST_END_TEST;

GST_START_TEST(edges_survive_on_every_frame) {
  const auto framed = [](Size size, int border) {
    return Picture::painted("GRAY8", size, [&](int, int x, int y) {
      return min(min(x, size.width - 1 - x), min(y, size.height - 1 - y)) < border ? 255 : 0;
    });
  };
  const Picture in = framed({852, 480}, 2);
  const Picture expected = framed({426, 240}, 1);
  Rig rig("cudadownsample factor=2", {.downstream_has_pool = false});
  for (int frame = 0; frame < 20; ++frame)
    check(rig.process(in) == expected, "frame ", frame, " is wrong");
}
GST_END_TEST;

GST_START_TEST(the_size_follows_downstream) {
  check_equal(negotiated({1366, 766}, ""), "682x382 1/1");
  check_equal(negotiated({3, 1}, ""), "1x1 1/1");
  check_equal(negotiated({1920, 1080}, "height=480"), "854x480 1/1");
  check_equal(negotiated({720, 576}, "width=360", "pixel-aspect-ratio=16/15"), "360x288 16/15");
  check_equal(negotiated({1920, 1080}, "width=640,height=480"), "640x480 4/3");
  check_equal(negotiated({1920, 1080}, "width=640,height=480,pixel-aspect-ratio=1/1"),
              "640x480 1/1");
  check_equal(negotiated({1920, 1080}, "width=[16,640],height=[16,4096]"), "640x360 1/1");
  const Picture odd = Picture::noise("NV12", {70, 46}, 5);
  check_element("cudadownsample", odd, shrunk(odd, {34, 22}, 2));
}
GST_END_TEST;

GST_START_TEST(the_shape_is_kept_whatever_pixels_downstream_wants) {
  const auto widescreen = [](const std::string& asked) {
    return negotiated({720, 576}, asked, "pixel-aspect-ratio=64/45");
  };
  check_equal(widescreen("height=360,pixel-aspect-ratio=1/1"), "640x360 1/1");
  check_equal(widescreen("width=640,pixel-aspect-ratio=1/1"), "640x360 1/1");
  check_equal(widescreen("pixel-aspect-ratio=1/1"), "512x288 1/1");
  check_equal(widescreen("height=360,pixel-aspect-ratio={1/1,4/1}"), "640x360 1/1");
  check_equal(widescreen("height=360"), "450x360 64/45");
  check_equal(negotiated({1920, 1080}, "height=360,width=[16,480]"), "480x360 4/3");
  check_contains(Rig("cudadownsample", {.in_fields = "pixel-aspect-ratio=64/45",
                                        .out_fields = "height=576,pixel-aspect-ratio=1/1"})
                     .refusal(Picture("GRAY8", {720, 576})),
                 "wants 1024x576, but the input is 720x576");
}
GST_END_TEST;

GST_START_TEST(the_size_may_change_while_playing) {
  const Picture in = Picture::noise("NV12", {96, 48}, 6);
  Rig rig("cudadownsample");
  for (const int factor : {3, 1, 4}) {
    rig.set("factor", concat(factor));
    check_matches(rig.process(in), shrunk(in, {96 / factor, 48 / factor}, factor));
  }
  rig.set("factor", "0");
  rig.ask_for("width=64,height=32");
  check_matches(rig.process(in), shrunk(in, {64, 32}, 0));
}
GST_END_TEST;

GST_START_TEST(sources_are_asked_for_a_size_that_works) {
  for (const char* factor : {"0", "2"}) {
    Pipeline pipeline(concat("videotestsrc num-buffers=1 ! cudadownsample factor=", factor,
                             " ! video/x-raw,width=400,height=300 ! appsink name=out"));
    check_equal(pipeline.frames().at(0).size(), {400, 300});
  }
}
GST_END_TEST;

GST_START_TEST(sizes_that_do_not_fit_are_refused) {
  const Picture in("RGBA", {64, 48});
  check_contains(Rig("cudadownsample", {.out_fields = "width=128,height=96"}).refusal(in),
                 "never enlarged");
  check_equal(Rig("cudadownsample factor=2", {.out_fields = "width=30,height=24"}).refusal(in),
              "factor=2 on 64x48 gives 32x24, but downstream wants width=30, height=24");
}
GST_END_TEST;

GST_START_TEST(untagged_hd_is_still_bt709_when_halved) {
  Rig rig("cudadownsample");
  rig.process(Picture("NV12", {1920, 1080}));
  check_equal(rig.output_field("colorimetry"), "bt709");
  check_equal(rig.output_field("chroma-site"), "mpeg2");
}
GST_END_TEST;

GST_START_TEST(fields_are_scaled_apart) {
  const Picture in = Picture::noise("I420", {60, 48}, 7);
  const Picture out =
      process("cudadownsample", in,
              {.in_fields = "interlace-mode=interleaved", .out_fields = "width=40,height=32"});
  for (const int parity : {0, 1})
    check_matches(out.field(parity), shrunk(in.field(parity), {40, 16}, 0));
}
GST_END_TEST;

GST_START_TEST(boxes_are_scaled_with_their_labels_and_parameters) {
  Rig rig("cudadownsample factor=2");
  BufferPtr buffer = rig.buffer_for(Picture("NV12", {64, 48}));
  GstVideoRegionOfInterestMeta* box = add_box(buffer, {16, 8, 32, 24}, "plate");
  box->id = 7;
  gst_video_region_of_interest_meta_add_param(
      box, gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, 0.9, nullptr));
  const BufferPtr out = rig.process(std::move(buffer));
  check_equal(boxes_of(out), {"8,4,16,12"});
  box = gst_buffer_get_video_region_of_interest_meta_id(out.get(), 7);
  check(box != nullptr && box->roi_type == g_quark_from_string("plate") &&
            gst_video_region_of_interest_meta_get_param(box, "detection") != nullptr,
        "the label or the parameters are lost");
}
GST_END_TEST;

GST_START_TEST(a_photo_agrees_with_videoscale) {
  const auto through = [](const char* scaler) {
    return Pipeline(concat("filesrc location=", media_path("coffee.png"), " ! pngdec ! ", scaler,
                           " ! video/x-raw,width=300,height=200 ! appsink name=out"))
        .frames()
        .at(0);
  };
  // Two bilinear taps at exactly half the size are a box.
  const Picture theirs = through("videoscale method=bilinear");
  Reference reference = exactly(theirs);
  reference.tolerance = 2;
  check_matches(through("cudadownsample"), reference);
}
GST_END_TEST;

static Suite* downsample_suite() {
  Suite* s = suite_create("downsample");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, whole_factors_are_correctly_rounded_in_every_format);
  tcase_add_test(tc, any_ratio_in_every_format);
  tcase_add_test(tc, ties_round_up_at_any_area);
  tcase_add_test(tc, sums_beyond_32_bits);
  tcase_add_test(tc, alpha_modes);
  tcase_add_test(tc, alpha_weighs_between_sizes_with_no_common_factor);
  tcase_add_test(tc, known_values);
  tcase_add_test(tc, flat_pictures_keep_their_values);
  tcase_add_test(tc, edges_survive_on_every_frame);
  tcase_add_test(tc, the_size_follows_downstream);
  tcase_add_test(tc, the_shape_is_kept_whatever_pixels_downstream_wants);
  tcase_add_test(tc, the_size_may_change_while_playing);
  tcase_add_test(tc, sources_are_asked_for_a_size_that_works);
  tcase_add_test(tc, sizes_that_do_not_fit_are_refused);
  tcase_add_test(tc, untagged_hd_is_still_bt709_when_halved);
  tcase_add_test(tc, fields_are_scaled_apart);
  tcase_add_test(tc, boxes_are_scaled_with_their_labels_and_parameters);
  tcase_add_test_needing(tc, a_photo_agrees_with_videoscale, Needs::Media);
  return s;
}

CUDAFX_CHECK_SUITE(downsample);

}  // namespace cudafx::test
