#include "meta/analytics.h"

#include <gst/analytics/analytics.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "core/error.h"
#include "meta/segmentation.h"

namespace cudafx::gst {
namespace {

// Types are compared by name because their accessor functions appeared in different versions.
bool is_of_type(GstAnalyticsMtd result, std::string_view name) {
  const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&result);
  return type != GST_ANALYTICS_MTD_TYPE_ANY && gst_analytics_mtd_type_get_name(type) == name;
}

// Analytics results have no setters, so each is added anew and the relations are restored
// afterwards.
class AnalyticsCopier {
 public:
  AnalyticsCopier(GstBuffer* from, GstBuffer* to)
      : from_(from), to_(to), meta_(gst_buffer_get_analytics_relation_meta(to)) {
    if (meta_ == nullptr) meta_ = gst_buffer_add_analytics_relation_meta(to);
  }

  void add(const Box& box) {
    if (box.mask_region) {
      // A mask has a box for each of its classes or detections, and is added only once.
      if (std::ranges::none_of(ids_, [&](const Id& id) {
            return id.before == box.analytics_id && id.route == box.route;
          }))
        ids_.push_back({box.analytics_id, add_mask(to_, *box.mask_region), box.route});
      return;
    }
    const auto [x, y, width, height] = box.rect;
    GstAnalyticsODMtd added;
    if (!gst_analytics_relation_meta_add_od_mtd(meta_, box.label, x, y, width, height,
                                                box.confidence, &added)) {
      throw Error(Cause::Input, "the analytics metadata has no room for another box");
    }
    ids_.push_back({box.analytics_id, added.id, box.route});
  }

  void add_other(GstAnalyticsMtd original, GstVideoMetaTransform* scale) {
    // A result's type is the address of its implementation.
    const auto* type =
        std::bit_cast<const GstAnalyticsMtdImpl*>(gst_analytics_mtd_get_mtd_type(&original));
    if (type == nullptr) return;
    // A tensor's transform function only counts references. That of any other type may move a
    // position.
    const bool has_position =
        type->mtd_meta_transform != nullptr && !is_of_type(original, "tensor");
    if (has_position && scale == nullptr) return;
    const gsize size = gst_analytics_mtd_get_size(&original);
    GstAnalyticsMtd added;
    gpointer data = gst_analytics_relation_meta_add_mtd(meta_, type, size, &added);
    if (data == nullptr)
      throw Error(Cause::Input, "the analytics metadata has no room for another result");
    std::memcpy(data, gst_analytics_relation_meta_get_mtd_data(original.meta, original.id), size);
    GstMetaTransformCopy whole{FALSE, 0, G_MAXSIZE};
    if (has_position) {
      type->mtd_meta_transform(to_, &added, from_, gst_video_meta_transform_scale_get_quark(),
                               scale);
    } else if (type->mtd_meta_transform != nullptr) {
      type->mtd_meta_transform(to_, &added, from_, g_quark_from_static_string("gst-copy"), &whole);
    }
    ids_.push_back({original.id, added.id, {}});
  }

  // If the picture appears twice, as in stereo, a box is related only to the mask on the same
  // route.
  void restore_relations(GstAnalyticsRelationMeta* original) {
    for (const Id& first : ids_) {
      for (const Id& second : ids_) {
        if (first.route && second.route && first.route != second.route) continue;
        const GstAnalyticsRelTypes relation =
            gst_analytics_relation_meta_get_relation(original, first.before, second.before);
        if (relation != GST_ANALYTICS_REL_TYPE_NONE) {
          gst_analytics_relation_meta_set_relation(meta_, relation, first.after, second.after);
        }
      }
    }
  }

 private:
  struct Id {
    guint before;
    guint after;
    std::optional<int> route;  // Only a result with a position has a route.
  };

  GstBuffer* from_;
  GstBuffer* to_;
  GstAnalyticsRelationMeta* meta_;
  std::vector<Id> ids_;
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

// The faulty transform function of a detection refuses a copy but accepts a scale. It can't be
// replaced, so that of the enclosing meta is wrapped, and turns each copy into a scale by one.
void repair_analytics_copying() {
  const BufferPtr probe(gst_buffer_new());
  AnalyticsCopier(nullptr, probe.get()).add({.rect = {0, 0, 1, 1}});
  if (!read_boxes(BufferPtr(gst_buffer_copy(probe.get())).get()).empty()) return;

  auto* info = const_cast<GstMetaInfo*>(gst_analytics_relation_meta_get_info());
  static const GstMetaTransformFunction original = info->transform_func;
  info->transform_func = [](GstBuffer* to, GstMeta* meta, GstBuffer* from, GQuark type,
                            void* data) {
    if (!GST_META_TRANSFORM_IS_COPY(type)) return original(to, meta, from, type, data);
    GstVideoInfo pixel;
    gst_video_info_set_format(&pixel, GST_VIDEO_FORMAT_GRAY8, 1, 1);
    GstVideoMetaTransform identity{&pixel, &pixel};
    return original(to, meta, from, gst_video_meta_transform_scale_get_quark(), &identity);
  };
}

bool is_analytics_meta(const GstMeta* meta) {
  return meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

void read_analytics_boxes(GstBuffer* buffer, std::vector<Box>& boxes) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) return;
  gpointer state = nullptr;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(),
                                             &detection)) {
    Rect rect;  // For a rotated box, this receives the axis-aligned bounds.
    gfloat confidence = 0;
    gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                      &confidence);
    boxes.push_back({.rect = bounded_rect(rect.x, rect.y, rect.width, rect.height),
                     .label = gst_analytics_od_mtd_get_obj_type(&detection),
                     .confidence = confidence,
                     .track = track_of(detection),
                     .analytics_id = detection.id});
  }
}

void move_analytics(GstBuffer* from, std::span<const Box> moved, GstVideoMetaTransform* scale,
                    GstBuffer* to) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(from);
  if (meta == nullptr) return;
  AnalyticsCopier copier(from, to);
  gpointer state = nullptr;
  GstAnalyticsMtd result;
  while (gst_analytics_relation_meta_iterate(meta, &state, GST_ANALYTICS_MTD_TYPE_ANY, &result)) {
    if (gst_analytics_mtd_get_mtd_type(&result) != gst_analytics_od_mtd_get_mtd_type() &&
        !is_of_type(result, "segmentation")) {
      copier.add_other(result, scale);
      continue;
    }
    for (const Box& box : moved) {
      if (!box.is_copy && box.region == nullptr && box.analytics_id == result.id) copier.add(box);
    }
  }
  copier.restore_relations(meta);
}

}  // namespace cudafx::gst
