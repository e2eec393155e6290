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
