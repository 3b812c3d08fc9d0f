cmake_minimum_required(VERSION 3.20)
project(table C)
add_executable(make-table table.c)
install(TARGETS make-table)
