// From two described pictures to passes. This is the one place that chooses a faster special case.

#include "resample/resample.h"

#include "colour/convert.h"
#include "picture/copy.h"
#include "resample/area/downsample.h"

namespace cudafx {
namespace {

// One direction of a grid of samples, in the pixels of its frame.
struct Lattice {
  int block = 1;  // pixels a sample
  Site site = Site::Centre;
  int fields = 1;
  int parity = 0;

  int pitch() const { return block * fields; }
  double first_centre() const {
    return block == 1 || site == Site::Cosited ? parity + 0.5 : 2 * parity + 1;
  }
  // The samples that belong to these pixels.
  SourceRange samples_of(int begin, int end) const {
    return {ceil_div(max(begin - parity, 0), fields) / block, (end - 1 - parity) / fields / block};
  }
};

// One direction of a placement, the input's on both sides.
struct Stretch {
  int from_begin;
  int from_end;
  double shown_begin;
  double shown_length;
  int to_begin;  // from the first pixel that is stored
  int to_length;
  bool flips;
};

FilterAxis axis_between(Lattice in, int length, Lattice out, int outputs, Stretch stretch,
                        Method method) {
  if (method == Method::Area && in.block == out.block && in.site == out.site && !stretch.flips) {
    // As in downsample(), each plane covers the other exactly.
    in.site = out.site = Site::Centre;
    if (stretch.shown_length == stretch.from_end - stretch.from_begin &&
        stretch.from_begin % in.block == 0 && in.fields == 1) {
      stretch.shown_length = round_up(stretch.from_end - stretch.from_begin, in.block);
      stretch.to_length = round_up(stretch.to_length, in.block);
    }
  }
  const double scale = (stretch.flips ? -1 : 1) * stretch.shown_length / stretch.to_length;
  const double start = stretch.shown_begin + (stretch.flips ? stretch.shown_length : 0);
  const double first = start + (out.first_centre() - stretch.to_begin) * scale;
  FilterAxis axis{.method = method,
                  .outputs = outputs,
                  .origin = (first - in.first_centre()) / in.pitch(),
                  .step = scale * out.pitch() / in.pitch(),
                  .readable = in.samples_of(stretch.from_begin, stretch.from_end),
                  .length = length};
  axis.ratio = std::abs(axis.step);
  axis.readable = {min(axis.readable.first, length - 1), min(axis.readable.last, length - 1)};
  if (axis.ratio == 1 && axis.origin == std::round(axis.origin)) axis.method = Method::Nearest;
  // Between two sources the later one wins, but a pixel keeps its own cosited chroma.
  const bool keeps_chroma = in.block > out.block && in.site == Site::Cosited;
  if (axis.is_point_sampled()) axis.origin += keeps_chroma || stretch.flips ? -1e-7 : 1e-7;
  return axis;
}

bool keeps_light(const Picture& in, const Picture& out) {
  return in.colorimetry.space == out.colorimetry.space;
}

// Gray is the luma of whichever matrix the other side has.
bool keeps_matrix(const Picture& in, const Picture& out) {
  const Model from = in.format->model;
  const Model to = out.format->model;
  if (from == Model::Rgb || to == Model::Rgb) return from == to;
  return from == Model::Gray || to == Model::Gray ||
         (in.colorimetry.kr == out.colorimetry.kr && in.colorimetry.kb == out.colorimetry.kb);
}

bool weighs(const Picture& in, const Picture& out, const ResampleParams& params) {
  return params.alpha_mode == AlphaMode::Weighted && in.format->can_premultiply() &&
         out.format->can_premultiply();
}

// Chroma that is filtered straight to its site may find only hidden colour there, though some of
// its pixels show. So where each pixel has its own, that is kept until alpha has weighed it.
bool needs_whole_pixels(const Picture& in, const Picture& out, const ResampleParams& params) {
  return !keeps_matrix(in, out) || !keeps_light(in, out) ||
         (weighs(in, out, params) &&
          out.format->chroma_block().width > in.format->chroma_block().width);
}

// Builds the passes for a frame, or for one of its fields.
class PassBuilder {
 public:
  // `out` is the part that is stored, and `placement.to` lies within it. `parity` is -1 for a
  // frame.
  PassBuilder(const Picture& in, const Picture& out, const Placement& placement,
              const ResampleParams& params, int parity)
      : in_(parity < 0 ? in : in.field(parity)),
        out_(parity < 0 ? out : out.field(parity)),
        placement_(placement),
        params_(params),
        parity_(parity),
        has_matrix_(needs_whole_pixels(in, out, params)) {}

  void run(Device& device, TableCache& tables, std::span<const Twin> twins = {}) const {
    const Format& format = *out_.format;
    const int alpha = format.has_alpha ? kAlpha : kNoComponent;
    std::array<Pass, 2> passes;
    size_t count = 1;
    if (has_matrix_ || format.model == Model::Rgb ||
        (format.model == Model::Yuv && format.plane_count == 1)) {
      passes[0] = pass_for({0, 1, 2, alpha});
    } else {
      passes[0] = pass_for({0, kNoComponent, kNoComponent, alpha});
      if (format.model == Model::Yuv && out_.planes[1].height > 0)
        passes[count++] = pass_for({1, 2, kNoComponent, kNoComponent});
    }
    passes[0].twins = twins;
    on_backend(device,
               [&](auto& backend) { run_passes(backend, tables, std::span(passes).first(count)); });
  }

 private:
  Pass pass_for(const SlotComponents& components) const {
    Pass pass;
    PassDescriptor& desc = pass.desc;
    desc.target = Target::of(out_, components);
    desc.target.dithers = params_.dither && out_.format->depth < in_.format->depth;
    desc.transposes = placement_.orientation.transposes;
    // Unmixed chroma is filtered straight to its place, so the even columns are simply taken.
    if (!has_matrix_) desc.target.horizontal_taps = {0, 1, 0};

    bool blends = desc.target.subsamples;
    for (int slot = 0; slot < kSlots; ++slot) {
      const int c = components[slot];
      if (c == kNoComponent || !in_.format->has(c)) continue;
      const Filter2d filter = filter_for(c, desc.target);
      blends |= !filter.x.is_point_sampled() || !filter.y.is_point_sampled();
      int index = 0;
      while (index < pass.filter_count && pass.filters[index] != filter) ++index;
      pass.filters[index] = filter;
      pass.filter_count = max(pass.filter_count, index + 1);
      desc.sources[slot] = {in_.channel(c), index, in_.format->block_of(c)};
    }

    if (params_.alpha_mode == AlphaMode::Mask && desc.alpha().exists())
      desc.alpha_mode = AlphaMode::Mask;
    if (blends && weighs(in_, out_, params_)) {
      desc.alpha_mode = AlphaMode::Weighted;
      desc.alpha_plane = in_.channel(kAlpha);
    }
    set_colour(pass, components);
    return pass;
  }

  Lattice lattice(const Picture& picture, int component, bool down) const {
    const Size block = picture.format->block_of(component);
    if (!down) return {block.width, picture.siting.across};
    return {block.height, picture.siting.down, parity_ < 0 ? 1 : 2, max(parity_, 0)};
  }

  Filter2d filter_for(int component, const Target& target) const {
    const Rect& from = placement_.from;
    const Rect& to = placement_.to;
    const Orientation orientation = placement_.orientation;
    const Window shown = placement_.shown();
    const Size plane = in_.channel(component).plane.size();
    const auto axis = [&](bool down) {
      const bool ends_down = down != orientation.transposes;
      const int to_begin = ends_down ? to.y : to.x;
      const int to_length = ends_down ? to.height : to.width;
      const Stretch stretch =
          down ? Stretch{from.y,    from.bottom(),      shown.y, shown.height, to_begin,
                         to_length, orientation.flips_y}
               : Stretch{from.x,    from.right(),       shown.x, shown.width, to_begin,
                         to_length, orientation.flips_x};
      const Lattice out = lattice(out_, has_matrix_ ? 0 : component, ends_down);
      FilterAxis result =
          axis_between(lattice(in_, component, down), down ? plane.height : plane.width, out,
                       ends_down ? target.size.height : target.size.width, stretch, params_.method);
      if (target.subsamples && out.block > 1) result.step /= 2;  // a value for each pixel
      result.has_equal_weights = component == kAlpha && params_.alpha_mode == AlphaMode::Mask;
      return result;
    };
    return {axis(false), axis(true)};
  }

  Levels source_levels(int component) const {
    return levels_of(*in_.format, component, in_.colorimetry.full_range);
  }

  // Makes `row` weigh code values as `weights` does levels. Returns what it then gives for 0.
  double weigh_codes(const std::array<double, 3>& weights, Rgb& row) const {
    double zero = 0;
    for (int c = 0; c < 3 && in_.format->has(c); ++c) {
      const auto [source_zero, span] = source_levels(c);
      row[c] = static_cast<float>(weights[c] / span);
      zero += weights[c] / span * source_zero;
    }
    return zero;
  }

  // Ranges and depths are an affine map on each side of the matrix.
  void set_colour(Pass& pass, const SlotComponents& components) const {
    PassDescriptor& desc = pass.desc;
    constexpr Matrix3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const Matrix3 to_rgb =
        in_.format->model == Model::Rgb ? kIdentity : rgb_matrix(in_.colorimetry);
    const Matrix3 from_rgb =
        out_.format->model == Model::Rgb ? kIdentity : yuv_matrix(out_.colorimetry);
    const Matrix3 matrix = product(from_rgb, to_rgb);
    desc.has_matrix = has_matrix_;
    desc.has_colour_steps = !keeps_light(in_, out_);
    if (desc.has_colour_steps) {
      pass.colour_steps.map = {in_.colorimetry.space, out_.colorimetry.space, params_.source_peak};
      for (int c = 0; c < 3; ++c) {
        pass.colour_steps.offsets[c] =
            static_cast<float>(-weigh_codes(to_rgb[c], pass.colour_steps.rows[c]));
        std::ranges::copy(from_rgb[c], desc.matrix[c].begin());
      }
    }
    for (int slot = 0; slot < kSlots; ++slot) {
      const int c = components[slot];
      if (c == kNoComponent || !out_.format->has(c)) continue;
      // The value that stands for 0, and for a step of 1.
      Levels value{c == kAlpha ? -1.0 : 0.0, 1};
      if (has_matrix_ && c != kAlpha) {
        if (!desc.has_colour_steps) value.zero = weigh_codes(matrix[c], desc.matrix[c]);
      } else if (in_.format->has(c)) {
        value = source_levels(c);
      }
      const Levels code = levels_of(*out_.format, c, out_.colorimetry.full_range);
      Target::Quantiser& quantiser = desc.target.quantisers[slot];
      const double gain = code.span / value.span;
      quantiser.scale = static_cast<float>(gain / quantiser.peak);
      quantiser.offset = static_cast<float>((code.zero - gain * value.zero) / quantiser.peak);
      if (!in_.format->has(c) && !(has_matrix_ && c != kAlpha)) desc.target.make_constant(slot);
    }
    if (desc.target.is_packed_422) desc.target.quantisers.back() = desc.target.quantisers.front();
  }

  Picture in_;
  Picture out_;
  const Placement& placement_;
  const ResampleParams& params_;
  int parity_;
  bool has_matrix_;
};

bool starts_on_block(const Rect& rect, const Picture& picture) {
  const Size block = picture.format->alignment_block(picture.interlaced);
  return rect.x % block.width == 0 && rect.y % block.height == 0;
}

// Copies, area means and plain conversions from RGB have kernels of their own.
bool try_special_case(Device& device, const Picture& whole_in, const Picture& whole_out,
                      const Placement& placement, const ResampleParams& params) {
  if (placement.orientation != Orientation{} || placement.window ||
      !keeps_light(whole_in, whole_out) || !starts_on_block(placement.from, whole_in) ||
      !starts_on_block(placement.to, whole_out))
    return false;
  const Picture in = whole_in.crop(placement.from);
  const Picture out = whole_out.crop(placement.to);
  const Format& format = *in.format;
  const bool is_alike = is_coded_alike(in, out);
  const bool masks = params.alpha_mode == AlphaMode::Mask && format.has_alpha;
  if (is_alike && in.size == out.size && !masks) {
    copy_picture(device, in, out);
  } else if (is_alike && params.method == Method::Area && (!in.interlaced || params.fields_cover) &&
             out.size.width <= in.size.width && out.size.height <= in.size.height) {
    downsample(device, in, out, {.alpha = params.alpha_mode});
  } else if (can_convert(in, out) && !(params.dither && out.format->depth < format.depth)) {
    convert(device, in, out);
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool is_coded_alike(const Picture& in, const Picture& out) {
  return in.format == out.format && has_same_samples(in, out);
}

bool has_same_samples(const Picture& in, const Picture& out) {
  const Size block = in.format->chroma_block();
  return in.format->model == out.format->model && block == out.format->chroma_block() &&
         keeps_matrix(in, out) && keeps_light(in, out) &&
         in.colorimetry.full_range == out.colorimetry.full_range &&
         (block.width == 1 || in.siting.across == out.siting.across) &&
         (block.height == 1 || in.siting.down == out.siting.down);
}

bool takes_twins(const Device& device, const Picture& in, const Picture& out,
                 const ResampleParams& params) {
  return device.is_gpu() && in.format->name == "NV12" && out.format == in.format &&
         !in.interlaced && keeps_matrix(in, out) && keeps_light(in, out) &&
         params.method != Method::Area && in.planes[0].is_aligned(16) &&
         in.planes[1].is_aligned(16);
}

void resample(Device& device, TableCache& tables, const Picture& in, const Picture& out,
              const Placement& placement, const ResampleParams& params,
              std::span<const Twin> twins) {
  if (placement.from.empty() || placement.to.empty()) return;
  if (in.interlaced && placement.orientation.transposes)
    throw Error(Cause::Input, kInterlacedOnItsSide);
  if (twins.empty() && try_special_case(device, in, out, placement, params)) return;

  const TraceScope trace(device, "resample");
  const Size block = out.format->alignment_block(out.interlaced);
  Placement local = placement;
  local.to.x %= block.width;
  local.to.y %= block.height;
  const Picture stored =
      out.crop(Rect::between(placement.to.x - local.to.x, placement.to.y - local.to.y,
                             placement.to.right(), placement.to.bottom()));
  // Too few rows hold no second field to speak of.
  const bool by_fields =
      in.interlaced && placement.from.height >= in.format->alignment_block(in.interlaced).height &&
      stored.size.height > 1;
  try {
    if (!by_fields) return PassBuilder(in, stored, local, params, -1).run(device, tables, twins);
    for (const int parity : {0, 1})
      PassBuilder(in, stored, local, params, parity).run(device, tables);
  } catch (...) {
    tables.invalidate();
    throw;
  }
}

}  // namespace cudafx
