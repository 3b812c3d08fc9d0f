#!/bin/sh
# ccache starts the compiler through this, and keeps what it prints with the object. That is the
# conditions under which the object is right, which oxcart's tracer gives. See launch.sh.
[ -e "$OXCART_QUESTION.begin" ]
"$@" >&2 || exit
exec /usr/bin/cat "$OXCART_QUESTION.conditions"
