#include <cmath>

#include "support/rig.h"

namespace cudafx::test {
namespace {

void check_blur(const Picture& in, double sigma, int radius = 0) {
  check_element(concat("cudablur sigma=", sigma, " radius=", radius), in,
                blurred(in, sigma, radius));
}

// Black and white blocks about two sigmas wide, and thin lines at the borders, are where a cut tail
// or a coarse grid shows most. Noise would blur to a harmless gray.
Picture harsh(const std::string& format, Size size, double sigma) {
  const int peak = Picture(format, {1, 1}).peak();
  const int block = static_cast<int>(2.3 * sigma) + 1;
  return Picture::painted(format, size, [&](int c, int x, int y) {
    if (c == kAlpha) return 255;
    const bool border = x == 0 || y == 0 || x == size.width - 1 || y == size.height - 1;
    return ((x / block + y / block + c) % 2 == 0) != border ? peak : 0;
  });
}

}  // namespace

GST_START_TEST(every_format_at_odd_sizes) {
  for (const char* format : all_formats()) {
    for (const double sigma : {2.0, 3.7, 7.5, 24.0})
      check_blur(Picture::noise(format, {141, 53}, 1), sigma);
  }
}
GST_END_TEST;

GST_START_TEST(wide_and_tall_pictures) {
  for (const char* format : {"RGBA", "RGB", "NV12", "P010_10LE"}) {
    for (const double sigma : {2.0, 8.0, 13.0}) {
      check_blur(harsh(format, {1301, 21}, sigma), sigma);
      check_blur(harsh(format, {19, 700}, sigma), sigma);
    }
  }
}
GST_END_TEST;

GST_START_TEST(wide_blurs_of_many_tiles_both_ways) {
  for (const char* format : {"RGBA", "ARGB", "RGB", "NV12", "YUY2", "P010_10LE"}) {
    for (const double sigma : {7.0, 11.0, 45.0}) {
      const Picture blocks = harsh(format, {1203, 301}, sigma);
      const Picture in = Picture::painted(format, blocks.size(), [&](int c, int x, int y) {
        return c == kAlpha ? (x + 2 * y) % 256 : blocks.at(c, x, y);
      });
      check_matches(process(concat("cudablur sigma=", sigma), in), blurred(in, sigma), 29);
    }
  }
}
GST_END_TEST;

// The tiles of a coarse blur grow with the height of its area. A zone takes a coarse grid at any
// sigma.
GST_START_TEST(the_tallest_tiles_fit_their_storage) {
  for (const char* format : {"RGBA", "NV12"}) {
    for (const double sigma : {2.9, 4.4, 5.9, 13.4}) {
      const Picture in = harsh(format, {140, 3200}, sigma);
      check_matches(process(concat("cudablur strength=0 zones=0,0,140,3200 sigma=", sigma), in),
                    blurred(in, sigma), 13);
    }
  }
}
GST_END_TEST;

// A coarse grid mistakes stripes of nearly its own pitch for broad ones.
GST_START_TEST(fine_stripes_do_not_alias) {
  for (const auto& [sigma, step] :
       {std::pair{4.66, 3}, {6.0, 4}, {8.0, 4}, {9.0, 6}, {10.0, 5}, {12.0, 8}, {16.0, 8}}) {
    const Picture in = Picture::painted("BGRx", {200, 8}, [step = step](int c, int x, int) {
      return std::fmod(x / ((1.2 + 0.1 * c) * step), 1) < 0.5 ? 255 : 0;
    });
    check_blur(in, sigma);
  }
}
GST_END_TEST;

GST_START_TEST(packed_422_has_its_own_borders_for_luma_and_chroma) {
  for (const char* format : {"UYVY", "YUY2"}) {
    for (const int width : {1, 2, 3, 255, 256, 257, 263, 264, 385, 391}) {
      for (const double sigma : {2.0, 4.0, 8.0, 12.0})
        check_blur(Picture::noise(format, {width, 3}, 6), sigma);
    }
    check_blur(Picture::noise(format, {77, 20}, 7), 9, 3);
    check_blur(Picture::noise(format, {77, 20}, 7), 30, 20);
  }
}
GST_END_TEST;

GST_START_TEST(both_sides_of_every_change_of_algorithm) {
  for (const char* format : {"RGBA", "GRAY8", "P010_10LE", "I422_10LE", "GRAY16_LE", "NV12"}) {
    for (const double sigma : {0.3,  0.45,  0.8,  2.17, 2.19, 2.39, 2.4,  4.2,   4.25,  4.55, 4.57,
                               4.64, 4.66,  6.0,  8.3,  8.4,  9.0,  9.1,  9.15,  9.16,  9.99, 10.0,
                               12.0, 13.49, 13.5, 16.0, 31.9, 32.0, 48.0, 100.0, 241.0, 256.0}) {
      const Picture in = harsh(format, {120, 70}, min(sigma, 20.0));
      in_context(concat("sigma ", sigma), [&] {
        check_matches(process(concat("cudablur sigma=", sigma), in), blurred(in, sigma));
      });
    }
  }
}
GST_END_TEST;

GST_START_TEST(radius_gives_exactly_that_many_taps) {
  for (const char* format : {"RGBA", "NV12", "I420_10LE", "GRAY16_LE"}) {
    const Picture in = harsh(format, {150, 45}, 6);
    for (const auto& [sigma, radius] : {std::pair{5.0, 1},
                                        {256.0, 3},
                                        {1.0, 127},
                                        {20.0, 12},
                                        {30.0, 32},
                                        {30.0, 33},
                                        {200.0, 127}}) {
      check_blur(in, sigma, radius);
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_long_kernel_on_a_frame_too_large_for_one_batch) {
  const Picture in = Picture::noise("RGBA", {700, 400}, 2);
  check_matches(process("cudablur sigma=40 radius=33", in), blurred(in, 40, 33), 23);
}
GST_END_TEST;

GST_START_TEST(flat_pictures_stay_exactly_flat) {
  for (const char* format :
       {"RGBA", "ARGB", "RGB", "UYVY", "NV12", "P010_10LE", "I420_10LE", "GRAY16_LE"}) {
    const int peak = Picture(format, {1, 1}).peak();
    for (const std::array<int, 4>& colour :
         {std::array{peak, 0, peak / 3, 255}, {1, peak - 1, peak / 2, 7}, {peak - 2, 77, 3, 0}}) {
      const Picture in = Picture::flat(format, {8, 8}, colour);
      Rig rig("cudablur");
      for (const char* sigma : {"0.6", "2", "4", "8", "11", "256"}) {
        rig.set("sigma", sigma);
        in_context(sigma, [&] { check_matches(rig.process(in), exactly(in)); });
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_step_under_a_kernel_larger_than_the_picture) {
  const Picture step =
      Picture::painted("GRAY8", {512, 16}, [](int, int x, int) { return x < 256 ? 0 : 255; });
  const std::vector<int> row = process("cudablur sigma=50", step).row(0, 8);
  check_near({row[206], row[255], row[256], row[306]}, {41, 126, 129, 215}, 2);
}
GST_END_TEST;

GST_START_TEST(tiny_sigmas_leave_the_picture_alone) {
  const Picture in = Picture::noise("RGBA", {64, 48}, 3);
  for (const char* sigma : {"0", "0.000000001", "0.1", "0.2"}) {
    check_matches(process(concat("cudablur alpha-mode=independent sigma=", sigma), in),
                  exactly(in));
  }
  const Picture column =
      Picture::painted("GRAY8", {32, 4}, [](int, int x, int) { return x == 16 ? 255 : 0; });
  const std::vector<int> row = process("cudablur", column).row(0, 0);
  check_near({row.begin() + 16, row.begin() + 22}, {51, 45, 31, 17, 7, 2});
}
GST_END_TEST;

GST_START_TEST(transparent_pixels_leave_no_halo) {
  for (const char* format : {"RGBA", "ABGR"}) {
    const Picture in =
        Picture::painted(format, {200, 20}, [](int, int x, int) { return x < 77 ? 255 : 0; });
    for (const double sigma : {1.0, 4.0, 8.0, 20.0}) {
      const Picture out = process(concat("cudablur sigma=", sigma), in);
      for (int x = 0; x < 200; ++x)
        check(out.at(kAlpha, x, 9) == 0 || out.at(1, x, 9) == 255, "a halo at ", x, ", sigma ",
              sigma);
    }
  }
}
GST_END_TEST;

GST_START_TEST(without_any_alpha_in_reach_colour_is_the_plain_blur) {
  const Picture noise = harsh("BGRA", {90, 40}, 3);
  const Picture in = Picture::painted("BGRA", noise.size(), [&](int c, int x, int y) {
    return c == kAlpha ? 0 : noise.at(c, x, y);
  });
  for (const double sigma : {2.0, 12.0})
    check_element(concat("cudablur sigma=", sigma), in, blurred(in, sigma, 0, false));
}
GST_END_TEST;

GST_START_TEST(independent_alpha_blurs_each_channel_alone) {
  const Picture in = Picture::noise("ARGB", {90, 40}, 4);
  for (const double sigma : {1.5, 12.0}) {
    check_element(concat("cudablur alpha-mode=independent sigma=", sigma), in,
                  blurred(in, sigma, 0, false));
  }
}
GST_END_TEST;

GST_START_TEST(fields_are_blurred_apart) {
  for (const char* format : {"NV12", "UYVY", "RGBA"}) {
    const Picture in = Picture::noise(format, {70, 44}, 5);
    for (const double sigma : {3.0, 24.0}) {
      const Picture out = process(concat("cudablur sigma=", sigma), in,
                                  {.in_fields = "interlace-mode=interleaved"});
      for (const int parity : {0, 1})
        check_matches(out.field(parity), blurred(in.field(parity), sigma, 0, true, 0.5));
    }
  }
}
GST_END_TEST;

static Suite* blur_suite() {
  Suite* s = suite_create("blur");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, every_format_at_odd_sizes);
  tcase_add_test(tc, wide_and_tall_pictures);
  tcase_add_test(tc, wide_blurs_of_many_tiles_both_ways);
  tcase_add_test(tc, the_tallest_tiles_fit_their_storage);
  tcase_add_test(tc, fine_stripes_do_not_alias);
  tcase_add_test(tc, packed_422_has_its_own_borders_for_luma_and_chroma);
  tcase_add_test(tc, both_sides_of_every_change_of_algorithm);
  tcase_add_test(tc, radius_gives_exactly_that_many_taps);
  tcase_add_test(tc, a_long_kernel_on_a_frame_too_large_for_one_batch);
  tcase_add_test(tc, flat_pictures_stay_exactly_flat);
  tcase_add_test(tc, a_step_under_a_kernel_larger_than_the_picture);
  tcase_add_test(tc, tiny_sigmas_leave_the_picture_alone);
  tcase_add_test(tc, transparent_pixels_leave_no_halo);
  tcase_add_test(tc, without_any_alpha_in_reach_colour_is_the_plain_blur);
  tcase_add_test(tc, independent_alpha_blurs_each_channel_alone);
  tcase_add_test(tc, fields_are_blurred_apart);
  return s;
}

CUDAFX_CHECK_SUITE(blur);

}  // namespace cudafx::test
