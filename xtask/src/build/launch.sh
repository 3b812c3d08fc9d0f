#!/bin/sh
# Runs one compile through the cache, once it holds a token. All steps share one pipe of tokens,
# and with it one job limit.
exec 9<>/oxcart/jobs
read -r _ <&9
/usr/bin/ccache "$@" 9>&-
status=$?
echo >&9
# ccache exits with 255 when a signal ends the compiler.
case $status in 137 | 255) echo "oxcart: the compiler was killed" >&2 ;; esac
exit $status
