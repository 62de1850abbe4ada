// What a process does around its jobs.
#pragma once

#include "control.h"

namespace cudafx::apply {

// Initialises GStreamer, FFmpeg and libvips. Throws if the plugin is not found.
void initialise_libraries();

// Does that, and runs `body` with a control that prints its messages and that signals stop. Returns
// the exit status for the way that `body` has ended.
int run_main(const std::function<void(Control&)>& body) noexcept;

}  // namespace cudafx::apply
