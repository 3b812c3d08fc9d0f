set(CMAKE_CROSSCOMPILING_EMULATOR /oxcart/cross/run)
set(CMAKE_ISPC_COMPILER /oxcart/cross/ispc)
# The runtime of ispc's `launch`, if the step has it. It is linked last, so a program's own wins.
file(GLOB CMAKE_C_STANDARD_LIBRARIES_INIT /oxcart/deps/lib/libispc_tasks.a)
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT ${CMAKE_C_STANDARD_LIBRARIES_INIT})
