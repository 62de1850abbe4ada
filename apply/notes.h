// Notes about what a running pipeline does to the video, which a user might not expect.
#pragma once

#include "graph.h"

namespace cudafx::apply {

// For an output that has had a frame. The readers are those of the inputs, with null for a source.
void note_lost_depth(const Graph& graph, std::span<const std::unique_ptr<Reader>> readers,
                     size_t output, Control& control);

// For a picture that has just been written.
void note_squared_pixels(const Graph& graph, size_t output, const std::string& name,
                         Control& control);

void note_sound_of_source(const Graph& graph, Control& control);

}  // namespace cudafx::apply
