#include "elements/blur/settings.h"

#include "elements/elements.h"

namespace cudafx::gst {

std::vector<Property> blur_properties(const BlurSettings& defaults) {
  using Settings = BlurSettings;
  return {
      number(
          {"sigma", "Sigma",
           "Standard deviation of the Gaussian, in pixels; the least one in regions, whose sigma "
           "also follows their size by strength"},
          &Settings::sigma, 0, kMaxSigma, defaults),
      number({"radius", "Radius",
              "Use exactly 2 * radius + 1 taps; 0 is the whole Gaussian. Ignored in regions"},
             &Settings::radius, 0, kMaxRadius),
      choice({"alpha-mode", "Alpha mode", "How alpha affects colour"}, &Settings::alpha_mode,
             "GstCudaFxBlurAlphaMode", {kWeightedAlpha, kIndependentAlpha}),
      choice({"area", "Area", "Which part of the frame changes"}, &Settings::area,
             "GstCudaFxBlurArea",
             {{Area::Auto, "auto",
               "The regions if zones, polygons, labels or mask is set, otherwise the frame"},
              {Area::Frame, "frame", "The whole frame"},
              {Area::Regions, "regions", "Only the zones, polygons, boxes and masks"},
              {Area::Background, "background", "All but those"}},
             defaults),
      text({"zones", "Zones",
            "Fixed regions to hide, in pixels or percentages: \"x,y,w,h;x,y,w,h\". Each may "
            "end in a time range, such as @3-7"},
           &Settings::zones),
      text({"polygons", "Polygons",
            "Fixed regions of any shape, in pixels or percentages: \"x,y x,y x,y;x,y x,y x,y\""},
           &Settings::polygons),
      zone_size_property<Settings>(),
      text({"labels", "Labels",
            "Labels of the region-of-interest and analytics boxes that are regions, between commas "
            "or semicolons, or \"all\"; unset, all are, given area=regions or area=background"},
           &Settings::labels),
      min_confidence_property<Settings>(),
      choice({"mask", "Mask", "What else marks regions"}, &Settings::mask, "GstCudaFxBlurMask",
             {{MaskSource::None, "none", "Nothing"},
              {MaskSource::Segmentation, "segmentation",
               "Segmentation metadata, in place of the boxes that it belongs to"},
              {MaskSource::Alpha, "alpha", "The frame's alpha; the output is opaque"}}),
      number({"margin", "Margin", "A metadata box grows by this share of its size on each side"},
             &Settings::margin, 0, 10),
      number({"feather", "Feather",
              "Pixels over which the effect fades out, on the side that stays visible"},
             &Settings::feather, 0, kMaxFeather),
      number({"hold", "Hold",
              "Frames for which a metadata box stays after the frame that carried it, to cover a "
              "detector's misses"},
             &Settings::hold, 0, 10000, defaults),
      number({"hold-time", "Hold time",
              "Nanoseconds for which a box stays, if that is longer than hold. -1 is half a second "
              "on cudaredact if hold is 5 or more and area is not background, and otherwise 0"},
             &Settings::hold_time, -1, G_MAXINT64),
      toggle({"predict", "Predict",
              "Also hide where an object would be at its last velocity, after its last box and, "
              "when looking ahead, before its first"},
             &Settings::predict, defaults),
      number({"look-ahead", "Look-ahead",
              "Frames by which a box also covers the frames before it; adds that much latency",
              Affects::Plan},
             &Settings::look_ahead, 0, kMaxLookAhead),
      choice({"style", "Style", "What is done to the area"}, &Settings::style, "GstCudaFxBlurStyle",
             {{Style::Gaussian, "gaussian", "Blur it"},
              {Style::Pixelate, "pixelate", "Average it in squares two sigmas wide"},
              {Style::Fill, "fill", "Overwrite it with fill-color"}}),
      choice({"shape", "Shape", "The shape of a region"}, &Settings::shape, "GstCudaFxBlurShape",
             {{Shape::Rectangle, "rectangle", "Its box"},
              {Shape::Ellipse, "ellipse", "The ellipse inscribed in its box"}}),
      number({"strength", "Strength",
              "A region's sigma is at least this share of its shorter side, so that large regions "
              "are as well hidden as small ones"},
             &Settings::strength, 0, 10, defaults),
      number({"fill-color", "Fill colour",
              "The colour for style=fill, as 0xAARRGGBB; it overwrites, and never blends"},
             &Settings::fill_color, 0, G_MAXUINT32),
  };
}

}  // namespace cudafx::gst
