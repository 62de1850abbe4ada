# cudafx-apply, and its work as a library for the examples. From the plugin's source it takes
# header-only helpers.

apply_deps = gst_deps + dependency('gstreamer-pbutils-1.0', include_type: 'system')
apply_includes = include_directories('.', '../cuda', '../gst')
apply_dep = declare_dependency(
  link_with: static_library(
    'apply', 'decoding.cpp', 'encoding.cpp', 'frame_times.cpp', 'job.cpp', 'media.cpp', 'pending_file.cpp',
    include_directories: apply_includes,
    dependencies: apply_deps,
    override_options: ['optimization=1'],  # it only waits, and so had better build quickly
  ),
  include_directories: apply_includes,
  dependencies: apply_deps,
)
executable('cudafx-apply', 'main.cpp', dependencies: apply_dep, install: true, override_options: ['optimization=1'])
