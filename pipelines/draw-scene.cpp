// cudafx-draw-scene OUTPUT [FRAMES]: writes the scene as it is, for the other examples to work on.

#include "job.h"
#include "program.h"
#include "scene.h"

int main(int argc, char** argv) {
  using namespace cudafx;
  return apply::run_main([&](apply::Control& control) {
    if (argc < 2) throw Error(Cause::Settings, "usage: cudafx-draw-scene OUTPUT [FRAMES]");
    apply::Job job({.input = "appsrc name=scene",
                    .outputs = {{argv[1], ""}},
                    .input_is_source = true,
                    .writing = {.fallback_format = "mp4"}},
                   control);
    examples::play_scene(job.graph().element("scene"), argc > 2 ? std::stoi(argv[2]) : 120);
    job.run();
  });
}
