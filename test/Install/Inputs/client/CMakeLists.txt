cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES C CXX)

find_package(BQuant REQUIRED COMPONENTS Compiler)
add_executable(my-opt ${OPT_SOURCE})
target_link_libraries(my-opt PRIVATE BQuant::Pipeline)
