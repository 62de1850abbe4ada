// Which boxes count, and that they still hide their subject after other elements have moved them.

#include "support/rig.h"

namespace cudafx::test {
namespace {

const Picture& white() {
  static const Picture picture = Picture::flat("GRAY8", {200, 200}, {255});
  return picture;
}

bool hides(Rig& rig, const char* label) {
  BufferPtr buffer = rig.buffer_for(white());
  add_box(buffer, {8, 8, 20, 20}, label);
  return rig.read(rig.process(std::move(buffer))).at(0, 16, 16) == 0;
}

// The picture and the boxes of one element's output, as the input of the next.
BufferPtr hand_over(Rig& from, const BufferPtr& buffer, Rig& to) {
  BufferPtr next = to.buffer_for(from.read(buffer));
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer.get(), &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto* box = reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    gst_buffer_add_video_region_of_interest_meta(next.get(), "face", box->x, box->y, box->w,
                                                 box->h);
  }
  return next;
}

Picture through(const std::string& first, const std::string& second, const Rect& box) {
  Rig a(first);
  Rig b(second);
  BufferPtr buffer = a.buffer_for(white());
  add_box(buffer, box);
  return b.read(b.process(hand_over(a, a.process(std::move(buffer)), b)));
}

}  // namespace

GST_START_TEST(labels_match_as_people_type_them) {
  Rig rig("cudablur style=fill");
  for (const auto& [labels, label] : {std::pair{"face;plate", "plate"},
                                      {"Plate", "plate"},
                                      {"plate", "PLATE"},
                                      {"all", "plate"},
                                      {"face, ALL", "plate"},
                                      {"*", ""},
                                      {"plate", "plate\r"},
                                      {"face,\tplate \n", " plate"},
                                      {"plate;", "plate"},
                                      {"traffic light", "Traffic Light"},
                                      {"plate\u00A0", "\uFEFFplate"},
                                      {"FU\u1E9EG\u00C4NGER", "fussga\u0308nger"},
                                      {"pl\xFFte", "pl\xFFte"}}) {
    g_object_set(rig.element(), "labels", labels, nullptr);
    check(hides(rig, label), "labels=", labels, " misses ", label);
  }
  rig.set("labels", "plate");
  for (const char* label : {"plates", "late", "", "all"})
    check(!hides(rig, label), "plate matches ", label);
  for (const char* labels : {"face,,plate", ";", ",face"}) {
    rig.set("labels", labels);
    check_contains(rig.refusal(white()), "empty label");
  }
}
GST_END_TEST;

GST_START_TEST(labels_that_never_match_draw_one_warning_that_names_those_seen) {
  std::vector<std::string> elements{"cudablur"};
#ifdef CUDAFX_HAVE_SEAMCARVE
  elements.emplace_back("cudaseamcarve width=198");
#endif
  for (const std::string& element : elements) {
    for (const bool has_matched : {false, true}) {
      Rig rig(element + " labels=face");
      for (int frame = 0; frame < 20; ++frame) rig.process(white());
      if (has_matched) hides(rig, "face");
      for (int frame = 1; frame <= 70; ++frame) {
        hides(rig, frame % 2 == 0 ? "person" : "car");
        const std::vector<std::string> warnings = rig.messages().take(GST_MESSAGE_WARNING);
        check_equal(warnings.size(), frame == 30 && !has_matched ? 1 : 0);
        if (!warnings.empty()) check_contains(warnings[0], R"("car", "person")");
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(one_label_that_never_matches_draws_a_warning_though_another_does) {
  const auto warnings = [](const std::string& settings, const std::vector<const char*>& labels) {
    Rig rig("cudaredact " + settings);
    for (int frame = 0; frame < 70; ++frame) {
      BufferPtr buffer = rig.buffer_for(white());
      for (const char* label : labels) add_box(buffer, {8, 8, 20, 20}, label);
      rig.process(std::move(buffer));
    }
    return rig.messages().take(GST_MESSAGE_WARNING);
  };
  const std::vector<std::string> misspelt =
      warnings("labels=face,plate", {"face", "license_plate"});
  check_equal(misspelt.size(), 1);
  check_contains(misspelt[0], "no box has matched \"plate\" in");
  check_contains(misspelt[0], "labelled \"license_plate\"");
  check_equal(warnings("labels=face,plate", {"face"}), {});
  check_equal(warnings("labels=face,plate", {"Face", "plate", "car"}), {});

  const std::vector<std::string> undetected = warnings("labels=face zones=0,0,8,8", {});
  check_equal(undetected.size(), 1);
  check_contains(undetected[0], "no box, so nothing labelled \"face\"");
}
GST_END_TEST;

GST_START_TEST(an_ellipse_that_overhangs_the_frame_hides_as_much_after_shrinking_or_packing) {
  const std::string hide = "cudablur area=regions shape=ellipse style=fill margin=0";
  for (const Rect& box :
       {Rect{160, 60, 80, 80}, {-40, 60, 80, 80}, {60, 160, 80, 80}, {-30, -30, 80, 80}}) {
    for (const char* mover : {"cudadownsample", "cudadownsample factor=5", "cudacomposite",
                              "cudacomposite half=true"}) {
      const Picture hidden_first = through(hide, mover, box);
      const Picture hidden_last = through(mover, hide, box);
      for (int y = 0; y < hidden_first.size().height; ++y) {
        for (int x = 0; x < hidden_first.size().width; ++x)
          check(hidden_first.at(0, x, y) > 0 || hidden_last.at(0, x, y) == 0, x, ',', y,
                " shows after ", mover);
      }
    }
  }
}
GST_END_TEST;

#ifdef CUDAFX_HAVE_SEAMCARVE
GST_START_TEST(a_box_keeps_its_overhang_through_carving) {
  Rig rig("cudaseamcarve width=180");
  BufferPtr buffer = rig.buffer_for(white());
  add_box(buffer, {160, 160, 80, 80});
  check_equal(boxes_of(rig.process(std::move(buffer))), {"140,160,80,80"});
}
GST_END_TEST;
#endif

static Suite* labels_suite() {
  Suite* s = suite_create("labels");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, labels_match_as_people_type_them);
  tcase_add_test(tc, labels_that_never_match_draw_one_warning_that_names_those_seen);
  tcase_add_test(tc, one_label_that_never_matches_draws_a_warning_though_another_does);
  tcase_add_test(tc, an_ellipse_that_overhangs_the_frame_hides_as_much_after_shrinking_or_packing);
#ifdef CUDAFX_HAVE_SEAMCARVE
  tcase_add_test(tc, a_box_keeps_its_overhang_through_carving);
#endif
  return s;
}

CUDAFX_CHECK_SUITE(labels);

}  // namespace cudafx::test
