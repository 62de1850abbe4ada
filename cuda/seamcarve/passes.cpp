#include "seamcarve/passes.h"

#include <algorithm>

namespace cudafx::detail::seamcarve {
namespace {

template <class Backend>
class Passes {
 public:
  Passes(Backend& backend, const WorkImage& image, bool forward, bool any_protected)
      : backend_(backend), scratch_(backend), search_{image, forward, any_protected} {
    search_.strip_costs = scratch_.array<SeamCost>(search_.max_strips());
    search_.workspace = scratch_.array<uint8_t>(workspace_bytes(backend, search_));
    if (any_protected) search_.first_violation = scratch_.copy_of<Strips>(std::array{Strips{}});
    if constexpr (std::is_same_v<Backend, Cpu>) begin_passes(search_);
  }

  void finish() {
    if constexpr (std::is_same_v<Backend, Cpu>) compact_rows(backend_, search_);
  }

  // This and carve_live() return true if no protected pixel was removed.
  bool carve_exact(int target) {
    while (width() > target) remove_cheapest_seam();
    return search_.first_violation == nullptr || read_first_violation().width == 0;
  }

  bool carve_live(int target) {
    if (std::is_same_v<Backend, Gpu> && search_.counts_protected) carve_speculatively(target);
    while (width() > target) remove_from_strips(target);
    return protected_kept_;
  }

 private:
  // The fewest protected pixels that any strip's seam crosses, and how many seams cross no more.
  struct Violation {
    int pixels;
    int seams;
  };

  int width() const { return search_.image.width; }

  Strips read_first_violation() {
    Strips strips;
    backend_.read(&strips, search_.first_violation, sizeof strips);
    return strips;
  }

  // Protected boxes usually leave enough strips free. So all passes are queued on that assumption,
  // with Protection::Avoid, and the host looks only afterwards whether the search halted. If it
  // did, this rewinds to the pass that halted.
  void carve_speculatively(int target) {
    search_.counts_protected = false;
    while (width() > target) remove_from_strips(target);
    search_.counts_protected = true;
    const Strips halted = read_first_violation();
    if (halted.width == 0) return;
    search_.image.width = halted.width;
    shift_ = halted.shift;
    const Strips none;
    backend_.write(search_.first_violation, &none, sizeof none);
  }

  void remove_cheapest_seam() {
    const Strips single = Strips::single(width());
    find_seams(backend_, search_, single);
    remove(single, 1);
  }

  void remove_from_strips(int target) {
    const Strips strips{kStripWidth, shift_, width()};
    shift_ = (shift_ + kStripShiftPerPass) % kStripWidth;
    int count = clamp(strips.count() / kStripsPerRemovedSeam, 1, width() - target);
    find_seams(backend_, search_, strips);
    if (search_.counts_protected) {
      const Violation violation = least_violation(strips);
      // There may still be a way around the protected boxes that no single strip is wide enough
      // for.
      if (violation.pixels > 0 && protected_kept_) {
        remove_cheapest_seam();
        protected_kept_ = read_first_violation().width == 0;
        return;
      }
      count = min(count, violation.seams);
    }
    remove(strips, count);
  }

  Violation least_violation(const Strips& strips) {
    std::vector<SeamCost> costs(strips.count());
    backend_.read(costs.data(), search_.strip_costs, costs.size() * sizeof(SeamCost));
    const int pixels = protected_pixels(std::ranges::min(costs));
    return {pixels, static_cast<int>(std::ranges::count(costs, pixels, protected_pixels))};
  }

  void remove(const Strips& strips, int count) {
    remove_seams(backend_, search_, strips, count);
    search_.image.width -= count;
    // A pass is limited by its chain of rows, so a narrow image takes nearly as long as a wide one.
    if constexpr (std::is_same_v<Backend, Gpu>) {
      backend_.limit_backlog(int64_t{search_.image.height} * max(width(), 4096) *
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

bool carve_to_width(Device& device, WorkImage& image, int target, const CarveParams& params,
                    bool any_protected) {
  const TraceScope trace(
      device, params.mode == CarveMode::Exact ? "find seams one by one" : "find seams in strips");
  bool protected_kept = true;
  on_backend(device, [&](auto& backend) {
    Passes passes(backend, image, params.energy == Energy::Forward, any_protected);
    protected_kept =
        params.mode == CarveMode::Exact ? passes.carve_exact(target) : passes.carve_live(target);
    passes.finish();
  });
  image.width = target;
  return protected_kept;
}

}  // namespace cudafx::detail::seamcarve
