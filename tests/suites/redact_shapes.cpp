// Where a redaction applies: polygons, ellipses, feathers, alpha, and very many boxes.

#include <algorithm>
#include <numbers>
#include <random>

#include "support/fills.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

std::string text_of(const std::vector<Point>& corners) {
  std::string text;
  for (const auto& [x, y] : corners) text += concat(x, ',', y, ' ');
  return text;
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  Rect box(Size frame) {
    return {below(frame.width + 8) - 8, below(frame.height + 8) - 8, 1 + below(frame.width / 2 + 9),
            1 + below(frame.height / 2 + 9)};
  }
  // In quarters of a pixel. The first three are a triangle, so that they are never on one line.
  std::vector<Point> polygon(Size frame) {
    const Rect around = box(frame);
    std::vector<Point> corners{{1.0 * around.x, 1.0 * around.y},
                               {around.right() + 2.25, 1.0 * around.y},
                               {around.x + 0.5, around.bottom() + 2.75}};
    for (int more = below(7); more > 0; --more)
      corners.push_back(
          {below(4 * frame.width + 40) / 4.0 - 5, below(4 * frame.height + 40) / 4.0 - 5});
    return corners;
  }

 private:
  std::mt19937 random_;
};

// Calls `work(component, x, y)` for every sample.
void for_each_sample(const Picture& picture, const std::function<void(int, int, int)>& work) {
  for (int c = 0; c < picture.components(); ++c) {
    for (int y = 0; y < picture.size_of(c).height; ++y) {
      for (int x = 0; x < picture.size_of(c).width; ++x) work(c, x, y);
    }
  }
}

// `in`, with this share of each sample taken from `hidden`.
Reference mixture(const Picture& in, const Picture& hidden,
                  const std::function<double(int c, int x, int y)>& share) {
  return {[&in, &hidden, share](int c, int y) {
    std::vector<double> row(in.size_of(c).width);
    for (int x = 0; std::cmp_less(x, row.size()); ++x)
      row[x] = std::lerp(in.at(c, x, y), hidden.at(c, x, y), share(c, x, y));
    return row;
  }};
}

void check_the_promise(unsigned seed, const char* format) {
  Dice dice(seed);
  const Size size{1 + dice.below(70), 1 + dice.below(50)};
  const bool interlaced = dice.below(3) == 0;
  const bool ellipses = dice.below(2) == 0;
  const int feather = dice.below(2) * dice.below(7);
  const std::array inputs{Picture::noise(format, size, seed),
                          Picture::noise(format, size, seed + 1)};
  const bool by_alpha = inputs[0].has_alpha() && dice.below(2) == 0;
  const std::array views{"mono", "side-by-side", "top-bottom", "frame-by-frame"};
  Rig rig(concat(kFill, " feather=", feather, ellipses ? " shape=ellipse" : "",
                 by_alpha ? " mask=alpha" : ""),
          {.in_fields = concat("multiview-mode=", views[dice.below(4)],
                               interlaced ? ",interlace-mode=interleaved" : ""),
           .padding = dice.below(2) == 0 ? Padding::Aligned : Padding::Awkward});

  Pixels region(size);
  std::vector<Rect> boxes(dice.below(5) == 0 ? 80 : dice.below(4));
  for (Rect& box : boxes) {
    box = dice.box(boxes.size() > 4 ? Size{2, 2} : size);
    if (boxes.size() > 4) box = box.moved(dice.below(size.width), dice.below(size.height));
    region.add_box(box, ellipses);
  }
  std::string polygons;
  for (int count = dice.below(3); count > 0; --count) {
    const std::vector<Point> corners = dice.polygon(size);
    polygons += text_of(corners) + ';';
    region.add_polygon(corners);
  }
  rig.set("polygons", polygons);
  const Rect matte = by_alpha ? dice.box(size) : Rect{};
  region.add_box(matte);

  std::vector<Picture> outputs;
  for (Picture in : inputs) {
    if (by_alpha) {
      for_each_sample(in, [&](int c, int x, int y) {
        if (c == kAlpha) in.set(c, x, y, matte.contains(x, y) ? in.peak(c) : 0);
      });
    }
    BufferPtr buffer = rig.buffer_for(in);
    for (const Rect& box : boxes) add_box(buffer, box);
    const BufferPtr shared = outputs.empty() ? gst::share(buffer.get()) : nullptr;
    outputs.push_back(rig.read(rig.process(std::move(buffer))));
  }

  // Beyond the frame, the last block of chroma may meet a region too.
  const Pixels wide = region.widened(inputs[0], interlaced);
  const Rect inner =
      Rect::between(0, 0, size.width & -2, size.height & -4).grown({-feather, -feather});
  for_each_sample(inputs[0], [&](int c, int x, int y) {
    Rect under = pixels_under(inputs[0], c, x, y);
    const bool is_of_a_field = interlaced && under.height > 1;
    const int top = 2 * y - y % 2;
    if (is_of_a_field
            ? region.has_any({under.x, top, 2, 1}) || region.has_any({under.x, top + 2, 2, 1})
            : region.has_any(under))
      check(outputs[0].at(c, x, y) == outputs[1].at(c, x, y), c, " at ", x, ',', y, " shows");
    if (is_of_a_field) under = under.widened_to({2, 4});
    const bool is_near = by_alpha ? wide.has_any(under.grown({feather, feather}))
                                  : wide.distance(under, feather + 1) < feather + 1;
    if (is_near || under.right() > inner.right() || under.bottom() > inner.bottom()) return;
    for (size_t i = 0; i < 2; ++i) {
      const int kept = by_alpha && c == kAlpha ? inputs[i].peak(c) : inputs[i].at(c, x, y);
      check(outputs[i].at(c, x, y) == kept, c, " at ", x, ',', y, " has changed");
    }
  });
}

}  // namespace

GST_START_TEST(seeded_fills_leave_nothing_inside_and_change_nothing_outside) {
  unsigned seed = 0;
  for (const char* format : all_formats()) {
    for (int round = 0; round < 8; ++round, seed += 2)
      in_context(concat(format, ", seed ", seed), [&] { check_the_promise(seed, format); });
  }
}
GST_END_TEST;

GST_START_TEST(a_polygon_covers_every_pixel_that_it_touches) {
  constexpr Size kSize{48, 40};
  std::vector<std::vector<Point>> polygons{
      {{10, 10}, {20, 10}, {20, 20}, {10, 20}},
      {{24, 2}, {37, 38}, {4, 15}, {44, 15}, {11, 38}},  // a star, whose middle it winds twice
      {{4, 4}, {40, 36}, {40, 4}, {4, 36}},
      {{2, 3.5}, {46, 3.6}, {2, 3.7}},
      {{-1e6, 5}, {1e6, 6}, {20, 1e6}}};
  Dice dice(1);
  while (polygons.size() < 60) polygons.push_back(dice.polygon(kSize));
  Rig rig(concat(kFill, " shape=ellipse"));
  for (const std::vector<Point>& corners : polygons) {
    std::string text;
    for (const auto& [x, y] : corners)
      text += concat(std::to_string(x), ',', std::to_string(y), ' ');
    rig.set("polygons", text);
    Pixels touched(kSize);
    touched.add_polygon(corners);
    in_context(text, [&] { check_black_in(rig.process(grey(kSize)), touched); });
  }
}
GST_END_TEST;

GST_START_TEST(a_polygon_is_blurred_as_its_bounds_would_be) {
  const Picture in = Picture::noise("NV12", {90, 70}, 1);
  const Picture bounds = process("cudaredact zones=10,8,60,40", in);
  Pixels touched(in.size());
  touched.add_polygon({{10, 8}, {70, 20}, {30, 24}, {40, 48}});
  const Pixels wide = touched.widened(in);
  check_element(R"(cudaredact polygons="10,8 70,20 30,24 40,48")", in,
                mixture(in, bounds, [&](int c, int x, int y) {
                  return wide.has_any(pixels_under(in, c, x, y)) ? 1 : 0;
                }));
}
GST_END_TEST;

GST_START_TEST(a_feather_fades_with_distance_on_the_side_that_shows) {
  constexpr int kFeather = 6;
  for (const char* format : {"GRAY8", "NV12", "BGRx", "YUY2", "P010_10LE"}) {
    const Picture in = Picture::noise(format, {80, 60}, 2);
    Pixels region(in.size());
    region.add_box({20, 14, 31, 29}, true);
    region.add_box({50, 30, 40, 21}, true);
    region = region.widened(in);
    for (const char* style : {"fill", "gaussian"}) {
      const std::string element = concat("cudablur sigma=5 strength=0 style=", style);
      const Picture everywhere = process(element + " area=frame", in);
      for (const bool background : {false, true}) {
        const Pixels hidden = background ? region.inverted() : region;
        Reference reference = mixture(in, everywhere, [&](int c, int x, int y) {
          return 1 - hidden.distance(pixels_under(in, c, x, y), kFeather + 1) / (kFeather + 1);
        });
        reference.tolerance = 1.5;  // a region and a whole frame may round a blur apart
        check_element(concat(element, " shape=ellipse zones=\"20,14,31,29;50,30,40,21\" feather=",
                             kFeather, background ? " area=background" : ""),
                      in, reference);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_wide_feather_follows_the_nearest_box_of_a_crowd) {
  constexpr int kFeather = 90;
  const Picture in = Picture::noise("NV12", {420, 230}, 4);
  const Picture everywhere = process("cudablur style=fill area=frame", in);
  Dice dice(5);
  for (const size_t count : {3, 12, 150}) {
    std::vector<Rect> boxes(count);
    std::string zones;
    for (Rect& box : boxes) {
      box = {2 * dice.below(205), 2 * dice.below(110), 2 + 2 * dice.below(5), 4};
      zones += concat(box.x, ',', box.y, ',', box.width, ',', box.height, ';');
    }
    check_element(concat(kFill, " feather=", kFeather, " zones=\"", zones, '"'), in,
                  mixture(in, everywhere, [&](int c, int x, int y) {
                    double least = kFeather + 1;
                    for (const Rect& box : boxes) {
                      const Rect shared = box.intersection(pixels_under(in, c, x, y));
                      least = min(least,
                                  std::hypot(max(1 - shared.width, 0), max(1 - shared.height, 0)));
                    }
                    return 1 - least / (kFeather + 1);
                  }));
  }
}
GST_END_TEST;

GST_START_TEST(where_feathered_ellipses_overlap_the_larger_sigma_wins) {
  unsigned seed = 0;
  for (const char* format : {"NV12", "RGBx", "YUY2", "I420"}) {
    const bool interlaced = std::string_view(format) == "I420";
    const Route route{.in_fields = interlaced ? "interlace-mode=interleaved" : ""};
    const Picture in = Picture::noise(format, {132, 72}, 3);
    for (const int feather : {0, 3, 8}) {
      Dice dice(++seed);
      Pixels hidden(in.size());
      Picture blurs = in;
      std::string zones;
      // From the weakest to the strongest. Some reach beyond the frame.
      for (const int sigma : {3, 4, 6, 9, 13}) {
        const Rect box{dice.below(140) - 24, dice.below(70) - 10, 4 * sigma + dice.below(40),
                       4 * sigma};
        zones += concat(box.x, ',', box.y, ',', box.width, ',', box.height, ';');
        hidden.add_box(box, true);
        Pixels own(in.size());
        own.add_box(box, true);
        const Picture everywhere = process(concat("cudablur sigma=", sigma), in, route);
        const Size block{1 << in.x_shift(1), (interlaced ? 2 : 1) << in.y_shift(1)};
        const Size margin{round_up(feather, block.width), round_up(feather, block.height)};
        for_each_sample(in, [&](int c, int x, int y) {
          if (own.has_any(pixels_under(in, c, x, y).widened_to(block).grown(margin)))
            blurs.set(c, x, y, everywhere.at(c, x, y));
        });
      }
      hidden = hidden.widened(in, interlaced);
      Reference reference = mixture(in, blurs, [&](int c, int x, int y) {
        return 1 - hidden.distance(pixels_under(in, c, x, y), feather + 1) / (feather + 1);
      });
      reference.tolerance = 1.5;  // a region and a whole frame may round a blur apart
      const std::string element =
          concat("cudaredact sigma=2 shape=ellipse feather=", feather, " zones=\"", zones, '"');
      in_context(element, [&] { check_element(element, in, reference, route); });
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_crowd_of_ellipses_is_feathered_in_a_full_size_frame) {
  constexpr int kFeather = 8;
  const Picture in = Picture::noise("NV12", {1920, 1080}, 5);
  const Picture everywhere = process("cudablur style=fill area=frame", in);
  Dice dice(6);
  Pixels region(in.size());
  std::string zones;
  for (int i = 0; i < 300; ++i) {
    const Rect box{dice.below(2000) - 80, dice.below(1160) - 80, 81 + dice.below(40), 90};
    zones += concat(box.x, ',', box.y, ',', box.width, ',', box.height, ';');
    region.add_box(box, true);
  }
  region = region.widened(in);
  for (const bool background : {false, true}) {
    const Pixels hidden = background ? region.inverted() : region;
    const Picture out = process(concat(kFill, " shape=ellipse feather=", kFeather, " zones=\"",
                                       zones, '"', background ? " area=background" : ""),
                                in);
    const auto share = [&](int c, int x, int y) {
      return 1 - hidden.distance(pixels_under(in, c, x, y), kFeather + 1) / (kFeather + 1);
    };
    check_matches(out, mixture(in, everywhere, share), 97);
  }
}
GST_END_TEST;

GST_START_TEST(alpha_is_how_much_of_a_pixel_is_region) {
  for (const char* format : all_formats()) {
    const Picture in = Picture::noise(format, {50, 34}, 3);
    if (!in.has_alpha()) continue;
    const Picture opaque = Picture::painted(format, in.size(), [&](int c, int x, int y) {
      return c == kAlpha ? in.peak(c) : in.at(c, x, y);
    });
    for (const char* style : {"gaussian", "pixelate", "fill"}) {
      const std::string element = concat("cudablur alpha-mode=independent sigma=6 style=", style);
      const Picture everywhere = process(element + " area=frame", opaque);
      for (const bool background : {false, true}) {
        const auto share = [&](int c, int x, int y) {
          const Rect under = pixels_under(in, c, x, y);
          double most = 0;
          for (int i = 0; i < under.width * under.height; ++i) {
            const double alpha =
                1.0 * in.at(kAlpha, under.x + i % 2, under.y + i / 2) / in.peak(kAlpha);
            most = max(most, background ? 1 - alpha : alpha);
          }
          return most;
        };
        check_element(concat("cudablur mask=alpha sigma=6 style=", style,
                             background ? " area=background" : ""),
                      in, mixture(opaque, everywhere, share));
      }
    }
  }
  check_contains(Rig("cudaredact mask=alpha").refusal(Picture("NV12", {16, 16})), "NV12 has none");
}
GST_END_TEST;

GST_START_TEST(alpha_joins_other_regions_and_is_feathered) {
  const Picture in = Picture::painted("RGBA", {16, 1}, [](int c, int x, int) {
    return c != kAlpha ? 200 : x >= 3 && x < 8 ? 255 : 0;
  });
  const auto row = [&](const char* settings) {
    return process(concat("cudablur mask=alpha style=fill zones=13,0,2,1 ", settings), in)
        .row(0, 0);
  };
  check_near(row("feather=1"), {200, 200, 100, 0, 0, 0, 0, 0, 100, 200, 200, 200, 100, 0, 0, 100});
  check_near(row("area=background"),
             {0, 0, 0, 200, 200, 200, 200, 200, 0, 0, 0, 0, 0, 200, 200, 0});
  check_near(row("area=background feather=1"),
             {0, 0, 0, 100, 200, 200, 200, 100, 0, 0, 0, 0, 0, 100, 100, 0});
}
GST_END_TEST;

GST_START_TEST(beyond_64_regions_a_sigma_rises_by_half_at_most) {
  // What a blur leaves of a wave tells its sigma.
  constexpr double kPerPixel = 2 * std::numbers::pi / 40;
  const Picture in = Picture::painted("GRAY16_LE", {640, 200}, [](int, int x, int) {
    return static_cast<int>(32768 + 30000 * std::cos(kPerPixel * x));
  });
  for (const int count : {64, 300}) {
    Rig rig("cudablur area=regions margin=0 strength=0.25");
    BufferPtr buffer = rig.buffer_for(in);
    Dice dice(count);
    std::vector<Rect> boxes;
    while (std::cmp_less(boxes.size(), count)) {
      const int side = 16 + dice.below(40);
      add_box(buffer, boxes.emplace_back(Rect{dice.below(600), dice.below(160), side, side}));
    }
    const Picture out = rig.read(rig.process(std::move(buffer)));
    for (int y = 0; y < 200; ++y) {
      for (int x = 80; x <= 560; x += 40) {
        double wanted = 0;
        for (const Rect& box : boxes)
          wanted = max(wanted, box.contains(x, y) ? box.width / 4.0 : 0);
        const double left = max(out.at(0, x, y) - 32768, 1) / 30000.0;
        const double sigma = std::sqrt(-2 * std::log(left)) / kPerPixel;
        check(wanted == 0 ? out.at(0, x, y) == in.at(0, x, y)
                          : sigma > wanted * 0.99 && sigma < wanted * (count > 64 ? 1.51 : 1.01),
              "at ", x, ',', y, " sigma is ", sigma, " for ", wanted, ", of ", count);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_held_box_leaves_exactly_its_trail) {
  constexpr int kHold = 40;
  const Picture in = grey({160, 120});
  Dice dice(6);
  Rig rig(concat("cudaredact style=fill margin=0 hold=", kHold));
  std::vector<Rect> held;
  for (int frame = 0; frame < 150; ++frame) {
    // It goes round, and out of the frame, and shakes.
    const Rect box{60 + static_cast<int>(70 * std::cos(frame / 20.0)) + dice.below(4),
                   45 + static_cast<int>(55 * std::sin(frame / 20.0)) + dice.below(4),
                   30 + dice.below(12), 24 + dice.below(12)};
    held.push_back(box);
    if (held.size() > kHold + 1) held.erase(held.begin());
    BufferPtr buffer = rig.buffer_for(in);
    add_box(buffer, box);
    in_context(concat("frame ", frame), [&] {
      check_black_in(rig.read(rig.process(std::move(buffer))), pixels_of(in.size(), held));
    });
  }
}
GST_END_TEST;

GST_START_TEST(ten_thousand_overlapping_boxes_are_all_hidden) {
  const Picture in = grey({960, 540});
  for (const bool ellipses : {false, true}) {
    Rig rig(concat(kFill, ellipses ? " shape=ellipse" : ""));
    BufferPtr buffer = rig.buffer_for(in);
    for (int i = 0; i < 10000; ++i) add_box(buffer, {100 + i % 100, 50 + i / 100, 400, 300});
    // Together they are the first, swept over a square.
    Pixels all(in.size());
    all.add([&](int x, int y) {
      const double across = (x - clamp(x - 300, 0, 99) + 0.5 - 300) / 200;
      const double down = (y - clamp(y - 200, 0, 99) + 0.5 - 200) / 150;
      return (ellipses ? std::hypot(across, down) : max(std::abs(across), std::abs(down))) <= 1;
    });
    check_black_in(rig.read(rig.process(std::move(buffer))), all);
  }
}
GST_END_TEST;

static Suite* redact_shapes_suite() {
  Suite* s = suite_create("redact_shapes");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, seeded_fills_leave_nothing_inside_and_change_nothing_outside);
  tcase_add_test(tc, a_polygon_covers_every_pixel_that_it_touches);
  tcase_add_test(tc, a_polygon_is_blurred_as_its_bounds_would_be);
  tcase_add_test(tc, a_feather_fades_with_distance_on_the_side_that_shows);
  tcase_add_test(tc, a_wide_feather_follows_the_nearest_box_of_a_crowd);
  tcase_add_test(tc, where_feathered_ellipses_overlap_the_larger_sigma_wins);
  tcase_add_test(tc, a_crowd_of_ellipses_is_feathered_in_a_full_size_frame);
  tcase_add_test(tc, alpha_is_how_much_of_a_pixel_is_region);
  tcase_add_test(tc, alpha_joins_other_regions_and_is_feathered);
  tcase_add_test(tc, beyond_64_regions_a_sigma_rises_by_half_at_most);
  tcase_add_test(tc, a_held_box_leaves_exactly_its_trail);
  tcase_add_test(tc, ten_thousand_overlapping_boxes_are_all_hidden);
  return s;
}

CUDAFX_CHECK_SUITE(redact_shapes);

}  // namespace cudafx::test
