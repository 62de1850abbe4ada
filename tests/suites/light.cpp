// SDR, PQ and HLG, and the gamuts.

#include <algorithm>
#include <cmath>
#include <random>

#include "support/pipeline.h"
#include "support/rig.h"
#include "support/zimg.h"

namespace cudafx::test {
namespace {

constexpr const char* kPqCaps = "colorimetry=bt2100-pq";
constexpr const char* kSdrCaps = "format=NV12,colorimetry=bt709";

Coding coded(const Light& light) {
  return {.matrix = light.primaries == "2020" ? 2020 : 709, .light = light};
}

std::vector<Light> all_lights() {
  std::vector<Light> lights;
  for (const char* transfer : {"sdr", "pq", "hlg"}) {
    for (const char* primaries : {"709", "p3", "2020"}) lights.push_back({transfer, primaries});
  }
  return lights;
}

Picture greys(const std::vector<int>& lumas) {
  return Picture::painted("P010_10LE", {static_cast<int>(lumas.size()), 2},
                          [&](int c, int x, int) { return c == 0 ? lumas[x] : 512; });
}

std::vector<int> pixel_of(const Picture& picture, int x = 0, int y = 0) {
  return {picture.at(0, x, y), picture.at(1, x / 2, y / 2), picture.at(2, x / 2, y / 2)};
}

// For a display whose peak is `peak` cd/m².
std::string mastered_at(double peak) {
  return concat("mastering-display-info=(string)35400:14600:8500:39850:6550:2300:15635:16450:",
                std::lround(peak * 10000), ":50");
}

// Noise of every brightness, whose colours are mostly pale enough for every channel to be promised.
Picture pastel(const std::string& format, Size size, uint64_t seed) {
  const Picture noise = Picture::noise(format, size, seed);
  return Picture::painted(format, size, [&](int c, int x, int y) {
    if (c == kAlpha) return x % 16 < 12 ? noise.peak(c) : noise.at(c, x, y);
    if (GST_VIDEO_INFO_IS_RGB(&noise.info()))
      return (3 * noise.at(0, x, y) + noise.at(c, x, y)) / 4;
    return c == 0 ? noise.at(c, x, y) : (noise.peak(c) * 7 / 2 + noise.at(c, x, y)) / 8;
  });
}

// An RGB photograph as BT.2020 video. `grade` takes its light in cd/m² and gives the new.
Picture graded(const Picture& photo, const std::string& format, const Light& to,
               const std::function<Triple(Triple)>& grade) {
  const Picture shape(format, {2, 2});
  return Picture::painted(format, photo.size(), [&](int c, int x, int y) {
    Triple rgb;
    for (int i = 0; i < 3; ++i)
      rgb[i] = photo.at(i, x << shape.x_shift(c), y << shape.y_shift(c)) / 255.0;
    const auto [r, g, b] = to.signal_for(grade(Light{}.shown_by(rgb)));
    const double luma = 0.2627 * r + 0.678 * g + 0.0593 * b;
    return static_cast<int>(
        std::lround(c == 0 ? 64 + 876 * luma
                           : 512 + 896 * (c == 1 ? (b - luma) / 1.8814 : (r - luma) / 1.4746)));
  });
}

// Highlights rise to the peak, and colours reach beyond BT.709.
Picture graded_up(const Picture& photo, const Light& to, double peak) {
  return graded(photo, "P010_10LE", to, [&](Triple light) {
    const double gain = 1 + (peak / 203 - 1) * std::pow(std::ranges::max(light) / 203, 3);
    light = to.from_primaries_of({"sdr", "p3"}, light);
    for (double& channel : light) channel = gain * std::max(channel, 0.0);
    return light;
  });
}

}  // namespace

GST_START_TEST(greys_and_captions_give_their_known_values) {
  const auto sdr = [](const std::string& element, const char* caps, const std::vector<int>& lumas) {
    return process(element, greys(lumas), {caps, kSdrCaps}).row(0, 0);
  };
  const std::vector pq{281, 397, 509, 573, 636, 723};
  check_near(sdr("cudareformat", kPqCaps, pq), {63, 109, 179, 214, 231, 235});
  check_near(sdr("cudareformat source-peak=4000", kPqCaps, pq), {63, 109, 169, 197, 216, 231});
  check_near(sdr("cudareformat tone-mapping=clip", kPqCaps, pq), {63, 109, 179, 235, 235, 235});
  check_near(sdr("cudareformat source-peak=4000", "colorimetry=bt2100-hlg", {283, 502, 721, 940}),
             {77, 139, 214, 235});

  const auto as_pq = [](const std::array<int, 4>& rgb) {
    return pixel_of(process("cudareformat", Picture::flat("RGB", {8, 8}, rgb),
                            {"colorimetry=sRGB", concat("format=P010_10LE,", kPqCaps)}));
  };
  check_near(as_pq({255, 255, 255}), {573, 512, 512});
  check_near(as_pq({255, 0, 0}), {392, 438, 608});
}
GST_END_TEST;

GST_START_TEST(every_light_to_every_other) {
  for (const Light& from : all_lights()) {
    for (const Light& to : all_lights()) {
      in_context(concat(from.numbers(), " to ", to.numbers()), [&] {
        check_reformat(pastel("P010_10LE", {70, 38}, 1),
                       {"NV12", {70, 38}, "bicubic", coded(from), coded(to)});
        check_reformat(pastel("NV12", {70, 38}, 2),
                       {"RGB10A2_LE", {40, 22}, "bicubic", coded(from), coded(to)});
      });
    }
  }
}
GST_END_TEST;

// Most of plain noise is no colour at all, and its filtered values overshoot.
GST_START_TEST(codes_out_of_range_are_clipped) {
  for (const auto& [from, to] : {std::pair{kPq, Light{}}, {kHlg, kPq}, {kPq, kHlg}, {{}, kHlg}}) {
    for (const char* format : {"P010_10LE", "Y444_16LE"}) {
      const Picture noise = Picture::noise(format, {120, 70}, 3);
      const Picture extremes = Picture::painted(format, noise.size(), [&](int c, int x, int y) {
        return noise.at(c, x, y) % 2 * noise.peak(c);
      });
      for (const Picture* in : {&noise, &extremes})
        check_reformat(*in, {"GBR_10LE", {150, 90}, "lanczos", coded(from), coded(to)});
    }
  }
}
GST_END_TEST;

GST_START_TEST(seeded_random_jobs_convert_light_in_the_same_pass) {
  std::mt19937 random(2390);  // NOLINT(cert-msc51-cpp): the same cases on every run
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  const auto any = [&](const auto& choices) { return choices[below(choices.size())]; };
  const auto coding = [&] {
    return Coding{any(std::array{601, 709, 2020}), any(std::array{"jpeg", "mpeg2", "cosited"}),
                  below(2) == 0, any(all_lights())};
  };
  const std::vector<const char*> formats = all_formats();
  for (size_t round = 0; round < 4 * formats.size(); ++round) {
    const bool interlaced = below(6) == 0;
    const Rect crop{below(5), below(5), 1 + below(round % 8 == 0 ? 1500 : 90), 4 + below(60)};
    const Picture in =
        pastel(formats[round % formats.size()], {crop.right(), crop.bottom() + below(3)}, round);
    check_reformat(
        in, {.format = in.has_alpha() && below(2) == 0 ? in.format() : any(formats),
             .size = below(3) == 0 ? crop.size() : Size{1 + below(90), 4 + below(60)},
             .method = any(std::array{"nearest", "bicubic", "lanczos", "area"}),
             .from = coding(),
             .to = coding(),
             .crop = crop,
             .direction = interlaced ? "identity" : any(std::array{"identity", "90r", "vert"}),
             .alpha = static_cast<AlphaRule>(below(3)),
             .interlaced = interlaced,
             .source_peak = any(std::array{150, 204, 600, 1000, 4000, 10000}),
             .compresses = below(4) != 0});
  }
}
GST_END_TEST;

GST_START_TEST(sdr_comes_back_from_pq_if_its_peak_is_named) {
  const Picture noise = Picture::noise("RGB", {64, 64}, 7);
  const Picture in = Picture::painted("RGB", noise.size(), [&](int c, int x, int y) {
    return max(noise.at(c, x, y), 48);  // off zero, where the transfer is too steep
  });
  const Picture pq = process("cudareformat", in, {"", "format=GBR_12LE,colorimetry=1:1:14:7"});
  Reference same = exactly(in);
  same.tolerance = 1;
  check_matches(process("cudareformat source-peak=203", pq, {"colorimetry=1:1:14:7", "format=RGB"}),
                same);
}
GST_END_TEST;

GST_START_TEST(large_frames_convert_light) {
  const auto check_job = [](const Picture& in, const Reformatting& job) {
    check_matches(process(job.element(in), in, {job.in_fields(in), job.out_fields()}),
                  reformatted(in, job), 29);
  };
  for (const char* format : {"P010_10LE", "I420_10LE", "P016_LE"}) {
    const Picture in = pastel(format, {1920, 1080}, 4);
    for (const Size size : {in.size(), {960, 540}})
      check_job(in, {"NV12", size, "bicubic", coded(kPq)});
  }
  check_job(pastel("P010_10LE", {1920, 1080}, 5),
            {.format = "NV12", .size = {1080, 1920}, .from = coded(kHlg), .direction = "90r"});
}
GST_END_TEST;

GST_START_TEST(a_grey_ramp_stays_grey_and_never_turns_back) {
  const Picture ramp =
      Picture::painted("P010_10LE", {1024, 2}, [](int c, int x, int) { return c == 0 ? x : 512; });
  for (const Light& from : {Light{}, kPq, kHlg}) {
    for (const Light& to : {Light{}, {"sdr", "p3"}, kPq, kHlg}) {
      for (const int peak : {204, 1000, 10000}) {
        const Reformatting job{.format = "Y444_12LE",
                               .size = ramp.size(),
                               .from = coded(from),
                               .to = coded(to),
                               .source_peak = peak};
        const Picture out =
            process(job.element(ramp), ramp, {job.in_fields(ramp), job.out_fields()});
        in_context(concat(from.numbers(), " to ", to.numbers(), " from ", peak), [&] {
          check(std::ranges::is_sorted(out.row(0, 0)), "it turns back");
          check_equal(out.at(0, 64, 0), 256);
          for (const int c : {1, 2}) check_equal(out.row(c, 0), std::vector(1024, 2048));
          check_matches(out, reformatted(ramp, job));
        });
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(graded_photographs) {
  for (const char* name : {"coffee.png", "astronaut.png"}) {
    const Picture photo = decode(name, "RGB").at(0);
    for (const auto& [from, peak] : {std::pair{kPq, 1000}, {kPq, 4000}, {kHlg, 1000}}) {
      const Picture in = graded_up(photo, from, peak);
      for (Reformatting job :
           {Reformatting{"NV12", photo.size()},
            {"BGRx", {280, 190}, "lanczos"},
            {.format = "P010_10LE", .size = {300, 200}, .to = coded(from == kPq ? kHlg : kPq)}}) {
        job.from = coded(from);
        job.source_peak = peak;
        check_matches(process(job.element(in), in, {job.in_fields(in), job.out_fields()}),
                      reformatted(in, job), 3);
      }
    }
  }
}
GST_END_TEST;

// zimg has no tone curve, so all light stays below the knee. A veil keeps channels off zero.
GST_START_TEST(below_the_knee_light_agrees_with_zimg) {
  const Picture photo = decode("astronaut.png", "RGB").at(0);
  const Light wide{"sdr", "2020"};
  for (const auto& [from, to] : {std::pair{kPq, Light{}},
                                 {kHlg, {}},
                                 {kPq, {"sdr", "p3"}},
                                 {wide, {}},
                                 {wide, kPq},
                                 {wide, kHlg},
                                 {kPq, kHlg},
                                 {kHlg, kPq}}) {
    const Picture in = graded(photo, "Y444_10LE", from, [](Triple light) {
      for (double& channel : light) channel = 1 + channel * 80 / 203;
      return kPq.from_primaries_of({}, light);
    });
    const Reformatting job{"Y444_10LE", in.size(), "bicubic", coded(from), coded(to)};
    const Zimg zimg(in, job);
    zimg.run();
    const Picture theirs = zimg.result();
    Reference reference = exactly(theirs);
    reference.tolerance = 1;
    in_context(concat(from.numbers(), " to ", to.numbers()), [&] {
      check_matches(process(job.element(in), in, {job.in_fields(in), job.out_fields()}), reference);
    });
  }
}
GST_END_TEST;

GST_START_TEST(the_peak_comes_from_the_caps_as_they_change_and_the_log_says_how) {
  const Picture in = greys({573, 636});
  const auto with_peak = [&](int peak) {
    return process(concat("cudareformat source-peak=", peak), in, {kPqCaps, kSdrCaps});
  };
  Rig rig("cudareformat");
  const auto check_peak = [&](const std::string& fields, int peak, const char* origin) {
    const Picture expected = with_peak(peak);
    const Log log;
    rig.reroute({concat(kPqCaps, ',', fields), kSdrCaps});
    check(rig.process(in) == expected, fields, " did not give a peak of ", peak);
    check_contains(log.text(), concat("a peak of ", peak, " cd/m2, by ", origin));
  };
  check(with_peak(600) != with_peak(1000), "the peak changes nothing");
  check_peak("content-light-level=(string)600:200," + mastered_at(4000), 600, "MaxCLL");
  check_peak("content-light-level=(string)0:0," + mastered_at(4000), 4000, "the mastering display");
  check_peak("content-light-level=(string)0:0," + mastered_at(0), 1000, "default");
  check_peak("content-light-level=(string)65535:65535," + mastered_at(2000), 2000,
             "the mastering display");
  check_peak("content-light-level=(string)1:1," + mastered_at(0.1), 1000, "default");
  check_peak("content-light-level=(string)10000:400", 10000, "MaxCLL");
  check_peak("content-light-level=(string)bright," + mastered_at(400000), 1000, "default");
  rig.set("source-peak", "750");
  check_peak("content-light-level=(string)600:200", 750, "source-peak");
}
GST_END_TEST;

GST_START_TEST(hdr_stays_at_ten_bits_and_its_fields_go_with_its_transfer) {
  const auto labels = [](const std::string& format, const std::string& request) {
    Rig rig("cudareformat", {.in_fields = concat(kPqCaps, ",content-light-level=(string)600:200,",
                                                 mastered_at(1000)),
                             .out_fields = request,
                             .cuda_out = false});
    rig.process(Picture(format, {32, 32}));
    return concat(rig.output_field("format"), ' ', rig.output_field("colorimetry"), ' ',
                  rig.output_field("content-light-level"), ' ',
                  rig.output_field("mastering-display-info").empty() ? "" : "mastered");
  };
  const auto from_deep = [&](const std::string& request) { return labels("P010_10LE", request); };
  check_equal(from_deep("width=16"), "P010_10LE bt2100-pq 600:200 mastered");
  check_equal(from_deep("format={NV12,I420_10LE}"), "I420_10LE bt2100-pq 600:200 mastered");
  check_equal(from_deep("format=NV12,colorimetry=bt2100-pq"), "NV12 bt2100-pq 600:200 mastered");
  check_equal(from_deep("content-light-level=(string)900:90"),
              "P010_10LE bt2100-pq 900:90 mastered");
  check_equal(from_deep("format=NV12"), "NV12 bt709  ");
  check_equal(from_deep("format=BGRx"), "BGRx sRGB  ");
  check_equal(from_deep("format=NV12,colorimetry={bt2100-pq,bt601,bt709}"), "NV12 bt709  ");
  check_equal(from_deep("colorimetry={bt601,bt709}"), "P010_10LE bt709  ");
  check_equal(from_deep("colorimetry={bt709,bt2100-hlg}"), "P010_10LE bt2100-hlg  ");
  check_equal(from_deep("colorimetry=bt709;video/x-raw,format=I420_10LE"),
              "I420_10LE bt2100-pq 600:200 mastered");
  check_equal(labels("NV12", "width=32"), "NV12 bt709  ");
}
GST_END_TEST;

GST_START_TEST(labels_that_show_the_same_light_change_no_sample) {
  const Picture in = Picture::noise("Y444_10LE", {32, 16}, 5);
  for (const auto& [from, to] : {std::pair{"2:3:5:1", "2:3:7:4"},  // bt709, and sRGB on SD
                                 {"2:6:14:0", "2:6:14:7"},         // PQ without primaries
                                 {"2:3:5:10", "2:3:7:11"}}) {      // the two whites of P3
    check(process("cudareformat", in, {concat("colorimetry=", from), concat("colorimetry=", to)}) ==
              in,
          from, " to ", to, " changed samples");
  }
}
GST_END_TEST;

GST_START_TEST(tone_mapping_none_only_relabels_and_may_change_while_playing) {
  const Picture in = Picture::noise("P010_10LE", {32, 16}, 6);
  Rig rig("cudareformat tone-mapping=none", {kPqCaps, "colorimetry=bt2100-hlg"});
  check(rig.process(in) == in, "samples changed");
  check_equal(rig.output_field("colorimetry"), "bt2100-hlg");
  rig.set("tone-mapping", "bt2390");
  check_matches(
      rig.process(in),
      reformatted(
          in,
          {"P010_10LE", in.size(), "bicubic", {2020, "jpeg", {}, kPq}, {2020, "jpeg", {}, kHlg}}));
  rig.set("tone-mapping", "none");
  check(rig.process(in) == in, "samples changed again");

  const Reformatting matrix_alone{"NV12", in.size(), "bicubic", {2020}};
  check_matches(process("cudareformat tone-mapping=none", in,
                        {concat(kPqCaps, ",chroma-site=mpeg2"), "format=NV12"}),
                reformatted(in, matrix_alone));
}
GST_END_TEST;

GST_START_TEST(borders_and_fills_are_srgb_colours_with_white_at_203) {
  const Picture in = Picture::flat("P010_10LE", {64, 32}, {300, 512, 512});
  const auto check_colour = [&](const std::string& caps, uint32_t argb,
                                const std::vector<int>& codes) {
    const std::string square = concat(caps, ",width=64,height=64,pixel-aspect-ratio=1/1");
    for (const std::string& from : {caps, std::string("colorimetry=bt709")})
      check_near(pixel_of(process(concat("cudareformat border-color=", argb), in, {from, square})),
                 codes);
    check_near(pixel_of(process(concat("cudablur zones=0,0,16,16 style=fill fill-color=", argb), in,
                                {caps})),
               codes);
  };
  check_colour(kPqCaps, 0xFFFFFFFF, {573, 512, 512});
  check_colour(kPqCaps, 0xFFFF0000, {392, 438, 608});
  check_colour(kPqCaps, 0xFF000000, {64, 512, 512});
  check_colour("colorimetry=bt2100-hlg", 0xFFFFFFFF, {721, 512, 512});
}
GST_END_TEST;

GST_START_TEST(a_decoders_stream_brings_its_light_and_its_peak) {
  const std::vector lumas{397, 509, 573, 723};
  const Picture bars = Picture::painted(
      "I420_10LE", {256, 160}, [&](int c, int x, int) { return c == 0 ? lumas[x / 64] : 512; });
  const auto check_bars = [&](const std::string& fields, const std::vector<int>& expected) {
    Pipeline pipeline(
        concat("appsrc name=in format=time caps=\"", bars.caps(fields),
               "\" ! x265enc speed-preset=ultrafast qp=4 log-level=none ! h265parse ! ",
               on_gpu() ? "nvh265dec" : "avdec_h265",
               " ! cudareformat ! video/x-raw,format=NV12 ! appsink name=out sync=false"));
    pipeline.set_state(GST_STATE_PLAYING);
    pipeline.push("in", bars, 0, GST_SECOND / 30);
    pipeline.end("in");
    const Picture out = pipeline.frames().at(0);
    std::vector<int> middles;
    for (int x = 32; x < 256; x += 64) middles.push_back(out.at(0, x, 80));
    in_context(fields, [&] { check_near(middles, expected); });
  };
  check_bars(kPqCaps, {109, 179, 214, 235});
  check_bars(concat(kPqCaps, ',', mastered_at(4000)), {109, 169, 197, 231});
  check_bars(concat(kPqCaps, ",content-light-level=(string)4000:400,", mastered_at(1000)),
             {109, 169, 197, 231});
  for (const std::string& more : {std::string(), ',' + mastered_at(4000)})
    check_bars("colorimetry=bt2100-hlg" + more, {109, 141, 162, 214});
}
GST_END_TEST;

static Suite* light_suite() {
  Suite* s = suite_create("light");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, greys_and_captions_give_their_known_values);
  tcase_add_test(tc, every_light_to_every_other);
  tcase_add_test(tc, codes_out_of_range_are_clipped);
  tcase_add_test(tc, seeded_random_jobs_convert_light_in_the_same_pass);
  tcase_add_test(tc, sdr_comes_back_from_pq_if_its_peak_is_named);
  tcase_add_test(tc, large_frames_convert_light);
  tcase_add_test(tc, a_grey_ramp_stays_grey_and_never_turns_back);
  tcase_add_test_needing(tc, graded_photographs, Needs::Media);
  tcase_add_test(tc, the_peak_comes_from_the_caps_as_they_change_and_the_log_says_how);
  tcase_add_test(tc, hdr_stays_at_ten_bits_and_its_fields_go_with_its_transfer);
  tcase_add_test(tc, labels_that_show_the_same_light_change_no_sample);
  tcase_add_test(tc, tone_mapping_none_only_relabels_and_may_change_while_playing);
  tcase_add_test(tc, borders_and_fills_are_srgb_colours_with_white_at_203);
  if (!on_gpu() || Zimg::is_present()) {
    tcase_add_test_needing(tc, below_the_knee_light_agrees_with_zimg, Needs::Zimg);
  }
  if (!on_gpu() || has_element("x265enc")) {
    tcase_add_test_needing(tc, a_decoders_stream_brings_its_light_and_its_peak, Needs::Hevc);
  }
  return s;
}

CUDAFX_CHECK_SUITE(light);

}  // namespace cudafx::test
