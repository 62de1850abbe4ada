#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr Size kSize{96, 64};

// Dark and grey, with bright and coloured objects of noise that no seam would choose to cross.
Picture with_objects(const char* format, const std::vector<Rect>& objects) {
  const Picture noise = Picture::noise(format, kSize, 1);
  return Picture::painted(format, kSize, [&](int c, int x, int y) {
    const Rect under{x << noise.x_shift(c), y << noise.y_shift(c), 1 << noise.x_shift(c),
                     1 << noise.y_shift(c)};
    for (const Rect& object : objects) {
      if (object.meets(under)) return 150 + noise.at(c, x, y) % 100;
    }
    return noise.at(c, x, y) % 20;
  });
}

int bright_samples(const Picture& picture) {
  int count = 0;
  for (int c = 0; c < picture.components(); ++c) {
    for (int y = 0; y < picture.size_of(c).height; ++y) {
      for (const int sample : picture.row(c, y)) count += sample >= 20 ? 1 : 0;
    }
  }
  return count;
}

std::string text_of(const std::vector<Rect>& zones) {
  std::string text;
  for (const auto& [x, y, width, height] : zones)
    text += concat(x, ',', y, ',', width, ',', height, ';');
  return '"' + text + '"';
}

}  // namespace

GST_START_TEST(an_object_is_wholly_gone_at_any_size_in_both_modes) {
  const std::vector<std::vector<Rect>> scenes{{{31, 21, 14, 17}},
                                              {{2, 5, 9, 20}, {80, 26, 16, 9}, {40, 15, 11, 30}},
                                              {{10, 9, 70, 12}},
                                              {{0, 41, 96, 9}}};
  for (const std::vector<Rect>& objects : scenes) {
    for (const char* format : {"RGB", "NV12", "YUY2"}) {
      for (const Size size : {kSize, Size{60, 64}, {90, 64}, {120, 50}, {96, 70}}) {
        for (const char* mode : {"exact", "live"}) {
          const std::string description =
              concat("cudaseamcarve width=", size.width, " height=", size.height, " mode=", mode,
                     " remove-zones=", text_of(objects));
          in_context(concat(description, ' ', format), [&] {
            const Picture in = with_objects(format, objects);
            Rig rig(description);
            for (int frame = 0; frame < 2; ++frame) {
              const Picture out = rig.process(in);
              check_equal(out.size(), size);
              check_equal(bright_samples(out), 0);
            }
            check_equal(rig.messages().take(GST_MESSAGE_WARNING), {});
          });
        }
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(removal_takes_the_object_and_as_few_other_pixels_as_it_can) {
  const Picture in = Picture::noise("GRAY8", kSize, 2);
  const Picture out = process("cudaseamcarve width=86 mode=exact remove-zones=30,20,10,8", in);
  for (int y = 20; y < 28; ++y) {
    std::vector<int> expected = in.row(0, y);
    expected.erase(expected.begin() + 30, expected.begin() + 40);
    check_equal(out.row(0, y), expected);
  }
}
GST_END_TEST;

GST_START_TEST(both_back_ends_remove_alike) {
  for (const char* settings :
       {"mode=exact width=70", "energy=forward", "width=110 zones=0,30,20,20"}) {
    const std::string description =
        concat("cudaseamcarve remove-zones=\"31,21,14,17;60,5,9,30\" ", settings);
    Rig rig(description);
    const ObjectPtr<GstElement> cpu = parse_launch(description + " backend=cpu");
    const std::unique_ptr<GstHarness, gst::Releaser<gst_harness_teardown>> other(
        gst_harness_new_with_element(cpu.get(), "sink", "src"));
    gst_harness_set_src_caps_str(other.get(), Picture("NV12", kSize).caps().c_str());
    for (int frame = 0; frame < 3; ++frame) {
      const Picture in = Picture::noise("NV12", kSize, frame / 2);
      const BufferPtr out(gst_harness_push_and_pull(
          other.get(), gst_buffer_new_memdup(in.bytes(), in.info().size)));
      check(rig.process(in) ==
                Picture::read(out.get(), CapsPtr(gst_pad_get_current_caps(other->sinkpad)).get()),
            "they differ with ", settings);
    }
  }
}
GST_END_TEST;

GST_START_TEST(boxes_are_removed_by_label_and_protection_wins) {
  constexpr Rect kBox{30, 20, 12, 10};
  const Picture in = with_objects("GRAY8", {kBox});
  const auto left_with = [&](const char* settings) {
    Rig rig(concat("cudaseamcarve ", settings));
    BufferPtr buffer = rig.buffer_for(in);
    add_box(buffer, kBox, "Bin");
    const BufferPtr out = rig.process(std::move(buffer));
    const int left = bright_samples(rig.read(out));
    check_equal(boxes_of(out).size(), left > 0 ? 1 : 0);
    return left;
  };
  check_equal(left_with("remove-labels=bin"), 0);
  check_equal(left_with("remove-labels=bin labels=all"), 0);
  check_equal(left_with("remove-labels=bin labels=bin"), 120);
  check_equal(left_with("remove-labels=cat"), 120);
  check_equal(left_with("remove-zones=30,20,12,10"), 120);
  check_equal(left_with("remove-labels=bin width=80 zones=38,0,20,64"), 40);
}
GST_END_TEST;

GST_START_TEST(a_frame_without_the_object_is_as_it_was) {
  const Picture in = Picture::noise("GRAY8", kSize, 3);
  Rig rig("cudaseamcarve remove-labels=face");
  BufferPtr buffer = rig.buffer_for(in);
  add_box(buffer, {0, 0, 30, 64});
  check(rig.read(rig.process(std::move(buffer))) != in, "nothing was removed");
  check_equal(rig.source_of(0, 5), "30,5");
  check(rig.process(in) == in, "the frame changed");
  check_equal(rig.source_of(0, 5), "0,5");
}
GST_END_TEST;

GST_START_TEST(an_object_that_cannot_go_draws_one_warning) {
  for (const char* settings :
       {"remove-zones=0,0,100%,100%", "remove-zones=9,9,9,9 zones=0,0,30,30"}) {
    Rig rig(concat("cudaseamcarve ", settings));
    for (int frame = 0; frame < 2; ++frame) rig.process(Picture::noise("NV12", kSize, 4));
    const std::vector<std::string> warnings = rig.messages().take(GST_MESSAGE_WARNING);
    check_equal(warnings.size(), 1);
    check_contains(warnings[0], "can't be wholly removed");
  }
}
GST_END_TEST;

static Suite* seamcarve_removal_suite() {
  Suite* s = suite_create("seamcarve_removal");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, an_object_is_wholly_gone_at_any_size_in_both_modes);
  tcase_add_test(tc, removal_takes_the_object_and_as_few_other_pixels_as_it_can);
  tcase_add_test(tc, boxes_are_removed_by_label_and_protection_wins);
  tcase_add_test(tc, a_frame_without_the_object_is_as_it_was);
  tcase_add_test(tc, an_object_that_cannot_go_draws_one_warning);
  if (on_gpu()) {
    tcase_add_test(tc, both_back_ends_remove_alike);
  }
  return s;
}

CUDAFX_CHECK_SUITE(seamcarve_removal);

}  // namespace cudafx::test
