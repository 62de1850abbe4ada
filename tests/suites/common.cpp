// What every pixel element in the plugin does alike.

#include <gst/base/gstbasetransform.h>
#include <gst/controller/controller.h>

#include <random>
#include <thread>

#include "support/pipeline.h"
#include "support/rig.h"
#include "support/subjects.h"

namespace cudafx::test {
namespace {

void check_route(const Subject& subject, const Picture& in, const Route& route) {
  in_context(concat(in.caps(), " padding ", static_cast<int>(route.padding), " cuda ",
                    route.cuda_in, route.cuda_out),
             [&] {
               Rig rig(subject.description(in.size()), route);
               if (!subject.takes(in)) return check_contains(rig.refusal(in), concat(in.size()));
               subject.check_output(in, rig.process(in));
             });
}

void follow_size(Rig& rig, const Subject& subject, Size size) {
  const std::string setting = subject.setting_for(size);
  const size_t equals = setting.find('=');
  if (equals != std::string::npos)
    rig.set(setting.substr(0, equals).c_str(), setting.substr(equals + 1));
}

std::string source_for(const Subject& subject, int frames) {
  return concat("videotestsrc pattern=snow num-buffers=", frames, " ! ", subject.sample().caps(),
                " ! ");
}

}  // namespace

CASE(every_format_at_extreme_sizes_in_each_kind_of_memory) {
  for_each_subject([](const Subject& subject) {
    for (const std::string& format : subject.formats()) {
      for (const Size size : {Size{1, 1}, {320, 1}, {1, 240}, {2, 4}}) {
        for (int kinds = 0; kinds < (on_gpu() ? 4 : 1); ++kinds) {
          check_route(subject, Picture::noise(format, size, 1),
                      {.cuda_in = kinds % 2 == 0, .cuda_out = kinds < 2});
        }
      }
    }
  });
}

CASE(every_format_at_641x481_through_the_elements_own_pool) {
  for_each_subject([](const Subject& subject) {
    for (const std::string& format : subject.formats())
      check_route(subject, Picture::noise(format, {641, 481}, 2), {.downstream_has_pool = false});
  });
}

CASE(the_longest_sides) {
  for_each_subject([](const Subject& subject) {
    const int longest = subject.element == "cudaseamcarve" ? 8192 : 16384;
    check_route(subject,
                subject.sample(3, {subject.element == "cudacomposite" ? longest / 2 : longest, 4}),
                {});
    check_route(subject, subject.sample(3, {4, longest}), {});
  });
}

CASE(seeded_random_sizes_strides_and_settings) {
  std::mt19937 random(20261225);  // NOLINT(cert-msc51-cpp): the same cases on every run
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  for_each_subject([&](const Subject& subject) {
    const std::vector<std::string> formats = subject.formats();
    for (int round = 0; round < 40; ++round) {
      const Picture in =
          Picture::noise(formats[below(formats.size())], {1 + below(600), 1 + below(40)}, round);
      check_route(subject, in,
                  {.padding = static_cast<Padding>(below(3)),
                   .cuda_in = below(2) == 0,
                   .cuda_out = below(2) == 0});
    }
  });
  for (int round = 0; round < 60; ++round) {
    const Picture in =
        Picture::noise(kFormats[below(kFormats.size())], {1 + below(300), 1 + below(50)}, round);
    const double sigma = std::pow(2, below(900) / 100.0 - 2);
    const int radius = below(3) == 0 ? below(128) : 0;
    check_element(concat("cudablur sigma=", sigma, " radius=", radius), in,
                  blurred(in, sigma, radius));
    const Size size{1 + below(in.size().width), 1 + below(in.size().height)};
    check_element("cudadownsample", in, shrunk(in, size, 0),
                  {.out_fields = concat("width=", size.width, ",height=", size.height)});
  }
}

CASE(interlaced_frames_of_any_height_stay_in_their_borders) {
  for_each_subject([](const Subject& subject) {
    for (int height = 1; height <= 10; ++height) {
      const Picture in = Picture::flat(subject.element == "cudargba2nv12" ? "RGBA" : "NV12",
                                       {12, height}, {90, 90, 90, 255});
      if (!subject.takes(in)) continue;
      check(process(subject.description(in.size()), in,
                    {.in_fields = "interlace-mode=interleaved"}) ==
                process(subject.description(in.size()), in),
            "a flat picture of height ", height, " differs as fields");
    }
  });
}

CASE(timestamps_flags_and_metadata_survive) {
  for_each_subject([](const Subject& subject) {
    Rig rig(subject.description());
    BufferPtr buffer = rig.buffer_for(subject.sample());
    buffer->pts = 123456;
    buffer->duration = 789;
    buffer->offset = 42;
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_MARKER);
    gst_buffer_add_video_time_code_meta_full(buffer.get(), 30, 1, nullptr,
                                             GST_VIDEO_TIME_CODE_FLAGS_NONE, 1, 2, 3, 4, 0);
    const std::array<guint8, 3> caption{1, 2, 3};
    gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      caption.data(), caption.size());
    add_box(buffer, {6, 3, 12, 9});
    const BufferPtr out = rig.process(std::move(buffer));
    check(out->pts == 123456 && out->duration == 789 && out->offset == 42, "the times changed");
    check(GST_BUFFER_FLAG_IS_SET(out.get(), GST_BUFFER_FLAG_MARKER), "a flag is lost");
    const GstVideoTimeCodeMeta* time_code = gst_buffer_get_video_time_code_meta(out.get());
    check(time_code != nullptr && time_code->tc.frames == 4, "the time code is lost");
    check(gst_buffer_get_video_caption_meta(out.get()) != nullptr, "the caption is lost");
    check(!boxes_of(out).empty(), "the box is lost");
    check_equal(gst_buffer_get_n_meta(out.get(), GST_VIDEO_META_API_TYPE), 1);
  });
}

CASE(a_sink_that_takes_anything_gets_plain_system_memory) {
  for_each_subject([](const Subject& subject) {
    Pipeline pipeline(
        concat(source_for(subject, 1), subject.description(), " ! queue ! appsink name=out"));
    pipeline.set_state(GST_STATE_PLAYING);
    const SamplePtr sample = pipeline.pull();
    GstBuffer* buffer = gst_sample_get_buffer(sample.get());
    check(!is_in_cuda_memory(buffer), "it is in CUDA memory");
    check_equal(gst_buffer_get_size(buffer), picture_of(sample).info().size);
    check(!field_of(gst_sample_get_caps(sample.get()), "colorimetry").empty(),
          "the caps have no colorimetry");
  });
}

CASE(settings_that_change_nothing_pass_buffers_through) {
  const Picture in = Picture::noise("NV12", {48, 32}, 4);
  for (const char* description :
       {"cudablur sigma=0", "cudadownsample factor=1", "cudacomposite layout=left"}) {
    Rig rig(description);
    rig.process(in);  // from which it learns that downstream reads padded frames
    const BufferPtr buffer = rig.buffer_for(in);
    check(rig.process(gst::share(buffer.get())) == buffer, description, " copies");
    check(gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(rig.element())), description,
          " is no passthrough");

    Rig plain(description, {.cuda_out = false, .downstream_has_pool = false});
    const BufferPtr repacked = plain.process(plain.buffer_for(in));
    check(plain.read(repacked) == in && gst_buffer_get_size(repacked.get()) == in.info().size,
          "padding reached a sink that can't read it");
  }
}

CASE(sigma_is_controllable_into_and_out_of_passthrough) {
  const Picture in = Picture::noise("RGBA", {48, 32}, 5);
  Rig rig("cudablur");
  const ObjectPtr<GstControlSource> curve(gst_interpolation_control_source_new());
  const std::array sigmas{0.0, 3.0, 20.0, 0.0, 1.0};
  for (size_t i = 0; i < sigmas.size(); ++i) {
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(curve.get()),
                                       i * GST_SECOND / 30, sigmas[i]);
  }
  gst_object_add_control_binding(
      GST_OBJECT(rig.element()),
      gst_direct_control_binding_new_absolute(GST_OBJECT(rig.element()), "sigma", curve.get()));
  for (const double sigma : sigmas) check_matches(rig.process(in), blurred(in, sigma));
}

CASE(a_crop_before_the_element_is_honoured) {
  const std::vector<Picture> frames =
      Pipeline(
          "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=RGBA,width=64,height=48 ! "
          "cudablur style=fill fill-color=0xFF0000FF "
          "area=background zones=8,8,48,32 ! video/x-raw ! videocrop left=8 right=8 top=8 bottom=8 "
          "! cudadownsample ! appsink name=out")
          .frames();
  check_matches(frames.at(0), exactly(Picture::flat("RGBA", {24, 16}, {255, 0, 0, 255})));

  const Picture whole = Picture::noise("NV12", {64, 48}, 6);
  const Picture part = whole.crop({8, 4, 32, 24});
  Rig rig("cudablur", {.cuda_in = false});
  rig.buffer_for(part);
  BufferPtr buffer = new_guarded_buffer(whole, Padding::Aligned, nullptr);
  whole.write(buffer.get());
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple{8, 4, 32, 24};
  const BufferPtr out = rig.process(std::move(buffer));
  check_matches(rig.read(out), blurred(part, 2));
  check(gst_buffer_get_video_crop_meta(out.get()) == nullptr, "stale crop metadata");
}

CASE(navigation_follows_the_geometry) {
  const auto source_of = [](const std::string& description, double x, double y) {
    Rig rig(description);
    rig.process(Picture("RGBA", {64, 48}));
    gst_harness_push_upstream_event(
        rig.harness(), gst_navigation_event_new_mouse_move(x, y, GST_NAVIGATION_MODIFIER_NONE));
    while (
        const MiniObjectPtr<GstEvent> event{gst_harness_try_pull_upstream_event(rig.harness())}) {
      if (GST_EVENT_TYPE(event.get()) == GST_EVENT_NAVIGATION &&
          gst_navigation_event_get_coordinates(event.get(), &x, &y))
        return concat(x, ',', y);
    }
    return std::string("no event");
  };
  check_equal(source_of("cudablur", 10, 5), "10,5");
  check_equal(source_of("cudadownsample factor=4", 10, 5), "40,20");
  check_equal(source_of("cudacomposite half=true", 42, 5), "20,5");
  check_equal(source_of("cudargba2nv12 mode=split", 10, 53), "10,5");
  // In a flat picture the leftmost columns go.
  if (gst_registry_check_feature_version(gst_registry_get(), "cudaseamcarve", 0, 0, 0)) {
    check_equal(source_of("cudaseamcarve mode=exact width=60", 10, 5), "14,5");
  }
}

CASE(late_frames_are_dropped) {
  for_each_subject([](const Subject& subject) {
    Rig rig(subject.description());
    rig.process(subject.sample());
    gst_harness_push_upstream_event(
        rig.harness(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1, 0, 50 * GST_MSECOND));
    check_equal(rig.push(rig.buffer_for(subject.sample())), GST_FLOW_OK);
    check_equal(rig.outputs_waiting(), 0);
    subject.check_output(subject.sample(2), rig.process(subject.sample(2)));
  });
}

CASE(the_first_frame_after_new_caps_or_a_flush_is_right) {
  for_each_subject([](const Subject& subject) {
    Rig rig(subject.description(), {.downstream_has_pool = false});
    int seed = 0;
    for (const Size size : {Size{64, 36}, {130, 72}, {20, 8}, {64, 36}}) {
      const Picture in = Picture::noise(subject.formats()[seed++ % 2], size, 7);
      follow_size(rig, subject, size);
      subject.check_output(in, rig.process(in));
      rig.flush();
      subject.check_output(in, rig.process(in));
    }
  });
}

CASE(states_seeks_and_reuse_after_the_end) {
  for_each_subject([](const Subject& subject) {
    Pipeline pipeline(concat(source_for(subject, -1),
                             "tee name=t ! queue ! appsink name=in sync=false t. ! queue ! ",
                             subject.description(), " name=subject ! appsink name=out sync=false"));
    const ObjectPtr<GstElement> element = pipeline.element("subject");
    const auto settle = [&](GstState state) {
      pipeline.set_state(state);
      check(gst_element_get_state(pipeline.get(), nullptr, nullptr, 60 * GST_SECOND) ==
                GST_STATE_CHANGE_SUCCESS,
            "stuck on the way to ", state);
      check_equal(property_of(element.get(), "active-backend"),
                  state >= GST_STATE_PAUSED ? backend_name() : "none");
    };
    for (const GstState rest : {GST_STATE_READY, GST_STATE_NULL}) {
      for (const GstState state :
           {GST_STATE_READY, GST_STATE_PAUSED, GST_STATE_READY, GST_STATE_PAUSED})
        settle(state);
      check(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                             GST_SEEK_TYPE_SET, GST_SECOND, GST_SEEK_TYPE_SET, 2 * GST_SECOND),
            "the seek failed");
      settle(GST_STATE_PLAYING);
      int frames = 0;
      for (; const SamplePtr out = pipeline.pull(); ++frames)
        subject.check_output(picture_of(pipeline.pull("in")), picture_of(out));
      check_equal(frames, 30);
      settle(rest);
    }
  });
}

CASE(properties_may_be_set_from_another_thread) {
  const Picture in = Picture::noise("NV12", {48, 32}, 8);
  const std::vector<std::array<std::string, 4>> settings{
      {"cudablur", "sigma", "0", "12"},
      {"cudablur", "zones", "", "4,4,20,20"},
      {"cudadownsample", "factor", "1", "4"},
      {"cudacomposite", "layout", "left", "top-bottom"}};
  for (const auto& setting : settings) {
    const auto& [element, property, first, second] = setting;
    const std::array expected{process(concat(element, ' ', property, "=\"", first, '"'), in),
                              process(concat(element, ' ', property, '=', second), in)};
    Rig rig(concat(element, ' ', property, '=', second));
    const std::jthread meddler([&](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i) {
        rig.set(setting[1].c_str(), setting[2 + i % 2]);
        g_usleep(50);
      }
    });
    for (int frame = 0; frame < 100; ++frame) {
      const Picture out = rig.process(in);
      check(out == expected[0] || out == expected[1], element, " mixed two values of ", property);
    }
  }
}

}  // namespace cudafx::test
