#!/usr/bin/env bash
# A native increment through libperflua.so, beside a bare atomic add and whichever peers are here.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
build=$(dirname "${PERFLUA:-$root/build/perflua}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

peers=()
if pkg-config --exists prometheus-cpp-core; then
    peers+=(-DWITH_PROMETHEUS -lprometheus-cpp-core)
else
    echo "Skipped prometheus-cpp: prometheus-cpp-dev is not installed" >&2
fi
if c++ -E -x c++ -include pcp/pmapi.h -include pcp/mmv_stats.h /dev/null >/dev/null 2>&1; then
    peers+=(-DWITH_MMV -lpcp_mmv -lpcp)
else
    echo "Skipped mmv_inc: libpcp-mmv1-dev and libpcp3-dev are not installed" >&2
fi

c++ -O2 -Wall -Wextra -pthread -I "$root/host/include" "$root/tests/bench/increment.cc" \
    -L "$build" -Wl,-rpath,"$build" -lperflua "${peers[@]}" -o "$work/increment"
mkdir "$work/mmv"
PERFLUA_RUNTIME_DIR=$work PCP_TMP_DIR=$work "$work/increment"
