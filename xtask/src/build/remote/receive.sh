#!/bin/sh
# What distccd runs as the compiler, with `-c PARCEL -o OBJECT`. It lays out the files that
# send.sh gathered at their own paths, and compiles there.
set -e
object=$4
job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
zstd -qdc <"$2" | tar -xC "$job"
mkdir -p "$job/oxcart/build" "$job/sysroot" "$job/tmp"

set --
if [ -e "$job/header.sha256" ]; then
	read -r digest path <"$job/header.sha256"
	if [ -e "$job/header" ]; then
		find /tmp/headers -type f -mmin +60 -delete
		mv "$job/header" "/tmp/headers/$(sha256sum <"$job/header" | cut -d ' ' -f 1)"
	fi
	[ -e "/tmp/headers/$digest" ] || exit 75
	touch -c "/tmp/headers/$digest"
	case $path in /*) ;; *) path=/oxcart/build/$path ;; esac
	mkdir -p "$job${path%/*}" && touch "$job$path"
	set -- --ro-bind "/tmp/headers/$digest" "$path"
fi

mv "$job/arguments" "$job/tmp"
given=$(find "$job/oxcart" | wc -l)
bwrap --unshare-user --unshare-net --die-with-parent --ro-bind / / --dev /dev \
	--bind "$job/oxcart" /oxcart --bind "$job/sysroot" /sysroot --bind "$job/tmp" /tmp "$@" \
	--chdir /oxcart/build clang -cc1 @/tmp/arguments -dependency-file /dev/null -o /tmp/object
# Only the object goes back, so a compile that writes more is left to the client.
[ "$(find "$job/oxcart" | wc -l)" = "$given" ]
mv "$job/tmp/object" "$object"
