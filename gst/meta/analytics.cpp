#include "meta/analytics.h"

#include <gst/analytics/analytics.h>

#include <bit>
#include <cstring>

#include "core/error.h"

namespace cudafx::gst {
namespace {

// Detections have no setter, so each result is added anew and the relations are then restored.
class Rebuilder {
 public:
  Rebuilder(GstBuffer* from, GstBuffer* to)
      : from_(from), to_(to), meta_(gst_buffer_get_analytics_relation_meta(to)) {
    if (meta_ == nullptr) meta_ = gst_buffer_add_analytics_relation_meta(to);
  }

  void add_detection(GstAnalyticsODMtd original, const Box& box) {
    const auto [x, y, width, height] = box.rect;
    GstAnalyticsODMtd added;
    if (!gst_analytics_relation_meta_add_od_mtd(meta_, box.label, x, y, width, height,
                                                box.confidence, &added)) {
      throw Error(Cause::Input, "the analytics metadata has no room for another box");
    }
    ids_.emplace_back(original.id, added.id);
  }

  void add_other(GstAnalyticsMtd original, GstVideoMetaTransform* scale) {
    // A result's type is the address of its implementation.
    const auto* type =
        std::bit_cast<const GstAnalyticsMtdImpl*>(gst_analytics_mtd_get_mtd_type(&original));
    if (type == nullptr || (type->mtd_meta_transform != nullptr && scale == nullptr)) return;
    const gsize size = gst_analytics_mtd_get_size(&original);
    GstAnalyticsMtd added;
    gpointer data = gst_analytics_relation_meta_add_mtd(meta_, type, size, &added);
    if (data == nullptr)
      throw Error(Cause::Input, "the analytics metadata has no room for another result");
    std::memcpy(data, gst_analytics_relation_meta_get_mtd_data(original.meta, original.id), size);
    if (type->mtd_meta_transform != nullptr) {
      type->mtd_meta_transform(to_, &added, from_, gst_video_meta_transform_scale_get_quark(),
                               scale);
    }
    ids_.emplace_back(original.id, added.id);
  }

  void restore_relations(GstAnalyticsRelationMeta* original) {
    for (const auto& [old_first, first] : ids_) {
      for (const auto& [old_second, second] : ids_) {
        const GstAnalyticsRelTypes relation =
            gst_analytics_relation_meta_get_relation(original, old_first, old_second);
        if (relation != GST_ANALYTICS_REL_TYPE_NONE) {
          gst_analytics_relation_meta_set_relation(meta_, relation, first, second);
        }
      }
    }
  }

 private:
  GstBuffer* from_;
  GstBuffer* to_;
  GstAnalyticsRelationMeta* meta_;
  std::vector<std::pair<guint, guint>> ids_;  // old and new
};

std::optional<uint64_t> track_of(const GstAnalyticsODMtd& detection) {
  GstAnalyticsTrackingMtd tracking;
  guint64 id = 0;
  if (!gst_analytics_relation_meta_get_direct_related(
          detection.meta, detection.id, GST_ANALYTICS_REL_TYPE_ANY,
          gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &tracking) ||
      !gst_analytics_tracking_mtd_get_info(&tracking, &id, nullptr, nullptr, nullptr))
    return std::nullopt;
  return id;
}

}  // namespace

bool is_analytics_meta(const GstMeta* meta) {
  return meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

void read_analytics_boxes(GstBuffer* buffer, int buffer_index, std::vector<Box>& boxes) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) return;
  gpointer state = nullptr;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(),
                                             &detection)) {
    Rect rect;  // for a rotated box, its upright bounds
    gfloat confidence = 0;
    gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                      &confidence);
    boxes.push_back({bounded_rect(rect.x, rect.y, rect.width, rect.height),
                     gst_analytics_od_mtd_get_obj_type(&detection), buffer_index, nullptr,
                     detection.id, confidence, track_of(detection)});
  }
}

void move_analytics(GstBuffer* from, int buffer_index, std::span<const Box> boxes,
                    GstVideoMetaTransform* scale, GstBuffer* to) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(from);
  if (meta == nullptr) return;
  Rebuilder rebuilder(from, to);
  gpointer state = nullptr;
  GstAnalyticsMtd result;
  while (gst_analytics_relation_meta_iterate(meta, &state, GST_ANALYTICS_MTD_TYPE_ANY, &result)) {
    if (gst_analytics_mtd_get_mtd_type(&result) != gst_analytics_od_mtd_get_mtd_type()) {
      rebuilder.add_other(result, scale);
      continue;
    }
    for (const Box& box : boxes) {
      if (box.buffer == buffer_index && box.region == nullptr && box.analytics_id == result.id) {
        rebuilder.add_detection(result, box);
      }
    }
  }
  rebuilder.restore_relations(meta);
}

}  // namespace cudafx::gst
