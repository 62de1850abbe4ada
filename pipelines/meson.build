example_deps = gst_deps
foreach library : ['app', 'pbutils']
  example_deps += dependency(f'gstreamer-@library@-1.0', include_type: 'system')
endforeach

# From the plugin's source they take header-only helpers.
example_includes = include_directories('../cuda', '../gst')
example_support = static_library(
  'examples', 'app.cpp', 'scene.cpp',
  include_directories: example_includes,
  dependencies: example_deps,
)
foreach name : ['demo', 'draw-scene', 'moving-boxes']
  executable(
    'cudafx-' + name, name + '.cpp',
    include_directories: example_includes,
    link_with: example_support,
    dependencies: example_deps,
  )
endforeach
