#include "write/writer.h"

#include "write/clip.h"
#include "write/picture.h"

namespace cudafx::apply {

std::unique_ptr<Writer> Writer::open(const std::string& name, const WriteOptions& options,
                                     Control& control) {
  for (const std::string& extension : {lower_case_extension(name), options.fallback_format}) {
    if (const Container* container = Container::named(extension))
      return open_clip_writer(name, *container, options, control);
    if (extension != "png" && extension != "jpg" && extension != "jpeg") continue;
    if (options.keeps_hdr) throw Error(Cause::Settings, name, " can't hold HDR; leave out --hdr");
    return extension == "png" ? open_png_writer(name) : open_jpeg_writer(name, options.quality);
  }
  if (!options.fallback_format.empty())
    throw Error(Cause::Settings, "the format is mp4, mkv, mov, png or jpg, and not ",
                options.fallback_format);
  throw Error(Cause::Settings, name, " must end in .mp4, .mkv, .mov, .png or .jpg");
}

}  // namespace cudafx::apply
