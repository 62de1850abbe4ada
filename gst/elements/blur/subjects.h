// Where the detected subjects are in each frame, whatever our elements upstream have done to it.
#pragma once

#include <functional>
#include <map>

#include "elements/blur/timeline.h"

namespace cudafx::gst {

// A detection, as it shows in a frame.
struct Appearance {
  Rect box;
  std::shared_ptr<const Coverage> outline{};
  Rect clip = Route::kEverywhere;  // where the picture that it is part of shows
};

// It keeps a Timeline for each stream in the frames' provenance, in that stream's own coordinates.
class Subjects {
 public:
  // Is shown the boxes that were first seen in a picture, and returns those that count.
  using Choose = std::function<std::vector<Detection>(std::span<const Box* const>)>;

  // The frame of this number has arrived. Numbers rise.
  void add(uint64_t number, const Snapshot& frame, const Persistence& terms, const Choose& choose);
  using Visit = std::function<void(const Appearance&)>;
  // Its turn has come.
  void cover(uint64_t number, const Snapshot& frame, const Persistence& terms, const Visit& visit) {
    cover(number, frame, 0, terms, visit);
  }

 private:
  // A stream is known by what made it, and not by where it was first seen: that changes when an
  // element stops being a passthrough.
  struct Key {
    uint64_t branch;  // a hash of the aggregators' pads on the way
    uint64_t producer;
    int view;

    static Key of(const Snapshot& picture, uint64_t branch);
    auto operator<=>(const Key&) const = default;
  };
  struct Stream {
    Timeline timeline;
    uint64_t last_serial = 0;
    uint64_t last_number = 0;
  };
  struct Arrival {
    const Persistence& terms;
    const Choose& choose;
    std::vector<const Box*> withdrawn{};
  };

  void add(Arrival& arrival, const Snapshot& picture, uint64_t branch, Timeline::Entry entry);
  void cover(uint64_t number, const Snapshot& picture, uint64_t branch, const Persistence& terms,
             const Visit& visit);

  std::map<Key, Stream> streams_;
};

}  // namespace cudafx::gst
