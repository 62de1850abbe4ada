#pragma once

#include <map>

#include "media.h"

namespace cudafx::apply {

// Adds a decoder of the file to the pipeline. Each stream that `pads` names by its id goes to its
// pad, as soon as it is of one of these `types`, with no tag but its language.
void add_decoder(GstElement* pipeline, const Media& media, const std::string& types,
                 std::map<std::string, ObjectPtr<GstPad>> pads);

}  // namespace cudafx::apply
