#!/oxcart/dash
# shellcheck shell=dash
# Stands in for /bin/sh, through which Ninja starts each command, and waits for that command's turn.
gate=$OXCART_GATE
[ -n "$gate" ] || exec /oxcart/dash "$@"
unset OXCART_GATE
case $gate:$2 in
spread:/oxcart/cross/ccache*) kind=spread ;;
*) kind=local ;;
esac

echo "want $kind" >/oxcart/gate/ask
# Each answer is one byte, so that those who wait cannot split one.
case $(/usr/bin/dd bs=1 count=1 status=none </oxcart/gate/$kind) in
l) kind=local ;;
s) export CCACHE_PREFIX=/oxcart/send ;;
*) echo "not started, since another command failed" && exit 75 ;;
esac
read -r start _ </proc/uptime
/oxcart/dash "$@"
status=$?
read -r end _ </proc/uptime
echo "done $kind" >/oxcart/gate/ask
# Part of another job, which reports for both.
[ "$gate" = inner ] && exit $status

times >/oxcart/gate/times$$
{ read -r _ && read -r cpu; } </oxcart/gate/times$$
echo "oxcart-job $status $start $end $cpu"
exit $status
