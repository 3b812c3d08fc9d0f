cmake_minimum_required(VERSION 3.21)
project(ispc_tasks C)

add_library(ispc_tasks STATIC tasks.c)
set_target_properties(ispc_tasks PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(ispc_tasks PRIVATE -Wall -Wextra -Werror)
install(TARGETS ispc_tasks)
