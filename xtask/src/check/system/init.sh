#!/busybox sh
# shellcheck shell=dash
# The first program of an emulated system. For each line on the console, it runs the file
# `command` of the shared folder on the board's root, and prints its status.
set -e
/busybox mkdir -p /bin /proc /files /share
/busybox mount -t proc proc /proc
/busybox --install -s /bin
for module in /*.ko; do insmod "$module"; done

# Files stay on the host, as they would on an SD card, so they take no memory that cannot be freed.
mount -t 9p -o trans=virtio,msize=262144,cache=loose,ro files /files
mount -t 9p -o trans=virtio,msize=262144,cache=mmap share /share
cd /files/board
mount -t proc proc proc
mount -t sysfs sys sys
mount -t devtmpfs dev dev
for folder in tmp etc oxcart; do mount -t tmpfs tmp $folder; done
mkdir -p oxcart/files oxcart/share etc/OpenCL/vendors /share/opt
mount --bind /files oxcart/files
mount --bind /share oxcart/share
mount --bind /share/opt opt

set +e
echo 'oxcart: status 0'
while read -r _; do
    chroot . /bin/sh /oxcart/share/command >/share/output 2>&1 <dev/null
    echo "oxcart: status $?"
done
