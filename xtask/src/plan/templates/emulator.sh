#!/bin/sh
exec /usr/bin/qemu-aarch64 -L /sysroot -E LD_LIBRARY_PATH=/oxcart/deps/lib:/sysroot/usr/lib/aarch64-linux-gnu "$@"
