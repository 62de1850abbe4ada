// The qualities that mode=live must hold at its default settings. Set CUDAFX_SHOW_FIGURES to
// see the measurements.

#include <algorithm>
#include <iostream>
#include <numeric>

#include "../../pipelines/scene.h"
#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

void show(const std::string& what, double figure) {
  if (g_getenv("CUDAFX_SHOW_FIGURES") != nullptr)
    std::cout << "\n  " << what << ": " << figure << std::flush;
}

// Adds up how much the luma changes from frame to frame, as a mean over the pixels.
class Change {
 public:
  void add(Picture frame) {
    if (last_) {
      const int pixels = frame.size().width * frame.size().height;
      int64_t sum = 0;
      for (int i = 0; i < pixels; ++i) sum += std::abs(frame.bytes()[i] - last_->bytes()[i]);
      total_ += static_cast<double>(sum) / pixels;
    }
    last_ = std::move(frame);
  }
  double total() const { return total_; }

 private:
  std::optional<Picture> last_;
  double total_ = 0;
};

// The mean width, over its true width, of a textured square that crosses a flat scene.
double subject_width(int target, int speed, const std::string& settings) {
  constexpr int kSide = 64;
  const Picture texture = Picture::noise("GRAY8", {kSide, kSide}, 1);
  Rig rig(concat("cudaseamcarve width=", target, ' ', settings));
  double sum = 0;
  int rows = 0;
  for (int left = 10; left + kSide < 310; left += speed) {
    const Picture out = rig.process(Picture::painted("GRAY8", {320, 96}, [&](int, int x, int y) {
      return x >= left && x < left + kSide && y >= 16 && y < 16 + kSide
                 ? 130 + texture.at(0, x - left, y - 16) % 120
                 : 40;
    }));
    for (int y = 16; y < 16 + kSide; ++y, ++rows)
      sum += static_cast<double>(
          std::ranges::count_if(out.row(0, y), [](int gray) { return gray > 85; }));
  }
  return sum / rows / kSide;
}

// The mean energy, in the original, of the pixels that carving a quarter of the width removes.
double removed_energy(const Picture& gray, const char* mode) {
  const auto [width, height] = gray.size();
  const Picture labelled = Picture::painted("Y444", gray.size(), [&](int c, int x, int y) {
    return c == 0 ? gray.at(0, x, y) : c == 1 ? x % 256 : x / 256;
  });
  const Picture out =
      process(concat("cudaseamcarve mode=", mode, " width=", width - width / 4), labelled);
  std::vector<std::vector<int>> energy = sobel_energy(gray);
  double sum = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < out.size().width; ++x)
      energy[y].at(out.at(1, x, y) + 256 * out.at(2, x, y)) = 0;
    for (const int left_over : energy[y]) sum += left_over;
  }
  return sum / height / (width - out.size().width);
}

// A subject's width in each frame, over its true width.
struct Widths {
  std::vector<double> ratios;

  void check_within(const std::string& what, double on_average, double at_worst) const {
    const double mean = std::reduce(ratios.begin(), ratios.end()) / std::ssize(ratios);
    const double worst = std::ranges::max(ratios, {}, [](double r) { return std::abs(r - 1); });
    show(what + ", on average", mean);
    show(what + ", at worst", worst);
    check(std::abs(mean - 1) <= on_average && std::abs(worst - 1) <= at_worst, what, " has ", mean,
          " of its width on average, and ", worst, " at worst");
  }
};

std::vector<Picture> demo_scene(int frames) {
  Pipeline pipeline(
      "appsrc name=scene ! videoscale ! video/x-raw,width=480,height=270 ! appsink name=out "
      "sync=false");
  examples::play_scene(pipeline.element("scene").get(), frames);
  return pipeline.frames();
}

// From the first red pixel to the last, in the rows of the demo's scene that hold the car's body.
double width_of_car(const Picture& frame) {
  int sum = 0;
  for (int y = 221; y < 233; ++y) {
    int first = frame.size().width;
    int last = 0;
    for (int x = 0; x < frame.size().width; ++x) {
      if (frame.at(0, x, y) < 140 || frame.at(1, x, y) > 70) continue;
      first = std::min(first, x);
      last = x;
    }
    sum += last + 1 - first;
  }
  return sum;
}

// Carves a gray picture, and returns the width that is left of each of some rectangles, over its
// true width. The other two components mark them, and have no say in the carving.
std::array<double, 2> carve_marked(Rig& rig, Size size, const std::array<Rect, 2>& marked,
                                   const std::function<int(int x, int y)>& gray) {
  Picture in("Y444", size);
  const ptrdiff_t plane = ptrdiff_t{size.width} * size.height;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      uint8_t* pixel = in.bytes() + ptrdiff_t{y} * size.width + x;
      pixel[0] = static_cast<uint8_t>(gray(x, y));
      for (const int i : {0, 1}) pixel[(i + 1) * plane] = marked[i].meets({x, y, 1, 1}) ? 255 : 0;
    }
  }
  const Picture out = rig.process(in);
  std::array<double, 2> ratios{};
  for (const int i : {0, 1}) {
    const Rect& rect = marked[i];
    for (int y = rect.y; y < rect.bottom(); ++y) {
      for (const int mark : out.row(i + 1, y)) ratios[i] += mark / 255.0 / rect.width / rect.height;
    }
  }
  return ratios;
}

// Smooth hills from -1 to 1, others for each `seed`.
double hills(double x, double y, int seed) {
  return 0.6 * std::sin(x / (11.0 + 4 * seed) + 2 * seed) * std::cos(y / 9.0 + seed) +
         0.4 * std::sin((x + (1 - 2 * seed) * y) / 23.0 + seed);
}

}  // namespace

GST_START_TEST(fixed_views_stay_steady) {
  for (const auto& [clip, width] : {std::pair{"car-detection.mp4", 768},
                                    {"bottle-detection.mp4", 640},
                                    {"one-by-one-person-detection.mp4", 768}}) {
    Pipeline pipeline(concat(
        "filesrc location=", media_path(clip),
        " ! decodebin ! videoconvert ! video/x-raw,format=NV12 ! tee name=t ",
        "t. ! queue ! appsink name=in sync=false max-buffers=4 t. ! queue ! cudaseamcarve width=",
        width * 3 / 4, " ! appsink name=out sync=false max-buffers=4"));
    pipeline.set_state(GST_STATE_PLAYING);
    Change in;
    Change out;
    while (const SamplePtr sample = pipeline.pull()) {
      out.add(picture_of(sample));
      in.add(picture_of(pipeline.pull("in")));
    }
    const double ratio = out.total() / in.total();
    show(clip, ratio);
    check(ratio <= 1.25, clip, " changes ", ratio, " times as much as its input");
  }
}
GST_END_TEST;

GST_START_TEST(small_moving_things_leave_a_photograph_still) {
  for (const char* still : {"astronaut.png", "coffee.png", "rocket.jpg"}) {
    const Picture photo = decode(still, "GRAY8").at(0);
    Rig rig("cudaseamcarve width=384");
    Change in;
    Change out;
    for (int frame = 0; frame < 100; ++frame) {
      const Picture scene = Picture::painted("GRAY8", {512, 384}, [&](int, int x, int y) {
        const int block = (y - 20) / 58;
        const Rect dark{10 + 55 * block + 2 * frame, 20 + 58 * block, 14, 40};
        return block < 6 && !dark.intersection({x, y, 1, 1}).empty() ? 20 : photo.at(0, x, y);
      });
      in.add(scene);
      out.add(rig.process(scene));
    }
    const double ratio = out.total() / in.total();
    show(still, ratio);
    check(ratio <= 1.25, "over ", still, " the change is ", ratio, " times the input's");
  }
}
GST_END_TEST;

GST_START_TEST(seams_give_way_to_a_large_subject_in_front_of_a_photograph) {
  const Picture texture = Picture::noise("GRAY8", {64, 240}, 1);
  for (const char* still : {"astronaut.png", "coffee.png", "rocket.jpg"}) {
    const Picture photo = decode(still, "GRAY8").at(0);
    Rig rig("cudaseamcarve width=384");
    double kept = 0;
    int rows = 0;
    for (int left = 10; left + 64 < 500; left += 3) {
      // The second component marks the subject.
      const Picture out =
          rig.process(Picture::painted("Y444", {512, 384}, [&](int c, int x, int y) {
            if (Rect{left, 100, 64, 240}.intersection({x, y, 1, 1}).empty())
              return c == 0 ? photo.at(0, x, y) : 0;
            return c == 0 ? 130 + texture.at(0, x - left, y - 100) % 120 : 255;
          }));
      for (int y = 100; y < 340; ++y, ++rows) {
        for (const int mark : out.row(1, y)) kept += mark / 255.0;
      }
    }
    const double ratio = kept / rows / 64;
    show(still, ratio);
    check(ratio >= 0.85, "over ", still, " its width is ", ratio);
  }
}
GST_END_TEST;

GST_START_TEST(a_moving_subject_keeps_its_width) {
  for (const int target : {240, 400}) {
    for (const int speed : {2, 5}) {
      const double ratio = subject_width(target, speed, "");
      show(concat("to ", target, " at ", speed, " pixels a frame"), ratio);
      check(std::abs(ratio - 1) <= 0.05, "at ", speed, " pixels a frame, to ", target,
            ", its width is ", ratio);
    }
  }
}
GST_END_TEST;

GST_START_TEST(the_car_of_the_demo_keeps_its_width) {
  const std::vector<Picture> frames = demo_scene(120);
  for (const char* settings :
       {"width=360", "width=360 energy=forward", "width=360 stability=1", "width=600"}) {
    Rig rig(concat("cudaseamcarve ", settings));
    Widths car;
    for (const Picture& frame : frames)
      car.ratios.push_back(width_of_car(rig.process(frame)) / width_of_car(frame));
    car.check_within(concat("the car with ", settings), 0.1, 0.2);
  }
}
GST_END_TEST;

GST_START_TEST(a_moving_subject_drives_no_seams_into_a_still_one) {
  constexpr Size kSize{480, 200};
  const Picture noise = Picture::noise("GRAY8", kSize, 1);
  for (const char* energy : {"sobel", "forward"}) {
    for (const int start : {30, 100}) {
      Rig rig(concat("cudaseamcarve width=360 energy=", energy));
      Widths blocks;
      Widths patches;
      for (int frame = 0; frame < 90; ++frame) {
        const Rect block{start + 3 * frame, start == 30 ? 40 : 70, 80, 120};
        const auto [of_block, of_patch] =
            carve_marked(rig, kSize, {block, Rect{460, 170, 20, 30}}, [&](int x, int y) {
              if (block.meets({x, y, 1, 1})) return noise.at(0, x - block.x, y);
              return y >= 170 && (x < 20 || x >= 460) ? noise.at(0, x, y)
                                                      : 127 + noise.at(0, x, y) % 3;
            });
        blocks.ratios.push_back(of_block);
        patches.ratios.push_back(of_patch);
      }
      blocks.check_within(concat("the block from ", start, " with ", energy), 0.1, 0.1);
      patches.check_within(concat("the patch with ", energy), 0.1, 0.1);
    }
  }
}
GST_END_TEST;

GST_START_TEST(seams_do_not_settle_in_what_a_subject_has_passed) {
  constexpr Size kSize{480, 200};
  constexpr Rect kTable{200, 60, 70, 60};
  const Picture noise = Picture::noise("GRAY8", kSize, 1);
  for (const char* energy : {"sobel", "forward"}) {
    Rig rig(concat("cudaseamcarve width=360 energy=", energy));
    Widths tables;
    for (int frame = 0; frame < 80; ++frame) {
      const Rect walker{170 + 3 * frame, 20, 70, 160};
      const double width = carve_marked(rig, kSize, {kTable}, [&](int x, int y) {
        if (walker.meets({x, y, 1, 1})) return 40;
        return kTable.meets({x, y, 1, 1}) ? 150 + static_cast<int>(50 * hills(2 * x, 2 * y, 0))
                                          : 127 + noise.at(0, x, y) % 3;
      })[0];
      if (walker.x >= kTable.right()) tables.ratios.push_back(width);
    }
    tables.check_within(concat("the table with ", energy), 0.1, 0.1);
  }
}
GST_END_TEST;

GST_START_TEST(a_plain_subject_keeps_its_width_whatever_it_and_the_camera_do) {
  struct Shot {
    const char* name;
    std::function<int(int frame)> left;
    double pan = 0;       // pixels a frame
    double exposure = 0;  // the most that the gain falls by
  };
  const auto walks = [](int frame) { return 20 + 2 * frame; };
  for (const auto& [name, left, pan, exposure] : std::vector<Shot>{
           {"one that walks", walks},
           {"one that creeps", [](int frame) { return 100 + frame / 2; }},
           {"one that stops", [](int frame) { return 60 + 4 * std::min(frame, 25); }},
           {"one that turns back", [](int frame) { return 220 - 4 * std::abs(frame - 50); }},
           {"one in a pan", walks, 1.5},
           {"one that a pan follows", [](int) { return 130; }, 3},
           {"one in changing light", walks, 0, 0.4}}) {
    for (const int target : {240, 400}) {
      Rig rig(concat("cudaseamcarve width=", target));
      Widths widths;
      for (int frame = 0; frame < 100; ++frame) {
        const Rect subject{left(frame), 50, 60, 40};
        const double gain = 1 - exposure * (10 - std::abs(frame % 20 - 10)) / 10;
        const auto gray = [&](int x, int y) {
          const double ground = 140 + 12 * hills(x + pan * frame, y, 0);
          return static_cast<int>(gain * (subject.meets({x, y, 1, 1}) ? 95 : ground));
        };
        widths.ratios.push_back(carve_marked(rig, {320, 120}, {subject}, gray)[0]);
      }
      widths.check_within(concat(name, ", to ", target), 0.1, 0.2);
    }
  }
}
GST_END_TEST;

// The background estimate starts with the subject in it, and later has to take the subject in
// again.
GST_START_TEST(the_picture_stays_still_once_a_subject_has_stopped) {
  const Picture texture = Picture::noise("GRAY8", {320, 120}, 1);
  Rig rig("cudaseamcarve width=240");
  Change change;
  for (int frame = 0; frame < 120; ++frame) {
    const Rect subject{20 + 5 * std::min(frame, 30), 30, 60, 70};
    const Picture out = rig.process(Picture::painted("GRAY8", {320, 120}, [&](int, int x, int y) {
      return subject.meets({x, y, 1, 1}) ? 60 : 140 + texture.at(0, x, y) % 8;
    }));
    if (frame >= 50) change.add(out);
  }
  check_equal(change.total(), 0);
}
GST_END_TEST;

GST_START_TEST(stills_lose_little_more_than_with_exact) {
  for (const char* still :
       {"coffee.png", "chelsea.png", "astronaut.png", "rocket.jpg", "flower_444.jpg"}) {
    const Picture gray = decode(still, "GRAY8").at(0);
    const double ratio = removed_energy(gray, "live") / removed_energy(gray, "exact");
    show(still, ratio);
    check(ratio <= 1.25, still, " loses ", ratio, " times the energy");
  }
}
GST_END_TEST;

GST_START_TEST(history_is_dropped_at_a_cut_a_flush_and_without_stability) {
  const Picture first = Picture::noise("RGBA", {160, 40}, 1);
  const Picture cut = Picture::noise("RGBA", {160, 40}, 2);
  const Picture similar = Picture::painted("RGBA", {160, 40}, [&](int c, int x, int y) {
    return first.at(c, x, y) ^ cut.at(c, x, y) % 16;
  });
  const auto is_fresh = [&](const std::string& settings, const Picture& second, bool flush) {
    Rig rig("cudaseamcarve width=120 " + settings);
    rig.process(first);
    if (flush) rig.flush();
    return rig.process(second) == process("cudaseamcarve width=120", second);
  };
  check(!is_fresh("", similar, false), "there is no history");
  check(is_fresh("", cut, false), "history outlasts a scene cut");
  check(is_fresh("", similar, true), "history outlasts a flush");
  check(is_fresh("stability=0", similar, false), "stability=0 has history");
}
GST_END_TEST;

GST_START_TEST(a_cut_is_found_at_any_contrast_and_nothing_else_is_taken_for_one) {
  constexpr Size kSize{160, 96};
  struct Look {
    int seed = 0;
    double level = 24;
    double contrast = 16;
    int noise = 0;  // the most that it adds or takes
    int subject = 10;
  };
  // Only a frame that has no history comes out as it does alone.
  const auto cuts_in = [&](const std::function<Look(int frame)>& look_at) {
    Rig rig("cudaseamcarve width=120");
    std::vector<int> cuts;
    for (int frame = 0; frame < 12; ++frame) {
      const Look look = look_at(frame);
      const Picture noise = Picture::noise("GRAY8", kSize, frame + 1);
      const Picture in = Picture::painted("GRAY8", kSize, [&](int, int x, int y) {
        const double shade =
            Rect{look.subject, 30, 24, 50}.meets({x, y, 1, 1}) ? 1 : hills(x, y, look.seed);
        return static_cast<int>(look.level + look.contrast * shade) +
               noise.at(0, x, y) % (2 * look.noise + 1) - look.noise;
      });
      if (rig.process(in) == process("cudaseamcarve width=120", in)) cuts.push_back(frame);
    }
    return cuts;
  };
  for (const Look& look : {Look{.noise = 1},
                           {.noise = 5},
                           {.level = 128, .contrast = 8, .noise = 1},
                           {.level = 235, .noise = 2}}) {
    in_context(concat("at gray ", look.level, " with noise of ", look.noise), [&] {
      check_equal(cuts_in([&](int frame) {
                    const int shot = frame / 4 % 2;
                    return Look{shot, look.level, look.contrast, look.noise, 10 + 110 * shot};
                  }),
                  {0, 4, 8});
    });
  }
  // It takes a second frame to learn that the picture is nothing but noise.
  check(cuts_in([](int) { return Look{.contrast = 0, .noise = 8}; }).back() <= 1, "noise is a cut");
  check_equal(cuts_in([](int frame) { return Look{.noise = 2, .subject = frame / 4 * 30}; }), {0});
  check_equal(cuts_in([](int frame) {
                const double gain = std::min(1.0, 1.4 - frame / 10.0);
                return Look{.level = 24 * gain, .contrast = 16 * gain, .noise = 1};
              }),
              {0});
}
GST_END_TEST;

GST_START_TEST(both_back_ends_choose_the_same_seams) {
  for (const char* settings :
       {"width=230 height=50", "width=400 energy=forward", "height=80 zones=\"40,10,100,30\"",
        // These run out of room after some passes: for bands alone, and for any seam.
        "width=200 zones=\"0,0,150,9;120,60,181,10\"",
        "width=150 energy=forward zones=\"30,20,200,9\""}) {
    const auto on = [&](const char* backend) {
      Pipeline pipeline(
          concat("videotestsrc num-buffers=4 pattern=smpte horizontal-speed=2 ! "
                 "video/x-raw,format=NV12,width=301,height=70 ! cudaseamcarve name=carver ",
                 settings, " ! appsink name=out sync=false"));
      gst_util_set_object_arg(G_OBJECT(pipeline.element("carver").get()), "backend", backend);
      return pipeline.frames();
    };
    const std::vector<Picture> on_cpu = on("cpu");
    check(on_cpu.size() == 4 && on_cpu == on("cuda"), "they differ with ", settings);
  }
}
GST_END_TEST;

GST_START_TEST(both_back_ends_find_the_same_subjects_and_cuts) {
  std::vector<Picture> frames = demo_scene(30);
  frames[20] = Picture::noise("BGRx", frames[0].size(), 1);
  for (const char* settings : {"width=360 height=220", "width=560 energy=forward"}) {
    const auto on = [&](const char* backend) {
      Pipeline pipeline(concat("appsrc name=in format=time caps=\"", frames[0].caps(),
                               "\" ! cudaseamcarve name=carver ", settings,
                               " ! appsink name=out sync=false"));
      gst_util_set_object_arg(G_OBJECT(pipeline.element("carver").get()), "backend", backend);
      for (size_t i = 0; i < frames.size(); ++i)
        pipeline.push("in", frames[i], i * GST_SECOND / 30, GST_SECOND / 30);
      pipeline.end("in");
      return pipeline.frames();
    };
    const std::vector<Picture> on_cpu = on("cpu");
    check(on_cpu.size() == frames.size() && on_cpu == on("cuda"), "they differ with ", settings);
  }
}
GST_END_TEST;

static Suite* seamcarve_live_suite() {
  Suite* s = suite_create("seamcarve_live");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test_needing(tc, fixed_views_stay_steady, Needs::Media);
  tcase_add_test_needing(tc, small_moving_things_leave_a_photograph_still, Needs::Media);
  tcase_add_test_needing(tc, seams_give_way_to_a_large_subject_in_front_of_a_photograph,
                         Needs::Media);
  tcase_add_test(tc, a_moving_subject_keeps_its_width);
  tcase_add_test(tc, the_car_of_the_demo_keeps_its_width);
  tcase_add_test(tc, a_moving_subject_drives_no_seams_into_a_still_one);
  tcase_add_test(tc, seams_do_not_settle_in_what_a_subject_has_passed);
  tcase_add_test(tc, a_plain_subject_keeps_its_width_whatever_it_and_the_camera_do);
  tcase_add_test(tc, the_picture_stays_still_once_a_subject_has_stopped);
  tcase_add_test_needing(tc, stills_lose_little_more_than_with_exact, Needs::Media);
  tcase_add_test(tc, history_is_dropped_at_a_cut_a_flush_and_without_stability);
  tcase_add_test(tc, a_cut_is_found_at_any_contrast_and_nothing_else_is_taken_for_one);
  if (on_gpu()) {
    tcase_add_test(tc, both_back_ends_choose_the_same_seams);
    tcase_add_test(tc, both_back_ends_find_the_same_subjects_and_cuts);
  }
  return s;
}

CUDAFX_CHECK_SUITE(seamcarve_live);

}  // namespace cudafx::test
