#include "meta/segmentation.h"

#include <gst/analytics/analytics.h>

#include "core/error.h"

namespace cudafx::gst {
namespace {

std::shared_ptr<const Mask> mask_of(const GstAnalyticsSegmentationMtd& result) {
  Rect at;
  guint width = 0;
  guint height = 0;
  BufferPtr cells(gst_analytics_segmentation_mtd_get_mask(&result, &at.x, &at.y, &width, &height));
  std::vector<guint> ids(gst_analytics_segmentation_mtd_get_region_count(&result));
  for (size_t i = 0; i < ids.size(); ++i)
    ids[i] = gst_analytics_segmentation_mtd_get_region_id(&result, i);
  return std::make_shared<Mask>(std::move(cells), bounded_rect(at.x, at.y, width, height),
                                std::move(ids));
}

// Producers differ in which way they point a relation.
bool are_related(GstAnalyticsRelationMeta* meta, guint first, guint second) {
  return gst_analytics_relation_meta_get_relation(meta, first, second) != 0 ||
         gst_analytics_relation_meta_get_relation(meta, second, first) != 0;
}

// Returns the related classification that has a class for each of the mask's ids.
std::optional<GstAnalyticsClsMtd> classes_of(const GstAnalyticsSegmentationMtd& mask) {
  gpointer state = nullptr;
  GstAnalyticsClsMtd classes;
  while (gst_analytics_relation_meta_iterate(mask.meta, &state,
                                             gst_analytics_cls_mtd_get_mtd_type(), &classes)) {
    if (are_related(mask.meta, mask.id, classes.id) &&
        gst_analytics_cls_mtd_get_length(&classes) ==
            gst_analytics_segmentation_mtd_get_region_count(&mask))
      return classes;
  }
  return std::nullopt;
}

void read_mask(const GstAnalyticsSegmentationMtd& result, std::vector<Box>& boxes) {
  const std::shared_ptr<const Mask> mask = mask_of(result);
  std::vector<Box> owners;
  for (Box& box : boxes) {
    if (box.region != nullptr || box.mask_region ||
        !are_related(result.meta, box.analytics_id, result.id))
      continue;
    owners.push_back(box);
    box.has_mask = true;
  }
  const auto add = [&](Box box, const MaskRegion& mask_region) {
    box.analytics_id = result.id;
    box.has_mask = false;
    box.mask_region = mask_region;
    boxes.push_back(std::move(box));
  };
  if (!owners.empty()) {
    for (const Box& owner : owners) add(owner, {mask, {}, static_cast<int>(owners.size())});
  } else if (const std::optional<GstAnalyticsClsMtd> classes = classes_of(result)) {
    for (gsize i = 0; i < mask->listed_ids().size(); ++i) {
      add({.rect = mask->place(),
           .label = gst_analytics_cls_mtd_get_quark(&*classes, i),
           .confidence = gst_analytics_cls_mtd_get_level(&*classes, i)},
          {mask, mask->listed_ids()[i]});
    }
  } else {
    add({mask->place()}, {mask});
  }
}

}  // namespace

bool has_segmentation() {
  return true;
}

void read_masks(GstBuffer* buffer, std::vector<Box>& boxes) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  gpointer state = nullptr;
  GstAnalyticsSegmentationMtd result;
  while (meta != nullptr &&
         gst_analytics_relation_meta_iterate(
             meta, &state, gst_analytics_segmentation_mtd_get_mtd_type(), &result))
    read_mask(result, boxes);
}

// GStreamer has no getter for a mask's type, so it follows from what the mask is related to.
guint add_mask(GstBuffer* buffer, const MaskRegion& mask_region) {
  const auto [x, y, width, height] = mask_region.mask->place();
  std::vector<guint> ids = mask_region.mask->listed_ids();
  GstAnalyticsSegmentationMtd added;
  if (!gst_analytics_relation_meta_add_segmentation_mtd(
          gst_buffer_get_analytics_relation_meta(buffer), mask_region.mask->cells(),
          mask_region.owners > 0 ? GST_SEGMENTATION_TYPE_INSTANCE : GST_SEGMENTATION_TYPE_SEMANTIC,
          ids.size(), ids.data(), x, y, width, height, &added)) {
    throw Error(Cause::Input, "the analytics metadata has no room for another mask");
  }
  gst_buffer_ref(mask_region.mask->cells());  // The metadata has taken over one reference.
  return added.id;
}

}  // namespace cudafx::gst
