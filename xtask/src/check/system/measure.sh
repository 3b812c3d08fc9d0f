# shellcheck shell=dash
# Runs a program on a booted system in a control group of its own, which counts its memory.
# Arguments: NAME=VALUE for each of its variables, then the program and its arguments.
mkdir -p /dev/shm
mount -t tmpfs shm /dev/shm
mount -t cgroup2 cgroup /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/program
# Files that are cached already would not count as the program's.
sync
echo 3 >/proc/sys/vm/drop_caches
echo 0 >/sys/fs/cgroup/program/cgroup.procs
exec env -i "$@"
