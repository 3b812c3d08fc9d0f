cmake_minimum_required(VERSION 3.21)
project(clients C CXX)
set(CMAKE_C_STANDARD 23)

# Debian 13's libraries need a newer C library than the sysroot's, and find it on the board.
add_link_options(-Wl,--allow-shlib-undefined)
add_compile_options(-Wall -Wextra -Werror)

add_library(host OBJECT ../opencl/host.c)
add_executable(clblast clblast.c)
target_link_libraries(clblast host -lclblast OpenCL m)
add_executable(clfft clfft.c)
target_link_libraries(clfft host clFFT OpenCL m)

add_library(launches SHARED launches.c)
target_link_libraries(launches PRIVATE OpenCL)
find_path(OPENCV opencv2/core.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_executable(opencv opencv.cpp)
target_include_directories(opencv SYSTEM PRIVATE ${OPENCV} ${OPENCV}/../aarch64-linux-gnu/opencv4)
target_link_libraries(opencv launches opencv_imgproc opencv_core)
set_target_properties(opencv PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS clblast clfft opencv launches)
install(FILES arrays.py filters.txt DESTINATION share)
