#include "write/picture.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <vector>

#include "vips.h"

namespace cudafx::apply {
namespace {

class PictureWriter final : public Writer {
 public:
  // libvips takes the format and its options as a suffix, such as ".jpg[Q=80]".
  PictureWriter(const std::string& name, std::string suffix)
      : Writer(name), suffix_(std::move(suffix)) {}

  bool is_picture() const override { return true; }

  std::string caps() const override {
    return "video/x-raw,format={RGB,RGBA,GRAY8},colorimetry=sRGB,pixel-aspect-ratio=1/1";
  }

  void write(GstSample* sample) override {
    const GstVideoInfo info = info_of(gst_sample_get_caps(sample));
    const MappedFrame frame(gst_sample_get_buffer(sample), info, GST_MAP_READ);
    const int bands = GST_VIDEO_INFO_N_COMPONENTS(&info);
    const int row_bytes = info.width * bands;
    std::vector<uint8_t> packed(static_cast<size_t>(row_bytes) * info.height);
    av_image_copy_plane(packed.data(), row_bytes, static_cast<const uint8_t*>(frame.data[0]),
                        frame.info.stride[0], row_bytes, info.height);

    const ImagePtr image(vips_image_new_from_memory(packed.data(), packed.size(), info.width,
                                                    info.height, bands, VIPS_FORMAT_UCHAR));
    image->Type = bands == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
    void* bytes = nullptr;
    size_t size = 0;
    if (vips_image_write_to_buffer(image.get(), suffix_.c_str(), &bytes, &size, nullptr) != 0)
      throw_vips_error("can't encode ", file().name());
    const std::unique_ptr<void, gst::Releaser<g_free>> owned(bytes);
    file().write({static_cast<const char*>(bytes), size});
  }

 private:
  std::string suffix_;
};

}  // namespace

std::unique_ptr<Writer> open_png_writer(const std::string& name) {
  return std::make_unique<PictureWriter>(name, ".png[strip]");
}

std::unique_ptr<Writer> open_jpeg_writer(const std::string& name, int quality) {
  return std::make_unique<PictureWriter>(
      name, concat(".jpg[strip,background=255,Q=", 50 + quality / 2, ']'));
}

}  // namespace cudafx::apply
