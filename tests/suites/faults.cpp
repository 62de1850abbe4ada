// Bad input or a failing GPU gives one error that names the cause, and no frame.

#include <gst/app/app.h>

#include <deque>

#include "support/element_cases.h"
#include "support/pipeline.h"
#include "support/programs.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

// The error for a buffer that `spoil` has changed. The element must then still work.
std::string refusal_of(const ElementCase& tested,
                       const std::function<void(BufferPtr&, GstVideoMeta&)>& spoil) {
  Rig rig(tested.description());
  BufferPtr buffer = rig.buffer_for(tested.sample());
  spoil(buffer, *gst_buffer_get_video_meta(buffer.get()));
  const std::string error = rig.refusal(std::move(buffer));
  tested.check_output(tested.sample(), rig.process(tested.sample()));
  return error;
}

}  // namespace

GST_START_TEST(a_buffer_shorter_than_its_caps) {
  for_each_transform([](const ElementCase& tested) {
    for (const size_t size : {size_t{0}, tested.sample().info().size - 1}) {
      check_contains(refusal_of(tested,
                                [&](BufferPtr& buffer, GstVideoMeta&) {
                                  buffer.reset(gst_buffer_new_allocate(nullptr, size, nullptr));
                                }),
                     concat("too short: it has ", size, " bytes"));
    }
  });
  Rig passthrough("cudablur sigma=0");
  passthrough.buffer_for(Picture("RGBA", {8, 8}));
  check_contains(passthrough.refusal(BufferPtr(gst_buffer_new_allocate(nullptr, 10, nullptr))),
                 "too short");
}
GST_END_TEST;

GST_START_TEST(a_short_buffer_stops_a_pipeline_cleanly) {
  for_each_element([](const ElementCase& tested) {
    Pipeline pipeline(concat("appsrc name=in format=time caps=\"", tested.sample().caps(), "\" ! ",
                             tested.description(), " ! fakesink"));
    GstBuffer* buffer = gst_buffer_new_allocate(nullptr, 100, nullptr);
    buffer->pts = 0;
    gst_app_src_push_buffer(GST_APP_SRC(pipeline.element("in").get()), buffer);
    check_contains(pipeline.sole_error(), "too short: it has 100 bytes");
  });
}
GST_END_TEST;

GST_START_TEST(video_metadata_that_points_outside_its_buffer) {
  for_each_transform([](const ElementCase& tested) {
    check_contains(
        refusal_of(tested, [](BufferPtr&, GstVideoMeta& meta) { meta.offset[0] = 1 << 30; }),
        "too short");
    check_contains(
        refusal_of(tested, [](BufferPtr&, GstVideoMeta& meta) { meta.offset[0] = G_MAXSIZE - 8; }),
        "too short");
    check_contains(
        refusal_of(tested, [](BufferPtr&, GstVideoMeta& meta) { meta.stride[0] = G_MAXINT; }),
        "too short");
    check_contains(refusal_of(tested, [](BufferPtr&,
                                         GstVideoMeta& meta) { meta.stride[0] = -meta.stride[0]; }),
                   "too short");
    check_contains(refusal_of(tested, [](BufferPtr&, GstVideoMeta& meta) { meta.stride[0] = 3; }),
                   "stride of 3");
    check_contains(refusal_of(tested, [](BufferPtr&, GstVideoMeta& meta) { meta.height = 2; }),
                   "metadata says");
    check_contains(
        refusal_of(tested,
                   [](BufferPtr&, GstVideoMeta& meta) { meta.format = GST_VIDEO_FORMAT_AYUV; }),
        "AYUV");
  });
}
GST_END_TEST;

GST_START_TEST(a_size_past_the_limit_is_not_accepted) {
  for_each_transform([](const ElementCase& tested) {
    const Rig rig(tested.description());
    const auto accepts = [&](int width) {
      const CapsPtr caps(
          gst_caps_from_string(Picture(tested.formats().front(), {width, 4}).caps().c_str()));
      return gst_pad_peer_query_accept_caps(rig.harness()->srcpad, caps.get());
    };
    check(accepts(16384) && !accepts(16385), "the limit is not 16384");
  });
}
GST_END_TEST;

GST_START_TEST(a_huge_size_stops_a_pipeline_before_any_allocation) {
  for_each_element([](const ElementCase& tested) {
    std::atomic<bool> asked = false;
    Pipeline pipeline(
        concat("appsrc name=in format=time ! ", tested.description(), " ! fakesink name=sink"));
    gst_pad_add_probe(
        GST_PAD(pipeline.element("sink")->sinkpads->data), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        [](GstPad*, GstPadProbeInfo* info, gpointer flag) {
          GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
          if (query->type != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
          GstCaps* caps = nullptr;
          gst_query_parse_allocation(query, &caps, nullptr);
          // The source then ends the stream, for which a mixer settles on a size of its own.
          if (field_of(caps, "width") != "320") *static_cast<std::atomic<bool>*>(flag) = true;
          return GST_PAD_PROBE_OK;
        },
        &asked, nullptr);
    set_properties(pipeline.element("in").get(),
                   concat("caps=video/x-raw,width=30000,height=30000,framerate=1/1,format=",
                          tested.formats().front()));
    pipeline.push("in", tested.sample(), 0, GST_SECOND);
    check_contains(pipeline.run_to_error(), "stream error");  // the pad templates exclude it
    pipeline.settle(GST_STATE_NULL);
    check(!asked, "it asked for a pool");
  });
}
GST_END_TEST;

GST_START_TEST(an_output_past_the_limit_is_refused_before_any_allocation) {
  for (const auto& [description, size, cause] :
       {std::tuple{"cudacomposite", Size{8194, 2}, "16388x2, but no side may exceed 16384"},
        {"cudargba2nv12 mode=split", Size{2, 8194}, "2x16388, but no side may exceed 16384"}}) {
    Rig rig(description);
    check_contains(rig.refusal(Picture("RGBA", size)), cause);
    check_equal(rig.allocation_queries(), 0);
  }
}
GST_END_TEST;

GST_START_TEST(exhausted_gpu_memory) {
  constexpr Size kLarge{3840, 2160};
  for_each_transform([&](const ElementCase& tested) {
    if (!tested.works_on_every_frame()) return;
    for (const char* memory : {"", "(memory:CUDAMemory)"}) {
      Pipeline pipeline(concat(tested.source("num-buffers=2", kLarge), tested.description(kLarge),
                               " ! video/x-raw", memory, " ! fakesink"));
      const auto none_left = exhaust_gpu_memory(shared_gpu_context());
      // Work that goes from pinned memory to pinned memory needs none, so keep it from the source.
      gst_pad_add_probe(
          GST_PAD(pipeline.element("source")->srcpads->data), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
          [](GstPad*, GstPadProbeInfo* info, gpointer) {
            return GST_PAD_PROBE_INFO_QUERY(info)->type == GST_QUERY_ALLOCATION ? GST_PAD_PROBE_DROP
                                                                                : GST_PAD_PROBE_OK;
          },
          nullptr, nullptr);
      check_contains(pipeline.sole_error(), "memory");
    }

    // In mid-stream, where it then gets over it.
    Rig rig(tested.description(), {.cuda_in = false, .downstream_has_pool = false});
    rig.process(tested.sample());
    const Picture large(tested.formats().front(), kLarge);
    rig.set_all(tested.setting_for(kLarge));
    {
      const auto none_left = exhaust_gpu_memory(shared_gpu_context());
      check_contains(rig.refusal(large), "memory");
    }
    rig.set_all(tested.setting_for(kSampleSize));
    tested.check_output(tested.sample(), rig.process(tested.sample()));
  });
}
GST_END_TEST;

GST_START_TEST(a_failing_launch) {
  // No process gets over it.
  if (!is_rerun()) return static_cast<void>(Folder().run(rerun_command("cuda")));
  std::deque<Pipeline> pipelines;
  for_each_transform([&](const ElementCase& tested) {
    if (!tested.works_on_every_frame()) return;
    for (const char* memory : {"", "(memory:CUDAMemory)"}) {
      pipelines.emplace_back(
          concat(tested.source(), tested.description(), " ! video/x-raw", memory, " ! fakesink"));
      pipelines.back().settle(GST_STATE_PAUSED);
    }
  });
  // Half of them are in mid-frame, and the others find out with their next.
  for (size_t i = 0; i < pipelines.size(); ++i) {
    if (i % 4 == 0 || i % 4 == 3) pipelines[i].settle(GST_STATE_PLAYING);
  }
  break_context(shared_gpu_context());
  for (Pipeline& pipeline : pipelines) check_contains(pipeline.sole_error(), "launch failure");
}
GST_END_TEST;

GST_START_TEST(a_device_that_does_not_exist) {
  for_each_transform([](const ElementCase& tested) {
    Pipeline pipeline(
        concat("videotestsrc ! ", tested.element, " name=subject cuda-device-id=99 ! fakesink"));
    gst_util_set_object_arg(G_OBJECT(pipeline.element("subject").get()), "backend", "cuda");
    check_contains(pipeline.run_to_error(),
                   on_gpu() ? "CUDA device 99 cannot be used: there is no such device"
                            : "CUDA device 99 cannot be used: ");
  });
}
GST_END_TEST;

GST_START_TEST(a_malformed_zone_keeps_the_pipeline_from_starting) {
  check_contains(Pipeline("videotestsrc ! cudablur zones=1,2,3 ! fakesink").run_to_error(),
                 "\"1,2,3\"");
}
GST_END_TEST;

GST_START_TEST(separate_fields_are_refused) {
  check_contains(
      Rig("cudablur", {.in_fields = "interlace-mode=fields"}).refusal(Picture("RGBA", {8, 8})),
      "interlace-mode=fields");
}
GST_END_TEST;

static Suite* faults_suite() {
  Suite* s = suite_create("faults");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_buffer_shorter_than_its_caps);
  tcase_add_test(tc, a_short_buffer_stops_a_pipeline_cleanly);
  tcase_add_test(tc, video_metadata_that_points_outside_its_buffer);
  tcase_add_test(tc, a_size_past_the_limit_is_not_accepted);
  tcase_add_test(tc, a_huge_size_stops_a_pipeline_before_any_allocation);
  tcase_add_test(tc, an_output_past_the_limit_is_refused_before_any_allocation);
  tcase_add_test(tc, a_device_that_does_not_exist);
  tcase_add_test(tc, a_malformed_zone_keeps_the_pipeline_from_starting);
  tcase_add_test(tc, separate_fields_are_refused);
  if (on_gpu()) {
    tcase_add_test(tc, exhausted_gpu_memory);
    tcase_add_test(tc, a_failing_launch);
  }

  return s;
}

CUDAFX_CHECK_SUITE(faults);

}  // namespace cudafx::test
