// Precompiled, since parsing these is half of what most suites take to compile.

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include <filesystem>
#include <map>
#include <random>
#include <source_location>

#include "pch/standard.h"
