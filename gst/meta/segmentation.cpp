#include "meta/segmentation.h"

#include <gst/analytics/analytics.h>

#include <map>

#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

// A grid of ids, laid over a rectangle of the frame.
class Mask {
 public:
  explicit Mask(const GstAnalyticsSegmentationMtd& result) {
    Rect at;
    guint width = 0;
    guint height = 0;
    const BufferPtr buffer(
        gst_analytics_segmentation_mtd_get_mask(&result, &at.x, &at.y, &width, &height));
    place_ = bounded_rect(at.x, at.y, width, height);
    const bool lists_only_zero = gst_analytics_segmentation_mtd_get_region_count(&result) == 1 &&
                                 gst_analytics_segmentation_mtd_get_region_id(&result, 0) == 0;
    fault_ = read(buffer.get(), lists_only_zero);
  }

  // Of the cells with this id, or without one of all but the backdrop's.
  Segment segment(std::optional<guint> id = {}) const {
    Segment segment{.box = {place_}, .is_backdrop = id == 0, .fault = fault_};
    if (fault_ != nullptr) return segment;
    std::vector<Rect> cells;
    if (!id) {
      for (const auto& [other, runs] : runs_) {
        if (other != 0) cells.insert(cells.end(), runs.begin(), runs.end());
      }
    } else if (runs_.contains(*id)) {
      cells = runs_.at(*id);
    }
    segment.pixels = Coverage(std::move(cells)).stretched(Rect::of(grid_), place_);
    segment.box.rect = segment.pixels.bounds();
    // That decoder rounds down both the corner and the size of the box, to whole cells.
    if (is_from_yolo_) {
      segment.doubt = {ceil_div(2 * place_.width, grid_.width),
                       ceil_div(2 * place_.height, grid_.height)};
    }
    return segment;
  }

 private:
  // Returns why it can't.
  const char* read(GstBuffer* buffer, bool lists_only_zero) {
    const GstVideoMeta* meta = buffer != nullptr ? gst_buffer_get_video_meta(buffer) : nullptr;
    if (meta == nullptr) return "it has no video metadata";
    const bool is_big_endian = meta->format == GST_VIDEO_FORMAT_GRAY16_BE;
    const int bytes = is_big_endian || meta->format == GST_VIDEO_FORMAT_GRAY16_LE ? 2 : 1;
    if (bytes == 1 && meta->format != GST_VIDEO_FORMAT_GRAY8) return "its format isn't gray";
    if (greater(meta->width, meta->height) > kMaxSide) return "it is larger than any frame";
    grid_ = {static_cast<int>(meta->width), static_cast<int>(meta->height)};
    if (grid_.empty() || place_.empty()) return "it has no width or no height";

    // yolosegv8tensordec packs the rows of a box into a pooled buffer for the whole picture, and
    // leaves the stride at that picture's.
    const size_t size = gst_buffer_get_size(buffer);
    const int row_bytes = grid_.width * bytes;
    if (meta->stride[0] < row_bytes) return "its stride is less than its width";
    is_from_yolo_ = lists_only_zero && (buffer->pool != nullptr ||
                                        size > static_cast<size_t>(meta->stride[0]) * grid_.height);
    const size_t stride = is_from_yolo_ ? row_bytes : meta->stride[0];

    std::vector<uint8_t> row(row_bytes);
    for (int y = 0; y < grid_.height; ++y) {
      if (meta->offset[0] > size || gst_buffer_extract(buffer, meta->offset[0] + y * stride,
                                                       row.data(), row.size()) < row.size())
        return "its buffer is too small for it";
      const auto id_at = [&](ptrdiff_t x) {
        const guint id = read_bytes(&row[x * bytes], bytes);
        return is_big_endian ? GUINT16_SWAP_LE_BE(id) : id;
      };
      for (int begin = 0, x = 1; x <= grid_.width; ++x) {
        if (x < grid_.width && id_at(x) == id_at(begin)) continue;
        runs_[id_at(begin)].push_back(Rect::between(begin, y, x, y + 1));
        begin = x;
      }
    }
    return nullptr;
  }

  Rect place_;
  Size grid_;
  bool is_from_yolo_ = false;
  std::map<guint, std::vector<Rect>> runs_;  // by id
  const char* fault_ = nullptr;
};

// Producers differ in which way they point a relation.
bool are_related(GstAnalyticsRelationMeta* meta, guint first, guint second) {
  return gst_analytics_relation_meta_get_relation(meta, first, second) != 0 ||
         gst_analytics_relation_meta_get_relation(meta, second, first) != 0;
}

// The classification that has a class for each of the mask's ids.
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

void add_segments(const GstAnalyticsSegmentationMtd& result, std::span<const Box> boxes,
                  std::vector<Segment>& segments) {
  const Mask mask(result);
  std::vector<const Box*> owners;
  for (const Box& box : boxes) {
    if (box.region == nullptr && are_related(result.meta, box.analytics_id, result.id))
      owners.push_back(&box);
  }
  if (!owners.empty()) {
    const Segment all = mask.segment();
    for (const Box* owner : owners) {
      Segment& segment = segments.emplace_back(all);
      segment.box = *owner;
      segment.detection = owner;
      if (owners.size() > 1) segment.pixels = all.pixels.within(owner->rect);
    }
  } else if (const std::optional<GstAnalyticsClsMtd> classes = classes_of(result)) {
    for (gsize i = 0; i < gst_analytics_cls_mtd_get_length(&*classes); ++i) {
      Segment& segment = segments.emplace_back(
          mask.segment(gst_analytics_segmentation_mtd_get_region_id(&result, i)));
      segment.box.label = gst_analytics_cls_mtd_get_quark(&*classes, i);
      segment.box.confidence = gst_analytics_cls_mtd_get_level(&*classes, i);
    }
  } else {
    segments.push_back(mask.segment());
  }
}

}  // namespace

bool has_segmentation() {
  return true;
}

std::vector<Segment> read_segments(GstBuffer* buffer, std::span<const Box> boxes) {
  std::vector<Segment> segments;
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  gpointer state = nullptr;
  GstAnalyticsSegmentationMtd result;
  while (meta != nullptr &&
         gst_analytics_relation_meta_iterate(
             meta, &state, gst_analytics_segmentation_mtd_get_mtd_type(), &result))
    add_segments(result, boxes, segments);
  return segments;
}

}  // namespace cudafx::gst
