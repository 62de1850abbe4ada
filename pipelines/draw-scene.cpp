// cudafx-draw-scene OUTPUT [FRAMES]: writes the scene as it is, for the other examples to work on.

#include "job.h"
#include "scene.h"

int main(int argc, char** argv) {
  using namespace cudafx;
  return apply::run_main([&] {
    if (argc < 2) throw Error(Cause::Settings, "usage: cudafx-draw-scene OUTPUT [FRAMES]");
    apply::Job job({.input = "appsrc name=scene",
                    .outputs = {{argv[1], ""}},
                    .input_is_source = true,
                    .fallback_format = "mp4"});
    examples::play_scene(job.element("scene"), argc > 2 ? std::stoi(argv[2]) : 120);
    job.run();
    return 0;
  });
}
