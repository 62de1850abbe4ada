// Every view of a multiview stream is treated, and none mixes with another.

#include "support/element_cases.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr const char* kSeparated = "multiview-mode=separated,views=2";

struct Stereo {
  const char* mode;
  bool beside;

  // 0 or 1, or -1 for a sample that lies across the join.
  int eye_at(const Picture& picture, int c, int x, int y) const {
    const int shift = beside ? picture.x_shift(c) : picture.y_shift(c);
    const int length = beside ? picture.size().width : picture.size().height;
    const int first = (beside ? x : y) << shift;
    if (2 * first >= length) return 1;
    return 2 * (first + (1 << shift)) <= length ? 0 : -1;
  }

  Picture flat_eyes(const std::string& format, Size size, std::array<int, 2> values) const {
    const Picture shape(format, size);
    return Picture::painted(format, size, [&](int c, int x, int y) {
      return c == kAlpha ? 255 : values[eye_at(shape, c, x, y) == 1 ? 1 : 0] / (c + 1);
    });
  }
};
constexpr std::array kPackings{Stereo{"multiview-mode=side-by-side", true},
                               Stereo{"multiview-mode=top-bottom", false}};

// Each eye must come out as it would if the other were like it.
void check_eyes_stay_apart(const std::string& description, const std::string& format, Size size,
                           const Stereo& stereo, const std::string& more_fields = "",
                           const std::string& out_fields = "") {
  Rig rig(description, {.in_fields = stereo.mode + more_fields, .out_fields = out_fields});
  const auto through = [&](int left, int right) {
    rig.flush();
    return rig.process(stereo.flat_eyes(format, size, {left, right}));
  };
  rig.buffer_for(Picture(format, size));
  const Picture out = through(0, 200);
  const std::array alone{through(0, 0), through(200, 200)};
  for (int c = 0; c < out.components(); ++c) {
    for (int y = 0; y < out.size_of(c).height; ++y) {
      for (int x = 0; x < out.size_of(c).width; ++x) {
        const int eye = stereo.eye_at(out, c, x, y);
        if (eye < 0 || out.at(c, x, y) == alone[eye].at(c, x, y)) continue;
        check(false, description, " on ", size, ' ', format, ' ', stereo.mode, more_fields, " has ",
              out.at(c, x, y), " in component ", c, " at ", x, ',', y);
      }
    }
  }
}

BufferPtr separated(Rig& rig, const std::array<Picture, 2>& views) {
  BufferPtr buffer = rig.buffer_for(views[0]);
  const BufferPtr second = rig.buffer_for(views[1]);
  GstVideoMeta meta = *gst_buffer_get_video_meta(second.get());
  for (gsize& offset : meta.offset) offset += gst_buffer_get_size(buffer.get());
  gst_buffer_add_video_meta_full(buffer.get(), meta.flags, meta.format, meta.width, meta.height,
                                 meta.n_planes, meta.offset, meta.stride)
      ->id = 1;
  gst_buffer_append_memory(buffer.get(), gst_buffer_get_memory(second.get(), 0));
  gst_mini_object_set_qdata(GST_MINI_OBJECT_CAST(buffer.get()),
                            g_quark_from_static_string("guarded"), nullptr, nullptr);
  return buffer;
}

Picture view_in(Rig& rig, const BufferPtr& buffer, int id) {
  const GstVideoMeta* found = gst_buffer_get_video_meta_id(buffer.get(), id);
  check(found != nullptr, "view ", id, " is missing");
  GstVideoMeta meta = *found;
  const BufferPtr alone(gst_buffer_copy_region(buffer.get(), GST_BUFFER_COPY_MEMORY, 0, -1));
  gst_buffer_add_video_meta_full(alone.get(), meta.flags, meta.format, meta.width, meta.height,
                                 meta.n_planes, meta.offset, meta.stride);
  return rig.read(alone);
}

}  // namespace

GST_START_TEST(no_filter_mixes_packed_eyes) {
  std::vector<std::string> descriptions{
      "cudablur",
      "cudablur sigma=20",
      "cudablur zones=20,20,30,30 sigma=6",
      "cudablur zones=21,21,30,30 sigma=5 style=pixelate shape=ellipse",
      "cudablur area=frame style=pixelate sigma=5",
      "cudadownsample",
      "cudadownsample factor=3",
      "cudadownsample factor=5"};
#ifdef CUDAFX_HAVE_SEAMCARVE
  descriptions.insert(descriptions.end(), {"cudaseamcarve width=48 height=48",
                                           "cudaseamcarve mode=exact width=54 height=74"});
#endif
  for (const Stereo& stereo : kPackings) {
    for (const int side : {64, 68, 70}) {
      for (const std::string& description : descriptions) {
        for (const char* format : {"RGBA", "NV12", "UYVY"}) {
          // Where a chroma sample of the input lies across the join, shrinking spreads it.
          if (side % 4 == 0 || !description.starts_with("cudadownsample") || format[0] == 'R')
            check_eyes_stay_apart(description, format, {side, side}, stereo);
        }
      }
      check_eyes_stay_apart("cudablur", "I420", {side, side}, stereo,
                            ",interlace-mode=interleaved");
      check_eyes_stay_apart("cudargba2nv12", "RGBA", {side, side}, stereo, "", "chroma-site=mpeg2");
    }
  }
}
GST_END_TEST;

GST_START_TEST(each_packed_eye_is_treated_as_a_picture_of_its_own) {
  const Picture in = Picture::noise("NV12", {136, 40}, 1);
  std::vector<std::pair<std::string, std::string>> cases{
      {"cudablur sigma=3", "cudablur sigma=3"},
      {"cudadownsample factor=11", "cudadownsample factor=11"}};
#ifdef CUDAFX_HAVE_SEAMCARVE
  cases.emplace_back("cudaseamcarve width=100", "cudaseamcarve width=50");
#endif
  for (const auto& [whole, each] : cases) {
    const Picture out = process(whole, in, {.in_fields = kPackings[0].mode});
    const Size size{out.size().width / 2, out.size().height};
    for (const int eye : {0, 1}) {
      const Picture alone = process(each, in.crop({68 * eye, 0, 68, 40}));
      check_equal(alone.size(), size);
      in_context(whole, [&] {
        check_matches(out.crop({size.width * eye, 0, size.width, size.height}), exactly(alone));
      });
    }
  }
  // A zone is where it would be without eyes, mask and all.
  const char* fill = "cudablur style=fill shape=ellipse zones=41,7,60,29";
  for (const Stereo& stereo : kPackings)
    check(process(fill, in, {.in_fields = stereo.mode}) == process(fill, in), "the zone has moved");
}
GST_END_TEST;

GST_START_TEST(every_separated_view_is_treated) {
  const auto check_views = [](const std::string& description, const std::string& format,
                              bool writable) {
    const std::array views{Picture::noise(format, kSampleSize, 1),
                           Picture::noise(format, kSampleSize, 2)};
    Rig rig(description, {.in_fields = kSeparated});
    for (int frame = 0; frame < 2; ++frame) {
      BufferPtr buffer = separated(rig, views);
      const BufferPtr kept = writable ? nullptr : gst::share(buffer.get());
      const BufferPtr out = rig.process(std::move(buffer));
      for (const int id : {0, 1})
        check(view_in(rig, out, id) == process(description, views[id]), "view ", id, " is wrong");
    }
  };
  for_each_transform([&](const ElementCase& tested) {
    // These two make one picture of all.
    if (tested.element != "cudacomposite" && tested.element != "cudanv12merge")
      check_views(tested.description(), tested.formats().front(), true);
  });
  for (const bool writable : {false, true})
    check_views("cudablur zones=4,4,30,20", "NV12", writable);
}
GST_END_TEST;

GST_START_TEST(a_buffer_that_lacks_a_separated_view_is_refused) {
  Rig rig("cudablur zones=4,4,8,8", {.in_fields = kSeparated});
  const Picture in("RGBA", {16, 16});
  rig.buffer_for(in);
  check_contains(rig.refusal(BufferPtr(gst_buffer_new_memdup(in.bytes(), in.info().size))),
                 "in view 1");
}
GST_END_TEST;

GST_START_TEST(boxes_are_held_in_their_own_view) {
  const Picture in = Picture::flat("GRAY8", {32, 32}, {255});
  for (const std::string stamps : {"decoder", "flagged", "untimed"}) {
    Rig rig("cudablur area=regions style=fill hold=1",
            {.in_fields = "multiview-mode=frame-by-frame"});
    std::string hidden;
    for (int i = 0; i < 10; ++i) {
      BufferPtr buffer = rig.buffer_for(in);
      if (stamps != "decoder")
        buffer->pts = stamps == "flagged" ? i / 2 * GST_SECOND / 30 : GST_CLOCK_TIME_NONE;
      if (stamps == "flagged" && i % 2 == 0)
        GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
      if (i == 0 || i == 5) add_box(buffer, {8, 8, 16, 16});
      hidden += rig.read(rig.process(std::move(buffer))) == in ? '-' : 'H';
    }
    in_context(stamps, [&] { check_equal(hidden, "H-H--H-H--"); });
  }
}
GST_END_TEST;

#ifdef CUDAFX_HAVE_SEAMCARVE
GST_START_TEST(live_carving_remembers_each_view_apart) {
  Rig stereo("cudaseamcarve width=90", {.in_fields = "multiview-mode=frame-by-frame"});
  std::array alone{Rig("cudaseamcarve width=90"), Rig("cudaseamcarve width=90")};
  for (int i = 0; i < 8; ++i) {
    const Picture noise = Picture::noise("GRAY8", {120, 32}, i);
    const Picture in = Picture::painted(
        "GRAY8", noise.size(), [&](int, int x, int y) { return 100 + noise.at(0, x, y) / 16; });
    check(stereo.process(in) == alone[i % 2].process(in), "buffer ", i, " differs");
  }
}
GST_END_TEST;
#endif

static Suite* views_suite() {
  Suite* s = suite_create("views");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, no_filter_mixes_packed_eyes);
  tcase_add_test(tc, each_packed_eye_is_treated_as_a_picture_of_its_own);
  tcase_add_test(tc, every_separated_view_is_treated);
  tcase_add_test(tc, a_buffer_that_lacks_a_separated_view_is_refused);
  tcase_add_test(tc, boxes_are_held_in_their_own_view);
#ifdef CUDAFX_HAVE_SEAMCARVE
  tcase_add_test(tc, live_carving_remembers_each_view_apart);
#endif
  return s;
}

CUDAFX_CHECK_SUITE(views);

}  // namespace cudafx::test
