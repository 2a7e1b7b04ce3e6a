# Finds the parts of CUDA that the project uses, in a Toolkit or else in
# NVIDIA's wheels for Python3_EXECUTABLE. No CUDA library is linked.
#
#   BQUANT_CUDA_INCLUDE_DIR  the folder of cuda.h
#   BQUANT_PTXAS             the path of ptxas
#   BQUANT_LIBDEVICE         the path of libdevice, the GPU's math library
#   BQUANT_CUDA_WHEEL_DIR    where the wheels put their bin and include folders

# pip's build environment is not the interpreter's own.
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c [[import os, sys, sysconfig
print(next((path for path in sys.path if os.path.isdir(path + '/nvidia/cu13')),
           sysconfig.get_path('purelib')))]]
  OUTPUT_VARIABLE site_packages OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(BQUANT_CUDA_WHEEL_DIR ${site_packages}/nvidia/cu13)

set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${BQUANT_CUDA_WHEEL_DIR}
               /usr/local/cuda)
find_program(BQUANT_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)
file(REAL_PATH ${BQUANT_PTXAS} ptxas_file)
cmake_path(GET ptxas_file PARENT_PATH ptxas_dir)
find_path(BQUANT_CUDA_INCLUDE_DIR cuda.h HINTS ${ptxas_dir}/.. ${cuda_roots} PATH_SUFFIXES include)
find_file(BQUANT_LIBDEVICE libdevice.10.bc HINTS ${ptxas_dir}/.. ${cuda_roots}
          PATH_SUFFIXES nvvm/libdevice)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDAParts
  REQUIRED_VARS BQUANT_PTXAS BQUANT_CUDA_INCLUDE_DIR BQUANT_LIBDEVICE
  REASON_FAILURE_MESSAGE "run scripts/setup, or set CUDAToolkit_ROOT")
