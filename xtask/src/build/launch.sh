#!/bin/sh
# Runs one compile through the cache.
/usr/bin/ccache "$@"
status=$?
# ccache exits with 255 when a signal ends the compiler.
[ $status = 255 ] && exit 137
exit $status
