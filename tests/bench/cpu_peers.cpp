#include "bench/peers.h"

#ifdef CUDAFX_HAVE_LIBYUV
#include <libyuv.h>
#endif
#ifdef CUDAFX_HAVE_OPENCV
#include <opencv2/imgproc.hpp>
#endif

namespace cudafx::test {
namespace {

// `work(from, to)` on the trial's ring.
[[maybe_unused]] double time_on_ring(const Trial& trial,
                                     const std::function<void(const uint8_t*, uint8_t*)>& work) {
  Picture out(trial.format, trial.size);
  return time_calls([&](int i) { work(ring_picture(trial, i).bytes(), out.bytes()); },
                    trial.frames_per_run, false);
}

}  // namespace

#ifdef CUDAFX_HAVE_LIBYUV
PeerTime time_libyuv_to_nv12(const Trial& trial) {
  const int width = trial.size.width;
  const int height = trial.size.height;
  return time_on_ring(trial, [&](const uint8_t* from, uint8_t* to) {
    libyuv::ABGRToNV12(from, 4 * width, to, width, to + ptrdiff_t{width} * height, width, width,
                       height);
  });
}

PeerTime time_libyuv_halve(const Trial& trial) {
  const int width = trial.size.width;
  const int height = trial.size.height;
  return time_on_ring(trial, [&](const uint8_t* from, uint8_t* to) {
    libyuv::ARGBScale(from, 4 * width, width, height, to, 2 * width, width / 2, height / 2,
                      libyuv::kFilterBox);
  });
}
#else
PeerTime time_libyuv_to_nv12(const Trial& /*trial*/) {
  return {};
}
PeerTime time_libyuv_halve(const Trial& /*trial*/) {
  return {};
}
#endif

#ifdef CUDAFX_HAVE_OPENCV
PeerTime time_opencv_blur(const Trial& trial, double sigma) {
  cv::setNumThreads(1);
  const cv::Size size(trial.size.width, trial.size.height);
  return time_on_ring(trial, [&](const uint8_t* from, uint8_t* to) {
    cv::Mat out(size, CV_8UC4, to);
    cv::GaussianBlur(cv::Mat(size, CV_8UC4, const_cast<uint8_t*>(from)), out, {}, sigma, sigma,
                     cv::BORDER_REPLICATE);
  });
}
#else
PeerTime time_opencv_blur(const Trial& /*trial*/, double /*sigma*/) {
  return {};
}
#endif

}  // namespace cudafx::test
