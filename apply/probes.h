// Pad probes, for what no element does.
#pragma once

#include "handles.h"

namespace cudafx::apply {

// Once caps have passed the caps filter, it admits no other size or shape of pixel. With
// `also_colours`, nothing else that an encoder is opened for may change either. The cudareformat
// before the filter then converts whatever comes later.
void hold_first_caps(GstElement* capsfilter, bool also_colours);

// Gives a time to each frame that comes without one, as from bare Motion JPEG.
void time_every_frame(GstPad* pad);

// Keeps the colorimetry that downstream wants from upstream. Asked for one, videoconvert would
// convert untagged video rather than pass it on, and videotestsrc would call its limited range
// full.
void hide_colour_wishes(GstPad* sink_pad);

// Ends the segment at that time, up to which videorate and its like then fill the clip. A file may
// be longer than it says, so a frame from then on begins a new segment, and is not clipped.
void end_segment_at(GstPad* source_pad, GstClockTime end);

// When the elements after the pad want no more frames, ends their stream and no other. A tee would
// stop all of its branches.
void contain_early_end(GstPad* source_pad);

// Composites frames that have alpha over black. Merely dropping it would show what was erased.
void composite_over_black(GstPad* pad);

}  // namespace cudafx::apply
