test_deps = gst_deps + dependency('gmodule-2.0', include_type: 'system')
foreach library : ['check', 'app', 'controller']
  dep = dependency(f'gstreamer-@library@-1.0', include_type: 'system', required: get_option('tests'))
  if not dep.found()
    subdir_done()
  endif
  test_deps += dep
endforeach
if have_cuda
  test_deps += gst_cuda_deps
endif

# Tests reach the plugin only as its users do. From its source they take header-only helpers.
test_includes = include_directories('.', '../cuda', '../gst')
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files(
      'support/messages.cpp',
      'support/picture.cpp',
      'support/reference.cpp',
      'support/reference_carving.cpp',
      have_cuda ? 'support/gpu.cpp' : 'support/no_gpu.cpp',
    ),
    include_directories: test_includes,
    dependencies: test_deps,
  ),
  include_directories: test_includes,
  dependencies: test_deps,
)

test_sources = files('support/guarded.cpp', 'support/main.cpp', 'support/pipeline.cpp', 'support/rig.cpp',
                     'support/subjects.cpp')
suites = [
  'backends',
  'blur',
  'common',
  'composite',
  'convert',
  'downsample',
  'faults',
  'redact',
  'split',
  'vectors',
  'viewmux',
]
if get_option('seamcarve')
  suites += ['seamcarve', 'seamcarve_live']
  suites += get_option('examples') ? ['pipelines'] : []
endif
if gst_analytics_dep.found()
  suites += 'analytics'
endif
foreach suite : suites
  test_sources += files(f'suites/@suite@.cpp')
endforeach

tests = executable(
  'cudafx-tests', test_sources,
  cpp_args: ['-O1'] + element_args,  # they spend their time in the plugin and the references
  dependencies: [support_dep, gst_analytics_dep, highway_dep],
)
foreach suite : suites
  test(suite, tests, args: suite + '.*', env: plugin_env, depends: plugin, timeout: 900)
endforeach

subdir('bench')
