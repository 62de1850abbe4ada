example_deps = [apply_dep, dependency('gstreamer-app-1.0', include_type: 'system')]
scene = static_library('scene', 'scene.cpp', dependencies: example_deps)
foreach name : ['draw-scene', 'moving-boxes']
  executable('cudafx-' + name, name + '.cpp', link_with: scene, dependencies: example_deps)
endforeach
