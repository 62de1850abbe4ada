// Checks that each cudaredact has done its work, since a file that only looks redacted does more
// harm than no file.
#pragma once

#include "graph.h"

namespace cudafx::apply {

// Call this before the pipeline starts. A cudaredact that feeds only pictures must hide something
// in its first frame, since no later frame is written.
void watch_redaction_of_pictures(const Graph& graph, std::span<GstElement* const> clip_sinks);

// Returns why a cudaredact in the running pipeline can't be trusted, or an empty string. Having
// hidden nothing in a clip counts as a failure only `at_end`.
std::string redaction_failure(const Graph& graph, bool at_end);

// Zones in pixels are often measured on a picture of the clip, whose pixels are square. This says
// so where the clip's are not.
void note_anamorphic_zones(const Graph& graph, Control& control);

}  // namespace cudafx::apply
