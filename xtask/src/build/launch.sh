#!/bin/sh
# Runs one compile through ccache, and has oxcart's tracer check an object that comes from the
# cache. trace/conditions.rs says why. A question to the tracer is a look for a file.
case " $* " in
*" -E "* | *" -o - "*) false ;;
*" -c "*" -MF "* | *" -MF "*" -c "*) [ -e /oxcart/trace/present ] ;;
*) false ;;
esac || exec ${CCACHE_PREFIX:+"$CCACHE_PREFIX"} "$@"

unset CCACHE_DISABLE
export OXCART_QUESTION=/oxcart/trace/$$
export CCACHE_PREFIX="/oxcart/cross/compile $CCACHE_PREFIX"
export CCACHE_CONFIGPATH=/oxcart/ccache.conf
/usr/bin/ccache "$@" >"$OXCART_QUESTION.printed"
status=$?
if [ $status = 0 ] && [ -e "$OXCART_QUESTION.is-stale" ]; then
	CCACHE_RECACHE=1 /usr/bin/ccache "$@" >/dev/null
	status=$?
fi
# ccache exits with 255 when a signal ends the compiler.
[ $status = 255 ] && exit 137
exit $status
