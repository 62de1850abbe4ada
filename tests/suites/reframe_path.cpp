// The camera's path by itself: subjects in, windows out.

#include <functional>
#include <random>

#include "reframe/path.h"
#include "support/camera.h"

namespace cudafx::test {
namespace {

using namespace detail::reframe;

constexpr double kWidth = 640;
constexpr double kWindow = 202;

using Scene = std::function<std::vector<Candidate>(int frame)>;

struct Take {
  int frames = 0;
  int look_ahead = 0;
  double smoothness = 0.5;
  double rate = 30;
  bool zooms = false;
  int cut_at = -1;
  double window = kWindow;
};

std::vector<Extent> windows_of(const Take& take, const Scene& scene) {
  const PathParams terms{kWidth,          take.window,         kWidth,    take.rate,
                         take.smoothness, take.look_ahead > 0, take.zooms};
  SubjectTracker cast;
  CameraPath path;
  std::vector<Extent> windows;
  for (int frame = 0; frame < take.frames + take.look_ahead; ++frame) {
    if (frame == take.cut_at) cast.clear();
    if (frame < take.frames) {
      path.observe({cast.choose(scene(frame), take.window, take.zooms ? HUGE_VAL : take.window,
                                1 / take.rate),
                    frame == take.cut_at});
    }
    if (frame < take.look_ahead) continue;
    const Extent& window = windows.emplace_back(path.advance(terms));
    check(window.begin > -1e-9 && window.end < kWidth + 1e-9, "it leaves the picture");
  }
  return windows;
}

Course course_of(const std::vector<Extent>& windows) {
  Course course;
  for (const Extent& window : windows) course.places.push_back(window.begin);
  return course;
}

bool shows(const Extent& window, const Extent& subject) {
  return window.begin <= subject.begin + 1e-9 && window.end >= subject.end - 1e-9;
}

// Each edge is off by up to 4 pixels, and every tenth box is missing.
class Detector {
 public:
  explicit Detector(unsigned seed) : random_(seed) {}

  std::vector<Candidate> operator()(const std::vector<Candidate>& subjects) {
    std::vector<Candidate> boxes;
    for (const auto& [extent, area, track] : subjects) {
      if (random_() % 10 != 0)
        boxes.push_back({{extent.begin + noise(), extent.end + noise()}, area, track});
    }
    return boxes;
  }

 private:
  double noise() { return static_cast<double>(random_() % 9) - 4; }

  std::mt19937 random_;
};

}  // namespace

GST_START_TEST(a_walker_stays_in_view_and_the_window_eases) {
  for (const int look_ahead : {0, 30}) {
    double least_share = 1;
    double most_change = 0;
    for (unsigned seed = 0; seed < 120; ++seed) {
      const double rate = std::array{30, 25, 60}[seed % 3];
      const double width = 40 + 20 * (seed / 3 % 4);
      const int walk = static_cast<int>(3 * rate);
      const int waits = seed / 12 % 2 == 0 ? 0 : 40;
      const auto walker = [&](int frame) {
        const double done = std::clamp(1.0 * (frame - waits) / walk, 0.0, 1.0);
        const double begin = (kWidth - width) * (seed / 24 % 2 == 0 ? done : 1 - done);
        return Extent{begin, begin + width};
      };
      Detector detect(seed);
      const std::vector<Extent> windows =
          windows_of({walk + 2 * waits, look_ahead, 0.5, rate}, [&](int frame) {
            return frame == 0 ? std::vector{Candidate{walker(0), 1}} : detect({{walker(frame), 1}});
          });
      int in_view = 0;
      for (int frame = waits; frame < waits + walk; ++frame)
        in_view += shows(windows[frame], walker(frame)) ? 1 : 0;
      least_share = std::min(least_share, 1.0 * in_view / walk);
      most_change = std::max(most_change, course_of(windows).most_change_of_speed() / kWidth);
      check_equal(course_of(windows).turns(), {});
    }
    show_figure("look-ahead=", look_ahead, ": in view ", least_share, ", change of speed ",
                most_change);
    check(least_share >= (look_ahead > 0 ? 1 : 0.97), "in view in only ", least_share);
    check(most_change <= (look_ahead > 0 ? 0.0015 : 0.005), "its speed changes by ", most_change);
  }
}
GST_END_TEST;

GST_START_TEST(sparse_boxes_keep_a_walker_in_view) {
  const auto walk = [](Take take, int interval, double speed, double width) {
    const auto walker = [&](int frame) {
      const double begin = (speed > 0 ? 0 : kWidth - width) + speed * frame;
      return Extent{begin, begin + width};
    };
    take.frames = static_cast<int>((kWidth - width) / std::abs(speed));
    const std::vector<Extent> windows = windows_of(take, [&](int frame) {
      return std::vector<Candidate>(frame % interval == 0 ? 1 : 0, {walker(frame), 1});
    });
    // Without look-ahead it learns the speed from the second box, and then has to catch up.
    for (int frame = take.look_ahead > 0 ? 0 : 2 * interval + 10; frame < take.frames; ++frame) {
      check(shows(windows[frame], walker(frame)), "a walker of ", width, " pixels at ", speed,
            " a frame, with a box in ", interval, " frames, is out of frame ", frame,
            " with look-ahead=", take.look_ahead);
    }
  };
  for (const int interval : {1, 2, 5, 10, 15, 20, 30}) {
    for (const double speed : {1.0, 3.0, 6.0, -6.0, 10.0}) {
      // A narrow window can't brake from the highest speed in time, however many boxes it has.
      for (const double width : {16, 40, 60})
        walk({.look_ahead = 30, .window = 100}, interval, std::min(speed, 8.0), width);
      for (const double width : {16, 40, 100}) {
        for (const int look_ahead : {0, 30})
          walk({.look_ahead = look_ahead}, interval, speed, width);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(sparse_boxes_keep_the_lead_apart_from_another_subject) {
  struct Other {
    const char* name;
    double start;
    double speed;
    int delay = 0;  // of its boxes after the lead's
  };
  const auto lead = [](int frame) { return Extent{20.0 + 6 * frame, 60.0 + 6 * frame}; };
  for (const auto& [name, start, speed, delay] : {Other{"stands in its way", 320, 0},
                                                  {"comes the other way", 590, -6},
                                                  {"follows it", -40, 6},
                                                  {"is seen in other frames", 590, -6, 5}}) {
    for (const bool has_ids : {false, true}) {
      const auto track = [&](uint64_t id) { return has_ids ? std::optional(id) : std::nullopt; };
      const std::vector<Extent> windows =
          windows_of({.frames = 93, .look_ahead = 30, .window = 100}, [&](int frame) {
            std::vector<Candidate> boxes;
            const double begin = start + speed * frame;
            if (frame % 10 == delay && begin >= 0)
              boxes.push_back({{begin, begin + 40}, 0.8, track(2)});
            if (frame % 10 == 0) boxes.push_back({lead(frame), 1, track(1)});
            return boxes;
          });
      for (int frame = 0; frame < 93; ++frame) {
        check(shows(windows[frame], lead(frame)), "the lead is out of frame ", frame,
              " if the other ", name, has_ids ? ", with ids" : "");
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(it_stands_quite_still_between_sparse_boxes_of_a_subject_that_stands) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Detector detect(seed);
    const int interval = std::array{5, 10, 20, 30}[seed / 2 % 4];
    const std::vector<Candidate> subject{{{300, 360}, 1}};
    const Course course = course_of(windows_of({600, seed % 2 == 0 ? 0 : 30}, [&](int frame) {
      return frame == 0              ? subject
             : frame % interval == 0 ? detect(subject)
                                     : std::vector<Candidate>();
    }));
    check(course.travel() == 0, "with a box in ", interval, " frames it moves by ",
          course.travel());
  }
}
GST_END_TEST;

GST_START_TEST(it_stands_quite_still_for_a_subject_that_only_fidgets) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Detector detect(seed);
    const double width = 30 + 30 * (seed % 6);
    const Take take{600, seed % 2 == 0 ? 0 : 30};
    const auto from_the_start = [&](const Scene& scene) {
      return course_of(windows_of(
          take, [&](int frame) { return frame == 0 ? scene(0) : detect(scene(frame)); }));
    };
    check_equal(
        from_the_start([&](int) { return std::vector{Candidate{{300, 300 + width}, 1}}; }).travel(),
        0);
    // They are too far apart for one window, and take turns at being a tenth larger.
    check_equal(from_the_start([&](int frame) {
                  const double swell = frame / 45 % 2 == 0 ? 1.21 : 1 / 1.21;
                  return std::vector{Candidate{{100, 100 + width}, swell},
                                     Candidate{{430, 430 + width}, 1}};
                }).travel(),
                0);
  }
}
GST_END_TEST;

GST_START_TEST(it_leaves_a_subject_that_is_gone_or_far_outgrown) {
  constexpr Extent kFirst{60, 120};
  constexpr Extent kSecond{500, 560};
  for (const double area : {0.0, 0.3}) {
    const std::vector<Extent> windows = windows_of({240}, [&](int frame) {
      std::vector<Candidate> subjects{{kSecond, 0.8}};
      if (frame < 60 || area > 0) subjects.push_back({kFirst, frame < 60 ? 1 : area});
      return subjects;
    });
    check(shows(windows[0], kFirst) && shows(windows[70], kFirst), "it left too soon");
    check(shows(windows.back(), kSecond), "it stayed");
  }
}
GST_END_TEST;

GST_START_TEST(among_many_walkers_it_turns_at_most_once_in_two_seconds) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    struct Walker {
      int start;
      double speed;
      double area;
    };
    std::vector<Walker> walkers(40);
    for (Walker& walker : walkers) {
      walker = {static_cast<int>(random() % 1800),
                (random() % 2 == 0 ? 1 : -1) * (2 + static_cast<double>(random() % 60) / 10),
                1 + static_cast<double>(random() % 40) / 10};
    }
    Detector detect(seed);
    const int look_ahead = seed % 2 == 0 ? 0 : 30;
    const Course course = course_of(windows_of({1800, look_ahead}, [&](int frame) {
      std::vector<Candidate> subjects;
      for (const auto& [start, speed, area] : walkers) {
        const double begin = (speed > 0 ? 0 : kWidth - 50) + speed * (frame - start);
        if (begin >= 0 && begin <= kWidth - 50) subjects.push_back({{begin, begin + 50}, area});
      }
      return detect(subjects);
    }));
    check(course.turns().size() > 3, "it follows nobody");
    course.check_turns_apart(60);
    check(look_ahead == 0 || course.most_change_of_speed() <= 0.0015 * kWidth, "it jerks");
  }
}
GST_END_TEST;

GST_START_TEST(it_jumps_at_a_cut_and_gives_no_sign_of_it_before) {
  const std::vector<Extent> windows =
      windows_of({.frames = 80, .look_ahead = 30, .cut_at = 40}, [](int frame) {
        return std::vector{Candidate{frame < 40 ? Extent{171, 231} : Extent{471, 531}, 1}};
      });
  for (int frame = 0; frame < 80; ++frame)
    check_equal(windows[frame].begin, frame < 40 ? 100 : 400);
  check_equal(windows_of({1}, [](int) { return std::vector<Candidate>(); })[0].begin, 220);
}
GST_END_TEST;

GST_START_TEST(smoothness_goes_from_at_once_to_calm) {
  const auto course_at = [](double smoothness) {
    return course_of(windows_of({200, 0, smoothness}, [](int frame) {
      const double centre = frame < 10 ? 251 : 331;
      return std::vector{Candidate{{centre - 30, centre + 30}, 1}};
    }));
  };
  check_equal(course_at(0).places[10], 230);
  double before = course_at(0).most_change_of_speed();
  for (const double smoothness : {0.1, 0.25, 0.5, 1.0}) {
    const Course course = course_at(smoothness);
    check(course.most_change_of_speed() < before, smoothness, " is no calmer");
    before = course.most_change_of_speed();
    check(std::abs(course.places.back() - 230) < 30, smoothness, " ends at ", course.places.back());
  }
}
GST_END_TEST;

GST_START_TEST(zooming_out_shows_all_subjects_and_ends_when_they_fit) {
  constexpr Extent kFirst{100, 160};
  constexpr Extent kSecond{440, 500};
  const std::vector<Extent> windows =
      windows_of({.frames = 400, .look_ahead = 30, .zooms = true}, [&](int frame) {
        std::vector<Candidate> subjects{{kFirst, 9}};
        if (frame >= 60 && frame < 200) subjects.push_back({kSecond, 1});
        return subjects;
      });
  for (int frame = 0; frame < 400; ++frame) {
    check(shows(windows[frame], kFirst) &&
              (frame < 90 || frame >= 200 || shows(windows[frame], kSecond)),
          "frame ", frame, " misses one");
  }
  for (const Extent& window : {windows.front(), windows.back()})
    check(std::abs(window.length() - kWindow) < 1e-9, "its length is ", window.length());
}
GST_END_TEST;

static Suite* reframe_path_suite() {
  Suite* s = suite_create("reframe_path");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  if (!on_gpu()) {
    tcase_add_test(tc, a_walker_stays_in_view_and_the_window_eases);
    tcase_add_test(tc, sparse_boxes_keep_a_walker_in_view);
    tcase_add_test(tc, sparse_boxes_keep_the_lead_apart_from_another_subject);
    tcase_add_test(tc, it_stands_quite_still_between_sparse_boxes_of_a_subject_that_stands);
    tcase_add_test(tc, it_stands_quite_still_for_a_subject_that_only_fidgets);
    tcase_add_test(tc, it_leaves_a_subject_that_is_gone_or_far_outgrown);
    tcase_add_test(tc, among_many_walkers_it_turns_at_most_once_in_two_seconds);
    tcase_add_test(tc, it_jumps_at_a_cut_and_gives_no_sign_of_it_before);
    tcase_add_test(tc, smoothness_goes_from_at_once_to_calm);
    tcase_add_test(tc, zooming_out_shows_all_subjects_and_ends_when_they_fit);
  }
  return s;
}

CUDAFX_CHECK_SUITE(reframe_path);

}  // namespace cudafx::test
