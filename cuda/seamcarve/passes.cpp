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
    search_.band_costs = scratch_.array<SeamCost>(search_.most_bands());
    search_.work = scratch_.array<uint8_t>(search_bytes(backend, search_));
    if (any_protected) search_.first_harm = scratch_.copy_of<Bands>(std::array{Bands{}});
    if constexpr (std::is_same_v<Backend, Cpu>) begin_passes(search_);
  }

  void finish() {
    if constexpr (std::is_same_v<Backend, Cpu>) close_lines(backend_, search_);
  }

  // These return whether the protected pixels were all kept.
  bool one_by_one(int target) {
    while (length() > target) take_cheapest_seam();
    return search_.first_harm == nullptr || first_harm().length == 0;
  }

  bool in_bands(int target) {
    if (std::is_same_v<Backend, Gpu> && search_.counts_protected) go_round_protected(target);
    while (length() > target) take_from_bands(target);
    return protected_kept_;
  }

 private:
  // The fewest protected pixels that a seam crosses, and how many seams cross no more.
  struct Harm {
    int pixels;
    int seams;
  };

  int length() const { return search_.sheet.length; }

  Bands first_harm() {
    Bands bands;
    backend_.read(&bands, search_.first_harm, sizeof bands);
    return bands;
  }

  // Boxes mostly leave enough bands free. So all passes are queued as if they did, and only then
  // does the host look whether the search halted, and where.
  void go_round_protected(int target) {
    search_.counts_protected = false;
    while (length() > target) take_from_bands(target);
    search_.counts_protected = true;
    const Bands halted = first_harm();
    if (halted.length == 0) return;
    search_.sheet.length = halted.length;
    shift_ = halted.shift;
    const Bands none;
    backend_.write(search_.first_harm, &none, sizeof none);
  }

  void take_cheapest_seam() {
    const Bands whole = Bands::whole(length());
    find_seams(backend_, search_, whole);
    remove(whole, 1);
  }

  void take_from_bands(int target) {
    const Bands bands{Bands::kNarrow, shift_, length()};
    shift_ = (shift_ + kShiftPerPass) % Bands::kNarrow;
    int count = clamp(bands.count() / kBandsPerSeamTaken, 1, length() - target);
    find_seams(backend_, search_, bands);
    if (search_.counts_protected) {
      const Harm harm = least_harm(bands);
      // There may still be a way round the protected boxes that no band is wide enough for.
      if (harm.pixels > 0 && protected_kept_) {
        take_cheapest_seam();
        protected_kept_ = first_harm().length == 0;
        return;
      }
      count = min(count, harm.seams);
    }
    remove(bands, count);
  }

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
      backend_.limit_backlog(int64_t{search_.sheet.lines} * max(length(), 4096) *
                             (search_.forward ? 2 : 1));
    }
  }

  Backend& backend_;
  Scratch scratch_;
  Search search_;
  int shift_ = 0;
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
    protected_kept =
        params.mode == CarveMode::Exact ? passes.one_by_one(target) : passes.in_bands(target);
    passes.finish();
  });
  sheet.length = target;
  return protected_kept;
}

}  // namespace cudafx
