#!/bin/sh
if [ ! -e /oxcart/deps/bin/ispc ]; then
    echo 'there is no ispc; add it to the needs of the recipe' >&2
    exit 127
fi
exec /oxcart/cross/run /oxcart/deps/bin/ispc --cpu=@CPU@ --pic "$@"
