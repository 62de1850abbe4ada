// Bad input gives one error that names the cause, and no frame.

#include "support/pipeline.h"
#include "support/rig.h"
#include "support/subjects.h"

namespace cudafx::test {
namespace {

// The error for a buffer that `spoil` has changed. The element must then still work.
std::string refusal_of(const Subject& subject,
                       const std::function<void(BufferPtr&, GstVideoMeta&)>& spoil) {
  Rig rig(subject.description());
  BufferPtr buffer = rig.buffer_for(subject.sample());
  spoil(buffer, *gst_buffer_get_video_meta(buffer.get()));
  const std::string error = rig.refusal(std::move(buffer));
  subject.check_output(subject.sample(), rig.process(subject.sample()));
  return error;
}

}  // namespace

CASE(a_buffer_shorter_than_its_caps) {
  for_each_subject([](const Subject& subject) {
    for (const size_t size : {size_t{0}, subject.sample().info().size - 1}) {
      check_contains(refusal_of(subject,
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

CASE(video_metadata_that_points_outside_its_buffer) {
  for_each_subject([](const Subject& subject) {
    check_contains(
        refusal_of(subject, [](BufferPtr&, GstVideoMeta& meta) { meta.offset[0] = 1 << 30; }),
        "too short");
    check_contains(
        refusal_of(subject, [](BufferPtr&, GstVideoMeta& meta) { meta.offset[0] = G_MAXSIZE - 8; }),
        "too short");
    check_contains(
        refusal_of(subject, [](BufferPtr&, GstVideoMeta& meta) { meta.stride[0] = G_MAXINT; }),
        "too short");
    check_contains(
        refusal_of(subject,
                   [](BufferPtr&, GstVideoMeta& meta) { meta.stride[0] = -meta.stride[0]; }),
        "too short");
    check_contains(refusal_of(subject, [](BufferPtr&, GstVideoMeta& meta) { meta.stride[0] = 3; }),
                   "stride of 3");
    check_contains(refusal_of(subject, [](BufferPtr&, GstVideoMeta& meta) { meta.height = 2; }),
                   "metadata says");
    check_contains(
        refusal_of(subject,
                   [](BufferPtr&, GstVideoMeta& meta) { meta.format = GST_VIDEO_FORMAT_AYUV; }),
        "AYUV");
  });
}

CASE(a_size_past_the_limit_is_not_accepted) {
  for_each_subject([](const Subject& subject) {
    const Rig rig(subject.description());
    const auto accepts = [&](int width) {
      const CapsPtr caps(
          gst_caps_from_string(Picture(subject.formats().front(), {width, 4}).caps().c_str()));
      return gst_pad_peer_query_accept_caps(rig.harness()->srcpad, caps.get());
    };
    check(accepts(16384) && !accepts(16385), "the limit is not 16384");
  });
}

CASE(a_device_that_does_not_exist) {
  for_each_subject([](const Subject& subject) {
    Pipeline pipeline(
        concat("videotestsrc ! ", subject.element, " name=subject cuda-device-id=99 ! fakesink"));
    gst_util_set_object_arg(G_OBJECT(pipeline.element("subject").get()), "backend", "cuda");
    check_contains(pipeline.run_to_error(),
                   on_gpu() ? "CUDA device 99 cannot be used: there is no such device"
                            : "CUDA device 99 cannot be used: ");
  });
}

CASE(a_malformed_zone_keeps_the_pipeline_from_starting) {
  check_contains(Pipeline("videotestsrc ! cudablur zones=1,2,3 ! fakesink").run_to_error(),
                 "\"1,2,3\"");
}

CASE(separate_fields_are_refused) {
  check_contains(
      Rig("cudablur", {.in_fields = "interlace-mode=fields"}).refusal(Picture("RGBA", {8, 8})),
      "interlace-mode=fields");
}

}  // namespace cudafx::test
