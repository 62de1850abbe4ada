// Zones and polygons as text: their syntax, their time ranges, and how they follow the frame's
// size.

#include "support/fills.h"
#include "support/rig.h"

namespace cudafx::test {

GST_START_TEST(polygons_and_sizes_are_read_as_people_type_them) {
  const Picture in = grey({40, 20});
  Rig rig(kFill);
  for (const char* square :
       {"10,5 30,5 30,15 10,15", " 10, 5  30 ,5\t30 , 15\r\n10,15 ; ", "10,5, 30,5, 30,15, 10,15",
        "10,5\n30,5\n30,15\n10,15\n", "10,5 20,5 30,5\n30,15 20,15 10,15;",
        "10.0,5 30,5 30,15 10,15 10,5", "25%,25% 75 %,5 30,75.0% 10,15"}) {
    rig.set("polygons", square);
    in_context(square,
               [&] { check_black_in(rig.process(in), pixels_of(in.size(), {{10, 5, 20, 10}})); });
  }
  for (const char* size : {"80x40", " 80 X 40 ", "80\u00D740"}) {
    rig.set("polygons", "20,10 60,10 60,30 20,30");
    rig.set("zone-size", size);
    check_black_in(rig.process(in), pixels_of(in.size(), {{10, 5, 20, 10}}));
  }
}
GST_END_TEST;

GST_START_TEST(a_line_break_separates_zones) {
  const Picture in = grey({40, 20});
  Rig rig(kFill);
  for (const char* zones : {"1,2,3,4\n10,5,20,10", "\uFEFF1,2,3,4\r\n\r\n10,5,20,10\r\n",
                            "1,2,3,4;\n10,5,\n20,10;\n"}) {
    rig.set("zones", zones);
    in_context(zones, [&] {
      check_black_in(rig.process(in), pixels_of(in.size(), {{1, 2, 3, 4}, {10, 5, 20, 10}}));
    });
  }
}
GST_END_TEST;

GST_START_TEST(a_zone_counts_on_every_frame_that_overlaps_its_time_range) {
  // The stream is a minute in, though its timestamps start at 0.
  const auto hidden_frames = [](const char* property, const char* value, const char* more = "") {
    Rig rig(concat(kFill, ' ', more));
    rig.set(property, value);
    for (int frame = 0; frame < 8; ++frame) {
      BufferPtr buffer = rig.buffer_for(grey({16, 16}));
      GstSegment segment;
      gst_segment_init(&segment, GST_FORMAT_TIME);
      segment.time = 60 * GST_SECOND;
      if (frame == 0) gst_harness_push_event(rig.harness(), gst_event_new_segment(&segment));
      rig.push(std::move(buffer));
    }
    gst_harness_push_event(rig.harness(), gst_event_new_eos());
    std::string hidden;
    while (rig.outputs_waiting() > 0) hidden += rig.read(rig.pull()).at(0, 6, 2) == 0 ? 'H' : '-';
    return hidden;
  };
  check_equal(hidden_frames("zones", "1,1,8,8@60.1-60.2"), "---HHH--");
  check_equal(hidden_frames("zones", "1,1,8,8 @ 60.09 - 60.21"), "--HHHHH-");
  check_equal(hidden_frames("zones", "1,1,8,8@1:00.2-", "look-ahead=3 hold=5"), "------HH");
  check_equal(hidden_frames("zones", "1,1,8,8@-0:01:00.05\n1,1,8,8@60.11-60.12"), "HH-H----");
  check_equal(hidden_frames("polygons", "1,1 9,1 9,9@60.1-60.2"), "---HHH--");
}
GST_END_TEST;

GST_START_TEST(a_time_range_counts_in_every_element_that_takes_zones) {
  const Picture in = Picture::noise("GRAY8", {96, 32}, 1);
  std::vector<std::string> elements{"cudareframe zones="};
#ifdef CUDAFX_HAVE_SEAMCARVE
  elements.insert(elements.end(), {"cudaseamcarve width=64 zones=", "cudaseamcarve remove-zones="});
#endif
  for (const std::string& element : elements) {
    const Picture always = process(element + "0,0,30,32", in);
    check(process(element + "0,0,30,32@-1", in) == always &&
              process(element + "0,0,30,32@1-", in) != always,
          element, " ignores the time");
  }
}
GST_END_TEST;

GST_START_TEST(what_is_malformed_is_quoted_and_stops_every_frame) {
  std::string too_many;
  for (int i = 0; i < 4097; ++i) too_many += concat(i, ',', i * i % 7, ' ');
  const std::vector<std::array<std::string, 3>> mistakes{
      {"polygons", "1,1 9,9", "\"1,1 9,9\" has fewer than three points"},
      {"polygons", "1,1 9,1 9", "\"9\" where a point belongs"},
      {"polygons", "1 1 9 1 9 9", "\"1\" where a point belongs"},
      {"polygons", "1,1 9,x 9,9", "\"x\""},
      {"polygons", "1,1 9,nan 9,9", "\"nan\""},
      {"polygons", "1,1 9,1 9,9;;", "fewer than three"},
      {"polygons", "1,1 1,1 5,5 9,9", "on one line"},
      {"polygons", "0.1,0.1 0.9,0.1 0.5,0.8", "percentages"},
      {"polygons", "1,1 9,1 9,9\n11,1 15,1 15,9", "end each polygon with a semicolon"},
      {"polygons", "1,1,9,1,9,9@1-2\r\n11,1,15,1,15,9\r\n", "end each polygon with a semicolon"},
      {"polygons", "60,5,20,25 150,75,20,25 150,75,80,5", "\"60,5,20,25\" where one point belongs"},
      {"polygons", "60,5,20,25 150,20 150,80", "\"60,5,20,25\" where one point belongs"},
      {"polygons", "1,1 9,1 9,9@", "no time range"},
      {"zones", "1,1,8,8@3", "\"1,1,8,8@3\" has no time range"},
      {"zones", "1,1,8,8@-", "no time range"},
      {"zones", "1,1,8,8@7-3", "doesn't end after it begins"},
      {"zones", "1,1,8,8@-0", "doesn't end after it begins"},
      {"zones", "1,1,8,8@1,5-3", "\"1,5\" where a time belongs"},
      {"zones", "1,1,8,8@1:75-", "\"1:75\" where a time belongs"},
      {"zones", "1,1,8,8@nan-", "\"nan\" where a time belongs"},
      {"zones", "1,1,8,8@1-3s", "\"3s\" where a time belongs"},
      {"zones", "1,1,8,8\n2,2,8", "\"2,2,8\" doesn't have four"},
      {"polygons", too_many, "4096 points in all"},
      {"zones", "10%%,0,5,5", "\"10%%\""},
      {"zones", "%,0,5,5", "\"%\""},
      {"zones", "0,0,12,5%,5", "\"0,0,12,5%,5\""},
      {"zones", "0,0,0%,5", "above 0"},
      {"zones", "0,0,inf%,5", "\"inf%\""},
      {"zone-size", "1920", "\"1920\""},
      {"zone-size", "1920x0", "\"1920x0\""},
      {"zone-size", "1920x1080p", "\"1920x1080p\""},
      {"zone-size", "99999x2", "1 to 16384"}};
  for (const auto& [property, value, message] : mistakes) {
    Rig rig("cudaredact zones=1,1,8,8");
    rig.process(grey({16, 16}));
    rig.set(property.c_str(), value);
    for (int frame = 0; frame < 2; ++frame) check_contains(rig.refusal(grey({16, 16})), message);
  }
}
GST_END_TEST;

GST_START_TEST(zones_follow_the_frame_size_and_round_outward) {
  Rig scaled(concat(kFill, " zones=30,15,31,30 zone-size=300x150"));
  Rig relative(concat(kFill, " zones=10%,5%,30%,12.5%"));
  for (const auto& [size, from_pixels, from_percentages] :
       {std::tuple{Size{300, 150}, Rect{30, 15, 31, 30}, Rect{30, 7, 90, 20}},
        {{100, 40}, {10, 4, 11, 8}, {10, 2, 30, 5}},
        {{64, 48}, {6, 4, 8, 11}, {6, 2, 20, 7}}}) {
    check_black_in(scaled.process(grey(size)), pixels_of(size, {from_pixels}));
    check_black_in(relative.process(grey(size)), pixels_of(size, {from_percentages}));
  }
  for (Rig* rig : {&scaled, &relative}) check_equal(rig->messages().take(GST_MESSAGE_WARNING), {});
}
GST_END_TEST;

GST_START_TEST(a_new_size_under_zones_in_pixels_warns_or_stops) {
  for (const char* zone : {" zones=4,4,8,8", R"( polygons="4,4 12,4 8,12")"}) {
    Rig blur(concat("cudablur", zone));
    for (const int width : {32, 64, 64}) blur.process(grey({width, 16}));
    const std::vector<std::string> warnings = blur.messages().take(GST_MESSAGE_WARNING);
    check_equal(warnings.size(), 1);
    check_contains(warnings[0], "zone-size=32x16");

    Rig redact(concat("cudaredact", zone));
    redact.process(grey({32, 16}));
    for (int frame = 0; frame < 2; ++frame)
      check_contains(redact.refusal(grey({64, 16})), "zone-size=32x16");
    redact.set("zone-size", "32x16");
    redact.process(grey({64, 16}));
  }
}
GST_END_TEST;

static Suite* redact_zones_suite() {
  Suite* s = suite_create("redact_zones");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, polygons_and_sizes_are_read_as_people_type_them);
  tcase_add_test(tc, a_line_break_separates_zones);
  tcase_add_test(tc, a_zone_counts_on_every_frame_that_overlaps_its_time_range);
  tcase_add_test(tc, a_time_range_counts_in_every_element_that_takes_zones);
  tcase_add_test(tc, what_is_malformed_is_quoted_and_stops_every_frame);
  tcase_add_test(tc, zones_follow_the_frame_size_and_round_outward);
  tcase_add_test(tc, a_new_size_under_zones_in_pixels_warns_or_stops);
  return s;
}

CUDAFX_CHECK_SUITE(redact_zones);

}  // namespace cudafx::test
