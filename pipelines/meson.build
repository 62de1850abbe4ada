scene = static_library('scene', 'scene.cpp', dependencies: apply_dep)
foreach name : ['draw-scene', 'moving-boxes']
  executable('cudafx-' + name, name + '.cpp', link_with: scene, dependencies: apply_dep)
endforeach
