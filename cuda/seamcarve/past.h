// What live carving remembers of the last frame, and the steps that decide how much that counts.
#pragma once

#include "picture/gray.h"
#include "seamcarve/search.h"

namespace cudafx {

// For each place along each line of a carved sheet, where it was before carving.
struct KeptPixels {
  int16_t* sources = nullptr;
  int length = 0;

  constexpr int16_t* line(int y) const { return sources + ptrdiff_t{y} * length; }
};

struct PastPixel {
  uint8_t gray;
  uint8_t notes;  // whether it was kept, below how much it had changed

  static constexpr PastPixel of(int gray, int change) {
    return {static_cast<uint8_t>(gray), static_cast<uint8_t>(2 * lesser(change, 127))};
  }
  constexpr bool was_kept() const { return notes % 2 != 0; }
  constexpr int change() const { return notes / 2; }
};

// A sum over some lines of the picture, spread evenly. Each is cut into as many parts, and steps
// fill in the parts' shares.
struct Survey {
  static constexpr int kSide = 32;
  static constexpr int kCount = kSide * kSide + kSide + 1;  // by part, by line, and in all

  int* sums = nullptr;

  static constexpr int middle_of(int part, int length) {
    return (2 * part + 1) * length / (2 * kSide);
  }
  constexpr int& share(int part, int line) const { return sums[line * kSide + part]; }
  constexpr int total() const { return sums[kCount - 1]; }
};

struct AddUp {
  int* from;
  int* to;

  constexpr void operator()(int index, int /*unused*/) const {
    int sum = 0;
    for (int i = 0; i < Survey::kSide; ++i) sum += from[index * Survey::kSide + i];
    to[index] = sum;
  }
};

// Without `pixels`, nothing is remembered.
struct Past {
  PastPixel* pixels = nullptr;
  Size size;  // of the sheet before carving
  bool valid = false;
  int penalty = 0;   // for removing a pixel that it kept
  int inertia = 0;   // the old map's share in the new, of 256
  int patience = 0;  // the texture that moving the seams must save for 64 of shaking
  Survey change;
  Survey merit;  // of the new seams over the old

  constexpr PastPixel& at(int x, int line) const {
    return pixels[ptrdiff_t{line} * size.width + x];
  }
  constexpr bool counts() const {
    constexpr int kMeanChangeOfACut = 24;
    return valid && change.total() < kMeanChangeOfACut * Survey::kSide * Survey::kSide;
  }
  constexpr bool keeps_its_seams() const { return patience > 0 && counts() && merit.total() < 0; }
};

struct ProbeChange {
  GrayView gray;
  Past past;

  constexpr void operator()(int part, int probe) const {
    const int x = Survey::middle_of(part, past.size.width);
    const int line = Survey::middle_of(probe, past.size.height);
    past.change.share(part, probe) = distance(gray.at(x, line), past.at(x, line).gray);
  }
};

// The texture that the new seams spare, against how much they shake what isn't moving anyway.
struct ProbeMerit {
  Sheet sheet;
  KeptPixels old;
  Past past;

  constexpr void operator()(int part, int probe) const {
    const int line = Survey::middle_of(probe, sheet.lines);
    int spared = 0;
    int shaken = 0;
    for (int x = part; x < sheet.length; x += Survey::kSide) {
      const int now = sheet.line(line)[x].source();
      const int before = old.line(line)[x];
      if (now == before) continue;
      spared += texture(now, line) - texture(before, line);
      shaken += distance(past.at(now, line).gray, past.at(before, line).gray) -
                past.at(before, line).change();
    }
    past.merit.share(part, probe) = spared - shaken * past.patience / 64;
  }

  // A lone edge is none: it looks the same after a seam has crossed it.
  constexpr int texture(int x, int line) const {
    return lesser(energy(x, line), energy(x + 3, line + 3));
  }

  constexpr int energy(int x, int line) const {
    return sobel([&](int right, int down) {
      return past
          .at(clamp(x + right, 0, past.size.width - 1), clamp(line + down, 0, past.size.height - 1))
          .gray;
    });
  }
};

struct RememberKept {
  Sheet sheet;
  KeptPixels kept;
  Past past;

  constexpr void operator()(int x, int line) const {
    int16_t& source = kept.line(line)[x];
    if (!past.keeps_its_seams()) source = static_cast<int16_t>(sheet.line(line)[x].source());
    if (past.pixels != nullptr) past.at(source, line).notes |= 1;
  }
};

}  // namespace cudafx
