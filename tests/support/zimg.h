// zimg, as an outside reference and a peer.
#pragma once

#include <memory>

#include "support/reference_reformat.h"

namespace cudafx::test {

// Takes the job's format, size, method and codings. Both formats are planar.
class Zimg {
 public:
  static bool is_present();

  // zimg wants aligned rows, so pictures are copied in and out apart from the work.
  Zimg(const Picture& in, const Reformatting& job);

  void run() const;
  Picture result() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cudafx::test
