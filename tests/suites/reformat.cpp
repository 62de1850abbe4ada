// The pixels of cudareformat.

#include <random>

#include "support/messages.h"
#include "support/pipeline.h"
#include "support/rig.h"
#include "support/zimg.h"

namespace cudafx::test {
namespace {

constexpr std::array kMethods = {"nearest", "bilinear", "bicubic", "lanczos", "area"};
constexpr std::array kDirections = {"identity", "90r",  "180",   "90l",
                                    "horiz",    "vert", "ul-lr", "ur-ll"};
constexpr std::array kSites = {"jpeg", "mpeg2", "cosited", "v-cosited"};

Picture run(const Picture& in, const Reformatting& job, const std::string& more = "") {
  return process(job.element(in) + ' ' + more, in, {job.in_fields(in), job.out_fields()});
}

std::vector<int> part_of(const std::vector<int>& row, int first, int count) {
  return {row.begin() + first, row.begin() + first + count};
}

std::vector<int> pixel_of(const Picture& picture) {
  return {picture.at(0, 0, 0), picture.at(1, 0, 0), picture.at(2, 0, 0)};
}

Picture as_gbra(const Picture& rgba) {
  return Picture::painted("GBRA", rgba.size(),
                          [&](int c, int x, int y) { return rgba.at(c, x, y); });
}

// Only the extremes, which ring the most.
Picture harsh_noise(const std::string& format, Size size, uint64_t seed) {
  const Picture noise = Picture::noise(format, size, seed, true);
  return Picture::painted(
      format, size, [&](int c, int x, int y) { return noise.at(c, x, y) % 2 * noise.peak(c); });
}

}  // namespace

GST_START_TEST(a_step_gives_each_kernels_known_values) {
  const Picture step =
      Picture::painted("GRAY8", {8, 2}, [](int, int x, int) { return x < 4 ? 40 : 200; });
  const auto scaled = [&](const char* method, int width) {
    return run(step, {"GRAY8", {width, 2}, method}).row(0, 0);
  };
  check_near(part_of(scaled("bilinear", 16), 4, 8), {40, 40, 40, 80, 160, 200, 200, 200});
  check_near(part_of(scaled("bicubic", 16), 4, 8), {40, 36, 29, 73, 168, 211, 204, 200});
  check_near(part_of(scaled("lanczos", 16), 4, 8), {45, 30, 24, 74, 166, 217, 210, 195});
  check_near(scaled("bilinear", 4), {40, 60, 180, 200});
  check_near(scaled("bicubic", 4), {38, 51, 189, 202});
  check_near(scaled("lanczos", 4), {38, 49, 191, 202});
}
GST_END_TEST;

GST_START_TEST(chroma_lies_where_its_site_says) {
  const Picture in = Picture::painted(
      "NV12", {12, 2}, [](int c, int x, int) { return c == 1 && x == 2 ? 200 : 128; });
  const auto u = [&](const char* site) {
    return part_of(run(in, {"Y444", {12, 2}, "bilinear", {.site = site}}).row(1, 0), 2, 6);
  };
  check_near(u("mpeg2"), {128, 164, 200, 164, 128, 128});
  check_near(u("jpeg"), {128, 146, 182, 182, 146, 128});
}
GST_END_TEST;

GST_START_TEST(matrices_ranges_and_depths_give_their_known_values) {
  const Picture sd = Picture::flat("NV12", {8, 8}, {120, 100, 170});
  check_near(pixel_of(run(sd, {.format = "NV12", .size = {8, 8}, .from = {601}})), {115, 104, 169});
  check_near(pixel_of(run(sd, {.format = "RGB", .size = {8, 8}, .from = {601}})), {188, 98, 65});
  const Picture limited = Picture::flat("I420", {8, 8}, {16, 128, 235});
  const Picture deep = run(limited, {"P010_10LE", {8, 8}});
  check_equal(pixel_of(deep), {64, 512, 940});
  check(run(deep, {"I420", {8, 8}}) == limited, "the round trip through 10 bits changed it");
  const Coding full{.full_range = true};
  check_equal(
      run(Picture::flat("NV12", {8, 8}, {255}), {"P010_10LE", {8, 8}, "bicubic", full, full})
          .at(0, 0, 0),
      1023);
}
GST_END_TEST;

GST_START_TEST(every_method_from_one_pixel_to_ratios_of_a_thousand) {
  for (const char* method : kMethods) {
    for (const auto& [from, to] : {std::pair{Size{1, 1}, Size{37, 21}},
                                   {{37, 21}, {1, 1}},
                                   {{67, 45}, {131, 97}},
                                   {{331, 97}, {67, 45}},
                                   {{96, 48}, {32, 144}},
                                   {{3000, 5}, {3, 9}},
                                   {{5, 3000}, {9, 3}},
                                   {{3, 2}, {3000, 7}},
                                   {{2, 3}, {7, 3000}}}) {
      for (const auto& [in, out] :
           {std::pair{"RGBA", "RGBA"}, {"NV12", "NV12"}, {"P016_LE", "GBR_12LE"}})
        check_reformat(Picture::noise(in, from, 1), {out, to, method});
    }
  }
}
GST_END_TEST;

GST_START_TEST(far_shrinks_in_both_directions) {
  for (const auto& [in, out] :
       {std::pair{"RGBA", "RGBA"}, {"A420", "A420"}, {"P012_LE", "P012_LE"}, {"NV12", "BGR"}}) {
    // Noise alone would average to the same gray, whichever samples were summed.
    const Picture noise = Picture::noise(in, {1000, 700}, 2);
    const Picture ramps = Picture::painted(in, noise.size(), [&](int c, int x, int y) {
      return noise.at(c, x, y) / 4 + (c % 2 == 0 ? x : y) % 350 * noise.peak(c) / 500;
    });
    check_reformat(ramps, {out, {1, 1}, "lanczos"});
    check_reformat(ramps, {.format = out, .size = {21, 33}, .direction = "90l"});
  }
}
GST_END_TEST;

GST_START_TEST(every_format_to_every_other) {
  for (const char* from : all_formats()) {
    const Picture in = Picture::noise(from, {23, 19}, 3);
    for (const char* to : all_formats()) {
      const Reformatting job{to, {35, 13}};
      in_context(concat(from, " to ", to),
                 [&] { check_matches(run(in, job), reformatted(in, job)); });
    }
  }
}
GST_END_TEST;

// Each has kernels of its own on the GPU: for enlarging and for the rest, and for deep output.
GST_START_TEST(common_layouts_at_every_kind_of_ratio) {
  for (const char* from : {"NV12", "I420", "P016_LE", "UYVY", "I420_10LE", "BGRx", "RGBA"}) {
    const Picture in = Picture::noise(from, {140, 74}, 12, true);
    for (const char* to : {"NV12", "P010_10LE", "BGRA", "RGB10A2_LE"}) {
      for (const Size size : {Size{66, 30}, {140, 74}, {330, 170}}) check_reformat(in, {to, size});
    }
  }
}
GST_END_TEST;

GST_START_TEST(rarer_layouts_at_every_kind_of_ratio) {
  for (const char* from : {"RGB", "GRAY8", "RGB10A2_LE", "GBRA", "VUYA", "A420"}) {
    const Picture in = Picture::noise(from, {139, 73}, 15);
    for (const char* to : {"A420", "P010_10LE", "BGRA", "RGB10A2_LE", "I420"}) {
      for (const Size size : {Size{70, 37}, {330, 170}}) check_reformat(in, {to, size});
    }
  }
}
GST_END_TEST;

// A warp of the GPU loads small texels in vectors that must end within the row, and stores several
// tiles at once, of which the last may be cut anywhere.
GST_START_TEST(rows_that_end_anywhere_in_a_tile) {
  for (int width = 126; width < 160; width += 3) {
    for (const char* format : {"NV12", "I420_10LE"}) {
      const Picture in = Picture::noise(format, {width, 130}, width);
      check_reformat(in, {"NV12", {width / 2, 65}, "lanczos"});
      check_reformat(in, {.format = "NV12", .size = {130, width}, .direction = "90l"});
      check_reformat(in, {.format = "NV12", .size = {80, width}, .direction = "90r"});
    }
  }
}
GST_END_TEST;

// So large that a warp of the GPU makes several tiles in a row, some opaque and some not.
GST_START_TEST(large_frames) {
  Picture rgba = Picture::noise("RGBA", {1280, 720}, 13, true);
  for (int i = 0; i < 700; ++i) rgba.set(kAlpha, i, i, i % 256);
  const Picture gbra = as_gbra(rgba);
  const Picture nv12 = Picture::noise("NV12", {1920, 1080}, 14);
  for (const auto& [in, job] :
       {std::pair<const Picture*, Reformatting>{&rgba, {"RGBA", {2560, 1440}, "lanczos"}},
        {&rgba, {"ABGR", {1700, 1000}}},
        {&rgba, {"NV12", {1920, 1080}}},
        {&nv12, {"BGRx", {1920, 1080}}},
        {&nv12, {"NV12", {3840, 2160}}},
        {&nv12, {"BGR", {1920, 1080}}},
        {&nv12, {"BGRP", {2000, 1100}}},
        {&gbra, {"GBRA", {1700, 1000}}},
        {&nv12, {.format = "GBR", .size = {1080, 1920}, .direction = "90r"}}})
    check_matches(run(*in, job), reformatted(*in, job), 29);
}
GST_END_TEST;

// At a whole ratio, such tiles also hand down the rows that they share.
GST_START_TEST(large_frames_shrink) {
  Picture rgba = Picture::noise("RGBA", {2560, 1440}, 16, true);
  for (int i = 0; i < 1400; ++i) rgba.set(kAlpha, i, i, i % 256);
  const Picture gbra = as_gbra(rgba);
  const Picture i420 = Picture::noise("I420", {2560, 1440}, 19);
  const Picture nv12 = Picture::noise("NV12", {2560, 1440}, 17);
  const Picture p010 = Picture::noise("P010_10LE", {3840, 2160}, 18);
  for (const auto& [in, job] :
       {std::pair<const Picture*, Reformatting>{&rgba, {"RGBA", {1280, 720}, "lanczos"}},
        {&rgba, {"NV12", {1280, 720}}},
        {&rgba, {.format = "NV12", .size = {720, 1280}, .direction = "90l"}},
        {&nv12, {"NV12", {1280, 720}, "lanczos"}},
        {&nv12, {.format = "NV12", .size = {1440, 2560}, .direction = "90r"}},
        {&gbra, {"RGBA", {1280, 720}}},
        {&i420, {"I420", {854, 480}}},
        {&nv12, {"RGBP", {224, 224}}},
        {&nv12, {"NV12", {64, 36}}},
        {&p010, {"P010_10LE", {1920, 1080}}}})
    check_matches(run(*in, job), reformatted(*in, job), 29);
}
GST_END_TEST;

GST_START_TEST(layouts_change_without_a_horizontal_filter) {
  const auto check_job = [](const Picture& in, const Reformatting& job, int row_step) {
    const Log log;
    in_context(concat(in.format(), " to ", job.format, ", ", job.method, ' ', job.direction), [&] {
      check_matches(run(in, job), reformatted(in, job), row_step);
      if (on_gpu()) check_contains(log.text(), "change the layout");
    });
  };
  for (const auto& [from, to] : {std::pair{"UYVY", "NV12"},
                                 {"I422_10LE", "P010_10LE"},
                                 {"Y42B", "I420"},
                                 {"NV12", "I420_10LE"},
                                 {"P016_LE", "NV12"}}) {
    check_job(Picture::noise(from, {1920, 1080}, 1), {to, {1920, 1080}}, 29);
    const Picture in = Picture::noise(from, {541, 44}, 2);
    for (const char* method : {"bilinear", "lanczos"}) {
      check_job(in, {to, in.size(), method}, 1);
      check_job(in, {.format = to, .size = {522, 36}, .method = method, .crop = {8, 4, 522, 36}},
                1);
      check_job(in, {.format = to, .size = in.size(), .method = method, .interlaced = true}, 1);
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_harshest_pictures_stay_within_the_tolerance) {
  for (const auto& [from, to] : {std::pair{"NV12", "RGBx"},
                                 {"P010_10LE", "BGR"},
                                 {"BGRx", "NV12"},
                                 {"VUYA", "RGBA"},
                                 {"Y444_16LE", "GBR_12LE"},
                                 {"RGB", "P012_LE"},
                                 {"Y444_16LE", "GBR"}}) {
    for (const Size size : {Size{333, 217}, {150, 90}, {41, 25}})
      check_reformat(harsh_noise(from, {180, 120}, 4), {to, size, "lanczos", {2020}});
  }
}
GST_END_TEST;

GST_START_TEST(seeded_random_jobs) {
  std::mt19937 random(20261226);  // NOLINT(cert-msc51-cpp): the same cases on every run
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  const auto any = [&](const auto& choices) { return choices[below(choices.size())]; };
  const auto coding = [&] {
    return Coding{any(std::array{601, 709, 709, 2020}), any(kSites), below(2) == 0};
  };
  for (int round = 0; round < 400; ++round) {
    const bool interlaced = below(5) == 0;
    const int least = interlaced ? 4 : 1;
    const Rect crop{below(7), below(7), 1 + below(round % 8 == 0 ? 1200 : 90), least + below(70)};
    const Picture in = Picture::noise(
        any(all_formats()), {crop.right() + below(4), crop.bottom() + below(4)}, round, interlaced);
    const Size other{1 + below(round % 9 == 0 ? 1200 : 90), least + below(70)};
    check_reformat(in, {.format = below(4) == 0 ? in.format() : any(all_formats()),
                        .size = below(4) == 0 ? crop.size() : other,
                        .method = any(kMethods),
                        .from = coding(),
                        .to = coding(),
                        .crop = crop,
                        .direction = interlaced ? any(std::array{"identity", "180", "horiz"})
                                                : any(kDirections),
                        .alpha = static_cast<AlphaRule>(below(3)),
                        .interlaced = interlaced});
  }
}
GST_END_TEST;

GST_START_TEST(what_only_moves_samples_is_exact) {
  const Coding centred{.site = "jpeg"};
  for (const char* format : all_formats()) {
    const Picture in = Picture::noise(format, {44, 38}, 5);
    const bool keeps_its_blocks = in.components() == 1 || in.x_shift(1) == in.y_shift(1);
    const Rect crop{4, 2, 36, 34};
    const Picture cropped = in.crop(crop);
    const auto moved = [&](const char* direction, Size size) {
      return run(in, {format, size, "lanczos", centred, centred, crop, direction});
    };
    const auto last = [&](int c) {
      return Size{cropped.size_of(c).width - 1, cropped.size_of(c).height - 1};
    };
    in_context(format, [&] {
      check(moved("identity", crop.size()) == cropped, "cropping changed samples");
      check(moved("180", crop.size()) == Picture::painted(format, crop.size(),
                                                          [&](int c, int x, int y) {
                                                            return cropped.at(c, last(c).width - x,
                                                                              last(c).height - y);
                                                          }),
            "a half turn changed samples");
      check(!keeps_its_blocks || moved("90r", {34, 36}) ==
                                     Picture::painted(format, {34, 36},
                                                      [&](int c, int x, int y) {
                                                        return cropped.at(c, y, last(c).height - x);
                                                      }),
            "a quarter turn changed samples");
    });
  }
  for (const auto& [from, to] : {std::pair{"NV12", "YV12"},
                                 {"UYVY", "Y42B"},
                                 {"I420_12LE", "P012_LE"},
                                 {"ARGB", "GBRA"},
                                 {"AYUV", "VUYA"},
                                 {"Y42B", "YUY2"},
                                 {"RGB10A2_LE", "BGR10A2_LE"}}) {
    const Picture in = Picture::noise(from, {45, 37}, 6);
    check(run(in, {to, in.size()}) ==
              Picture::painted(to, in.size(), [&](int c, int x, int y) { return in.at(c, x, y); }),
          from, " to ", to, " changed samples");
  }
}
GST_END_TEST;

GST_START_TEST(a_flat_picture_stays_flat) {
  for (const char* format : {"RGBA", "NV12", "P010_10LE", "Y444_16LE"}) {
    const int peak = Picture(format, {2, 2}).peak();
    const std::array values{peak, 0, peak / 3, 255};
    for (const char* method : kMethods) {
      for (const Size size : {Size{7, 5}, {413, 151}}) {
        check(run(Picture::flat(format, {190, 110}, values), {format, size, method}) ==
                  Picture::flat(format, size, values),
              format, ' ', method, " to ", size, " is not flat");
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(nothing_that_is_cut_off_shows) {
  const Picture framed = Picture::painted("RGBA", {30, 20}, [](int c, int x, int y) {
    const bool inside = x >= 3 && x < 27 && y >= 3 && y < 17;
    return c == kAlpha || c == (inside ? 0 : 2) ? 255 : 0;
  });
  check(run(framed,
            {.format = "RGBA", .size = {97, 61}, .method = "lanczos", .crop = {3, 3, 24, 14}}) ==
            Picture::flat("RGBA", {97, 61}, {255, 0, 0, 255}),
        "the frame bled in");
}
GST_END_TEST;

GST_START_TEST(transparent_pixels_leave_no_halo_and_keep_their_colour) {
  for (const char* format : {"RGBA", "ARGB", "GBRA", "VUYA", "A420"}) {
    const Picture shape(format, {2, 2});
    const Picture in = Picture::painted(format, {64, 16}, [&](int c, int x, int) {
      const bool shows = (x << shape.x_shift(c)) < 20;
      return c == kAlpha ? (shows ? 255 : 0) : shows ? 230 : 40;
    });
    const Picture out = run(in, {format, {90, 10}, "lanczos"});
    for (int c = 0; c < 3; ++c) {
      for (int x = 0; x < out.size_of(c).width; ++x)
        check(alpha_under(out, c, x, 2) == 0 || std::abs(out.at(c, x, 2) - 230) <= 1, format,
              " has a halo at ", x);
      check_equal(out.at(c, 89, 2), 40);
    }
    check(run(in, {.format = format, .size = {90, 10}, .alpha = AlphaRule::Independent})
                  .at(0, 28, 2) < 200,
          format, " was weighted unasked");
  }
}
GST_END_TEST;

GST_START_TEST(hidden_colour_stays_out_of_shared_chroma) {
  const Picture in = Picture::painted("RGBA", {64, 16}, [](int c, int x, int y) {
    const bool shows = x + y < 41;
    return c == (shows ? 0 : 1) || (c == kAlpha && shows) ? 255 : 0;
  });
  for (const Size size : {Size{64, 16}, {150, 38}}) {
    const Picture out = run(in, {"A420", size, "lanczos"});
    for (int y = 0; y < size.height / 2; ++y) {
      for (int x = 0; x < size.width / 2; ++x) {
        if (alpha_under(out, 1, x, y) > 0)
          check_near({out.at(1, x, y), out.at(2, x, y)}, {102, 240});
      }
    }
  }
}
GST_END_TEST;

// The site of a chroma sample may be transparent though some of its pixels show.
GST_START_TEST(hidden_colour_stays_out_where_the_matrix_stays) {
  constexpr std::array kRed{63, 102, 240, 255};
  constexpr std::array kHiddenGreen{173, 42, 26, 0};
  const Picture in = Picture::painted("VUYA", {64, 16}, [&](int c, int x, int y) {
    return std::abs(x + y - 36) < 9 ? kRed[c] : kHiddenGreen[c];
  });
  for (const char* method : kMethods) {
    for (const Size size : {Size{64, 16}, {150, 38}, {330, 170}}) {
      const Reformatting job{"A420", size, method};
      Reference red = reformatted(in, job);
      red.row = [&, reference = red.row](int c, int y) {
        return c == 1 || c == 2 ? std::vector<double>(size.width / 2, kRed[c]) : reference(c, y);
      };
      in_context(method, [&] { check_matches(run(in, job), red); });
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_mask_is_opaque_only_where_all_sources_are) {
  for (const char* format : {"BGRA", "A420", "RGB10A2_LE"}) {
    Picture in = Picture::noise(format, {600, 90}, 7, true);
    in.set(kAlpha, 301, 40, in.peak(kAlpha) - 1);
    for (const char* method : kMethods) {
      for (const Size size : {Size{200, 30}, {13, 120}})
        check_reformat(
            in, {.format = format, .size = size, .method = method, .alpha = AlphaRule::Mask});
    }
  }
}
GST_END_TEST;

GST_START_TEST(area_is_cudadownsample_and_plain_conversion_is_cudargba2nv12) {
  for (const char* format : {"RGBA", "NV12", "UYVY"}) {
    const Picture in = Picture::noise(format, {101, 67}, 8);
    const Route route{.out_fields = "width=43,height=29"};
    check(process("cudareformat method=area", in, route) == process("cudadownsample", in, route),
          format, " differs");
  }
  const Picture rgb = Picture::noise("BGRx", {101, 67}, 9);
  const Route route{.out_fields = "format=NV12,chroma-site=mpeg2"};
  check(process("cudareformat", rgb, route) == process("cudargba2nv12", rgb, route),
        "the conversion differs");
}
GST_END_TEST;

GST_START_TEST(dither_keeps_the_mean_where_depth_is_lost_and_only_there) {
  for (const char* format : {"NV12", "UYVY"}) {
    const Picture in = Picture::flat("P010_10LE", {32, 16}, {401, 402, 403});
    const Picture out = run(in, {format, in.size()}, "dither=true");
    for (int c = 0; c < 3; ++c) {
      int sum = 0;
      for (int i = 0; i < 16; ++i) {
        sum += out.at(c, i % 4, i / 4);
        check(out.at(c, i % 4, i / 4) / 2 == 50, "the dither is more than one code value");
      }
      check_equal(sum, 4 * (401 + c));
    }
  }
  // A change of matrix takes other stores. The mean of a flat picture is then the unrounded value.
  const Picture flat = Picture::flat("P010_10LE", {96, 32}, {401, 450, 603});
  for (const char* format : {"NV12", "I420", "RGBx", "RGB"}) {
    const Reformatting job{format, flat.size(), "bicubic", {2020}};
    const Picture out = run(flat, job, "dither=true");
    for (int c = 0; c < 3; ++c) {
      double mean = 0;
      for (int i = 0; i < 16; ++i) mean += out.at(c, 28 + i % 4, 6 + i / 4) / 16.0;
      const double exact = reformatted(flat, job).row(c, 0)[0];
      check(std::abs(mean - exact) < 0.1, format, " has a mean of ", mean, " for ", exact);
    }
  }
  const Picture noise = Picture::noise("NV12", {64, 48}, 10);
  check(run(noise, {"RGB", {50, 50}}, "dither=true") == run(noise, {"RGB", {50, 50}}),
        "8 bits were dithered");
}
GST_END_TEST;

GST_START_TEST(fields_stay_apart) {
  for (const char* format : {"NV12", "RGBx"}) {
    const auto striped = [&](Size size) {
      return Picture::painted(format, size, [](int, int, int y) { return y % 2 == 0 ? 50 : 200; });
    };
    for (const Size size : {Size{40, 20}, {40, 100}}) {
      check(run(striped({32, 48}),
                {.format = format, .size = size, .crop = {0, 3, 32, 42}, .interlaced = true}) ==
                striped(size),
            format, " to ", size, " mixed the fields");
    }
  }
}
GST_END_TEST;

// zimg mirrors the edges, so they are left out. It also clips between its two passes, so the
// contrast is lowered until nothing overshoots that far.
GST_START_TEST(photographs_agree_with_zimg) {
  for (const char* name : {"coffee.png", "astronaut.png", "car-detection.mp4"}) {
    const Picture photo = decode(name, "I420").at(0);
    const Picture in = Picture::painted(
        "I420", photo.size(), [&](int c, int x, int y) { return 32 + photo.at(c, x, y) * 3 / 4; });
    for (const char* method : {"bilinear", "bicubic", "lanczos"}) {
      for (const Reformatting& job :
           {Reformatting{"I420", {280, 190}, method},
            {"I420_10LE", {900, 700}, method, {.site = "jpeg"}, {.site = "cosited"}},
            {"GBR", {400, 300}, method}}) {
        const Zimg zimg(in, job);
        zimg.run();
        const Rect inner{12, 12, job.size.width - 24, job.size.height - 24};
        const Picture theirs = zimg.result().crop(inner);
        Reference reference = exactly(theirs);
        reference.tolerance = 2;
        in_context(concat(name, ' ', method),
                   [&] { check_matches(run(in, job).crop(inner), reference); });
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_count_of_threads_changes_nothing) {
  const Picture in = Picture::noise("RGBA", {640, 480}, 11);
  const Reformatting job{.format = "NV12", .size = {700, 333}, .to = {.site = "cosited"}};
  check(run(in, job, "n-threads=1") == run(in, job, "n-threads=5"), "the results differ");
}
GST_END_TEST;

static Suite* reformat_suite() {
  Suite* s = suite_create("reformat");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_step_gives_each_kernels_known_values);
  tcase_add_test(tc, chroma_lies_where_its_site_says);
  tcase_add_test(tc, matrices_ranges_and_depths_give_their_known_values);
  tcase_add_test(tc, every_method_from_one_pixel_to_ratios_of_a_thousand);
  tcase_add_test(tc, far_shrinks_in_both_directions);
  tcase_add_test(tc, every_format_to_every_other);
  tcase_add_test(tc, common_layouts_at_every_kind_of_ratio);
  tcase_add_test(tc, rarer_layouts_at_every_kind_of_ratio);
  tcase_add_test(tc, rows_that_end_anywhere_in_a_tile);
  tcase_add_test(tc, large_frames);
  tcase_add_test(tc, large_frames_shrink);
  tcase_add_test(tc, layouts_change_without_a_horizontal_filter);
  tcase_add_test(tc, the_harshest_pictures_stay_within_the_tolerance);
  tcase_add_test(tc, seeded_random_jobs);
  tcase_add_test(tc, what_only_moves_samples_is_exact);
  tcase_add_test(tc, a_flat_picture_stays_flat);
  tcase_add_test(tc, nothing_that_is_cut_off_shows);
  tcase_add_test(tc, transparent_pixels_leave_no_halo_and_keep_their_colour);
  tcase_add_test(tc, hidden_colour_stays_out_of_shared_chroma);
  tcase_add_test(tc, hidden_colour_stays_out_where_the_matrix_stays);
  tcase_add_test(tc, a_mask_is_opaque_only_where_all_sources_are);
  tcase_add_test(tc, area_is_cudadownsample_and_plain_conversion_is_cudargba2nv12);
  tcase_add_test(tc, dither_keeps_the_mean_where_depth_is_lost_and_only_there);
  tcase_add_test(tc, fields_stay_apart);
  if (!on_gpu()) {
    tcase_add_test(tc, the_count_of_threads_changes_nothing);
  }
  if (!on_gpu() || Zimg::is_present()) {
    tcase_add_test_needing(tc, photographs_agree_with_zimg, Needs::Zimg);
  }
  return s;
}

CUDAFX_CHECK_SUITE(reformat);

}  // namespace cudafx::test
