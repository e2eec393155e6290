cmake_minimum_required(VERSION 3.21)
project(rankwise VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)

add_library(rankwise_settings INTERFACE)
target_include_directories(rankwise_settings INTERFACE ${PROJECT_SOURCE_DIR} include)
target_compile_definitions(rankwise_settings INTERFACE _GNU_SOURCE
                           RW_VERSION_TEXT="${PROJECT_VERSION}")
# A contracted multiply-add would round differently on each instruction set.
target_compile_options(rankwise_settings INTERFACE -Wall -Wextra -Wshadow -ffp-contract=off
                       -fno-math-errno)
target_link_libraries(rankwise_settings INTERFACE MPI::MPI_C OpenMP::OpenMP_C Threads::Threads
                      ${SLEEF_LIBRARY} m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c ufunc/*.c)
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "/(core|ufunc)/kernels/")
list(FILTER sources EXCLUDE REGEX "/(core|ufunc)/kernels/")

set(isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas avx2 avx512)
endif()
set(flags_avx2 -mavx2 -mfma -mf16c -mbmi2)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
if(kernel_sources)
  foreach(isa IN LISTS isas)
    add_library(kernels_${isa} OBJECT ${kernel_sources})
    target_link_libraries(kernels_${isa} PRIVATE rankwise_settings)
    target_compile_definitions(kernels_${isa} PRIVATE RW_ISA_SUFFIX=${isa})
    target_compile_options(kernels_${isa} PRIVATE ${flags_${isa}})
    list(APPEND sources $<TARGET_OBJECTS:kernels_${isa}>)
  endforeach()
endif()

add_library(rankwise_static STATIC ${sources})
target_link_libraries(rankwise_static PUBLIC rankwise_settings)
