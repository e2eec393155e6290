find_package(PkgConfig REQUIRED)
pkg_check_modules(check REQUIRED IMPORTED_TARGET check)

add_library(harness OBJECT EXCLUDE_FROM_ALL c/harness.c)
target_link_libraries(harness PUBLIC rankwise_settings PkgConfig::check)

add_custom_target(tests)
file(GLOB test_sources CONFIGURE_DEPENDS c/test_*.c)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE harness rankwise_static)
  add_dependencies(tests ${name})
endforeach()

# tests/fuzz/run links it. Here it is only compiled, so that it stays current and can be linted.
add_library(fuzz_npy_header OBJECT EXCLUDE_FROM_ALL fuzz/npy_header.c)
target_link_libraries(fuzz_npy_header PRIVATE rankwise_settings)
add_dependencies(tests fuzz_npy_header)

set(environment
    MPIEXEC=${MPIEXEC_EXECUTABLE}
    PYTHONPATH=${PROJECT_BINARY_DIR}/python
    # Without bytecode, each rank and each launch would spend seconds on compiling its imports.
    PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/bytecode
    XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache
    # There are more ranks and threads than cores, so none may spin.
    OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1
    # Nor may calls fall back to one thread for that reason.
    OMP_DYNAMIC=false
    # Open MPI otherwise refuses root, and more ranks than cores.
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm
    # hwloc's search for PCI devices leaks, which LeakSanitizer would blame on us.
    HWLOC_COMPONENTS=-pci UBSAN_OPTIONS=print_stacktrace=1)

# Each rank count also varies a setting that must not change any result. Eight threads show faults
# that two hide, however few the cores.
set(rank_counts 1 3 4)
set(settings_1 OMP_NUM_THREADS=8)
set(settings_3 OMP_NUM_THREADS=2 RW_FUSE=all)
set(settings_4 RW_FUSE=0)
# These repeats are seen only by `ctest -C matrix`.
set(more_rank_counts 2 7)
set(settings_2 OMP_NUM_THREADS=2)
set(settings_7 "")
foreach(ranks IN LISTS more_rank_counts)
  set(only_${ranks} CONFIGURATIONS matrix)
endforeach()
list(APPEND rank_counts ${more_rank_counts})

file(STRINGS /proc/cpuinfo cpu_flags REGEX "^flags" LIMIT_COUNT 1)
set(machine_isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  set(machine_isas neon)
elseif(RANKWISE_AVX512 AND cpu_flags MATCHES " avx512vl")
  list(APPEND machine_isas avx2 avx512)
elseif(cpu_flags MATCHES " avx2")
  list(APPEND machine_isas avx2)
endif()

# The arguments after `settings` are the command. With `ranks` of 0 it runs without mpiexec.
function(add_suite name ranks timeout settings)
  set(launcher "")
  set(processors 1)
  if(ranks)
    set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
    set(processors ${ranks})
  endif()
  add_test(NAME ${name} COMMAND ${launcher} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  list(APPEND environment ${settings})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout} PROCESSORS ${processors}
                       ENVIRONMENT "${environment}")
endfunction()

foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM target)
  string(REGEX REPLACE "^test_" "c." name ${target})
  if(name STREQUAL "c.toolchain") # slow, and the same whatever the ranks
    add_suite(${name}.ranks3 3 600 "" $<TARGET_FILE:${target}>)
    continue()
  endif()
  foreach(ranks IN LISTS rank_counts)
    add_suite(${name}.ranks${ranks} ${ranks} 600 "${settings_${ranks}}" $<TARGET_FILE:${target}>
              ${only_${ranks}})
  endforeach()
  foreach(isa IN LISTS machine_isas)
    add_suite(${name}.${isa} 1 600 "RW_ISA=${isa};OMP_NUM_THREADS=1" $<TARGET_FILE:${target}>)
  endforeach()
endforeach()

if(RANKWISE_PYTHON)
  # A rank that went on after a failure of its own would be out of step with the others.
  set(pytest ${Python_EXECUTABLE} -m pytest --quiet --exitfirst)
  foreach(ranks IN LISTS rank_counts)
    add_suite(python.ranks${ranks} ${ranks} 1200 "${settings_${ranks}}" ${pytest}
              -m "not kernels and not launches and not large" ${only_${ranks}})
  endforeach()
  foreach(isa IN LISTS machine_isas)
    add_suite(python.${isa} 1 1200 "RW_ISA=${isa};OMP_NUM_THREADS=1" ${pytest} -m kernels)
  endforeach()
  # These spend much of their time waiting, so they run side by side.
  add_suite(python.launches.runtime 0 1200 "" ${pytest} -m launches tests/python/runtime)
  add_suite(python.launches.rest 0 1200 "" ${pytest} -m launches --ignore tests/python/runtime)
  # On rank 0 alone, as under the launcher.
  set(launched ${Python_EXECUTABLE} tests/python/launched.py --quiet --exitfirst)
  add_suite(python.launched 3 1200 "${settings_3};RW_TEST_SEEDS=2000:2020" ${launched}
            tests/python/runtime/test_replay.py tests/python/array/test_members.py
            tests/python/programs/test_random_programs.py::test_programs_on_small_arrays_with_every_call_deferred
            tests/python/functions/test_walk.py::test_every_function_gives_numpys_values_and_is_listed)
  add_suite(python.launched.all 3 900 "" ${launched} -m "not kernels and not launches and not large"
            CONFIGURATIONS matrix)
  add_suite(python.launched.scripts 0 900 RW_TEST_ALL_SCRIPTS=1 ${pytest} -m launches
            tests/python/programs/test_scripts.py CONFIGURATIONS matrix)
  add_suite(python.compiled 0 3600 "RW_TEST_COMPILED=all" ${pytest} tests/python/compiled
            CONFIGURATIONS matrix)
  # Only `ctest -C large` sees it.
  add_suite(python.large 2 900 "" ${pytest} -m large CONFIGURATIONS large)
endif()
