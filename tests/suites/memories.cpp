// Frames that are cut into several memories, of any kind.

#include <algorithm>
#include <random>
#include <span>

#include "support/element_cases.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

enum class Kind : uint8_t {
  Own,
  ReadOnly,
  PartOfAnother,
  SharedWithAnotherBuffer,
  MappedByAReader
};
constexpr int kKinds = 5;

// A frame in pieces, with all that others hold of them.
class CutFrame {
 public:
  CutFrame(const Picture& picture, std::vector<gsize> cuts, const std::function<Kind()>& next_kind)
      : picture_(picture), whole_(gst_buffer_new_memdup(picture.bytes(), picture.info().size)) {
    cuts.push_back(picture.info().size);
    std::ranges::sort(cuts);
    gsize begin = 0;
    for (const gsize end : cuts) {
      if (end > begin) add(begin, end - begin, next_kind());
      begin = end;
    }
  }
  CutFrame(const CutFrame&) = delete;
  CutFrame& operator=(const CutFrame&) = delete;
  ~CutFrame() {
    for (Watched& watched : watched_) {
      const MiniObjectPtr<GstMemory> memory(watched.map.memory);
      if (watched.is_mapped) gst_memory_unmap(memory.get(), &watched.map);
    }
  }

  BufferPtr take() { return std::move(buffer_); }

  void check_others_see_no_change() const {
    for (const Watched& watched : watched_)
      check(
          std::equal(watched.bytes.begin(), watched.bytes.end(), picture_.bytes() + watched.offset),
          "memory of others was written");
  }

 private:
  struct Watched {
    gsize offset;
    std::span<const uint8_t> bytes;
    GstMapInfo map;
    bool is_mapped;
  };

  void add(gsize offset, gsize size, Kind kind) {
    GstMemory* parent = gst_buffer_peek_memory(whole_.get(), 0);
    const auto from = static_cast<gssize>(offset);
    GstMemory* memory = kind == Kind::PartOfAnother
                            ? gst_memory_share(parent, from, static_cast<gssize>(size))
                            : gst_memory_copy(parent, from, static_cast<gssize>(size));
    if (kind == Kind::ReadOnly) GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
    gst_buffer_append_memory(buffer_.get(), memory);
    if (kind == Kind::SharedWithAnotherBuffer)
      gst_buffer_append_memory(other_.get(), gst_memory_ref(memory));
    if (kind == Kind::Own) return;
    GstMapInfo map;
    check(gst_memory_map(gst_memory_ref(memory), &map, GST_MAP_READ), "a memory won't map");
    const Watched& watched = watched_.emplace_back(
        Watched{offset, {map.data, size}, map, kind == Kind::MappedByAReader});
    // An open map would protect the other kinds by itself.
    if (!watched.is_mapped) gst_memory_unmap(memory, &map);
  }

  const Picture& picture_;
  BufferPtr whole_;
  BufferPtr buffer_{gst_buffer_new()};
  BufferPtr other_{gst_buffer_new()};
  std::vector<Watched> watched_;
};

Picture process_cut(Rig& rig, const Picture& in, CutFrame& frame) {
  rig.buffer_for(in);
  const BufferPtr out = rig.process(frame.take());
  frame.check_others_see_no_change();
  return rig.read(out);
}

}  // namespace

GST_START_TEST(a_zone_is_hidden_in_place_wherever_the_cuts_are) {
  const Picture in = Picture::noise("NV12", {64, 48}, 1);
  const char* description = "cudablur zones=8,8,48,36";
  const Picture expected = process(description, in);
  for (const std::vector<gsize>& cuts : {std::vector<gsize>{4096}, {100, 3172}, {3072}}) {
    Rig rig(description, {.cuda_in = false, .cuda_out = false});
    rig.buffer_for(in);
    BufferPtr buffer = CutFrame(in, cuts, [] { return Kind::Own; }).take();
    const GstBuffer* address = buffer.get();
    const BufferPtr out = rig.process(std::move(buffer));
    check(out.get() == address, "the frame was copied");
    check(rig.read(out) == expected, "wrong when cut at ", shown(cuts));
  }
}
GST_END_TEST;

GST_START_TEST(seeded_random_cuts_change_nothing) {
  std::mt19937 random(20261226);  // NOLINT(cert-msc51-cpp): the same cases on every run
  const auto try_cuts = [&](const std::string& description,
                            const std::vector<std::string>& formats) {
    for (int round = 0; round < 60; ++round) {
      const Picture in = Picture::noise(formats[random() % formats.size()], kSampleSize, round);
      Rig rig(description, {.cuda_in = false, .cuda_out = random() % 2 == 0});
      const Picture expected = rig.process(in);
      std::vector<gsize> cuts(random() % 12);
      for (gsize& cut : cuts) {
        cut = random() % 4 == 0 ? in.info().offset[random() % in.info().finfo->n_planes]
                                : random() % in.info().size;
      }
      // Mostly the element's own, since a single memory of another kind rules out work in place.
      CutFrame frame(in, cuts, [&] {
        return random() % 6 == 0 ? static_cast<Kind>(random() % kKinds) : Kind::Own;
      });
      in_context(concat(description, " on ", in.format(), " cut at ", shown(cuts)),
                 [&] { check(process_cut(rig, in, frame) == expected, "the result differs"); });
    }
  };
  for_each_transform(
      [&](const ElementCase& tested) { try_cuts(tested.description(), tested.formats()); });
  const std::vector<const char*> formats = all_formats();
  for (const char* style : {"gaussian", "pixelate", "fill"})
    try_cuts(concat("cudablur zones=5,3,38,27 style=", style), {formats.begin(), formats.end()});
}
GST_END_TEST;

GST_START_TEST(separated_views_may_be_cut_anywhere_too) {
  const Picture left = Picture::noise("GRAY8", {16, 8}, 1);
  const Picture both = Picture::painted(
      "GRAY8", {16, 16}, [&](int, int x, int y) { return left.at(0, x, y % 8) ^ (y / 8); });
  for (const std::vector<gsize>& cuts :
       {std::vector<gsize>{}, {100}, {128}, {200}, {10, 130, 140}}) {
    Rig rig("cudacomposite layout=top-bottom", {.in_fields = "multiview-mode=separated,views=2"});
    CutFrame frame(both, cuts, [] { return Kind::Own; });
    check(process_cut(rig, left, frame) == both, "wrong when cut at ", shown(cuts));
  }
}
GST_END_TEST;

static Suite* memories_suite() {
  Suite* s = suite_create("memories");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  tcase_add_test(tc, a_zone_is_hidden_in_place_wherever_the_cuts_are);
  tcase_add_test(tc, seeded_random_cuts_change_nothing);
  tcase_add_test(tc, separated_views_may_be_cut_anywhere_too);
  return s;
}

CUDAFX_CHECK_SUITE(memories);

}  // namespace cudafx::test
