cmake_minimum_required(VERSION 3.21)
project(launch C ISPC)

add_executable(launch main.c launch.ispc)
install(TARGETS launch)
install(FILES launch.ispc DESTINATION share)
