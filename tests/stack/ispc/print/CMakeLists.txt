cmake_minimum_required(VERSION 3.21)
project(print NONE)

install(FILES twice.c DESTINATION .)
install(DIRECTORY ${TESTS} DESTINATION .)
