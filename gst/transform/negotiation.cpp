#include "transform/negotiation.h"

namespace cudafx::gst {

CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory, bool ends_overlays) {
  CapsPtr possible = in_each_memory(
      caps, [&](GstStructure* structure) { filter.remove_changing_fields(structure); }, limits,
      with_cuda_memory, ends_overlays);
  if (direction == GST_PAD_SINK) return possible;
  const auto suggest = [&](GstStructure* structure) {
    const StructurePtr output(gst_structure_copy(structure));
    filter.remove_changing_fields(structure);
    filter.suggest_input(output.get(), structure);
  };
  return CapsPtr(gst_caps_merge(
      in_each_memory(caps, suggest, limits, with_cuda_memory, ends_overlays).release(),
      possible.release()));
}

}  // namespace cudafx::gst
