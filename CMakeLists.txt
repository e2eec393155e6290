cmake_minimum_required(VERSION 3.21)
project(rankwise VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "NumPy-style ufuncs on arrays that are split over MPI ranks")

option(RANKWISE_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})
option(RANKWISE_TESTS "Define the target `tests` and the ctest suite" ${PROJECT_IS_TOP_LEVEL})
option(RANKWISE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RANKWISE_AVX512 "On x86-64, also compile the kernels for AVX-512" ON)
option(RANKWISE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# What is installed keeps the MPI and SLEEF that it was built with, wherever they are.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/dependencies.cmake)

add_library(rankwise_settings INTERFACE)
target_include_directories(rankwise_settings INTERFACE ${PROJECT_SOURCE_DIR} include)
target_include_directories(rankwise_settings SYSTEM INTERFACE ${SLEEF_INCLUDE_DIR})
target_compile_definitions(rankwise_settings INTERFACE _GNU_SOURCE
                           RW_VERSION_TEXT="${PROJECT_VERSION}")
# A contracted multiply-add would round differently on each instruction set.
target_compile_options(rankwise_settings INTERFACE -Wall -Wextra -Wshadow -ffp-contract=off
                       -fno-math-errno)
target_link_libraries(rankwise_settings INTERFACE MPI::MPI_C OpenMP::OpenMP_C Threads::Threads
                      ${SLEEF_LIBRARY} ${CMAKE_DL_LIBS} m)
if(RANKWISE_WERROR)
  target_compile_options(rankwise_settings INTERFACE -Werror)
endif()
if(RANKWISE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(rankwise_settings INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(rankwise_settings INTERFACE ${sanitizers})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c ufunc/*.c)
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "/(core|ufunc)/kernels/")
list(FILTER sources EXCLUDE REGEX "/(core|ufunc)/kernels/")

# Recording a call passes through all these. As one unit, they are inlined into each other. Their
# loops are over a few axes, too short for vectors, and gcc's own memset is slow to start.
set(recording_sources
  core/array/array.c core/array/broadcast.c core/array/buffer.c core/array/fingerprint.c
  core/array/interval.c core/array/layout.c core/array/link.c core/array/view.c core/base/dtype.c core/base/error.c
  core/base/pool.c core/graph/frame.c core/graph/index_map.c core/graph/node.c core/graph/operand.c core/graph/patch.c
  core/graph/record.c core/ops/map/aligned.c core/ops/map/map.c core/ops/map/scalar.c
  ufunc/dispatch/bind.c ufunc/dispatch/choose.c ufunc/dispatch/resolve.c ufunc/methods/call.c
  ufunc/methods/brief.c)
list(TRANSFORM recording_sources PREPEND ${PROJECT_SOURCE_DIR}/)
list(REMOVE_ITEM sources ${recording_sources})
add_library(rankwise_recording OBJECT ${recording_sources})
target_link_libraries(rankwise_recording PRIVATE rankwise_settings)
target_compile_options(rankwise_recording PRIVATE -fno-tree-vectorize -fno-builtin-memset)
set_target_properties(rankwise_recording PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_library(rankwise_objects OBJECT ${sources})
target_link_libraries(rankwise_objects PRIVATE rankwise_settings)
set(prelude core/compile/prelude.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude})
file(READ ${prelude} prelude_bytes HEX)
string(REGEX REPLACE ".." "0x\\0," prelude_bytes ${prelude_bytes})
file(CONFIGURE OUTPUT generated/prelude_bytes.inc CONTENT "${prelude_bytes}0")
set_property(SOURCE core/compile/source.c PROPERTY INCLUDE_DIRECTORIES
             ${PROJECT_BINARY_DIR}/generated)
set(objects $<TARGET_OBJECTS:rankwise_objects> $<TARGET_OBJECTS:rankwise_recording>)

set(isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas avx2)
  if(RANKWISE_AVX512)
    list(APPEND isas avx512)
  else()
    target_compile_definitions(rankwise_settings INTERFACE RW_WITHOUT_AVX512)
  endif()
endif()
set(flags_avx2 -mavx2 -mfma -mf16c -mbmi2)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
foreach(isa IN LISTS isas)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_link_libraries(kernels_${isa} PRIVATE rankwise_settings)
  target_compile_definitions(kernels_${isa} PRIVATE RW_ISA_SUFFIX=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${flags_${isa}})
  list(APPEND objects $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()

# For the tests, which reach internal functions, and for the Python extension.
add_library(rankwise_static STATIC ${objects})
target_link_libraries(rankwise_static PUBLIC rankwise_settings)

add_library(rankwise SHARED ${objects})
add_library(rankwise::rankwise ALIAS rankwise)
target_link_libraries(rankwise PUBLIC MPI::MPI_C PRIVATE rankwise_settings)
target_include_directories(rankwise INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(rankwise PRIVATE LINKER:--version-script=${exports})
set_target_properties(rankwise PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

include(cmake/install.cmake)

if(RANKWISE_PYTHON)
  add_subdirectory(pybind)
endif()
if(RANKWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
