#!/bin/sh
exec /usr/bin/qemu-aarch64 -cpu @CPU@ -L /sysroot -E LD_LIBRARY_PATH=/oxcart/deps/lib:/sysroot/usr/lib/aarch64-linux-gnu "$@"
