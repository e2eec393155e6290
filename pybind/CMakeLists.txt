# The extension rankwise._core, and an importable package around it in <build>/python.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
if(Python_NumPy_VERSION VERSION_LESS 2.0)
  message(FATAL_ERROR "rankwise needs NumPy 2.0 or later, but ${Python_EXECUTABLE} has "
                      "${Python_NumPy_VERSION}")
endif()

set(package ${CMAKE_BINARY_DIR}/python/rankwise)
file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(rankwise_python MODULE WITH_SOABI ${extension_sources})
target_link_libraries(rankwise_python PRIVATE rankwise_static Python::NumPy)
# A brief call passes through all these. As one unit, they are inlined into each other.
set_target_properties(rankwise_python PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(
  src/ops/elementwise.c src/ops/operators.c src/runtime/arrays.c src/runtime/errstate.c
  src/runtime/filters.c src/runtime/lock.c src/small/brief.c PROPERTIES UNITY_GROUP brief)
set_source_files_properties(src/launch/process.c PROPERTIES COMPILE_DEFINITIONS
                            RWPY_MPIEXEC="${MPIEXEC_EXECUTABLE}")
# Another copy of the library in the process must not take this one's calls.
target_link_options(rankwise_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(rankwise_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH_USE_LINK_PATH ON)

# Links, so that an edit to the Python source needs no build.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rankwise
     rankwise/*.py rankwise/*.pyi rankwise/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rankwise/${module} ${package}/${module} SYMBOLIC)
  if(SKBUILD)
    install(FILES rankwise/${module} DESTINATION rankwise/${folder} COMPONENT python)
  endif()
endforeach()
if(SKBUILD)
  install(TARGETS rankwise_python LIBRARY DESTINATION rankwise COMPONENT python)
endif()
