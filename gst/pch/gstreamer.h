// Precompiled, since parsing these is half of what most files take to compile.

#include <gst/video/video.h>

#include "pch/standard.h"
