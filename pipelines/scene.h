// A scene that the examples draw themselves: balloons over hills, and a car with a number plate.
#pragma once

#include <gst/gst.h>

#include "core/geometry.h"

namespace cudafx::examples {

inline constexpr Size kSceneSize{1280, 720};

// Where the car's plate is in a frame.
Rect plate_in(int frame);

// Makes an appsrc deliver that many frames.
void play_scene(GstElement* appsrc, int frames);

}  // namespace cudafx::examples
