plugin_sources = files(
  'base/allocation.cpp',
  'base/boxes.cpp',
  'base/bundler.cpp',
  'base/coordinate_map.cpp',
  'base/cpu_backend.cpp',
  'base/element.cpp',
  'base/fields.cpp',
  'base/mapping.cpp',
  'base/metadata.cpp',
  'base/negotiation.cpp',
  'base/overlays.cpp',
  'base/property.cpp',
  'base/renderer.cpp',
  'base/report.cpp',
  'base/sharing_pool.cpp',
  'base/transform.cpp',
  'base/video.cpp',
  'base/view_tracker.cpp',
  'elements/arrangement.cpp',
  'elements/blur.cpp',
  'elements/composite.cpp',
  'elements/convert.cpp',
  'elements/downsample.cpp',
  'elements/merge.cpp',
  'elements/region_text.cpp',
  'elements/regions.cpp',
  'plugin.cpp',
  'viewmux/input.cpp',
  'viewmux/output.cpp',
  'viewmux/scheduler.cpp',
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

# The application may have its own CUDA runtime, C++ runtime and unwinder, and an exception that
# passes through parts of two of those kills it. So the plugin brings its own, and shows none of them.
exports = meson.current_source_dir() / 'exports.map'
plugin_link_args = ['-Wl,--version-script=' + exports, '-Wl,--no-undefined']
if get_option('b_sanitize') == 'none'  # sanitizers must intercept what is thrown
  plugin_link_args += ['-static-libstdc++', '-static-libgcc']
endif

plugin = shared_module(
  'gstcudafx', plugin_sources,
  cpp_args: plugin_args + element_args,
  dependencies: plugin_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: plugin_link_args,
  link_depends: exports,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

plugin_env = environment()
plugin_env.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
plugin_env.set('CUDAFX_BUILD', meson.project_build_root())
plugin_env.set('CUDAFX_SOURCE', meson.project_source_root())
