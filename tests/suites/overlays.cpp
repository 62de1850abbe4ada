// Overlay compositions follow the picture, and never get past a redaction.

#include "support/element_cases.h"
#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr const char* kFeature = GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION;

void add_white_overlay(GstBuffer* buffer, const Rect& place) {
  const BufferPtr pixels(
      gst_buffer_new_allocate(nullptr, 4UL * place.width * place.height, nullptr));
  gst_buffer_memset(pixels.get(), 0, 255, gst_buffer_get_size(pixels.get()));
  gst_buffer_add_video_meta(pixels.get(), GST_VIDEO_FRAME_FLAG_NONE,
                            GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, place.width, place.height);
  const MiniObjectPtr<GstVideoOverlayRectangle> rectangle(
      gst_video_overlay_rectangle_new_raw(pixels.get(), place.x, place.y, place.width, place.height,
                                          GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE));
  gst_buffer_add_video_overlay_composition_meta(
      buffer,
      MiniObjectPtr<GstVideoOverlayComposition>(gst_video_overlay_composition_new(rectangle.get()))
          .get());
}

// As "x,y,w,h " each.
std::string overlays_of(GstBuffer* buffer) {
  std::string places;
  const GstVideoOverlayCompositionMeta* meta =
      gst_buffer_get_video_overlay_composition_meta(buffer);
  for (guint i = 0;
       meta != nullptr && i < gst_video_overlay_composition_n_rectangles(meta->overlay); ++i) {
    gint x = 0;
    gint y = 0;
    guint width = 0;
    guint height = 0;
    gst_video_overlay_rectangle_get_render_rectangle(
        gst_video_overlay_composition_get_rectangle(meta->overlay, i), &x, &y, &width, &height);
    places += concat(x, ',', y, ',', width, ',', height, ' ');
  }
  return places;
}

// A sink that draws overlays itself.
void take_overlays(Pipeline& pipeline) {
  gst_pad_add_probe(
      GST_PAD(pipeline.element("out")->sinkpads->data), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
        if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
        gst_query_add_allocation_meta(query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, nullptr);
        return GST_PAD_PROBE_HANDLED;
      },
      nullptr, nullptr);
}

}  // namespace

CASE(an_overlay_turns_with_the_picture) {
  Rig rig("cudareformat video-direction=90r");
  BufferPtr buffer = rig.buffer_for(Picture("RGBA", kSampleSize));
  add_white_overlay(buffer.get(), {0, 0, 3, 2});
  const auto pixels_of = [](const BufferPtr& frame) {
    return gst_video_overlay_rectangle_get_pixels_unscaled_raw(
        gst_video_overlay_composition_get_rectangle(
            gst_buffer_get_video_overlay_composition_meta(frame.get())->overlay, 0),
        GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE);
  };
  const Picture logo = Picture::noise("BGRA", {3, 2}, 1);
  logo.write(pixels_of(buffer));
  const BufferPtr out = rig.process(std::move(buffer));
  const Picture turned =
      Picture::painted("BGRA", {2, 3}, [&](int c, int x, int y) { return logo.at(c, y, 1 - x); });
  check(Picture::read(pixels_of(out), CapsPtr(gst_caps_from_string(turned.caps().c_str())).get()) ==
            turned,
        "the logo was not turned");
}

CASE(overlays_move_with_the_picture) {
  std::vector<std::array<std::string, 3>> cases{
      {"cudadownsample", "RGBA", "6,3,12,4 "},
      {"cudadownsample factor=1", "RGBA", "12,6,24,8 "},
      {"cudargba2nv12", "RGBA", "12,6,24,8 "},
      {"cudanv12merge", "NV12", "12,6,24,8 "},
      {"cudareformat crop-left=8 video-direction=90r", "NV12", "18,4,8,24 "},
      {"cudacomposite half=true", "RGBA", "6,6,12,8 30,6,12,8 "}};
#ifdef CUDAFX_HAVE_SEAMCARVE
  cases.push_back({"cudaseamcarve width=36", "RGBA", "9,6,18,8 "});
#endif
  for (const auto& [description, format, expected] : cases) {
    Rig rig(description);
    BufferPtr buffer = rig.buffer_for(Picture(format, kSampleSize));
    add_white_overlay(buffer.get(), {12, 6, 24, 8});
    const BufferPtr out = rig.process(std::move(buffer));
    check_equal(description + ' ' + overlays_of(out.get()), description + ' ' + expected);
    check_equal(gst_buffer_get_n_meta(out.get(), GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE), 1);
  }
}

CASE(the_caps_feature_passes_in_either_spelling) {
  for_each_transform([](const ElementCase& tested) {
    if (tested.element == "cudablur") return;
    for (const std::string& features :
         {std::string(kFeature), concat("memory:SystemMemory,", kFeature)}) {
      Pipeline pipeline(
          concat("appsrc name=in format=time ! ", tested.description(), " ! appsink name=out"));
      set_properties(pipeline.element("in").get(),
                     "caps=" + tested.sample().caps().insert(sizeof "video/x-raw" - 1,
                                                             concat('(', features, ')')));
      pipeline.set_state(GST_STATE_PLAYING);
      pipeline.push("in", tested.sample(), 0, GST_SECOND);
      const SamplePtr sample = pipeline.pull();
      check(gst_caps_features_contains(gst_caps_get_features(gst_sample_get_caps(sample.get()), 0),
                                       kFeature),
            "the feature is lost");
      tested.check_output(tested.sample(), picture_of(sample));
    }
  });
}

CASE(upstream_attaches_overlays_through_a_scaler_but_draws_them_before_a_blur) {
  for (const auto& [element, attaches] : {std::pair{"cudadownsample", true},
                                          {"cudadownsample factor=1", true},
                                          {"cudablur zones=0,0,4,4", false},
                                          {"cudablur sigma=0", false}}) {
    Pipeline pipeline(concat(
        "videotestsrc pattern=black num-buffers=1 ! video/x-raw,format=RGBA,width=48,height=32 ! "
        "overlaycomposition name=text ! ",
        element, " ! appsink name=out"));
    take_overlays(pipeline);
    g_signal_connect(pipeline.element("text").get(), "draw", G_CALLBACK(+[] {
                       const BufferPtr carrier(gst_buffer_new());
                       add_white_overlay(carrier.get(), {12, 6, 24, 8});
                       return gst_video_overlay_composition_ref(
                           gst_buffer_get_video_overlay_composition_meta(carrier.get())->overlay);
                     }),
                     nullptr);
    pipeline.set_state(GST_STATE_PLAYING);
    const SamplePtr sample = pipeline.pull();
    in_context(element, [&, is_attached = attaches] {
      check_equal(overlays_of(gst_sample_get_buffer(sample.get())).empty(), !is_attached);
      check_equal(picture_of(sample).at(0, 14, 6), is_attached ? 0 : 255);
    });
  }
}

CASE(an_overlay_that_reaches_a_blur_is_drawn_and_then_hidden) {
  const Picture black = Picture::flat("NV12", kSampleSize, {16, 128, 128});
  for (const bool writable : {false, true}) {
    Rig rig("cudablur style=fill zones=0,0,24,32");
    BufferPtr buffer = rig.buffer_for(black);
    add_white_overlay(buffer.get(), {12, 6, 24, 8});
    const BufferPtr kept = writable ? nullptr : gst::share(buffer.get());
    const BufferPtr out = rig.process(std::move(buffer));
    check_equal(overlays_of(out.get()), "");
    check_near({rig.read(out).at(0, 20, 8), rig.read(out).at(0, 30, 8)}, {16, 235});
    check(writable || rig.read(kept) == black, "a shared buffer was drawn on");
  }
}

}  // namespace cudafx::test
