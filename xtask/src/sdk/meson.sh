#!/bin/sh
# Meson reads no variable that names a cross file, so `meson setup` is given them here.
if [ "${1-}" = setup ]; then
    shift
    set -- setup --native-file /oxcart/cross/native.ini \
        --cross-file /oxcart/cross/cross.ini --cross-file /oxcart/cross/sdk.ini "$@"
fi
exec /usr/bin/meson "$@"
