#include <gst/analytics/analytics.h>

#include "support/rig.h"

namespace cudafx::test {
namespace {

// A detection, and a tracking result that relates to it.
void add_detection(const BufferPtr& buffer, const Rect& box, const char* label) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer.get());
  if (meta == nullptr) meta = gst_buffer_add_analytics_relation_meta(buffer.get());
  GstAnalyticsODMtd detection;
  GstAnalyticsTrackingMtd track;
  gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(label), box.x, box.y, box.width,
                                         box.height, 0.5F, &detection);
  gst_analytics_relation_meta_add_tracking_mtd(meta, box.y, 0, &track);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id,
                                           track.id);
}

std::vector<std::string> detections_of(const BufferPtr& buffer) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer.get());
  check(meta != nullptr, "the analytics are lost");
  std::vector<std::string> found;
  gpointer state = nullptr;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(),
                                             &detection)) {
    Rect box;
    gfloat confidence = 0;
    gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.width, &box.height,
                                      &confidence);
    GstAnalyticsTrackingMtd track;
    check(gst_analytics_relation_meta_get_direct_related(
              meta, detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO,
              gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &track),
          "a relation is lost");
    guint64 id = 0;
    gst_analytics_tracking_mtd_get_info(&track, &id, nullptr, nullptr, nullptr);
    found.push_back(concat(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), ' ',
                           box.x, ',', box.y, ' ', box.size(), ' ', confidence, " #", id));
  }
  return found;
}

}  // namespace

GST_START_TEST(detections_are_redacted_by_label) {
  const Picture in = Picture::noise("NV12", {64, 48}, 1);
  Rig rig("cudablur labels=face margin=0");
  const BufferPtr buffer = rig.buffer_for(in);
  add_detection(buffer, {8, 8, 20, 20}, "face");
  add_detection(buffer, {40, 10, 20, 20}, "dog");
  const BufferPtr out = rig.process(gst::share(buffer.get()));
  const Picture expected = process("cudablur zones=8,8,20,20", in);
  check(expected != in && rig.read(out) == expected, "the wrong pixels are hidden");
  check_equal(detections_of(out), {"face 8,8 20x20 0.5 #8", "dog 40,10 20x20 0.5 #10"});
}
GST_END_TEST;

// Without the plugin's repair, this fails on GStreamer 1.28.0 to 1.28.2.
GST_START_TEST(detections_survive_a_copy_of_their_buffer) {
  const Picture in = Picture::noise("NV12", {64, 48}, 1);
  Rig rig("cudaredact margin=0");
  const BufferPtr buffer = rig.buffer_for(in);
  add_detection(buffer, {8, 8, 20, 20}, "face");
  const BufferPtr out = rig.process(BufferPtr(gst_buffer_copy(buffer.get())));
  check(rig.read(out) == process("cudaredact zones=8,8,20,20", in), "the subject is not hidden");
  check_equal(detections_of(out), {"face 8,8 20x20 0.5 #8"});
}
GST_END_TEST;

GST_START_TEST(detections_are_scaled) {
  Rig rig("cudadownsample factor=2");
  BufferPtr buffer = rig.buffer_for(Picture("NV12", {64, 48}));
  add_detection(buffer, {16, 8, 32, 24}, "face");
  check_equal(detections_of(rig.process(std::move(buffer))), {"face 8,4 16x12 0.5 #8"});
}
GST_END_TEST;

GST_START_TEST(detections_move_with_their_eye) {
  Rig rig("cudacomposite input-layout=frame-by-frame");
  for (int eye = 0; eye < 2; ++eye) {
    BufferPtr buffer = rig.buffer_for(Picture("NV12", {64, 48}));
    add_detection(buffer, {16, 8 + eye, 32, 24}, "face");
    rig.push(std::move(buffer));
  }
  check_equal(detections_of(rig.pull()), {"face 16,8 32x24 0.5 #8", "face 80,9 32x24 0.5 #9"});
}
GST_END_TEST;

static Suite* analytics_suite() {
  Suite* s = suite_create("analytics");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, detections_are_redacted_by_label);
  tcase_add_test(tc, detections_survive_a_copy_of_their_buffer);
  tcase_add_test(tc, detections_are_scaled);
  tcase_add_test(tc, detections_move_with_their_eye);
  return s;
}

CUDAFX_CHECK_SUITE(analytics);

}  // namespace cudafx::test
