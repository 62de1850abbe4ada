#include "support/camera.h"
#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr Size kSize{640, 360};
constexpr Size kSmall{320, 180};

Window window_of(GstElement* element) {
  std::istringstream text(property_of(element, "window"));
  Window window;
  char comma = 0;
  text >> window.x >> comma >> window.y >> comma >> window.width >> comma >> window.height;
  return window;
}

// Notes the window of each frame as it goes out.
class Watcher {
 public:
  explicit Watcher(GstElement* element) {
    gst_pad_add_probe(
        GST_PAD(element->srcpads->data), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad* pad, GstPadProbeInfo*, gpointer course) {
          static_cast<Course*>(course)->places.push_back(window_of(GST_PAD_PARENT(pad)).x);
          return GST_PAD_PROBE_OK;
        },
        &course, nullptr);
  }

  Course course;
};

// Hills and ripples, another landscape for each `seed`, seen from `left` on.
Picture landscape(double left, int seed = 0, Size size = kSize) {
  std::vector<double> across(size.width);
  for (int x = 0; x < size.width; ++x) {
    const double at = x + left + 1000 * seed;
    across[x] = 35 * std::sin(at / 47) + 25 * std::sin(at / 13.3) + 10 * std::sin(at / 3.1);
  }
  std::vector<double> down(size.height);
  for (int y = 0; y < size.height; ++y) down[y] = std::sin(y / 19.0 + 2 * seed);
  return Picture::painted("GRAY8", size, [&](int, int x, int y) {
    return static_cast<int>(130 + across[x] * (0.7 + 0.3 * down[y]) + 25 * down[y]);
  });
}

Picture with_subject(Picture picture, const Rect& subject, bool is_striped = false) {
  const Rect inside = subject.intersection(Rect::of(picture.size()));
  for (int y = inside.y; y < inside.bottom(); ++y) {
    for (int x = inside.x; x < inside.right(); ++x)
      picture.set(0, x, y, is_striped && (x - subject.x) / 12 % 2 == 0 ? 250 : 10);
  }
  return picture;
}

// Maps the grays from `low` to `high` onto those from `darkest` to `brightest`.
Picture graded(const Picture& picture, int darkest, int brightest, int low = 35, int high = 225) {
  return Picture::painted("GRAY8", picture.size(), [&](int, int x, int y) {
    return darkest + (picture.at(0, x, y) - low) * (brightest - darkest) / (high - low);
  });
}

Picture with_noise(const Picture& picture, int most, int seed) {
  const Picture noise = Picture::noise("GRAY8", picture.size(), seed + 1);
  return Picture::painted("GRAY8", picture.size(), [&](int, int x, int y) {
    return clamp(picture.at(0, x, y) + noise.at(0, x, y) % (2 * most + 1) - most, 0, 255);
  });
}

Course film(const std::string& settings, int frames,
            const std::function<BufferPtr(Rig&, int)>& shoot) {
  Rig rig("cudareframe " + settings, {.downstream_has_pool = false});
  const Watcher watcher(rig.element());
  for (int frame = 0; frame < frames; ++frame)
    check_equal(rig.push(shoot(rig, frame)), GST_FLOW_OK);
  gst_harness_push_event(rig.harness(), gst_event_new_eos());
  check_equal(rig.outputs_waiting(), frames);
  return watcher.course;
}

BufferPtr with_box(BufferPtr buffer, const Rect& box) {
  add_box(buffer, box);
  return buffer;
}

// A negative `id` is none.
void add_tracked_box(const BufferPtr& buffer, const Rect& box, int id) {
  GstVideoRegionOfInterestMeta* region = add_box(buffer, box);
  if (id < 0) return;
  gst_video_region_of_interest_meta_add_param(
      region, gst_structure_new("object_id", "id", G_TYPE_INT, id, nullptr));
}

bool shows(double window, const Rect& subject, int length = 202) {
  return window <= subject.x && window + length >= subject.right();
}

}  // namespace

GST_START_TEST(the_size_follows_the_aspect_ratio_or_downstream) {
  struct Example {
    const char* settings;
    Size in;
    Route route;
    Size out;
    const char* window;
  };
  for (const auto& [settings, in, route, out, window] : std::vector<Example>{
           {"", kSize, {}, {202, 360}, "220,0,202,360"},
           {"aspect-ratio=1/1", kSize, {}, {360, 360}, "140,0,360,360"},
           {"aspect-ratio=16/9", {360, 640}, {}, {360, 202}, "0,220,360,202"},
           {"", kSize, {.out_fields = "height=1920"}, {1080, 1920}, "218,0,202.5,360"},
           {"", kSize, {.out_fields = "width=100,height=50"}, {100, 50}, "0,20,640,320"},
           {"", kSize, {.out_fields = "height=[2,180]"}, {102, 180}, "218,0,204,360"},
           {"", {720, 576}, {.in_fields = "pixel-aspect-ratio=64/45"}, {226, 576}, "248,0,226,576"},
           {"",
            {720, 576},
            {"pixel-aspect-ratio=64/45", "pixel-aspect-ratio=1/1"},
            {324, 576},
            "246,0,227.812,576"},
           {"",
            {1280, 360},
            {.in_fields = "multiview-mode=side-by-side"},
            {404, 360},
            "220,0,202,360"}}) {
    Rig rig(concat("cudareframe ", settings), route);
    in_context(concat(in, ' ', settings, ' ', route.out_fields), [&] {
      check_equal(rig.process(Picture("NV12", in)).size(), out);
      check_equal(property_of(rig.element(), "window"), window);
    });
  }
}
GST_END_TEST;

GST_START_TEST(an_input_that_has_the_shape_passes_through) {
  for (const Size size : {Size{202, 360}, {405, 720}, {1080, 1920}}) {
    Rig rig("cudareframe zones=0,0,9,9");
    BufferPtr buffer = rig.buffer_for(Picture("NV12", size));
    const GstBuffer* address = buffer.get();
    check(rig.process(std::move(buffer)).get() == address, size, " was copied");
  }
}
GST_END_TEST;

GST_START_TEST(the_picture_is_that_of_the_window_in_every_format) {
  for (const char* format : all_formats()) {
    const Picture in = Picture::noise(format, {160, 64}, 1, true);
    check_element("cudareframe aspect-ratio=1/2 zones=106,0,20,20", in,
                  exactly(in.crop({100, 0, 32, 64})));
  }
  // A ramp shows where a window lies, to a fraction of a pixel.
  const Picture ramp =
      Picture::painted("GRAY16_LE", kSize, [](int, int x, int) { return 100 * x; });
  Rig rig("cudareframe");
  int between_pixels = 0;
  for (int frame = 0; frame < 20; ++frame) {
    const Picture out =
        rig.read(rig.process(with_box(rig.buffer_for(ramp), {200 + 7 * frame, 0, 40, 40})));
    const double x = window_of(rig.element()).x;
    check(std::abs(out.at(0, 50, 9) - 100 * (x + 50)) <= 2, "the window is at ", x, ", but shows ",
          out.at(0, 50, 9));
    between_pixels += x != std::floor(x) ? 1 : 0;
  }
  check(between_pixels > 5, "it moves by whole pixels");
}
GST_END_TEST;

GST_START_TEST(boxes_come_out_on_their_subjects_and_navigation_goes_back) {
  Rig rig("cudareframe labels=face", {.out_fields = "width=404,height=720"});
  BufferPtr buffer = with_box(rig.buffer_for(Picture("NV12", kSize)), {481, 100, 40, 50});
  add_box(buffer, {0, 0, 300, 300}, "dog");
  check_equal(boxes_of(rig.process(std::move(buffer))), {"162,200,80,100"});
  check_equal(rig.source_of(202, 10), "501,5");
}
GST_END_TEST;

GST_START_TEST(zooming_out_shows_both_subjects_over_a_blurred_border) {
  const Picture in = with_subject(
      with_subject(Picture::flat("GRAY8", kSize, {200}), {0, 150, 64, 64}), {576, 150, 64, 64});
  Rig rig(R"(cudareframe overflow=zoom-out zones="0,150,64,64;576,150,64,64")");
  const Picture out = rig.process(in);
  check_equal(property_of(rig.element(), "window"), "0,0,640,360");
  check_near({out.at(0, 9, 180), out.at(0, 101, 180), out.at(0, 192, 180), out.at(0, 9, 9)},
             {10, 200, 10, 200});
}
GST_END_TEST;

GST_START_TEST(without_boxes_it_follows_what_moves) {
  const auto walker = [](int frame) { return Rect{580 * frame / 89, 120, 60, 160}; };
  struct Scene {
    const char* name;
    std::function<Picture(int)> background;
    bool is_striped;
  };
  const Picture still = landscape(0);
  for (const auto& [name, background, is_striped] : std::vector<Scene>{
           {"a still landscape", [&](int) { return Picture(still); }, false},
           {"a plain wall", [](int) { return Picture::flat("GRAY8", kSize, {120}); }, true},
           {"a wall whose exposure changes",
            [](int frame) {
              return Picture::painted("GRAY8", kSize, [&](int, int x, int) {
                return (220 - x / 5) * (100 - std::abs(frame % 20 - 10) * 5) / 100;
              });
            },
            true},
           {"a pan the other way", [](int frame) { return landscape(2.5 * frame); }, false}}) {
    const Course course = film("", 90, [&](Rig& rig, int frame) {
      return rig.buffer_for(with_subject(background(frame), walker(frame), is_striped));
    });
    int in_view = 0;
    for (int frame = 30; frame < 90; ++frame)
      in_view += shows(course.places[frame], walker(frame)) ? 1 : 0;
    show_figure("by motion, on ", name, ": in view ", in_view / 60.0);
    check(in_view >= 54, "on ", name, " it is in view in ", in_view, " frames of 60");
  }
}
GST_END_TEST;

GST_START_TEST(a_pan_of_the_camera_is_no_subject) {
  for (const double speed : {0.4, 0.7, -1.0, 1.5, 3.0, -8.0, 25.0}) {
    const Course course = film("", 16, [&](Rig& rig, int frame) {
      // A dark post stands in the landscape.
      const double left = speed * frame;
      const Picture land = landscape(left);
      return rig.buffer_for(Picture::painted("GRAY8", kSize, [&](int, int x, int y) {
        const double on_post = clamp(30.5 - std::abs(x + left - 530), 0.0, y > 120 ? 1.0 : 0.0);
        return static_cast<int>(std::lerp(land.at(0, x, y), 10, on_post));
      }));
    });
    check(course.travel() == 0, "at ", speed, " pixels a frame it moves by ", course.travel());
  }
}
GST_END_TEST;

GST_START_TEST(motion_counts_again_two_seconds_after_the_last_box) {
  const Picture still = landscape(0);
  const Course course = film("", 120, [&](Rig& rig, int frame) {
    BufferPtr buffer =
        rig.buffer_for(with_subject(still, {500 + std::abs(frame % 8 - 4) * 5, 120, 60, 160}));
    return frame < 5 ? with_box(std::move(buffer), {71, 0, 60, 60}) : std::move(buffer);
  });
  check_equal(course.places[63], 0);
  check(shows(course.places.back(), {500, 0, 80, 1}), "it is at ", course.places.back());
}
GST_END_TEST;

GST_START_TEST(it_jumps_at_a_cut) {
  const std::array shots{landscape(0), landscape(0, 1)};
  for (const int look_ahead : {0, 1, 8}) {
    const Course course = film(concat("look-ahead=", look_ahead), 20, [&](Rig& rig, int frame) {
      return with_box(rig.buffer_for(shots[frame / 10]), {frame < 10 ? 171 : 471, 0, 60, 60});
    });
    // Without looking ahead, a frame is out before its thumbnail is read.
    const int jump = look_ahead == 0 ? 11 : 10;
    for (int frame = 0; frame < 20; ++frame)
      check_equal(course.places[frame], frame < jump ? 100 : 400);
  }
}
GST_END_TEST;

GST_START_TEST(it_jumps_at_a_cut_between_shots_of_low_contrast) {
  struct Look {
    const char* name;
    int darkest;
    int brightest;
    int noise = 0;
    bool has_logo = false;
    double pan = 0;  // pixels a frame
  };
  for (const Look& look : {Look{"dark", 8, 40},
                           {"dark and noisy", 8, 40, 8},
                           {"dark, with a logo", 8, 40, 0, true},
                           {"dark, and panning", 8, 40, 0, false, 2},
                           {"foggy", 120, 136, 1},
                           {"bright", 215, 247, 2}}) {
    const Course course = film("look-ahead=8", 40, [&](Rig& rig, int frame) {
      const Picture land = landscape(look.pan * frame, frame / 10 % 2, kSmall);
      Picture picture = with_noise(graded(land, look.darkest, look.brightest), look.noise, frame);
      if (look.has_logo) picture = with_subject(picture, {250, 10, 60, 30}, true);
      return with_box(rig.buffer_for(picture), {frame / 10 % 2 == 0 ? 60 : 220, 0, 20, 20});
    });
    for (int frame = 0; frame < 40; ++frame) {
      check(course.places[frame] == (frame / 10 % 2 == 0 ? 20 : 180), "in frame ", frame,
            " of shots that are ", look.name, " it is at ", course.places[frame]);
    }
  }
}
GST_END_TEST;

GST_START_TEST(noise_fades_and_subjects_in_the_dark_are_no_cuts) {
  const Picture dark = graded(landscape(0, 0, kSmall), 8, 40);
  const Picture wall = Picture::flat("GRAY8", kSmall, {20});
  for (const auto& [name, shoot] : std::vector<std::pair<const char*, std::function<Picture(int)>>>{
           {"noise", [&](int frame) { return with_noise(wall, 15, frame); }},
           {"noise in repeated frames", [&](int frame) { return with_noise(wall, 15, frame / 2); }},
           {"a fade out and in",
            [&](int frame) {
              const int gain = std::min(std::abs(frame - 14), 8);
              return with_noise(graded(dark, 0, 255 * gain / 8, 0, 255), gain > 0, frame);
            }},
           {"flicker", [&](int frame) { return graded(dark, frame / 5 % 2 * 6, 255, 0, 255); }},
           {"a subject that darts",
            [&](int frame) {
              return with_subject(with_noise(wall, 6, frame), {frame / 5 * 45, 20, 50, 150}, true);
            }},
           {"a pan that starts at once", [&](int frame) {
              return graded(landscape(14 * std::max(frame - 10, 0), 0, kSmall), 8, 40);
            }}}) {
    // The box moves too little for the window to follow, unless that jumps.
    const Course course = film("look-ahead=1", 28, [&](Rig& rig, int frame) {
      return with_box(rig.buffer_for(shoot(frame)), {frame < 4 ? 150 : 154, 0, 20, 20});
    });
    check(course.travel() == 0, name, " makes it jump");
  }
}
GST_END_TEST;

GST_START_TEST(a_subject_with_a_box_on_every_tenth_frame_stays_in_view) {
  const auto walker = [](int frame) { return Rect{20 + 6 * frame, 50, 40, 80}; };
  const Picture still = landscape(0, 0, {640, 180});
  for (const bool has_id : {false, true}) {
    const Course course = film("look-ahead=30", 93, [&](Rig& rig, int frame) {
      BufferPtr buffer = rig.buffer_for(with_subject(still, walker(frame)));
      if (frame % 10 == 0) add_tracked_box(buffer, walker(frame), has_id ? 7 : -1);
      return buffer;
    });
    for (int frame = 0; frame < 93; ++frame) {
      check(shows(course.places[frame], walker(frame), 100), "it is out of frame ", frame,
            has_id ? " with" : " without", " an id");
    }
  }
}
GST_END_TEST;

GST_START_TEST(tracking_ids_tell_apart_subjects_that_change_places) {
  const Course course = film("smoothness=0", 11, [&](Rig& rig, int frame) {
    BufferPtr buffer = rig.buffer_for(Picture("GRAY8", kSize));
    if (frame % 10 == 0) {
      add_tracked_box(buffer, {frame == 0 ? 171 : 471, 0, 60, 62}, 1);
      add_tracked_box(buffer, {frame == 0 ? 471 : 171, 0, 60, 60}, 2);
    }
    return buffer;
  });
  check_equal(course.places.front(), 100);
  check_equal(course.places.back(), 400);
}
GST_END_TEST;

GST_START_TEST(seeks_new_caps_and_wild_boxes_do_no_harm) {
  Rig rig("cudareframe look-ahead=2 overflow=zoom-out");
  const auto play = [&](Size size, const std::function<Rect(int)>& box_at, int boxes) {
    for (int frame = 0; frame < 4; ++frame) {
      BufferPtr buffer = rig.buffer_for(Picture("NV12", size));
      for (int i = 0; i < boxes; ++i) add_box(buffer, box_at(i));
      check_equal(rig.push(std::move(buffer)), GST_FLOW_OK);
    }
    return property_of(rig.element(), "window");
  };
  check_equal(play(kSize, [](int) { return Rect{171, 0, 60, 60}; }, 1), "100,0,202,360");
  rig.flush();
  check_equal(play(kSize, [](int) { return Rect{471, 0, 60, 60}; }, 1), "400,0,202,360");
  check_equal(play(
                  {320, 180}, [](int i) { return Rect{i == 0 ? G_MAXINT : -900, 0, 60, 60}; }, 2),
              "110,0,100,180");
  check_equal(
      play({90, 640}, [](int i) { return Rect{i % 90, i % 630, 9, 10}; }, 5000), "0,0,90,640");
  check_equal(rig.outputs_waiting(), 12);
}
GST_END_TEST;

GST_START_TEST(both_eyes_get_the_window_of_the_first) {
  const Picture in = Picture::noise("GRAY8", {160, 64}, 2);
  Rig rig("cudareframe aspect-ratio=1/2 smoothness=0",
          {.in_fields = "multiview-mode=frame-by-frame,views=2"});
  for (const int left : {46, 90}) {
    const BufferPtr out = rig.process(with_box(rig.buffer_for(in), {left, 0, 20, 20}));
    check(rig.read(out) == in.crop({40, 0, 32, 64}), "the eyes differ");
  }
  const Picture out = process("cudareframe aspect-ratio=1/2 zones=46,0,20,20", in,
                              {.in_fields = "multiview-mode=side-by-side"});
  for (const int eye : {0, 1})
    check(out.crop({32 * eye, 0, 32, 64}) == in.crop({40 + 80 * eye, 0, 32, 64}), "eye ", eye,
          " is wrong");
}
GST_END_TEST;

GST_START_TEST(fixed_views_get_a_calm_path_that_both_back_ends_share) {
  for (const auto& [clip, width, rate] : {std::tuple{"one-by-one-person-detection.mp4", 768, 10.0},
                                          {"car-detection.mp4", 768, 12.5},
                                          {"bottle-detection.mp4", 640, 30.0}}) {
    const auto course_on = [&](const char* backend) {
      Pipeline pipeline(concat("filesrc location=", media_path(clip), " ! qtdemux ! h264parse ! ",
                               on_gpu() ? "nvh264dec" : "avdec_h264",
                               " ! cudareframe name=reframe look-ahead=30 ! fakesink"));
      set_properties(pipeline.element("reframe").get(), concat("backend=", backend));
      const Watcher watcher(pipeline.element("reframe").get());
      pipeline.run();
      return watcher.course;
    };
    const Course course = course_on(backend_name());
    show_figure(clip, ": ", course.turns().size(), " turns in ",
                static_cast<double>(course.places.size()) / rate, " s, change of speed ",
                course.most_change_of_speed() / width);
    check(course.travel() > width / 8.0, clip, " has nothing to follow");
    check(course.most_change_of_speed() <= 0.0015 * width, clip, " jerks");
    // The first car has far more contrast than the road, and isn't to be taken for the background.
    check(!g_str_has_prefix(clip, "car") || shows(course.places[75], {290, 0, 150, 1}),
          "it misses the first car");
    course.check_turns_apart(static_cast<int>(2 * rate));
    check(!on_gpu() || course_on("cpu").places == course.places, "the back ends differ on ", clip);
  }
}
GST_END_TEST;

static Suite* reframe_suite() {
  Suite* s = suite_create("reframe");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, the_size_follows_the_aspect_ratio_or_downstream);
  tcase_add_test(tc, an_input_that_has_the_shape_passes_through);
  tcase_add_test(tc, the_picture_is_that_of_the_window_in_every_format);
  tcase_add_test(tc, boxes_come_out_on_their_subjects_and_navigation_goes_back);
  tcase_add_test(tc, zooming_out_shows_both_subjects_over_a_blurred_border);
  tcase_add_test(tc, without_boxes_it_follows_what_moves);
  tcase_add_test(tc, a_pan_of_the_camera_is_no_subject);
  tcase_add_test(tc, motion_counts_again_two_seconds_after_the_last_box);
  tcase_add_test(tc, it_jumps_at_a_cut);
  tcase_add_test(tc, it_jumps_at_a_cut_between_shots_of_low_contrast);
  tcase_add_test(tc, noise_fades_and_subjects_in_the_dark_are_no_cuts);
  tcase_add_test(tc, a_subject_with_a_box_on_every_tenth_frame_stays_in_view);
  tcase_add_test(tc, tracking_ids_tell_apart_subjects_that_change_places);
  tcase_add_test(tc, seeks_new_caps_and_wild_boxes_do_no_harm);
  tcase_add_test(tc, both_eyes_get_the_window_of_the_first);
  tcase_add_test_needing(tc, fixed_views_get_a_calm_path_that_both_back_ends_share, Needs::Media);
  return s;
}

CUDAFX_CHECK_SUITE(reframe);

}  // namespace cudafx::test
