// Elements that exist only to test what the base class offers. They take GRAY8, and Y444,
// which CUDA memory can hold. On the GPU they copy pixels to the host and back, in the order of the
// device's stream, so they see what a kernel would.
//
// testtemporal works like a deinterlacer, with the properties `neighbours`, `look-ahead` and
// `outputs`. Its output caps are progressive. What it draws depends on `draw`:
//
//   report    The first samples of the output say what process() was given: see Report.
//   maximum   Each sample is the maximum over the frame and its neighbours, so that a moving
//             subject leaves a trail.
//   nothing   The frame is left unchanged.
//
// testwrap rolls the picture `shift` pixels to the right, as turning a panorama does, and describes
// that with a Warp.
#pragma once

namespace cudafx::test {

// The columns of testtemporal's report. A frame is named by its first sample, and a missing one by
// 0.
enum Report : unsigned char {
  kPast,
  kCurrent,
  kFuture,
  kOutputIndex,
  kFieldOrder,  // This is 0 for progressive, 1 for top field first, and 2 for bottom field first.
  kPastFieldOrder,
  kReportColumns,
};

// Also registers the plugin's own elements, from the objects that are linked into this program.
void register_probe_elements();

}  // namespace cudafx::test
