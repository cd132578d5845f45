#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."

usage() {
    cat <<'END'
Usage: scripts/demo.sh [--serve [[HOST:]PORT]]

Installs what is missing, builds, hosts scripts/system.lua and prints five samples of this
machine. With --serve it shows them in the web monitor instead, until interrupted.
END
}

case $#:${1:-} in
0: | [12]:--serve) ;;
1:-h | 1:--help) usage && exit ;;
*) usage >&2 && exit 2 ;;
esac

# $PERFLUA names a program that is already built.
if [ -z "${PERFLUA:-}" ]; then
    scripts/bootstrap.sh build
    scripts/build.sh perflua_cli
    PERFLUA=${PERFLUA_BUILD_DIR:-build}/perflua
fi
host=("$PERFLUA" run manifests/system.man scripts/system.lua)

if [ $# -gt 0 ]; then
    echo "Edit scripts/system.lua and save to see it reload. Ctrl-C stops." >&2
    exec "${host[@]}" --listen "${2:-9184}"
fi

# A runtime directory of its own keeps other providers on this machine out of the samples.
PERFLUA_RUNTIME_DIR=$(mktemp -d)
export PERFLUA_RUNTIME_DIR
"${host[@]}" &
pid=$!
trap 'kill $pid 2>/dev/null && wait $pid; rm -rf "$PERFLUA_RUNTIME_DIR"' EXIT
until "$PERFLUA" query '\System\Processes' >/dev/null 2>&1; do
    kill -0 $pid 2>/dev/null || exit 1
    sleep 0.05
done

"$PERFLUA" typeperf -sc 5 \
    '\Processor(_Total)\% Processor Time' \
    '\Memory\Available Bytes' \
    '\System\Context Switches/sec' \
    '\System\Processes' \
    '\System\Threads'
