# Finds the CUDA Toolkit and defines the rule that compiles .cu files.
#
# Meson's own CUDA support is not used: in the versions that distributions ship, it misses header
# changes, names architectures that current compilers refuse, and links the shared runtime.

fs = import('fs')
cuda_option = get_option('cuda')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda_option)
gst_cuda_dep = dependency('gstreamer-cuda-1.0', include_type: 'system', required: cuda_option)

why_no_cuda = ''
if cuda_option.disabled()
  why_no_cuda = 'the cuda option is disabled'
elif not nvcc.found()
  why_no_cuda = 'nvcc was not found'
elif not gst_cuda_dep.found()
  why_no_cuda = 'gstreamer-cuda-1.0 was not found'
else
  nvcc_banner = run_command(nvcc, '--version', check: false).stdout()
  if not nvcc_banner.contains('release ')
    why_no_cuda = nvcc.full_path() + ' does not run'
  elif nvcc_banner.split('release ')[1].split(',')[0].version_compare('< 12')
    why_no_cuda = 'nvcc is older than 12'
  endif
endif
have_cuda = why_no_cuda == ''
if not have_cuda
  assert(not cuda_option.enabled(), why_no_cuda)
  subdir_done()
endif

# The nvcc on the PATH may be a wrapper, so ask it where it lives. NVIDIA's installer, conda and the
# distributions then each lay the toolkit out differently.
nvcc_settings = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
nvcc_folder = nvcc_settings.split('_HERE_=')[1].split('\n')[0]
cuda_root = fs.parent(run_command('realpath', nvcc_folder, check: true).stdout().strip())
cuda_library_dirs = []
cuda_header_args = []
foreach target : ['.', 'targets/x86_64-linux', 'targets/sbsa-linux', 'targets/aarch64-linux']
  root = target == '.' ? cuda_root : cuda_root / target
  cuda_library_dirs += [root / 'lib64', root / 'lib']
  if root != '/usr' and fs.exists(root / 'include/cuda.h')
    cuda_header_args += ['-isystem', root / 'include']
  endif
endforeach
cuda_headers_dep = declare_dependency(compile_args: cuda_header_args)
cudart_deps = [
  cpp.find_library('cudart_static', dirs: cuda_library_dirs),
  cpp.find_library('rt'),
  dependency('dl'),
]

# Code for x.0 runs on every x.y but Jetson Orin's 8.7, so by default each generation is built once.
# 8.6 and 8.9 are the most common chips, and get code that is scheduled for their own multiprocessors.
cuda_archs = get_option('gpu_archs')
if cuda_archs.length() == 0
  foreach target : run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
    arch = target.substring(3)
    if arch in ['75', '86', '87', '89'] or (arch.endswith('0') and arch.to_int() > 75)
      cuda_archs += arch
    endif
  endforeach
endif

nvcc_args = [
  '-std=c++20', '-O3', '--ftz=true', '--expt-relaxed-constexpr', '--threads=0',
  '-DCUDAFX_HAVE_CUDA', '-I' + meson.project_source_root() / 'cuda',
  '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra',
  '-Xfatbin=-compress-all',
]
if get_option('debug')
  nvcc_args += '-lineinfo'
endif
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif
oldest_arch = cuda_archs[0].to_int()
newest_arch = oldest_arch
foreach arch : cuda_archs
  oldest_arch = arch.to_int() < oldest_arch ? arch.to_int() : oldest_arch
  newest_arch = arch.to_int() > newest_arch ? arch.to_int() : newest_arch
endforeach
# The oldest PTX serves any chip that has no code here, and the newest serves future ones better.
foreach arch : cuda_archs
  nvcc_args += f'-gencode=arch=compute_@arch@,code=sm_@arch@'
  if arch.to_int() in [oldest_arch, newest_arch]
    nvcc_args += f'-gencode=arch=compute_@arch@,code=compute_@arch@'
  endif
endforeach

nvcc_objects = generator(
  nvcc,
  arguments: nvcc_args + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  output: '@PLAINNAME@.o',
  depfile: '@PLAINNAME@.d',
)
