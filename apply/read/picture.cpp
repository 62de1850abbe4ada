#include "read/picture.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "log_handler.h"
#include "vips.h"

namespace cudafx::apply {
namespace {

// Indexed by EXIF's orientation, which counts from 1.
constexpr std::array kOrientations{
    GST_VIDEO_ORIENTATION_IDENTITY, GST_VIDEO_ORIENTATION_IDENTITY, GST_VIDEO_ORIENTATION_HORIZ,
    GST_VIDEO_ORIENTATION_180,      GST_VIDEO_ORIENTATION_VERT,     GST_VIDEO_ORIENTATION_UL_LR,
    GST_VIDEO_ORIENTATION_90R,      GST_VIDEO_ORIENTATION_UR_LL,    GST_VIDEO_ORIENTATION_90L};

// libvips would parse square brackets in a file name as options, but doesn't do so for a source.
GObjectPtr<VipsSource> source_of(const std::string& path) {
  return GObjectPtr<VipsSource>(vips_source_new_from_file(path.c_str()));
}

// Browsers and FFmpeg show a frame that asks for 10 ms or less for 100 ms.
std::vector<GstClockTime> delays_of(VipsImage* image, int frames) {
  int* milliseconds = nullptr;
  int count = 0;
  if (vips_image_get_typeof(image, "delay") != 0)
    vips_image_get_array_int(image, "delay", &milliseconds, &count);
  std::vector<GstClockTime> delays(frames, 100 * GST_MSECOND);
  for (int i = 0; i < min(count, frames); ++i) {
    if (milliseconds[i] > 10) delays[i] = milliseconds[i] * GST_MSECOND;
  }
  return delays;
}

// libvips warns through GLib's log and from any thread, so one picture is read at a time.
class VipsWarnings {
 public:
  VipsWarnings(const std::string& path, Control& control)
      : handler_("VIPS", [&path, &control](std::string_view text) {
          // colorimetry_of_heif() reads the nclx box that libvips says it ignores. The other two
          // only announce a warning or an error that follows.
          for (const char* needless : {"nclx", "error in tile", "read gave"}) {
            if (text.find(needless) != std::string_view::npos) return;
          }
          control.warn(path, ": ", text.substr(0, text.find('\n')));
        }) {}

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  ScopedLogHandler handler_;
};

// HEIC and AVIF may name their primaries and transfer function in an nclx box, in place of a
// profile. libvips applies only its matrix.
std::optional<GstVideoColorimetry> colorimetry_of_heif(const std::string& path) {
  const std::string head = head_of(path);
  constexpr std::string_view kBox = "colrnclx";
  const size_t box = head.find(kBox);
  if (box == std::string::npos || box + kBox.size() + 4 > head.size()) return std::nullopt;
  // Each code has two bytes, of which the first is 0.
  const auto code = [&](size_t index) {
    return static_cast<uint8_t>(head[box + kBox.size() + 2 * index + 1]);
  };
  const GstVideoColorimetry colour{GST_VIDEO_COLOR_RANGE_0_255, GST_VIDEO_COLOR_MATRIX_RGB,
                                   gst_video_transfer_function_from_iso(code(1)),
                                   gst_video_color_primaries_from_iso(code(0))};
  if (colour.transfer == GST_VIDEO_TRANSFER_UNKNOWN ||
      colour.primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    return std::nullopt;
  return colour;
}

class PictureReader final : public Reader {
 public:
  // libvips works on demand, so only the header is read here. The frames of an animation lie one
  // below another in one tall image.
  PictureReader(const std::string& path, PictureKind kind, Control& control)
      : path_(path), control_(control) {
    const VipsWarnings warnings(path, control);
    const bool may_be_animated = kind == PictureKind::MayBeAnimated;
    image_.reset(vips_image_new_from_source(source_of(path).get(), may_be_animated ? "n=-1" : "",
                                            "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                                            VIPS_FAIL_ON_TRUNCATED, nullptr));
    if (!image_) throw_vips_error("can't read ", path);
    size_ = {image_->Xsize,
             may_be_animated ? vips_image_get_page_height(image_.get()) : image_->Ysize};
    check_size(path, size_);
    const int frames = image_->Ysize / size_.height;
    durations_ = frames > 1 ? delays_of(image_.get(), frames) : std::vector{kDefaultFrameDuration};
    // The pages of JPEG 2000 are smaller copies of one picture.
    if (const int pages = vips_image_get_n_pages(image_.get());
        pages > frames && kind != PictureKind::Jpeg2000)
      control.warn(path, " holds ", pages, " pictures, and only the main one is read");
    framing_.orientation = kOrientations.at(vips_image_get_orientation(image_.get()));
    if (kind == PictureKind::Heif && !has_profile()) colorimetry_ = colorimetry_of_heif(path);
    convert_to_srgb();
  }

  SamplePtr next() override {
    if (index_ == durations_.size() || control_.stop() != Stop::No) return nullptr;
    const VipsWarnings warnings(path_, control_);
    GstVideoInfo info = video_info();
    VipsImage* cut = nullptr;
    if (vips_crop(image_.get(), &cut, 0, static_cast<int>(index_) * size_.height, size_.width,
                  size_.height, nullptr) != 0)
      throw_vips_error("can't read ", path_);
    const std::unique_ptr<void, gst::Releaser<g_free>> pixels(
        vips_image_write_to_memory(ImagePtr(cut).get(), nullptr));
    if (!pixels) throw_vips_error(path_, " is damaged");

    // GStreamer pads rows to four bytes.
    const BufferPtr buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
    const int row_bytes = static_cast<int>(VIPS_IMAGE_SIZEOF_LINE(image_.get()));
    av_image_copy_plane(
        static_cast<uint8_t*>(MappedFrame(buffer.get(), info, GST_MAP_WRITE).data[0]),
        info.stride[0], static_cast<const uint8_t*>(pixels.get()), row_bytes, row_bytes,
        size_.height);
    buffer->pts = time_;
    time_ += buffer->duration = durations_[index_++];
    if (index_ == durations_.size()) image_.reset();  // A JPEG's loader warns only as it closes.
    return SamplePtr(gst_sample_new(buffer.get(), CapsPtr(gst_video_info_to_caps(&info)).get(),
                                    nullptr, nullptr));
  }

  bool is_picture() const override { return durations_.size() == 1; }

 private:
  void apply(auto operation, auto... arguments) {
    VipsImage* result = nullptr;
    if (operation(image_.get(), &result, arguments..., nullptr) != 0)
      throw_vips_error("can't convert the colours of ", path_);
    image_.reset(result);
  }

  bool has_profile() const { return vips_image_get_typeof(image_.get(), VIPS_META_ICC_NAME) != 0; }

  // Gray stays gray, unless it has alpha or a profile.
  void convert_to_srgb() {
    if (image_->Coding == VIPS_CODING_NONE && has_profile()) {
      try {
        apply(vips_icc_transform, "srgb", "embedded", TRUE, "depth", 8);
      } catch (const Error& error) {
        control_.warn(error.what(), "; they are taken for sRGB");
      }
    }
    apply(vips_colourspace,
          image_->Bands == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB);
    apply(vips_cast, VIPS_FORMAT_UCHAR);
    if (image_->Bands > 4) apply(vips_extract_band, 0, "n", 4);
  }

  GstVideoInfo video_info() const {
    const int bands = image_->Bands;
    GstVideoInfo info;
    gst_video_info_set_format(&info,
                              bands == 1   ? GST_VIDEO_FORMAT_GRAY8
                              : bands == 3 ? GST_VIDEO_FORMAT_RGB
                                           : GST_VIDEO_FORMAT_RGBA,
                              size_.width, size_.height);
    if (colorimetry_ && bands > 1) info.colorimetry = *colorimetry_;
    // A still picture has no frame rate, so that a mixer takes the rate of its clips.
    if (!is_picture() && std::ranges::min(durations_) == std::ranges::max(durations_)) {
      info.fps_n = 1000;
      info.fps_d = static_cast<int>(durations_.front() / GST_MSECOND);
    }
    return info;
  }

  std::string path_;
  Control& control_;
  ImagePtr image_;
  Size size_;
  std::optional<GstVideoColorimetry> colorimetry_;  // if it is not sRGB
  std::vector<GstClockTime> durations_;
  size_t index_ = 0;
  GstClockTime time_ = 0;
};

}  // namespace

PictureKind picture_kind_of(const std::string& path, Control& control) {
  const VipsWarnings warnings(path, control);
  const GObjectPtr<VipsSource> source = source_of(path);
  const char* found = source ? vips_foreign_find_load_source(source.get()) : nullptr;
  vips_error_clear();
  if (found == nullptr) return PictureKind::None;
  const auto is = [found](const char* format) { return std::strstr(found, format) != nullptr; };
  // ImageMagick would claim clips, and some of its formats are scripts that open URLs.
  if (is("Magick")) return PictureKind::None;
  if (is("Jpeg")) return PictureKind::Jpeg;
  if (is("Jp2k")) return PictureKind::Jpeg2000;
  if (is("Heif")) return PictureKind::Heif;
  if (is("Png") || is("Spng")) return PictureKind::Png;
  return is("Nsgif") || is("Webp") ? PictureKind::MayBeAnimated : PictureKind::Other;
}

std::unique_ptr<Reader> open_picture(const std::string& path, PictureKind kind, Control& control) {
  return std::make_unique<PictureReader>(path, kind, control);
}

}  // namespace cudafx::apply
