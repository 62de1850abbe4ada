#include "base/mapping.h"

#include <span>
#include <utility>

#include "base/backend.h"
#include "core/error.h"

namespace cudafx::gst {
namespace {

struct Strides {
  const gsize* offsets;
  const gint* strides;
  gsize base = 0;
};

const GstVideoMeta* video_meta_of(const View& view) {
  return view.count > 1 ? gst_buffer_get_video_meta_id(view.buffer, view.index)
                        : gst_buffer_get_video_meta(view.buffer);
}

Strides strides_of(const View& view) {
  const Video& video = *view.video;
  if (const GstVideoMeta* meta = video_meta_of(view)) {
    const Size size{static_cast<int>(meta->width), static_cast<int>(meta->height)};
    if (meta->format != video.info.finfo->format || size.width < video.info.width ||
        size.height < video.info.height) {
      throw Error(Cause::Input, "the buffer's video metadata says ", size, ' ',
                  gst_video_format_to_string(meta->format), ", but the caps say ", video.size(),
                  ' ', video.format->name);
    }
    return {meta->offset, meta->stride};
  }
  // Without metadata, the views share out the memories evenly, or else follow one another.
  const guint memories = gst_buffer_n_memory(view.buffer);
  if (memories == 0 || memories % view.count != 0) {
    return {video.info.offset, video.info.stride, view.index * video.info.size};
  }
  const guint first = memories / view.count * view.index;
  const gsize base = first > 0 ? gst_buffer_get_sizes_range(
                                     view.buffer, 0, static_cast<gint>(first), nullptr, nullptr)
                               : 0;
  const GstVideoInfo* own = cuda_memory_layout(gst_buffer_peek_memory(view.buffer, first));
  const GstVideoInfo& info = own != nullptr ? *own : video.info;
  return {info.offset, info.stride, base};
}

}  // namespace

const GstVideoCropMeta* applied_crop(GstBuffer* buffer, const Video& video) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  const bool fits = crop != nullptr && std::cmp_equal(crop->width, video.info.width) &&
                    std::cmp_equal(crop->height, video.info.height);
  return fits ? crop : nullptr;
}

Layout::Layout(const View& view) : view_(view) {
  const Video& video = *view.video;
  const auto [offsets, strides, base] = strides_of(view);
  const GstVideoCropMeta* crop = applied_crop(view.buffer, video);
  const gsize buffer_size = gst_buffer_get_size(view.buffer);

  for (int p = 0; p < video.format->plane_count; ++p) {
    const PlaneFormat& format = video.format->planes[p];
    const Size texels = format.texels(video.size());
    const int64_t row_bytes = int64_t{texels.width} * format.texel_bytes;
    const int64_t stride = strides[p];
    if (std::abs(stride) < row_bytes) {
      throw Error(Cause::Input, "plane ", p, " has a stride of ", stride,
                  " bytes, but its rows take ", row_bytes);
    }
    // Wide enough that no offset, however wild, wraps round into the buffer.
    __extension__ using Wide = __int128;
    Wide first_row = Wide{base} + offsets[p];
    if (crop != nullptr) {
      first_row += Wide{crop->y >> format.y_shift} * stride +
                   Wide{crop->x >> format.x_shift} * format.texel_bytes;
    }
    const int64_t reach = stride * (texels.height - 1);
    const Wide lowest = first_row + lesser<int64_t>(reach, 0);
    const int64_t bytes = std::abs(reach) + row_bytes;
    if (lowest < 0 || lowest + bytes > buffer_size) {
      throw Error(Cause::Input, "the buffer is too short: it has ", buffer_size,
                  " bytes, but plane ", p, " of ", video.size(), ' ', video.format->name, " takes ",
                  bytes, " from offset ", static_cast<int64_t>(lowest));
    }
    planes_[p] = {static_cast<gsize>(first_row), static_cast<gsize>(lowest),
                  static_cast<gsize>(bytes), strides[p]};
  }
}

GstMemory* Layout::sole_memory() const {
  gsize begin = G_MAXSIZE;
  gsize end = 0;
  for (const Placement& plane : std::span(planes_).first(view_.video->format->plane_count)) {
    begin = lesser(begin, plane.lowest);
    end = greater(end, plane.lowest + plane.bytes);
  }
  guint first = 0;
  guint count = 0;
  gsize skip = 0;
  gst_buffer_find_memory(view_.buffer, begin, end - begin, &first, &count, &skip);
  return count == 1 ? gst_buffer_peek_memory(view_.buffer, first) : nullptr;
}

bool Layout::is_default() const {
  const GstVideoInfo& info = view_.video->info;
  for (int p = 0; p < view_.video->format->plane_count; ++p) {
    if (planes_[p].first_row != info.offset[p] || planes_[p].stride != info.stride[p]) return false;
  }
  return true;
}

Mapping::Mapping(const Layout& layout, GstMapFlags flags)
    : frame_{layout.view_.video->format, layout.view_.video->size()} {
  GstBuffer* buffer = layout.view_.buffer;
  const Range* range = nullptr;
  std::pair<guint, guint> mapped;  // the first memory of `range`, and how many
  for (int p = 0; p < frame_.plane_count(); ++p) {
    const Layout::Placement& plane = layout.planes_[p];
    std::pair<guint, guint> memories;
    gsize skip = 0;
    gst_buffer_find_memory(buffer, plane.lowest, plane.bytes, &memories.first, &memories.second,
                           &skip);
    if (range == nullptr || memories != mapped) {
      if (!gst_buffer_map_range(buffer, memories.first, static_cast<gint>(memories.second),
                                &ranges_[p].info, flags)) {
        throw Error(Cause::Device, "plane ", p, " of a buffer could not be mapped");
      }
      ranges_[p].buffer = buffer;
      range = &ranges_[p];
      mapped = memories;
    }
    const PlaneFormat& format = frame_.format->planes[p];
    const Size texels = format.texels(frame_.size);
    frame_.planes[p] = {range->info.data + skip + (plane.first_row - plane.lowest), plane.stride,
                        texels.width, texels.height, format.texel_bytes};
  }
}

Mapping::Range::~Range() {
  if (buffer != nullptr) gst_buffer_unmap(buffer, &info);
}

}  // namespace cudafx::gst
