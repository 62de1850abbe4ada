// The set-up, signal handling and exit status that cudafx-apply and the examples share.
#pragma once

#include "control.h"

namespace cudafx::apply {

// Initialises GStreamer, FFmpeg and libvips. Throws if the plugin is not found.
void initialise_libraries();

// Initialises the libraries, and runs `body` with a Control that prints its messages and receives
// stops from signal handlers. Returns the process's exit status.
int run_main(const std::function<void(Control&)>& body) noexcept;

}  // namespace cudafx::apply
