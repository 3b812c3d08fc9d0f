#!/bin/sh
# Prints the facts that decide whether a release can be installed here, and changes nothing.
# Arguments: the prefix, then the shared libraries to look for.
export LC_ALL=C
fact() { printf 'oxcart %s=%s\n' "$1" "$2"; }

prefix=$(realpath -ms -- "${1#\~/}") || exit
shift
fact prefix "$prefix"
fact machine "$(uname -m)"
fact bits "$(getconf LONG_BIT)"
fact libc "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
fact user "$(id -u)"
while read -r name _ features; do
    if [ "$name" = Features ]; then fact features "$features"; break; fi
done </proc/cpuinfo

nearest=$prefix/lib/oxcart
until [ -e "$nearest" ]; do nearest=$(dirname -- "$nearest"); done
if [ -w "$nearest" ]; then fact writable yes; fi
fact free-blocks "$(stat -f -c '%a %S' -- "$nearest")"

missing=''
for library; do
    for dir in /lib/aarch64-linux-gnu /usr/lib/aarch64-linux-gnu /lib64 /usr/lib64 /lib /usr/lib /usr/local/lib; do
        if [ -e "$dir/$library" ]; then continue 2; fi
    done
    missing="$missing $library"
done
fact missing "$missing"
