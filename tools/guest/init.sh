#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It runs /script, then sends its exit code and /out over the console.

export PATH=/bin:/sbin:/usr/bin HOME=/root
/bin/busybox mkdir -p /dev /etc /out /proc /root /sbin /sys /tmp
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /sbin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t securityfs securityfs /sys/kernel/security
chmod 755 /
chmod 1777 /tmp
printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nnogroup:x:65534:\n' >/etc/group
ln -s busybox /bin/sh
cd /out || exit

echo '@guest start'
# Through a pipe, so that the script's programs do not take the console for a terminal.
mkfifo /dev/script-output
cat /dev/script-output &
sh /script </dev/null >/dev/script-output 2>&1
code=$?
# Whatever the script left running still holds the pipe open.
for process in /proc/[0-9]*; do
	case ${process#/proc/} in 1 | "$!") ;; *) kill -9 "${process#/proc/}" 2>/dev/null ;; esac
done
wait

dmesg -n 1
tar -czf /dev/out.tar.gz .
printf '\n@guest exit %s\n' "$code"
base64 /dev/out.tar.gz
echo '@guest end'
poweroff -f
