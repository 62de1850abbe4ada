#include <algorithm>
#include <cmath>
#include <map>

#include "support/rig.h"

namespace cudafx::test {
namespace {

struct Hidden {
  Rect box;
  double sigma;
};

// Whether any pixel that shares chroma with this sample is in the region.
bool covers(const Picture& in, const Rect& box, bool ellipse, int c, int x, int y) {
  const int chroma = in.components() > 1 ? 1 : 0;
  const Size block{1 << in.x_shift(chroma), 1 << in.y_shift(chroma)};
  const Rect pixels{(x << in.x_shift(c)) / block.width * block.width,
                    (y << in.y_shift(c)) / block.height * block.height, block.width, block.height};
  const Rect inside = pixels.intersection(box);
  if (inside.intersection(Rect::of(in.size())).empty()) return false;
  for (int py = inside.y; py < inside.bottom(); ++py) {
    for (int px = inside.x; px < inside.right(); ++px) {
      const double reach = std::hypot((px + 0.5 - box.x) * 2 / box.width - 1,
                                      (py + 0.5 - box.y) * 2 / box.height - 1);
      if (!ellipse || reach <= 1 + 1e-12) return true;
    }
  }
  return false;
}

// Inside, the whole frame's blur at the strongest sigma there; outside, the input exactly.
void check_redacted(const Picture& out, const Picture& in, const std::vector<Hidden>& regions,
                    bool ellipse = false) {
  std::map<double, Reference> references{{0, exactly(in)}};
  for (const Hidden& region : regions) {
    if (!references.contains(region.sigma))
      references.emplace(region.sigma, blurred(in, region.sigma));
  }
  for (int c = 0; c < in.components(); ++c) {
    for (int y = 0; y < in.size_of(c).height; ++y) {
      std::map<double, std::vector<double>> rows;
      for (int x = 0; x < in.size_of(c).width; ++x) {
        double sigma = 0;
        for (const Hidden& region : regions) {
          if (covers(in, region.box, ellipse, c, x, y)) sigma = max(sigma, region.sigma);
        }
        const Reference& reference = references.at(sigma);
        if (!rows.contains(sigma)) rows[sigma] = reference.row(c, y);
        if (std::abs(out.at(c, x, y) - rows[sigma][x]) <= reference.tolerance) continue;
        check(false, in.format(), " component ", c, " at ", x, ',', y, " is ", out.at(c, x, y),
              ", expected ", rows[sigma][x], " at sigma ", sigma);
      }
    }
  }
}

Picture checker(const std::string& format, Size size, int side) {
  const int peak = Picture(format, {1, 1}).peak();
  return Picture::painted(format, size, [&](int c, int x, int y) {
    return c == kAlpha || (x / side + y / side) % 2 == 0 ? peak : 0;
  });
}

}  // namespace

GST_START_TEST(zones_in_every_format_in_place_and_not) {
  const std::vector<Hidden> regions{{{-9, -5, 30, 20}, 4},
                                    {{15, 9, 51, 40}, 8},
                                    {{41, 31, 9, 7}, 2},
                                    {{81, 43, 90, 90}, 18},
                                    {{3, 51, 1, 1}, 2}};
  for (const char* format : all_formats()) {
    const Picture in = checker(format, {101, 61}, 7);
    for (const bool ellipse : {false, true}) {
      Rig rig(concat("cudablur strength=0.2 zones=\"-9,-5,30,20; 15, 9, 51, "
                     "40;41,31,9,7;81,43,90,90;3,51,1,1\" shape=",
                     ellipse ? "ellipse" : "rectangle"),
              {.padding = ellipse ? Padding::Awkward : Padding::Aligned});
      const BufferPtr shared = rig.buffer_for(in);
      const Picture copied = rig.read(rig.process(gst::share(shared.get())));
      check(rig.read(shared) == in, "a shared buffer was written to");
      check_redacted(copied, in, regions, ellipse);
      check(rig.process(in) == copied, "in place, the result differs");
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_spare_luma_of_packed_422_shows_nothing) {
  Picture in = Picture::flat("YUY2", {41, 8}, {50, 128, 128, 0});
  constexpr int kSpare = 2 * 41;
  in.bytes()[kSpare] = 235;
  for (const char* style : {"gaussian", "pixelate", "fill"}) {
    Rig rig(concat("cudablur zones=30,0,11,8 style=", style));
    const BufferPtr out = rig.process(rig.buffer_for(in));
    std::array<uint8_t, 3> row_end{};
    gst_buffer_extract(out.get(), kSpare - 2, row_end.data(), row_end.size());
    check(row_end[2] == row_end[0], style, " left ", int{row_end[2]});
  }
}
GST_END_TEST;

GST_START_TEST(a_writable_buffer_is_redacted_in_place_and_one_without_regions_passes) {
  const Picture in = Picture::noise("NV12", {64, 48}, 1);
  Rig rig("cudablur area=regions");
  for (const bool with_box : {false, true, false}) {
    BufferPtr buffer = rig.buffer_for(in);
    if (with_box) add_box(buffer, {8, 8, 20, 20});
    const GstBuffer* address = buffer.get();
    const BufferPtr out = rig.process(std::move(buffer));
    check(out.get() == address, "the frame was copied");
    check_equal(rig.read(out) == in, !with_box);
  }
}
GST_END_TEST;

GST_START_TEST(memory_that_another_buffer_shares_is_not_written) {
  const Picture in = Picture::noise("RGBA", {32, 32}, 2);
  Rig rig("cudablur zones=0,0,20,20");
  const BufferPtr original = rig.buffer_for(in);
  check(rig.read(rig.process(BufferPtr(gst_buffer_copy(original.get())))) != in,
        "nothing was hidden");
  check(rig.read(original) == in, "shared memory was written to");
}
GST_END_TEST;

GST_START_TEST(the_default_strength_leaves_nothing_to_recognise) {
  const Picture in = checker("GRAY8", {640, 640}, 16);
  const Picture out = process("cudablur zones=120,120,400,400", in);
  for (int y = 0; y < 640; ++y) {
    for (int x = 0; x < 640; ++x) {
      const bool inside = x >= 120 && x < 520 && y >= 120 && y < 520;
      check(inside ? std::abs(out.at(0, x, y) - 128) <= 8 : out.at(0, x, y) == in.at(0, x, y),
            "wrong at ", x, ',', y);
    }
  }
}
GST_END_TEST;

GST_START_TEST(boxes_go_by_label_and_grow_by_the_margin) {
  const Picture in = checker("I420", {120, 80}, 5);
  Rig rig("cudablur labels=\"face, plate\" margin=0.25");
  BufferPtr buffer = rig.buffer_for(in);
  add_box(buffer, {20, 20, 40, 32}, "face");
  add_box(buffer, {90, 10, 20, 20}, "dog");
  add_box(buffer, {-4, 68, 16, 16}, "plate");
  add_box(buffer, {100, 60, 0, 9}, "face");
  add_box(buffer, {500, 500, 10, 10}, "face");
  add_box(buffer, {G_MAXINT, G_MAXINT, G_MAXINT, 10}, "face");
  const BufferPtr out = rig.process(std::move(buffer));
  check_redacted(rig.read(out), in, {{{10, 12, 60, 48}, 3.84}, {{-8, 64, 24, 24}, 2}});
  check_equal(boxes_of(out).size(), 6);
}
GST_END_TEST;

GST_START_TEST(hold_covers_a_detectors_misses_until_a_flush) {
  const Picture in = Picture::noise("RGBx", {48, 48}, 3);
  Rig rig("cudablur area=regions hold=2");
  std::string hidden;
  for (const char step : std::string("b...b.f.")) {
    if (step == 'f') rig.flush();
    BufferPtr buffer = rig.buffer_for(in);
    if (step == 'b') add_box(buffer, {8, 8, 20, 20});
    hidden += rig.read(rig.process(std::move(buffer))) == in ? '-' : 'H';
  }
  check_equal(hidden, "HHH-HH--");
}
GST_END_TEST;

GST_START_TEST(a_thousand_boxes) {
  const Picture in = checker("NV12", {400, 250}, 3);
  Rig rig("cudablur area=regions margin=0 strength=0.25");
  BufferPtr buffer = rig.buffer_for(in);
  std::vector<Hidden> regions;
  for (int i = 0; i < 1000; ++i) {
    const int side = 8 + 6 * (i % 3 / 2);  // too far apart for one sigma to serve both
    regions.push_back({{i % 40 * 10, i / 40 * 10, side, side}, side / 4.0});
    add_box(buffer, regions.back().box);
  }
  check_redacted(rig.read(rig.process(std::move(buffer))), in, regions);
}
GST_END_TEST;

GST_START_TEST(regions_too_large_for_one_batch_read_the_original) {
  const Picture in = checker("RGBA", {520, 300}, 9);
  check_redacted(process("cudablur strength=0 zones=\"0,0,520,160;10,150,500,150\"", in), in,
                 {{{0, 0, 520, 160}, 2}, {{10, 150, 500, 150}, 2}});
}
GST_END_TEST;

GST_START_TEST(pixelation_is_the_mean_of_each_cell) {
  for (const char* format : all_formats()) {
    const Picture in = Picture::noise(format, {70, 50}, 4);
    const Picture out = process("cudablur style=pixelate sigma=4 zones=10,6,44,36", in);
    const Picture zone = in.crop({10, 6, 44, 36});
    const Picture cells = Picture::painted(format, in.size(), [&](int c, int x, int y) {
      const int sx = in.x_shift(c);
      const int sy = in.y_shift(c);
      if (!covers(in, {10, 6, 44, 36}, false, c, x, y)) return in.at(c, x, y);
      const Rect cell = Rect{((x << sx) - 10) / 8 * 8, ((y << sy) - 6) / 8 * 8, 8, 8}.intersection(
          Rect::of(zone.size()));
      return static_cast<int>(std::lround(shrunk(zone.crop(cell), {1, 1}, 0).row(c, 0)[0]));
    });
    Reference reference = exactly(cells);
    reference.tolerance = 1;
    check_matches(out, reference);
  }
}
GST_END_TEST;

GST_START_TEST(fill_overwrites_with_the_streams_colorimetry) {
  const auto filled = [](const char* format, const char* colour, const char* fields) {
    const Picture out = process(concat("cudablur style=fill zones=3,3,6,6 fill-color=", colour),
                                Picture::noise(format, {16, 16}, 5), {.in_fields = fields});
    std::vector<int> samples(out.components());
    for (int c = 0; c < out.components(); ++c)
      samples[c] = out.at(c, 7 >> out.x_shift(c), 7 >> out.y_shift(c));
    return samples;
  };
  for (const char* format : {"NV12", "NV21", "YV12", "YUY2", "UYVY"}) {
    check_equal(filled(format, "0xFFFF0000", "colorimetry=bt709"), {63, 102, 240});
  }
  check_equal(filled("I420", "0xFF00FF00", "colorimetry=bt601"), {145, 54, 34});
  check_equal(filled("P010_10LE", "0xFF000000", ""), {64, 512, 512});
  check_equal(filled("ABGR", "0x80102030", ""), {0x10, 0x20, 0x30, 0x80});
  check_equal(filled("GRAY16_LE", "0xFFFFFFFF", ""), {65535});
}
GST_END_TEST;

GST_START_TEST(background_changes_all_but_the_regions) {
  for (const char* format : {"NV12", "BGRA", "YUY2"}) {
    const Picture in = checker(format, {90, 60}, 4);
    for (const char* style : {"gaussian", "pixelate", "fill"}) {
      const std::string element = concat("cudablur sigma=5 shape=ellipse style=", style);
      const Picture everywhere = process(element + " area=frame zones=1,1,9,9", in);
      check(everywhere != in, "the frame is unchanged");
      const Picture expected = Picture::painted(format, in.size(), [&](int c, int x, int y) {
        return (covers(in, {21, 11, 40, 33}, true, c, x, y) ? in : everywhere).at(c, x, y);
      });
      check_element(element + " area=background zones=21,11,40,33", in, exactly(expected));
    }
  }
}
GST_END_TEST;

GST_START_TEST(interlaced_regions_show_the_blur_of_their_field) {
  const Picture in = Picture::noise("NV12", {64, 48}, 6);
  const Picture out = process("cudablur sigma=4 zones=10,10,30,20", in,
                              {.in_fields = "interlace-mode=interleaved"});
  for (const int parity : {0, 1}) {
    const Picture field = in.field(parity);
    const Reference whole = blurred(field, 4, 0, true, 0.5);
    check_matches(out.field(parity), {[&](int c, int y) {
                    std::vector<double> row = whole.row(c, y);
                    for (int x = 0; std::cmp_less(x, row.size()); ++x) {
                      if (!covers(field, {10, 4, 30, 12}, false, c, x, y))
                        row[x] = field.at(c, x, y);
                    }
                    return row;
                  }});
  }
}
GST_END_TEST;

GST_START_TEST(a_malformed_zone_stops_every_frame) {
  const Picture in = Picture::noise("RGBA", {16, 16}, 7);
  for (const char* zones :
       {"1,2,3", "1,2,3,4,5", "a,2,3,4", "1,2,3,4;;1,2,3,4", "0x10,2,3,4", "1.5,2,3,4", "1,2,0,4",
        "1,2,3,-4", "1,2,3,99999999999", "<1,2,3,4>", ";", "1 2,3,4,5"}) {
    Rig rig("cudablur zones=1,1,8,8");
    rig.process(in);
    rig.set("zones", zones);
    for (int frame = 0; frame < 2; ++frame)
      in_context(zones, [&] { check_contains(rig.refusal(in), "zone"); });
  }
}
GST_END_TEST;

GST_START_TEST(it_counts_the_frames_that_it_hides_and_the_zones_that_miss) {
  Rig rig("cudaredact");
  const Picture in = Picture::noise("NV12", {64, 48}, 1);
  const auto counts_after = [&](const char* zones) {
    g_object_set(rig.element(), "zones", zones, nullptr);
    check_equal(rig.push(rig.buffer_for(in)), GST_FLOW_OK);
    return concat(property_of(rig.element(), "frames-hidden"), ' ',
                  property_of(rig.element(), "zones-off-frame"));
  };
  check_equal(counts_after(""), "0 0");
  check_equal(counts_after("4,4,8,8"), "1 0");
  check_equal(counts_after("64,0,8,8; 0,48,8,8"), "1 2");
  check_equal(counts_after("4,4,8,8"), "2 2");
  check_equal(rig.messages().take(GST_MESSAGE_WARNING).size(), 2);
}
GST_END_TEST;

GST_START_TEST(a_zone_off_the_frame_draws_one_warning) {
  const Picture in = Picture::noise("RGBA", {16, 16}, 8);
  Rig rig("cudablur zones=100,0,8,8");
  for (const char* sigma : {"2", "3", "4"}) {
    rig.set("sigma", sigma);
    check(rig.process(in) == in, "the frame changed");
  }
  const std::vector<std::string> warnings = rig.messages().take(GST_MESSAGE_WARNING);
  check_equal(warnings.size(), 1);
  check_contains(warnings[0], "100,0,8,8");
}
GST_END_TEST;

static Suite* redact_suite() {
  Suite* s = suite_create("redact");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, zones_in_every_format_in_place_and_not);
  tcase_add_test(tc, the_spare_luma_of_packed_422_shows_nothing);
  tcase_add_test(tc, a_writable_buffer_is_redacted_in_place_and_one_without_regions_passes);
  tcase_add_test(tc, memory_that_another_buffer_shares_is_not_written);
  tcase_add_test(tc, the_default_strength_leaves_nothing_to_recognise);
  tcase_add_test(tc, boxes_go_by_label_and_grow_by_the_margin);
  tcase_add_test(tc, hold_covers_a_detectors_misses_until_a_flush);
  tcase_add_test(tc, a_thousand_boxes);
  tcase_add_test(tc, regions_too_large_for_one_batch_read_the_original);
  tcase_add_test(tc, pixelation_is_the_mean_of_each_cell);
  tcase_add_test(tc, fill_overwrites_with_the_streams_colorimetry);
  tcase_add_test(tc, background_changes_all_but_the_regions);
  tcase_add_test(tc, interlaced_regions_show_the_blur_of_their_field);
  tcase_add_test(tc, a_malformed_zone_stops_every_frame);
  tcase_add_test(tc, it_counts_the_frames_that_it_hides_and_the_zones_that_miss);
  tcase_add_test(tc, a_zone_off_the_frame_draws_one_warning);
  return s;
}

CUDAFX_CHECK_SUITE(redact);

}  // namespace cudafx::test
