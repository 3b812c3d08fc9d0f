cmake_minimum_required(VERSION 3.20)
project(faulty NONE)

# Each file is faulty.c with one macro defined, and lands in the output's top folder.
function(make file compiler macro)
  add_custom_command(OUTPUT ${file} DEPENDS faulty.c ${libraries}
    COMMAND ${compiler} -g -D${macro} ${PROJECT_SOURCE_DIR}/faulty.c -o ${file} ${ARGN})
  target_sources(files PRIVATE ${file})
  install(PROGRAMS ${PROJECT_BINARY_DIR}/${file} DESTINATION .)
endfunction()
add_custom_target(files ALL)

make(libabsent.so ${CC} OFFERS -shared -Wl,-soname,libabsent.so)
make(libfuture.so ${CC} OFFERS -shared -Wl,-soname,libm.so.6,--version-script=${PROJECT_SOURCE_DIR}/future.map)
set(libraries libabsent.so libfuture.so)
make(library.so ${CC} USES -shared libabsent.so)
make(version.so ${CC} USES -shared libfuture.so)
make(symbol.so ${CC} USES -shared)
make(alignment.so ${CC} OFFERS -shared -Wl,-z,max-page-size=16384)
make(machine.so clang OFFERS -shared -nostdlib -fuse-ld=lld)
make(newer.so ${CC} NEWER -shared -fPIC)
make(sound.so ${CC} SOUND -shared -fPIC -moutline-atomics)
make(act ${CC} ACT)
