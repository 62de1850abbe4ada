// Which seams each pass looks for, and how many of them it takes.

#include "seamcarve/passes.h"

#include <algorithm>

namespace cudafx {
namespace {

// Taking more of the bands' seams in a pass is faster, and cuts into busier parts of the picture.
constexpr int kBandsPerSeamTaken = 4;
// Odd, so that the bands' edges come to lie everywhere.
constexpr int kShiftPerPass = 13;

template <class Backend>
class Passes {
 public:
  Passes(Backend& backend, const Sheet& sheet, bool forward, bool any_protected)
      : backend_(backend), scratch_(backend), search_{sheet, forward, any_protected} {
    const size_t lines = sheet.lines;
    search_.cells = scratch_.array<uint16_t>(lines * sheet.pitch * (forward ? 2 : 1));
    search_.band_costs = scratch_.array<SeamCost>(search_.most_bands());
    search_.seams = scratch_.array<int16_t>(lines * search_.most_bands());
    search_.work = scratch_.array<uint8_t>(search_bytes(backend, search_));
  }

  int length() const { return search_.sheet.length; }
  bool protected_kept() const { return protected_kept_; }

  void take_cheapest_seam() {
    const Bands whole = Bands::whole(length());
    find_seams(backend_, search_, whole);
    if (search_.any_protected && protected_kept_) protected_kept_ = least_harm(whole).pixels == 0;
    remove(whole, 1);
  }

  void take_from_bands(int most) {
    const Bands bands{Bands::kNarrow, passes_++ * kShiftPerPass % Bands::kNarrow, length()};
    int count = clamp(bands.count() / kBandsPerSeamTaken, 1, most);
    find_seams(backend_, search_, bands);
    if (search_.any_protected) {
      const Harm harm = least_harm(bands);
      // There may still be a way round the protected boxes that no band is wide enough for.
      if (harm.pixels > 0 && protected_kept_) return take_cheapest_seam();
      count = lesser(count, harm.seams);
    }
    remove(bands, count);
  }

 private:
  // The fewest protected pixels that a seam crosses, and how many seams cross no more.
  struct Harm {
    int pixels;
    int seams;
  };

  Harm least_harm(const Bands& bands) {
    std::vector<SeamCost> costs(bands.count());
    backend_.read(costs.data(), search_.band_costs, costs.size() * sizeof(SeamCost));
    const int pixels = protected_pixels(std::ranges::min(costs));
    return {pixels, static_cast<int>(std::ranges::count(costs, pixels, protected_pixels))};
  }

  void remove(const Bands& bands, int count) {
    remove_seams(backend_, search_, bands, count);
    search_.sheet.length -= count;
    // Lines are searched one after another, so a short one takes nearly as long as a long one.
    if constexpr (std::is_same_v<Backend, Gpu>) {
      backend_.limit_backlog(int64_t{search_.sheet.lines} * greater(length(), 4096) *
                             (search_.forward ? 2 : 1));
    }
  }

  Backend& backend_;
  Scratch scratch_;
  Search search_;
  int passes_ = 0;
  bool protected_kept_ = true;
};

}  // namespace

bool shorten(Device& device, Sheet& sheet, int target, const CarveParams& params,
             bool any_protected) {
  const TraceScope trace(
      device, params.mode == CarveMode::Exact ? "find seams one by one" : "find seams in bands");
  bool protected_kept = true;
  on_backend(device, [&](auto& backend) {
    Passes passes(backend, sheet, params.energy == Energy::Forward, any_protected);
    while (passes.length() > target) {
      if (params.mode == CarveMode::Exact) {
        passes.take_cheapest_seam();
      } else {
        passes.take_from_bands(passes.length() - target);
      }
    }
    protected_kept = passes.protected_kept();
  });
  sheet.length = target;
  return protected_kept;
}

}  // namespace cudafx
