cmake_minimum_required(VERSION 3.21)
project(checks C)
set(CMAKE_C_STANDARD 23)

# The expected values must be rounded as they are written.
add_compile_options(-Wall -Wextra -Werror -ffp-contract=off)

add_library(host OBJECT opencl/host.c)
foreach(name beside exits half image lanes language libm memory mul_hi printf refusals relational)
  add_executable(${name} opencl/${name}.c)
  target_link_libraries(${name} host OpenCL m)
  install(TARGETS ${name})
endforeach()
# The driver must find this program's sysconf before the C library's.
target_link_options(memory PRIVATE -Wl,--export-dynamic-symbol=sysconf)

# SPIR-V from another compiler than the driver's own.
add_custom_command(OUTPUT relational.spv DEPENDS opencl/relational.cl
  COMMAND clang --target=spir64 -cl-std=CL1.2 -O0 -emit-llvm -c
          ${PROJECT_SOURCE_DIR}/opencl/relational.cl -o relational.bc
  COMMAND ${LLVM_SPIRV} --spirv-max-version=1.0 relational.bc -o relational.spv)
add_custom_target(spirv ALL DEPENDS relational.spv)

add_library(ispc-host STATIC ispc/main.c)
install(TARGETS ispc-host)

install(FILES opencl/half.cl opencl/image.cl opencl/language.cl opencl/mul_hi.cl opencl/relational.cl
              ispc/kernels.ispc ${PROJECT_BINARY_DIR}/relational.spv
        DESTINATION share)

add_executable(generate random/generate.c)
add_executable(compare random/compare.c)
target_link_libraries(compare host OpenCL)
# The kernels in plain C call its barrier() and get_local_id().
set_target_properties(compare PROPERTIES ENABLE_EXPORTS ON)
install(TARGETS generate compare)
install(FILES random/common.h random/plain.h random/sizes.h DESTINATION share/random)
# A suite runs a check once for each file, so each batch of 50 seeds has one, which holds the first.
foreach(first RANGE 0 1950 50)
  file(WRITE ${PROJECT_BINARY_DIR}/seeds/${first} ${first})
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/seeds DESTINATION share/random)

if(WITH_GL)
  add_executable(mul_extended gl/mul_extended.c)
  target_link_libraries(mul_extended EGL GLESv2)
  install(TARGETS mul_extended)
endif()

add_executable(timed benchmark/timed.c)
target_link_libraries(timed host OpenCL m)
install(TARGETS timed)
set(tracer sampling shapes textures materials render)
list(TRANSFORM tracer REPLACE ".+" ${PROJECT_SOURCE_DIR}/benchmark/\\0.cl)
add_custom_command(OUTPUT tracer.cl DEPENDS ${tracer} COMMAND cat ${tracer} > tracer.cl)
add_custom_target(tracer ALL DEPENDS tracer.cl)
install(FILES ${PROJECT_BINARY_DIR}/tracer.cl DESTINATION share)
