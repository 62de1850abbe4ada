// The tuning of seam carving.
//
// The first three groups define the result of the live mode, so both back ends share them and
// docs/cudaseamcarve.md quotes most of them. Its section "How well live does" has the figures that
// they reach together, and the seamcarve_live tests hold those figures. The last group affects only
// speed. It was tuned on Hopper, and no figure is on record for any single number.
#pragma once

namespace cudafx::detail::seamcarve {

// The search in strips.

// A strip is one warp wide, so that the GPU's search gives each column a lane.
inline constexpr int kStripWidth = 32;
// A pass removes one seam for this many strips. Removing more is faster, but cuts into busier parts
// of the picture.
inline constexpr int kStripsPerRemovedSeam = 4;
// The strips move by this many columns between passes. It is odd, so that their edges visit every
// column.
inline constexpr int kStripShiftPerPass = 13;

// Temporal coherence. The first three values apply at stability 1, and are scaled down with it.

// The energy added to a pixel that the previous frame kept. More would hold seams in place while a
// subject walks onto them, and less lets the picture jitter.
inline constexpr int kMaxChangePenalty = 160;
// The previous map's weight in the new one, out of 256. More would make the map lag behind a
// subject, and less lets the picture jitter.
inline constexpr int kMaxInertia = 200;
// The texture that new seams must spare for every 64 gray levels of jitter that they cause. More
// would let a large subject be squeezed, and less lets small ones shake the picture.
inline constexpr int kMaxHysteresis = 20;
// The energy added to a pixel of a subject. It exceeds the limit on the penalty for a change, so a
// seam always prefers moving to crossing a subject.
inline constexpr int kSubjectPenalty = 320;
inline constexpr int kChangePenaltyLimit = 280;
// A subject's wake is the columns that it has been in within kWakeFrames. A change of seams is
// kWakeDiscount times cheaper there, so that displaced seams go behind the subject and are not
// pushed into what lies ahead of it.
inline constexpr int kWakeFrames = 10;
inline constexpr int kWakeDiscount = 3;
// Each level of detail adds this multiple of the change penalty. Otherwise the wake would draw
// seams into the objects that a subject has passed.
inline constexpr int kDetailSurcharge = 2;
// Seams that spare a subject may make one background pixel in this many jitter. They then keep
// ahead of the subject in small steps, and seldom fall so far behind that catching up would jolt
// the picture.
inline constexpr int kPixelsPerAllowedJitter = 30;
// The smallest change in gray that counts, for a cell or for a jittering pixel.
inline constexpr int kMinVisibleChange = 3;
// A cell counts as background, when jitter is measured, after being still for this many frames.
inline constexpr int kFramesUntilStill = 30;

// The detection of scene cuts and of subjects. Sizes are in cells of the coarse grid.

// A mean change of this many gray levels is a cut.
inline constexpr int kCutMeanChange = 24;
// So is a rise by this many percentage points in one minus the squared correlation of two frames,
// if many cells change too.
inline constexpr int kCutMismatchRise = 50;
// A cell differs from the background model by more than this many gray levels, plus the noise.
inline constexpr int kMinForegroundContrast = 6;
// Still foreground joins the background after this many frames. It is long, because a plain subject
// leaves a cell still for as long as it takes to pass.
inline constexpr int kFramesUntilAbsorbed = 90;
// Subjects are dilated by this much, so that seams leave before a subject reaches them.
inline constexpr int kSubjectMargin = 2;
// A subject's size is the number of its cells within kSubjectRadius along the row. Up to
// kIgnoredSubjectSize it isn't worth any jitter, and each further cell adds one to its weight.
inline constexpr int kSubjectRadius = 16;
inline constexpr int kIgnoredSubjectSize = 9;
// A cell's detail is the sum of the horizontal differences within kDetailRadius, in levels of
// kGrayPerDetailLevel.
inline constexpr int kDetailRadius = 4;
inline constexpr int kGrayPerDetailLevel = 32;

// The geometry of the GPU's kernels.

// The rows between two checkpoints of a sweep. One word holds the backpointers of as many.
inline constexpr int kSegmentRows = 16;
// The full-width search gives a lane this many columns, and a block at most this many warps.
inline constexpr int kColumnsPerLane = 8;
inline constexpr int kMaxSweepWarps = 12;
// The warps that look for the column in which the two sweeps meet.
inline constexpr int kArgminWarps = 8;
// The threads that compact a row, and the loads that each has in flight.
inline constexpr int kCompactionThreads = 128;
inline constexpr int kCompactionLoads = 16;
// A mesh has at most this many tiles each way. At most 64 KiB then come back from the GPU, and a
// tile is under 1% of the picture's side.
inline constexpr int kMaxMeshTiles = 128;

}  // namespace cudafx::detail::seamcarve
