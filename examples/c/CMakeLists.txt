# A project of its own, built against an installed rankwise:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where rankwise is installed>
#   cmake --build build && mpiexec -n 3 build/example
cmake_minimum_required(VERSION 3.21)
project(example LANGUAGES C)

find_package(rankwise REQUIRED)

add_executable(example example.c)
target_link_libraries(example PRIVATE rankwise::rankwise m)

add_executable(scan scan.c)
target_compile_options(scan PRIVATE -ffp-contract=off)
target_link_libraries(scan PRIVATE rankwise::rankwise)
