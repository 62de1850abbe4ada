#include <algorithm>

#include "support/rig.h"

namespace cudafx::test {
namespace {

std::string carver(Size size, const std::string& more = "mode=exact") {
  return concat("cudaseamcarve width=", size.width, " height=", size.height, ' ', more);
}

void check_exact(const Picture& in, Size size, bool forward = false) {
  const Picture expected = carved(in, size, forward);
  for (const Padding padding : {Padding::Aligned, Padding::Awkward}) {
    Picture out = process(carver(size, forward ? "mode=exact energy=forward" : "mode=exact"), in,
                          {.padding = padding});
    out = Picture::painted(out.format(), out.size(), [&](int c, int x, int y) {
      return out.x_shift(c) > 0 ? 0 : out.at(c, x, y);
    });
    check_matches(out, exactly(expected));
  }
}

// Noise, with a flat block that any seam would like to cross.
Picture with_flat_block(Size size, const Rect& block) {
  const Picture noise = Picture::noise("GRAY8", size, 1);
  return Picture::painted("GRAY8", size, [&](int, int x, int y) {
    return block.intersection({x, y, 1, 1}).empty() ? noise.at(0, x, y) % 200 : 255;
  });
}

int white_in_row(const Picture& picture, int y) {
  return static_cast<int>(std::ranges::count(picture.row(0, y), 255));
}

}  // namespace

GST_START_TEST(exact_is_the_classic_algorithm_in_every_format) {
  for (const char* format : all_formats())
    check_exact(Picture::noise(format, {45, 37}, 1), {40, 33});
}
GST_END_TEST;

GST_START_TEST(exact_breaks_ties_to_the_left) {
  for (const Size size : {Size{31, 50}, {500, 35}}) {
    const Picture noise = Picture::noise("Y444", size, 2);
    const Picture few_levels = Picture::painted("Y444", size, [&](int c, int x, int y) {
      return c > 0 ? x % 256 : noise.at(0, x, y) / 250;
    });
    for (const bool forward : {false, true})
      check_exact(few_levels, {size.width - 12, size.height}, forward);
  }
}
GST_END_TEST;

GST_START_TEST(seams_take_the_flat_middle_and_leave_the_subjects) {
  const Picture in = with_flat_block({32, 16}, {8, 0, 16, 16});
  for (const char* mode : {"exact", "live"}) {
    const Picture out = process(concat("cudaseamcarve width=24 mode=", mode), in);
    check(out.crop({0, 0, 8, 16}) == in.crop({0, 0, 8, 16}) &&
              out.crop({16, 0, 8, 16}) == in.crop({24, 0, 8, 16}),
          "mode=", mode, " cuts the noise");
  }
}
GST_END_TEST;

GST_START_TEST(exact_follows_a_long_diagonal) {
  const Picture noise = Picture::noise("GRAY8", {460, 300}, 3);
  const Picture valley = Picture::painted("GRAY8", noise.size(), [&](int, int x, int y) {
    return std::abs(x - 150 - std::abs(y - 200)) < 5 ? 100 : noise.at(0, x, y);
  });
  check_exact(valley, {457, 300});
}
GST_END_TEST;

GST_START_TEST(exact_at_the_limits_of_size) {
  for (const bool forward : {false, true}) {
    check_exact(Picture::noise("RGBA", {8192, 18}, 4), {8190, 18}, forward);
    check_exact(Picture::noise("GRAY8", {40, 8192}, 5), {39, 8192}, forward);
    check_exact(Picture::noise("RGB", {9, 7}, 6), {1, 1}, forward);
  }
}
GST_END_TEST;

GST_START_TEST(subsampled_chroma_goes_with_its_luma) {
  for (const char* format : {"NV12", "I420_10LE", "UYVY", "Y42B"}) {
    const Picture noise = Picture::noise(format, {32, 16}, 7);
    // Flat luma between two blocks of noise. Its chroma changes nowhere that a seam could go.
    const auto picture = [&](int width) {
      return Picture::painted(format, {width, 16}, [&](int c, int x, int y) {
        const int column = x << noise.x_shift(c);
        if (column >= 8 && column < width - 8) return 128;
        return noise.at(c, column < 8 ? x : x + ((32 - width) >> noise.x_shift(c)), y);
      });
    };
    for (const char* mode : {"mode=exact", "mode=live"})
      check_element(carver({24, 16}, mode), picture(32), exactly(picture(24)));
  }
}
GST_END_TEST;

GST_START_TEST(widening_follows_each_seam_with_a_mean) {
  const Picture in = Picture::painted(
      "GRAY8", {20, 9}, [](int, int x, int y) { return 12 * x + (x * 7 + y * 3) % 5 * 2; });
  const Picture narrowed = carved(in, {10, 9});
  const Picture out = process(carver({30, 9}), in);
  for (int y = 0; y < 9; ++y) {
    std::vector<int> expected;
    for (int x = 0; x < 20; ++x) {
      expected.push_back(in.at(0, x, y));
      if (std::ranges::count(narrowed.row(0, y), in.at(0, x, y)) == 0)
        expected.push_back((in.at(0, x, y) + in.at(0, x + 1, y) + 1) / 2);
    }
    check_equal(out.row(0, y), expected);
  }
}
GST_END_TEST;

GST_START_TEST(protected_regions_stay_whole_and_boxes_follow) {
  const Picture in = with_flat_block({150, 60}, {50, 10, 40, 30});
  for (const std::string mode :
       {"mode=exact", "mode=live", "mode=exact energy=forward", "mode=live energy=forward"}) {
    check(white_in_row(process(carver({100, 60}, mode), in), 20) < 40,
          "the block needs no protection");
    for (const Size size : {Size{100, 45}, {42, 60}, {200, 80}}) {
      Rig rig(carver(size, mode + " labels=face"));
      BufferPtr buffer = rig.buffer_for(in);
      add_box(buffer, {50, 10, 40, 30});
      const BufferPtr out = rig.process(std::move(buffer));
      const GstVideoRegionOfInterestMeta* box =
          gst_buffer_get_video_region_of_interest_meta_id(out.get(), 0);
      check(box != nullptr && box->w == 40 && box->h == 30, mode, " to ", size, " gave the box ",
            shown(boxes_of(out)));
      check(rig.read(out).crop({static_cast<int>(box->x), static_cast<int>(box->y), 40, 30}) ==
                Picture::flat("GRAY8", {40, 30}, {255}),
            "the box isn't on the block");
      check_equal(rig.messages().take(GST_MESSAGE_WARNING).size(), 0);
    }
  }
}
GST_END_TEST;

GST_START_TEST(seams_wind_between_staggered_zones) {
  const Picture in = Picture::painted("GRAY8", {120, 140}, [](int, int x, int y) {
    return (y < 20 && x < 90) || (y >= 120 && x >= 30) ? 255 : x;
  });
  for (const std::string mode : {"mode=exact", "mode=live"}) {
    const Picture out = process(carver({110, 140}, mode + " zones=\"0,0,90,20;30,120,90,20\""), in);
    check(white_in_row(out, 5) == 90 && white_in_row(out, 130) == 90, mode, " cut a zone");
  }
}
GST_END_TEST;

GST_START_TEST(without_room_protected_regions_lose_the_least_and_warn_once) {
  const Picture in = with_flat_block({100, 20}, {20, 0, 70, 20});
  for (const std::string mode : {"mode=exact", "mode=live"}) {
    Rig rig(carver({60, 20}, mode + " zones=20,0,70,20"));
    for (int frame = 0; frame < 2; ++frame) check_equal(white_in_row(rig.process(in), 10), 60);
    check_equal(rig.messages().take(GST_MESSAGE_WARNING).size(), 1);
  }
}
GST_END_TEST;

GST_START_TEST(the_target_comes_from_either_side_and_may_change) {
  const Picture in = Picture::noise("RGBA", {40, 30}, 8);
  Rig rig("cudaseamcarve mode=exact", {.in_fields = "pixel-aspect-ratio=4/3"});
  check(rig.process(in) == in, "without a target, the picture changed");
  rig.ask_for("height=25");
  check(rig.process(in) == carved(in, {40, 25}), "downstream's height is not followed");
  rig.set("width", "33");
  check(rig.process(in) == carved(in, {33, 25}), "the new width is not followed");
  check_equal(rig.output_field("pixel-aspect-ratio"), "4/3");
}
GST_END_TEST;

GST_START_TEST(sizes_beyond_the_limits_are_refused) {
  check_contains(Rig("cudaseamcarve width=61").refusal(Picture("RGBA", {40, 30})),
                 "can grow to 60 at most");
  check_contains(Rig("cudaseamcarve width=100").refusal(Picture("RGBA", {8193, 2})), "8192");
  check_contains(
      Rig("cudaseamcarve width=30", {.out_fields = "width=32"}).refusal(Picture("RGBA", {40, 30})),
      "width=32");
}
GST_END_TEST;

static Suite* seamcarve_suite() {
  Suite* s = suite_create("seamcarve");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, exact_is_the_classic_algorithm_in_every_format);
  tcase_add_test(tc, exact_breaks_ties_to_the_left);
  tcase_add_test(tc, seams_take_the_flat_middle_and_leave_the_subjects);
  tcase_add_test(tc, exact_follows_a_long_diagonal);
  tcase_add_test(tc, exact_at_the_limits_of_size);
  tcase_add_test(tc, subsampled_chroma_goes_with_its_luma);
  tcase_add_test(tc, widening_follows_each_seam_with_a_mean);
  tcase_add_test(tc, protected_regions_stay_whole_and_boxes_follow);
  tcase_add_test(tc, seams_wind_between_staggered_zones);
  tcase_add_test(tc, without_room_protected_regions_lose_the_least_and_warn_once);
  tcase_add_test(tc, the_target_comes_from_either_side_and_may_change);
  tcase_add_test(tc, sizes_beyond_the_limits_are_refused);
  return s;
}

CUDAFX_CHECK_SUITE(seamcarve);

}  // namespace cudafx::test
