// The tables of a resampler's plan, in its device's memory, keyed by what they hold.
#pragma once

#include <map>

#include "colour/colour_map.h"
#include "core/device.h"
#include "resample/axis.h"

namespace cudafx::detail::resample {

class TableCache {
 public:
  using Layout = std::array<int, 6>;  // in the back end's own terms
  struct Entry {
    uint8_t* memory;
    bool is_new;  // the caller must then fill it in
    int& width;   // a number that the caller keeps with the table
  };

  // Starts a new plan. The tables of all other axes, and all loans, become spare memory.
  void keep_only(std::span<const FilterAxis> axes);

  // `bytes_for` sizes a table. It is asked about the longest filter that any crop could bring, so
  // that the memory of one crop's table fits that of the next.
  Entry find(Device& device, const FilterAxis& axis, const Layout& layout,
             const std::function<size_t(const FilterAxis&)>& bytes_for);

  // Lends memory until the next plan.
  uint8_t* borrow(Device& device, size_t bytes);

  const EotfTable* eotf_table(Device& device, Transfer transfer);

 private:
  struct Table {
    ReusableMemory memory;
    int width = 0;
  };
  using Tables = std::map<std::pair<FilterAxis, Layout>, Table>;

  ReusableMemory take_spare(Device& device, size_t bytes);

  Tables tables_;
  std::vector<ReusableMemory> loans_;
  std::multimap<size_t, ReusableMemory> spares_;  // by capacity
  std::map<Transfer, ReusableMemory> eotf_tables_;
};

}  // namespace cudafx::detail::resample
