project('hello', 'c')
table = custom_target(output: 'table.h', command: find_program('make-table', native: true), capture: true)
executable('hello', 'hello.c', table, dependencies: dependency('sum'), install: true)
