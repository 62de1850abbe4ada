// Precompiled, since parsing these is most of what the files here take to compile.

#include <filesystem>
#include <set>

#include "pch/gstreamer.h"
