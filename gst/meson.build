plugin_sources = files(
  'base/allocation.cpp',
  'base/boxes.cpp',
  'base/cpu_backend.cpp',
  'base/element.cpp',
  'base/fields.cpp',
  'base/mapping.cpp',
  'base/metadata.cpp',
  'base/negotiation.cpp',
  'base/property.cpp',
  'base/report.cpp',
  'base/transform.cpp',
  'base/video.cpp',
  'elements/arrangement.cpp',
  'elements/blur.cpp',
  'elements/bundler.cpp',
  'elements/composite.cpp',
  'elements/convert.cpp',
  'elements/downsample.cpp',
  'elements/merge.cpp',
  'elements/regions.cpp',
  'plugin.cpp',
  'viewmux/input.cpp',
  'viewmux/output.cpp',
  'viewmux/scheduler.cpp',
  'viewmux/shells.cpp',
  'viewmux/viewmux.cpp',
)
plugin_args = ['-DPACKAGE="cudafx"', '-DCUDAFX_VERSION="@0@"'.format(meson.project_version())]
plugin_deps = gst_deps + pixels_dep

element_args = []
if get_option('seamcarve')
  plugin_sources += files('elements/seamcarve.cpp')
  element_args += '-DCUDAFX_HAVE_SEAMCARVE'
endif

# The version keeps out a copy that belongs to another installation of GStreamer.
gst_analytics_dep = dependency(
  'gstreamer-analytics-1.0',
  version: '<= ' + gst_dep.version(),
  include_type: 'system',
  required: false,
)
plugin_sources += files(gst_analytics_dep.found() ? 'base/analytics.cpp' : 'base/no_analytics.cpp')
plugin_deps += gst_analytics_dep

if have_cuda
  gst_cuda_deps = [gst_cuda_dep, cuda_headers_dep]
  plugin_deps += gst_cuda_deps
  plugin_sources += files(
    'gpu/context.cpp',
    'gpu/cuda_backend.cpp',
    'gpu/held_inputs.cpp',
    'gpu/pinned.cpp',
    'gpu/streams.cpp',
    'gpu/uploader.cpp',
  )
else
  plugin_sources += files('base/no_cuda.cpp')
endif

plugin = shared_module(
  'gstcudafx', plugin_sources,
  cpp_args: plugin_args + element_args,
  dependencies: plugin_deps,
  gnu_symbol_visibility: 'hidden',
  # The static CUDA runtime must not meet another copy of itself in the application.
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--no-undefined'],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

plugin_env = environment()
plugin_env.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
plugin_env.set('CUDAFX_BUILD', meson.project_build_root())
plugin_env.set('CUDAFX_SOURCE', meson.project_source_root())
