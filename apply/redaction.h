// A file that passes for redacted and is not does more harm than no file.
#pragma once

#include "graph.h"

namespace cudafx::apply {

// Before the pipeline starts. A cudaredact that leads to none of the sinks of clips must hide
// something in its first frame, since no later one is written.
void watch_redaction_of_pictures(const Graph& graph, std::span<GstElement* const> clip_sinks);

// Why the work of a cudaredact in the running pipeline can't be trusted, or an empty string. That
// one has hidden nothing counts only `at_end`.
std::string fault_of_redaction(const Graph& graph, bool at_end);

// Zones in pixels are often measured on a picture of the clip, whose pixels are square. This says
// so where the clip's are not.
void note_anamorphic_zones(const Graph& graph, Control& control);

}  // namespace cudafx::apply
