// For running the programs and scripts as a user would. Needs $CUDAFX_SOURCE and $CUDAFX_BUILD.
#pragma once

#include "support/pipeline.h"
#include "support/programs.h"

namespace cudafx::test {

// A folder with six frames of the scene in "a clip.mp4", and the first in scene.png.
class Workshop {
 public:
  Workshop() { run("cudafx-draw-scene 'a clip.mp4' 6 && cudafx-draw-scene scene.png 1"); }

  // Without XDG_RUNTIME_DIR, NVIDIA's decoders complain as they look for a display.
  std::string run(const std::string& command, bool succeeds = true) const {
    return folder_.run(
        concat(
            "PATH=$CUDAFX_SOURCE/pipelines:$CUDAFX_BUILD/pipelines:$CUDAFX_BUILD/apply:$PATH; ",
            on_gpu()
                ? "export XDG_RUNTIME_DIR=$PWD; "
                : "export CUDA_VISIBLE_DEVICES= GST_PLUGIN_FEATURE_RANK=nvh264dec:0,nvjpegdec:0; ",
            command),
        succeeds);
  }

  const std::string& path() const { return folder_.path(); }

  std::vector<Picture> frames(const std::string& name) const {
    return Pipeline(concat("filesrc location=\"", folder_.path(), '/', name,
                           "\" ! decodebin ! videoconvert ! video/x-raw,format=RGB ! appsink "
                           "name=out sync=false"))
        .frames();
  }

  // As "frames of size".
  std::string summary(const std::string& name) const {
    const std::vector<Picture> pictures = frames(name);
    return concat(pictures.size(), " of ", pictures.at(0).size());
  }

 private:
  Folder folder_;
};

}  // namespace cudafx::test
