#!/bin/sh
# Has a worker do a compile, which are the arguments. distcc's own way, to send preprocessed text,
# drops a precompiled header, and so gives other bytes. So the file that it is given here is a
# parcel of the compiler's exact command line and of every file that this reads.

here() {
	rm -rf "$job"
	OXCART_GATE=inner exec sh -c '"$@"' sh "$@"
}

tool() {
	program=$1
	shift
	LD_LIBRARY_PATH=/oxcart/distcc/usr/lib/x86_64-linux-gnu "/oxcart/distcc/usr/bin/$program" "$@"
}

# Copies what the compile reads, but for the compiler's own headers, which a worker has too.
gather() {
	"$@" -### 2>"$job/plan" && [ "$(grep -c '^ "' "$job/plan")" = 1 ] || return
	sed -n '$s/^ "[^"]*" "-cc1" //p' "$job/plan" | grep . >"$job/parcel/arguments" || return
	"$@" -E -o /dev/null 2>/dev/null || return
	sed '1s/^[^:]*://; s/\\$//' "$depfile" | xargs printf '%s\n' |
		sed '\|^/usr/lib/llvm-[0-9]*/lib/clang/|d; s|^[^/]|/oxcart/build/&|' | sort -u >"$job/files"
	# A copy would make two files of a header and a link to it, and `#pragma once` tells those apart.
	grep '^/oxcart/' "$job/files" | xargs -rd '\n' realpath -sm | sort -u |
		xargs -rd '\n' stat -Lc %d:%i 2>/dev/null | sort | uniq -d | grep -q . && return 1
	! grep -qvE '^/(oxcart|sysroot)/' "$job/files" &&
		xargs -d '\n' cp --parents --dereference --preserve=timestamps -t "$job/parcel" <"$job/files" 2>/dev/null
}

send() {
	tool tar -cC "$job/parcel" . | tool zstd -q1 >"$job/parcel.i"
	tool distcc @RECEIVER@ -c "$job/parcel.i" -o "$job/object.o" 2>>"$job/said"
}

export DISTCC_HOSTS='@HOSTS@' DISTCC_DIR=/oxcart/distcc-locks DISTCC_PAUSE_TIME_MSEC=50
# A parcel is no file for a compiler, so this script falls back by itself.
export DISTCC_FALLBACK=0 DISTCC_SKIP_LOCAL_RETRY=1
# ccache offers distcc this way around the file that takes its errors.
unset UNCACHED_ERR_FD
job=$(mktemp -d) && mkdir "$job/parcel" || exit
output='' depfile='' header='' previous=''
for word; do
	case $word in
	-Xclang) continue ;;
	# These are known to have more outputs, or to list fewer inputs.
	-gsplit-dwarf* | --coverage | -ftest-coverage | -ftime-trace* | -fstack-usage | -save-temps* | -MMD) here "$@" ;;
	esac
	case $previous in
	-o) output=$word ;;
	-MF) depfile=$word ;;
	-include-pch) header=$word ;;
	esac
	previous=$word
done
case $PWD:$output:$depfile in /oxcart/build:*.o:?*) ;; *) here "$@" ;; esac
gather "$@" || here "$@"

if [ -n "$header" ]; then
	digest=/oxcart/gate/digests/$header
	if ! [ -e "$digest" ]; then
		mkdir -p "${digest%/*}"
		sha256sum "$header" >"$job/digest" && mv "$job/digest" "$digest"
	fi
	cp "$digest" "$job/parcel/header.sha256"
fi
send
status=$?
# A precompiled header is large, so it is sent only to a worker that says that it lacks it.
if [ $status = 75 ]; then
	cp "$header" "$job/parcel/header" && send
	status=$?
fi

sed -n '/ERROR: compile /d; s/^distcc\[[0-9]*\] \(([a-z_]*) \)\?ERROR: //p' "$job/said" >>/oxcart/gate/troubles
# Whatever went wrong, this machine's compiler has the last word.
[ $status = 0 ] || here "$@"
grep -v '^distcc\[' "$job/said" >&2
mv "$job/object.o" "$output" && rm -rf "$job" && echo sent >>/oxcart/gate/statistics
