#include <span>

#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr std::array kRgbFormats = {"RGBA", "BGRA", "ARGB", "ABGR", "RGBx",       "BGRx",
                                    "xRGB", "xBGR", "RGB",  "BGR",  "RGB10A2_LE", "BGR10A2_LE"};

std::string fields_for(const Yuv& yuv, const std::string& format = "NV12") {
  const int matrix = yuv.matrix == 601 ? 4 : yuv.matrix == 709 ? 3 : 6;
  return concat("format=", format, ",colorimetry=(string)", yuv.full_range ? 1 : 2, ':', matrix,
                ":5:1,chroma-site=", yuv.siting);
}

std::vector<int> first_sample(const Picture& yuv) {
  return {yuv.at(0, 0, 0), yuv.at(1, 0, 0), yuv.at(2, 0, 0)};
}

Picture primary(int which, Size size, const std::string& format = "RGBA") {
  return Picture::painted(format, size, [&](int c, int, int) { return c == which ? 255 : 0; });
}

}  // namespace

GST_START_TEST(every_input_to_every_output) {
  for (const char* from : kRgbFormats) {
    const Picture in = Picture::noise(from, {291, 19}, 1);
    for (const std::string to : {"NV12", "P010_10LE", "I420"}) {
      for (const char* siting : {"jpeg", "mpeg2"}) {
        const Yuv yuv{.depth = to == "P010_10LE" ? 10 : 8, .siting = siting};
        check_element("cudargba2nv12", in, converted(in, yuv), {.out_fields = fields_for(yuv, to)});
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(every_matrix_and_range) {
  const Picture in = Picture::noise("BGRx", {134, 18}, 2);
  for (const int matrix : {601, 709, 2020}) {
    for (const int ranges : {0, 1, 2, 3}) {
      for (const int depth : {8, 10}) {
        const Yuv yuv{matrix, ranges % 2 == 0, depth, "mpeg2", ranges < 2};
        check_element("cudargba2nv12", in, converted(in, yuv),
                      {.in_fields = ranges < 2 ? "colorimetry=(string)0:1:7:1"
                                               : "colorimetry=(string)2:1:7:1",
                       .out_fields = fields_for(yuv, depth == 8 ? "NV12" : "P010_10LE")});
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_primaries_have_their_known_values) {
  const std::array<std::array<std::vector<int>, 4>, 3> expected{
      {{{{63, 102, 240}, {81, 90, 240}, {54, 99, 255}, {76, 85, 255}}},
       {{{173, 42, 26}, {145, 54, 34}, {182, 30, 12}, {150, 44, 21}}},
       {{{32, 240, 118}, {41, 240, 110}, {18, 255, 116}, {29, 255, 107}}}}};
  for (int colour = 0; colour < 3; ++colour) {
    for (int kind = 0; kind < 4; ++kind) {
      const Route route{.out_fields = fields_for({kind % 2 == 0 ? 709 : 601, kind >= 2})};
      check_near(first_sample(process("cudargba2nv12", primary(colour, {64, 4}), route)),
                 expected[colour][kind]);
    }
  }
}
GST_END_TEST;

GST_START_TEST(unasked_the_caps_say_what_the_pixels_are) {
  Rig rig("cudargba2nv12");
  check_near(first_sample(rig.process(primary(0, {720, 576}))), {81, 90, 240});
  check_equal(rig.output_field("format"), "NV12");
  check_equal(rig.output_field("colorimetry"), "2:4:7:1");
  check_equal(rig.output_field("chroma-site"), "jpeg");
  check_near(first_sample(rig.process(primary(0, {1280, 720}))), {63, 102, 240});
  check_equal(rig.output_field("colorimetry"), "2:3:7:1");
  check_equal(rig.output_field("chroma-site"), "mpeg2");
}
GST_END_TEST;

GST_START_TEST(thin_coloured_lines_keep_their_chroma) {
  const Picture lines = Picture::painted(
      "RGBA", {32, 8}, [](int c, int, int y) { return c == 1 && y % 2 == 1 ? 255 : 0; });
  Rig rig("cudargba2nv12", {.out_fields = "colorimetry=bt709"});
  for (int frame = 0; frame < 3; ++frame)
    check_near(first_sample(rig.process(lines)), {16, 85, 77});
}
GST_END_TEST;

GST_START_TEST(chroma_comes_from_its_own_block_and_site) {
  const Picture blocks = Picture::painted(
      "RGBA", {8, 2}, [](int c, int x, int) { return c == x / 2 || x >= 6 ? 255 : 0; });
  const Picture out = process("cudargba2nv12", blocks, {.out_fields = fields_for({})});
  check_near(out.row(1, 0), {102, 42, 240, 128});
  check_near(out.row(2, 0), {240, 26, 118, 128});

  const Picture column = Picture::painted(
      "RGBA", {8, 2}, [](int c, int x, int) { return c == 2 && x == 3 ? 255 : 0; });
  check_near(process("cudargba2nv12", column, {.out_fields = fields_for({})}).row(1, 0),
             {128, 184, 128, 128});
  check_near(
      process("cudargba2nv12", column, {.out_fields = fields_for({.siting = "mpeg2"})}).row(1, 0),
      {128, 156, 156, 128});
}
GST_END_TEST;

GST_START_TEST(red_is_red_to_the_last_sample) {
  int variant = 0;
  for (const char* format : std::span(kRgbFormats).first(10)) {
    const std::array<Size, 3> desktops{{{1920, 1080}, {1680, 1050}, {1366, 768}}};
    for (const Size size : {desktops[variant % 3], {321, 241}, {3, 3}, {1, 1}}) {
      Picture red(format, size);
      std::fill_n(red.bytes(), red.info().size, ++variant % 2 == 0 ? 0 : 255);  // the unused byte
      for (int i = 0; i < 3 * size.width * size.height; ++i)
        red.set(i % 3, i / 3 % size.width, i / 3 / size.width, i % 3 == 0 ? 255 : 0);
      const Picture expected = Picture::flat("NV12", size, {63, 102, 240});
      check_matches(process("cudargba2nv12", red, {.out_fields = "colorimetry=bt709"}),
                    exactly(expected), 7);
    }
  }
}
GST_END_TEST;

GST_START_TEST(fields_are_converted_apart) {
  const Picture in = Picture::noise("RGBA", {50, 24}, 3);
  const Picture out =
      process("cudargba2nv12", in,
              {.in_fields = "interlace-mode=interleaved", .out_fields = fields_for({})});
  for (const int parity : {0, 1}) check_matches(out.field(parity), converted(in.field(parity), {}));
}
GST_END_TEST;

GST_START_TEST(what_cannot_be_delivered_is_refused) {
  const Picture in = Picture::noise("RGBA", {16, 16}, 4);
  check_contains(Rig("cudargba2nv12", {.out_fields = "chroma-site=dv"}).refusal(in),
                 "chroma-site=dv");
  check_contains(Rig("cudargba2nv12", {.out_fields = "colorimetry=sRGB"}).refusal(in),
                 "no YUV matrix");
  check_contains(Rig("cudargba2nv12", {.out_fields = "height=8"}).refusal(in), "height=8");
}
GST_END_TEST;

GST_START_TEST(a_photo_agrees_with_videoconvert) {
  const auto through = [](const char* converter) {
    return Pipeline(concat("filesrc location=", media_path("coffee.png"), " ! pngdec ! ", converter,
                           " ! video/x-raw,format=NV12,colorimetry=bt709,chroma-site=jpeg ! "
                           "appsink name=out"))
        .frames()
        .at(0);
  };
  const Picture ours = through("cudargba2nv12");
  const Picture theirs = through("videoconvert dither=none");
  Reference reference = exactly(theirs);
  reference.tolerance = 3;  // its weights have eight bits, and it rounds before it subsamples
  check_matches(ours, reference);
}
GST_END_TEST;

GST_START_TEST(wide_gamut_rgb_takes_the_bt2020_matrix) {
  const Picture red = Picture::flat("RGB10A2_LE", {16, 8}, {1023, 0, 0, 3});
  for (const auto& [rgb, yuv] : {std::pair{"1:1:14:7", "bt2100-pq"},
                                 {"1:1:15:7", "bt2100-hlg"},
                                 {"1:1:13:7", "bt2020-10"}}) {
    Rig rig("cudargba2nv12",
            {.in_fields = concat("colorimetry=(string)", rgb), .out_fields = "format=P010_10LE"});
    const Picture out = rig.process(red);
    check_equal(rig.output_field("colorimetry"), yuv);
    check_near({out.at(0, 0, 0), out.at(1, 0, 0), out.at(2, 0, 0)}, {294, 387, 960});
  }
}
GST_END_TEST;

static Suite* convert_suite() {
  Suite* s = suite_create("convert");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, every_input_to_every_output);
  tcase_add_test(tc, every_matrix_and_range);
  tcase_add_test(tc, the_primaries_have_their_known_values);
  tcase_add_test(tc, unasked_the_caps_say_what_the_pixels_are);
  tcase_add_test(tc, thin_coloured_lines_keep_their_chroma);
  tcase_add_test(tc, chroma_comes_from_its_own_block_and_site);
  tcase_add_test(tc, red_is_red_to_the_last_sample);
  tcase_add_test(tc, fields_are_converted_apart);
  tcase_add_test(tc, what_cannot_be_delivered_is_refused);
  tcase_add_test_needing(tc, a_photo_agrees_with_videoconvert, Needs::Media);
  tcase_add_test(tc, wide_gamut_rgb_takes_the_bt2020_matrix);
  return s;
}

CUDAFX_CHECK_SUITE(convert);

}  // namespace cudafx::test
