if(RANKWISE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  # An MPI inside the Python environment, from conda or the `mpich` wheel, is the one whose mpiexec
  # the user will run. FindMPI would otherwise take the system's.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.prefix, end='')"
                  OUTPUT_VARIABLE python_prefix COMMAND_ERROR_IS_FATAL ANY)
  if(EXISTS "${python_prefix}/bin/mpicc")
    set(MPI_C_COMPILER "${python_prefix}/bin/mpicc" CACHE FILEPATH "MPI compiler for C")
    set(MPIEXEC_EXECUTABLE "${python_prefix}/bin/mpiexec" CACHE FILEPATH "MPI launcher")
  endif()
endif()

find_library(SLEEF_LIBRARY sleef HINTS ${python_prefix} ENV CONDA_PREFIX PATH_SUFFIXES lib REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h HINTS ${python_prefix} ENV CONDA_PREFIX PATH_SUFFIXES include REQUIRED)

# The header is asked, because not every SLEEF comes with a CMake package.
file(STRINGS ${SLEEF_INCLUDE_DIR}/sleef.h sleef_version REGEX "^#define SLEEF_VERSION_(MAJOR|MINOR) ")
string(REGEX MATCHALL "[0-9]+" sleef_version "${sleef_version}")
list(JOIN sleef_version . sleef_version)
if(NOT sleef_version VERSION_GREATER_EQUAL 3.5)
  message(FATAL_ERROR "rankwise needs SLEEF 3.5 or later, but ${SLEEF_INCLUDE_DIR}/sleef.h is of "
                      "version '${sleef_version}'. Set SLEEF_INCLUDE_DIR and SLEEF_LIBRARY.")
endif()

# The command `rankwise` starts this mpiexec. FindMPI would take the first in PATH, of any MPI.
if(IS_ABSOLUTE "${MPI_C_COMPILER}")
  cmake_path(GET MPI_C_COMPILER PARENT_PATH mpi_folder)
  cmake_path(GET MPI_C_COMPILER FILENAME mpi_wrapper)
  string(REGEX MATCH "\\..*" mpi_suffix "${mpi_wrapper}")  # as in Debian's mpicc.mpich
  find_program(MPIEXEC_EXECUTABLE NAMES mpiexec${mpi_suffix} HINTS ${mpi_folder} NO_DEFAULT_PATH)
endif()
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
