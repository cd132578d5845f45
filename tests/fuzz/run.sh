#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
#
# Builds the fuzz targets with clang's libFuzzer, ASan and UBSan, and runs them one at a time.
# With no argument, each makes a fixed number of runs from a fixed seed. With SECONDS, each searches
# for that long from a random seed, and goes on from what earlier searches have learnt.
#
# An input that fails is left in $PERFLUA_FUZZ_DIR/found (build-fuzz/found). Mend the fault, and
# move the file to tests/fuzz/cases/TARGET under a name that says what it holds: every build then
# replays it as a test.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly SHORT_RUNS=4000
build=${PERFLUA_FUZZ_DIR:-build-fuzz}
seconds=${1:-}
targets=("${@:2}")
if [[ $seconds && ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]" >&2
    exit 2
fi
if [ ${#targets[@]} -eq 0 ]; then
    mapfile -t targets < <(basename -s _fuzz.c tests/fuzz/*_fuzz.c)
fi

mkdir -p "$build/found"
if ! clang -fsanitize=fuzzer,address -x c -o "$build/probe" - 2>/dev/null \
    <<<'int LLVMFuzzerTestOneInput(void) { return 0; }'; then
    echo "ok 1 - search # SKIP needs clang and libFuzzer (Debian: clang libclang-rt-dev)"
    exit 77
fi
PERFLUA_BUILD_DIR=$build PERFLUA_CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz
    -DCMAKE_C_FLAGS=-gline-tables-only -DCMAKE_C_FLAGS_FUZZ=-O1
    -DPERFLUA_SANITIZE=address,undefined,fuzzer-no-link" scripts/build.sh fuzzers

search() {
    local name=$1 corpus=$build/corpus/$1 log=$build/$1.log
    local arguments=(-max_len=8192 -timeout=60 -artifact_prefix="$build/found/$name-")
    if [ "$seconds" ]; then
        arguments+=(-max_total_time="$seconds")
    else
        corpus=$build/corpus/short
        rm -rf "$corpus"
        arguments+=(-seed=1 -runs="$SHORT_RUNS" -reload=0)
    fi
    [ ! -f "tests/fuzz/$name.dict" ] || arguments+=(-dict="tests/fuzz/$name.dict")
    arguments+=("$corpus")
    [ ! -d "tests/fuzz/cases/$name" ] || arguments+=("tests/fuzz/cases/$name")
    mkdir -p "$corpus"
    if PERFLUA_FUZZ_CORPUS=$corpus UBSAN_OPTIONS=print_stacktrace=1 \
        "$build/tests/${name}_fuzz" "${arguments[@]}" >"$log" 2>&1; then
        echo "$name: $(grep '^Done' "$log")"
    else
        echo "$name: FAILED"
        grep -v '^#[0-9]' "$log" | cut -c 1-200 | tail -n 60
        return 1
    fi
}

status=0
for name in "${targets[@]}"; do
    search "$name" || status=1
done
exit $status
