#include "meta/mask.h"

#include <gst/video/video.h>

#include <array>

namespace cudafx::gst {
namespace {

int bytes_per_cell(GstVideoFormat format) {
  return format == GST_VIDEO_FORMAT_GRAY16_BE || format == GST_VIDEO_FORMAT_GRAY16_LE ? 2 : 1;
}

}  // namespace

const Mask::Content& Mask::content() const {
  std::call_once(is_read_, [this] { content_.read_error = read(content_); });
  return content_;
}

// Returns null on success, and otherwise the reason for the failure.
const char* Mask::read(Content& content) const {
  GstBuffer* buffer = cells_.get();
  const GstVideoMeta* meta = buffer != nullptr ? gst_buffer_get_video_meta(buffer) : nullptr;
  if (meta == nullptr) return "it has no video metadata";
  const bool is_big_endian = meta->format == GST_VIDEO_FORMAT_GRAY16_BE;
  const int bytes = bytes_per_cell(meta->format);
  if (bytes == 1 && meta->format != GST_VIDEO_FORMAT_GRAY8) return "its format isn't gray";
  if (max(meta->width, meta->height) > kMaxSide) return "it is larger than any frame";
  const Size grid = content.grid = {static_cast<int>(meta->width), static_cast<int>(meta->height)};
  if (grid.empty() || place_.empty()) return "it has no width or no height";

  // yolosegv8tensordec packs the rows of a box into a pooled buffer for the whole picture, and
  // leaves the stride at that picture's.
  const size_t size = gst_buffer_get_size(buffer);
  const int row_bytes = grid.width * bytes;
  if (meta->stride[0] < row_bytes) return "its stride is less than its width";
  content.is_from_yolo =
      listed_ids_ == std::vector<guint>{0} &&
      (buffer->pool != nullptr || size > static_cast<size_t>(meta->stride[0]) * grid.height);
  const size_t stride = content.is_from_yolo ? row_bytes : meta->stride[0];

  std::vector<uint8_t> row(row_bytes);
  for (int y = 0; y < grid.height; ++y) {
    if (meta->offset[0] > size || gst_buffer_extract(buffer, meta->offset[0] + y * stride,
                                                     row.data(), row.size()) < row.size())
      return "its buffer is too small for it";
    const auto id_at = [&](ptrdiff_t x) {
      const guint id = read_bytes(&row[x * bytes], bytes);
      return is_big_endian ? GUINT16_SWAP_LE_BE(id) : id;
    };
    for (int begin = 0, x = 1; x <= grid.width; ++x) {
      if (x < grid.width && id_at(x) == id_at(begin)) continue;
      content.runs[id_at(begin)].push_back(Rect::between(begin, y, x, y + 1));
      begin = x;
    }
  }
  return nullptr;
}

Coverage Mask::pixels(std::optional<guint> id) const {
  if (read_error() != nullptr) return {};
  std::vector<Rect> cells;
  for (const auto& [other, runs] : content().runs) {
    if (id ? other == *id : other != 0) cells.insert(cells.end(), runs.begin(), runs.end());
  }
  return Coverage(std::move(cells)).stretched(Rect::of(content().grid), place_);
}

// yolosegv8tensordec rounds both the corner and the size of the box down to whole cells.
Size Mask::uncertainty() const {
  if (!content().is_from_yolo) return {};
  const Size grid = content().grid;
  return {ceil_div(2 * place_.width, grid.width), ceil_div(2 * place_.height, grid.height)};
}

std::shared_ptr<const Mask> Mask::moved(const Rect& place, Orientation orientation) const {
  if (orientation == Orientation{} || read_error() != nullptr)
    return std::make_shared<Mask>(share(cells_.get()), place, listed_ids_);

  const Size grid = content().grid;
  const Size turned = orientation.turned(grid);
  const int bytes = bytes_per_cell(gst_buffer_get_video_meta(cells_.get())->format);
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{turned.width * bytes};
  // The extra byte makes the buffer oversized, which is how read() recognises a mask from YOLO.
  std::vector<uint8_t> ids(static_cast<size_t>(strides[0]) * turned.height +
                           (content().is_from_yolo ? 1 : 0));
  for (const auto& [id, runs] : content().runs) {
    for (const Rect& run : runs) {
      const ptrdiff_t y = orientation.flips_y ? grid.height - 1 - run.y : run.y;
      for (int column = run.x; column < run.right(); ++column) {
        const ptrdiff_t x = orientation.flips_x ? grid.width - 1 - column : column;
        const ptrdiff_t cell = orientation.transposes ? x * turned.width + y : y * turned.width + x;
        write_bytes(&ids[cell * bytes], id, bytes);
      }
    }
  }
  BufferPtr cells(gst_buffer_new_memdup(ids.data(), ids.size()));
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  gst_buffer_add_video_meta_full(cells.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 bytes == 1 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_GRAY16_LE,
                                 turned.width, turned.height, 1, offsets.data(), strides.data());
  return std::make_shared<Mask>(std::move(cells), place, listed_ids_);
}

}  // namespace cudafx::gst
