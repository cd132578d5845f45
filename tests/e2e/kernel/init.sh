#!/bin/sh
# The virtual machine's only job. Each step prints "@@ NAME", its output, and "@@ status N" on the
# second serial port, for kernel.test.mjs to judge. The first port has the kernel's own messages.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
exec >/dev/ttyS1 2>&1
ip link set lo up

step() {
    echo "@@ $1"
    shift
    "$@"
    echo "@@ status $?"
}

as_nobody() {
    su nobody -c "/bin/perflua query --json '$1'"
}

scrape() {
    perflua serve --listen 127.0.0.1:9100 2>/dev/null &
    for _ in $(seq 100); do
        wget -q -O - "http://127.0.0.1:9100/metrics" 2>/dev/null && break
        sleep 0.2
    done
    kill $!
    wait $!
}

# Until the typeperf with this pid has written a row, or has ended.
await_first_row() {
    while kill -0 "$1" && ! [ "$(wc -l </tmp/table)" -ge 2 ]; do sleep 0.1; done 2>/dev/null
}

watches_after_a_kill() {
    : >/tmp/table
    perflua typeperf '\Slow Driver\Large' >/tmp/table &
    await_first_row $!
    step watched perflua query --json '\Slow Driver\Watches'
    kill -9 $!
    wait $! 2>/dev/null
    step released perflua query --json '\Slow Driver\Watches'
}

unload_while_hanging() {
    rmmod slow &
    while grep -q '^slow .* Live' /proc/modules; do sleep 0.1; done
    sleep 0.3
    echo 0 >/sys/module/slow/parameters/hang && wait $!
}

reload_during_collection() {
    misuse collect >/tmp/blocks &
    first=$!
    perflua typeperf -si 0.1 '\Kernel Dispatch(*)\*' '\Kernel Memory\*' >/tmp/table 2>/dev/null &
    second=$!
    await_first_row $!
    : >/tmp/blocks
    count=0
    while [ $count -lt 100 ] && rmmod perflua_sample && insmod /perflua_sample.ko; do
        count=$((count + 1))
    done
    kill $first $second && echo "reloads $count, blocks $(tr -cd b </tmp/blocks | wc -c)"
    wait $first $second 2>/dev/null
}

step load sh -c 'insmod /perflua.ko && insmod /perflua_sample.ko && stat -c "%F %a %U" /dev/perflua'
step uninstalled perflua query '\Kernel Memory\*'
step lodctr sh -c 'perflua lodctr /m:/kernel-sample.man && perflua lodctr /m:/slow.man'
step meminfo grep MemTotal /proc/meminfo
step typeperf perflua typeperf -sc 4 -si 0.5 '\Kernel Memory\Total Bytes' '\Kernel Dispatch(*)\*'
step metrics scrape
step refused as_nobody '\Kernel Memory\Total Bytes'
chmod 666 /dev/perflua
step allowed as_nobody '\Kernel Memory\Total Bytes'
chmod 600 /dev/perflua
step misuse misuse
step reloads reload_during_collection

echo 0 >/sys/devices/system/cpu/cpu1/online
echo 0 >/sys/module/perflua/parameters/memory_limit
step starved sh -c 'cat /dev/perflua || insmod /slow.ko'
echo 256 >/sys/module/perflua/parameters/memory_limit
insmod /slow.ko
watches_after_a_kill
step offline perflua query --json '\Kernel Dispatch(*)\Probes/sec'
step prompt perflua query --json '\Slow Driver\Large'
echo 1 >/sys/module/slow/parameters/hang
step late perflua query --json '\Slow Driver\Large' '\Kernel Memory\Total Bytes'
step waited unload_while_hanging

step memory sh -c 'rmmod perflua_sample && cat /sys/module/perflua/parameters/memory_used'
step unload rmmod perflua
poweroff -f
