// The tuning of reframing. These numbers shape the camera's path and not the speed, and both back
// ends share them. The section "The path" of docs/cudareframe.md has the figures that they reach
// together, which the reframe tests hold. No figure is on record for any single number.
#pragma once

#include "core/geometry.h"

namespace cudafx::detail::reframe {

// Finding cuts and motion in thumbnails. Distances are in cells, and changes in gray levels.

// The furthest that the camera may pan in one frame.
inline constexpr Size kMotionSearchRange{5, 3};
// Smaller changes are not motion.
inline constexpr int kNoiseFloor = 5;
// A frame is a cut if this fraction of its cells changes by more than kCutChange.
inline constexpr int kCutChange = 12;
inline constexpr double kCutFraction = 0.5;
// A cut between shots of low contrast changes less. It is a frame in which kFaintCutFraction of the
// cells that were quiet change by more than kFaintChange, and the structural mismatch rises by
// kCutMismatchRise.
inline constexpr int kFaintChange = 1;
inline constexpr double kFaintCutFraction = 0.4;
inline constexpr double kCutMismatchRise = 0.3;
// How much of the recent peak of faint changes is left after each frame.
inline constexpr double kPeakDecay = 0.9;
// After this long without a box, the subject is whatever moves.
inline constexpr double kSecondsUntilMotion = 2;

// Tracking subjects.

inline constexpr size_t kMaxCandidates = 32;
inline constexpr double kSecondsUntilLost = 1;
// The time constant that smooths a track's area and speed.
inline constexpr double kSmoothingSeconds = 0.5;
// The fastest that a subject is assumed to move, in windows a second.
inline constexpr double kMaxSubjectSpeed = 5;
// Another track becomes the primary one when its area is this many times as large.
inline constexpr double kTakeoverRatio = 2;
// A track joins the subject only if both fit in this fraction of the room. Without that hysteresis
// it would leave again with every tremble of its box.
inline constexpr double kJoinFraction = 0.85;

// The camera's path.

// A subject's course is fitted to the observations within this time, on either side.
inline constexpr double kFitSeconds = 0.5;
// The longest that a detector may take from one run to the next.
inline constexpr double kMaxDetectionInterval = 2;
// The ridge term of that fit, in frames squared. It keeps the noise of the first few boxes from
// passing for speed.
inline constexpr double kSpeedRegularisation = 3;
// When the window zooms out, it is this much longer than the subject.
inline constexpr double kZoomMargin = 1.25;
// The rest apply at a smoothness of 0.5 and 30 frames a second. The first is how far ahead the
// camera aims, on average.
inline constexpr double kAnticipationFrames = 7.5;
// The most that the speed changes in one frame, as a fraction of the picture's width.
inline constexpr double kMaxAcceleration = 0.00145;
inline constexpr double kSecondsBetweenReversals = 2;

}  // namespace cudafx::detail::reframe
