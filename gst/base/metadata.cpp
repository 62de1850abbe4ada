#include "base/metadata.h"

#include <string_view>

#include "base/analytics.h"
#include "base/mapping.h"

namespace cudafx::gst {
namespace {

enum class Fate : uint8_t { Copy, Scale, Drop };

// A meta's tags say which aspects of the buffer it describes.
Fate fate_of(const GstMeta* meta, const MetadataMove& move) {
  const gchar* const* tags = gst_meta_api_type_get_tags(meta->info->api);
  Fate fate = Fate::Copy;
  for (; tags != nullptr && *tags != nullptr; ++tags) {
    const std::string_view tag = *tags;
    if (tag == GST_META_TAG_VIDEO_SIZE_STR || tag == GST_META_TAG_VIDEO_ORIENTATION_STR) {
      if (move.geometry == Geometry::Rearranged) return Fate::Drop;
      if (move.geometry == Geometry::Scaled && tag == GST_META_TAG_VIDEO_SIZE_STR)
        fate = Fate::Scale;
    } else if (tag == GST_META_TAG_VIDEO_COLORSPACE_STR) {
      if (move.in.format != move.out.format) return Fate::Drop;
    } else if (tag != GST_META_TAG_VIDEO_STR) {
      return Fate::Drop;
    }
  }
  return fate;
}

bool holds_boxes(const GstMeta* meta) {
  return meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE || is_analytics_meta(meta);
}

// By hand, because GStreamer's own transform loses the parameters.
void add_region(GstBuffer* buffer, const Box& box) {
  const auto [x, y, width, height] = box.rect;
  GstVideoRegionOfInterestMeta* region =
      gst_buffer_add_video_region_of_interest_meta_id(buffer, box.label, x, y, width, height);
  region->id = box.region->id;
  region->parent_id = box.region->parent_id;
  for (const GList* item = box.region->params; item != nullptr; item = item->next) {
    gst_video_region_of_interest_meta_add_param(
        region, gst_structure_copy(static_cast<GstStructure*>(item->data)));
  }
}

}  // namespace

void move_metadata(std::span<const BufferPtr> inputs, GstBuffer* output, const MetadataMove& move) {
  GstBuffer* first = inputs.front().get();
  gst_buffer_copy_into(output, first, combine(GST_BUFFER_COPY_FLAGS, GST_BUFFER_COPY_TIMESTAMPS), 0,
                       -1);

  GstVideoInfo in_info = move.in.info;
  GstVideoInfo out_info = move.out.info;
  GstVideoMetaTransform scale{&in_info, &out_info};
  GstMetaTransformCopy whole{FALSE, 0, G_MAXSIZE};

  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(first, &state)) {
    if (meta->info->transform_func == nullptr) continue;
    if (move.geometry != Geometry::Kept && holds_boxes(meta)) continue;
    if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE && applied_crop(first, move.in) != nullptr)
      continue;
    const Fate fate = fate_of(meta, move);
    if (fate == Fate::Copy) {
      meta->info->transform_func(output, meta, first, g_quark_from_static_string("gst-copy"),
                                 &whole);
    } else if (fate == Fate::Scale) {
      meta->info->transform_func(output, meta, first, gst_video_meta_transform_scale_get_quark(),
                                 &scale);
    }
  }
  if (move.geometry == Geometry::Kept) return;

  for (const Box& box : move.boxes) {
    if (box.region != nullptr) add_region(output, box);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    move_analytics(inputs[i].get(), static_cast<int>(i), move.boxes,
                   move.geometry == Geometry::Scaled ? &scale : nullptr, output);
  }
}

}  // namespace cudafx::gst
