// Pad probes, for small adjustments that no stock element makes.
#pragma once

#include "handles.h"

namespace cudafx::apply {

// Pins the caps filter to the size and pixel aspect ratio of the first caps that pass it. With
// `pins_format`, it also pins the memory type, format, colorimetry and chroma siting, which an
// encoder is opened for. The cudareformat before the filter then converts any later frames to
// match.
void pin_first_caps(GstElement* capsfilter, bool pins_format);

// Gives a timestamp to each frame that lacks one, as those of raw Motion JPEG do.
void fill_missing_timestamps(GstPad* pad);

// Removes colorimetry and chroma siting from the answers to upstream's caps queries. If it saw
// them, videoconvert would convert untagged video rather than pass it through, and videotestsrc
// would tag its limited range as full.
void hide_downstream_colorimetry(GstPad* sink_pad);

// Sets the segment's stop time, so that elements such as videorate fill the clip up to it. A file
// may be longer than it claims, so a frame at or after that time begins a new segment, and is not
// clipped.
void end_segment_at(GstPad* source_pad, GstClockTime end);

// When downstream returns GST_FLOW_EOS, sends EOS to that branch alone. If the tee saw that result,
// it would stop all of its branches.
void isolate_early_eos(GstPad* source_pad);

// Composites frames that have alpha over black. Merely dropping it would show what was erased.
void composite_over_black(GstPad* pad);

}  // namespace cudafx::apply
