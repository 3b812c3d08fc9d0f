#!/bin/sh
exec /usr/bin/@COMPILER@ @MACHINE@ --start-no-unused-arguments @LINK@ --end-no-unused-arguments "$@"
