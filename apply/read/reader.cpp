#include "read/reader.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "read/clip.h"
#include "read/picture.h"

namespace cudafx::apply {
namespace {

Size transposed(Size size, bool transposes) {
  return transposes ? Size{size.height, size.width} : size;
}

// libvips would read only the first frame of an APNG.
bool is_apng(const std::string& path) {
  std::string head = head_of(path);
  const int size = static_cast<int>(head.size());
  head.resize(size + AVPROBE_PADDING_SIZE);
  const AVProbeData probe{"", reinterpret_cast<unsigned char*>(head.data()), size, nullptr};
  return av_probe_input_format(&probe, 1) == av_find_input_format("apng");
}

// Raw Motion JPEG is one JPEG after another. So is a photograph with a gain map or a second view,
// but that has a Multi-Picture Format segment, or a photograph's file extension.
bool is_motion_jpeg(const std::string& path, Control& control) {
  if (std::ranges::count(std::array{"jpg", "jpeg", "jpe", "jfif", "mpo"},
                         lower_case_extension(path)) > 0)
    return false;
  Demuxer demuxer(path, control);
  const PacketPtr first = demuxer.read();
  return first && memmem(first->data, first->size, "MPF", 4) == nullptr && demuxer.read();
}

}  // namespace

bool Framing::transposes() const {
  return orientation == GST_VIDEO_ORIENTATION_90R || orientation == GST_VIDEO_ORIENTATION_90L ||
         orientation == GST_VIDEO_ORIENTATION_UL_LR || orientation == GST_VIDEO_ORIENTATION_UR_LL;
}

Size Framing::size_of(const GstVideoInfo& frame) const {
  return transposed({frame.width - left - right, frame.height - top - bottom}, transposes());
}

Size Framing::pixel_aspect_ratio_of(const GstVideoInfo& frame) const {
  return transposed({frame.par_n, frame.par_d}, transposes());
}

std::unique_ptr<Reader> Reader::open(const std::string& name, ReadOptions options,
                                     Control& control) {
  const std::string path = local_path(name);
  const PictureKind kind =
      std::filesystem::is_regular_file(path) ? picture_kind_of(path, control) : PictureKind::None;
  const bool is_jpeg_clip = kind == PictureKind::Jpeg && is_motion_jpeg(path, control);
  if (kind == PictureKind::None || is_jpeg_clip || (kind == PictureKind::Png && is_apng(path)))
    return open_clip(name, options, control);
  return open_picture(path, kind, control);
}

std::string local_path(const std::string& name) {
  if (!g_regex_match_simple("^[A-Za-z][A-Za-z0-9+.-]*://", name.c_str(), G_REGEX_RAW,
                            GRegexMatchFlags{}))
    return name;
  return gst::take_string(g_filename_from_uri(name.c_str(), nullptr, nullptr));
}

std::string head_of(const std::string& path) {
  std::string head(1 << 20, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  return head;
}

void check_size(const std::string& name, Size size) {
  if (size.width > kMaxSide || size.height > kMaxSide) {
    throw Error(Cause::Input, name, " is ", size.width, 'x', size.height, ", and the limit is ",
                kMaxSide, " pixels a side");
  }
}

}  // namespace cudafx::apply
