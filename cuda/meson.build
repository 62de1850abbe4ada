# The pixel library. It has no GLib or GStreamer on its include path.

subdir('toolkit')

pixel_sources = files(
  'blur/blur.cpp',
  'blur/direct_cpu.cpp',
  'blur/gaussian.cpp',
  'blur/mix_cpu.cpp',
  'blur/patch.cpp',
  'blur/patch_cpu.cpp',
  'blur/redact.cpp',
  'blur/rows_cpu.cpp',
  'composite/composite.cpp',
  'convert/convert.cpp',
  'convert/convert_cpu.cpp',
  'convert/split.cpp',
  'convert/vectors_cpu.cpp',
  'core/copy.cpp',
  'core/cpu.cpp',
  'core/device.cpp',
  'core/fill.cpp',
  'core/format.cpp',
  'core/frame.cpp',
  'core/packed422.cpp',
  'core/workers.cpp',
  'downsample/downsample.cpp',
  'downsample/downsample_cpu.cpp',
  'downsample/halve_cpu.cpp',
  'downsample/ratio_cpu.cpp',
)
kernel_sources = files(
  'blur/direct.cu',
  'blur/patch.cu',
  'composite/anaglyph.cu',
  'convert/convert.cu',
  'core/copy.cu',
  'core/fill.cu',
  'core/gpu.cu',
  'core/packed422.cu',
  'core/profiler.cu',
  'downsample/downsample.cu',
  'downsample/halve.cu',
  'downsample/small_ratio.cu',
)
if get_option('seamcarve')
  pixel_sources += files('seamcarve/passes.cpp', 'seamcarve/seamcarve.cpp', 'seamcarve/search_cpu.cpp')
  kernel_sources += files('seamcarve/search.cu', 'seamcarve/steps.cu')
endif

pixel_args = []
highway_dep = dependency('libhwy', version: '>= 1.0.3', include_type: 'system')
pixel_deps = [dependency('threads'), highway_dep]
if have_cuda
  pixel_sources += nvcc_objects.process(kernel_sources, preserve_path_from: meson.current_source_dir())
  pixel_args += '-DCUDAFX_HAVE_CUDA'
  pixel_deps += cudart_deps
endif

pixels_dep = declare_dependency(
  link_with: static_library(
    'pixels', pixel_sources,
    cpp_args: pixel_args,
    dependencies: pixel_deps,
    gnu_symbol_visibility: 'hidden',
  ),
  compile_args: pixel_args,
  include_directories: '.',
)
