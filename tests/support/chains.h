// Seeded chains of one to four of our elements before a redaction, with a subject that enters,
// crosses steadily and leaves. Every element that moves pixels or frames belongs in here.
#pragma once

#include "support/footage.h"

namespace cudafx::test {

struct ChainTerms {
  int subject_side = 24;
  std::string redaction{};  // more properties
  // Marks the subject on a frame that the detector sees, if not with a region of interest.
  std::function<void(const Take&)> mark{};
};

// Runs the chain of this seed, and names it in any failure of `verify`.
void run_chain(unsigned seed, const ChainTerms& terms,
               const std::function<void(const Verdict&)>& verify);

// The first `usual` from `first` on, unless $CUDAFX_SEEDS names others, as "0-999".
std::vector<unsigned> seeds(unsigned first, unsigned usual);

}  // namespace cudafx::test
