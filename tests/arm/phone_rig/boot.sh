#!/bin/sh
# Usage: boot.sh PARTS ROOT PORT [DATA_BYTES]
# Turns the folder ROOT into a phone, as process 1 of its own user, mount and PID namespaces.
set -eu
PATH=$PATH:/usr/sbin:/sbin
parts=$1 root=$2 port=$3 data_bytes=${4:-}

refuse() {
  echo "will not start adbd: $1" >&2
  exit 1
}
[ "$(ip -o link | wc -l)" = 1 ] || refuse "the network namespace has more than loopback"
[ $$ = 1 ] || refuse "it needs a PID namespace of its own"
! grep -q 4294967295 /proc/self/uid_map || refuse "it needs a user namespace of its own"
# The loader would pass over a missing preload in silence.
[ -s "$parts/adbd_shim.so" ] || refuse "the shim is missing"

share() {
  mkdir -p "$root$2"
  mount --bind -o ro "$1" "$root$2"
}
share /usr/lib/x86_64-linux-gnu /lib/x86_64-linux-gnu
share "$parts" /parts

mkdir -p "$root/dev/pts" "$root/proc" "$root/binfmt"
for node in null zero urandom; do
  : >"$root/dev/$node"
  mount --bind "/dev/$node" "$root/dev/$node"
done
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
mount -t proc proc "$root/proc"
mount --bind "$root/system/cpuinfo" "$root/proc/cpuinfo"
[ -z "$data_bytes" ] || mount -t tmpfs -o "size=$data_bytes" data "$root/data/local/tmp"

# Since Linux 6.7 a user namespace has a binfmt_misc of its own.
mount -t binfmt_misc none "$root/binfmt"
emulate() { # QEMU ELF_CLASS ELF_MACHINE
  padding='\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00'
  printf ':%s:M::%s:%s:%s:F' "$1" "\\x7fELF$2$padding$3" "\\xff\\xff\\xff\\xff\\xff$padding\\xff" \
    "$parts/usr/bin/qemu-$1-static" >"$root/binfmt/register"
}
emulate aarch64 '\x02' '\xb7'
emulate arm '\x01' '\x28'

libraries=/parts/usr/lib/x86_64-linux-gnu
# The shell stays as process 1, since that process could not be frozen from inside.
exec env -i PATH=/system/bin RIG_ADDRESS="tcp:localhost:$port" ${QEMU_CPU:+QEMU_CPU=$QEMU_CPU} \
  "$(command -v chroot)" "$root" /bin/sh -c \
  "LD_LIBRARY_PATH=$libraries/android:$libraries LD_PRELOAD=/parts/adbd_shim.so \
   /parts/usr/lib/android-sdk/platform-tools/adbd; exit"
