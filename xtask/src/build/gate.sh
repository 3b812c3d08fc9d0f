#!/oxcart/dash
# shellcheck shell=dash
# Stands in for /bin/sh, through which Ninja starts each command, and waits for that command's turn.
[ -n "$OXCART_GATE" ] || exec /oxcart/dash "$@"
case $OXCART_GATE:$2 in
spread:/oxcart/cross/ccache*) kind=spread ;;
*) kind=local ;;
esac
unset OXCART_GATE

echo "want $kind" >/oxcart/gate/ask
read -r answer </oxcart/gate/$kind
[ -z "$answer" ] || { echo "not started, since another command failed"; exit 1; }
read -r start _ </proc/uptime
/oxcart/dash "$@"
status=$?
read -r end _ </proc/uptime
echo "done $kind" >/oxcart/gate/ask

times >/tmp/.times$$
{ read -r _ && read -r cpu; } </tmp/.times$$
echo "oxcart-job $status $start $end $cpu"
exit $status
