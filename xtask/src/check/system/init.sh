#!/busybox sh
# shellcheck shell=dash
# The first program of an emulated system. It makes a file system on the first half of the disk.
# Each line on the console gives the megabytes of an archive in the second half, and the most that
# may be printed. The archive is unpacked, its /oxcart/command runs, and /mnt and what was printed
# go back the same way.
set -e
/busybox mkdir -p /bin /proc /dev /board
/busybox mount -t proc proc /proc
/busybox mount -t devtmpfs dev /dev
/busybox --install -s /bin
for module in /*.ko; do insmod "$module"; done
until [ -b "${disk:?}" ]; do sleep 0.1; done

half=$(($(blockdev --getsize64 "$disk") >> 21))
mke2fs -F -b 4096 -i 65536 -m 0 "$disk" $((half << 10)) >/dev/null
mount -t ext4 -o noatime "$disk" /board
cd /board
mkdir oxcart proc sys dev
cp /busybox oxcart/

stty -echo
echo 'oxcart: status 0'
while read -r megabytes most_printed; do
    rm -rf mnt
    dd if="$disk" bs=1M skip="$half" count="$megabytes" iflag=direct status=none | tar -xo
    if [ ! -e proc/self ]; then
        mount -t proc proc proc
        mount -t sysfs sys sys
        mount -t devtmpfs dev dev
    fi
    status=0
    (
        # shellcheck disable=SC3040 # BusyBox has it.
        set -o pipefail
        chroot . /oxcart/busybox sh /oxcart/command 2>&1 </dev/null |
            dd of=oxcart/printed bs=64k count=$((most_printed << 4)) iflag=fullblock status=none
    ) || status=$?
    tar -c mnt oxcart/printed | dd of="$disk" bs=1M seek="$half" iflag=fullblock conv=fsync status=none
    echo "oxcart: status $status"
done
