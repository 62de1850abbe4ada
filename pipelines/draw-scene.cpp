// cudafx-draw-scene OUTPUT [FRAMES]: writes the scene as it is, for the other examples to work on.

#include "app.h"
#include "core/error.h"

int main(int argc, char** argv) {
  using namespace cudafx;
  return examples::run_main(argc, argv, [](std::span<const std::string> arguments) {
    if (arguments.empty()) throw Error(Cause::Settings, "usage: cudafx-draw-scene OUTPUT [FRAMES]");
    examples::App("", "identity", arguments[0],
                  arguments.size() > 1 ? std::stoi(arguments[1]) : 120)
        .run();
  });
}
