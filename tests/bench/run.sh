#!/usr/bin/env bash
# Usage: tests/bench/run.sh [NAME...]
#
# Builds and runs the benchmarks, or those whose file names contain a NAME, and prints one table
# in Markdown. A benchmark is NAME_bench.c (or .cc), NAME.bench.sh or NAME.bench.mjs here. It
# prints a line for each figure, with tabs between: work, perflua, peer or floor, ratio, target.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."
build=${PERFLUA_BUILD_DIR:-build}

scripts/bootstrap.sh test bench
scripts/build.sh
PERFLUA=$(realpath "$build/perflua")
export PERFLUA

run_benchmark() {
    local program
    case $1 in
    *.sh) bash "$1" ;;
    *.mjs) node "$1" ;;
    *) program=$(basename "${1%.*}") && scripts/build.sh "$program" && "$build/tests/$program" ;;
    esac
}

print_table() {
    awk -F '\t' '
        NF != 5 { if (NF) print > "/dev/stderr"; next }
        {
            rows++
            for (i = 1; i <= 5; i++) {
                cell[rows, i] = $i
                if (length($i) > width[i])
                    width[i] = length($i)
            }
        }
        END {
            for (row = 1; row <= rows; row++) {
                line = "|"
                for (i = 1; i <= 5; i++)
                    line = line sprintf(" %-" width[i] "s |", cell[row, i])
                print line
                if (row == 1 && gsub(/[^|]/, "-", line))
                    print line
            }
        }'
}

rows=$'Work\tperflua\tPeer or floor\tRatio\tTarget'
pattern=$(IFS='|' && echo "$*")
count=0
failed=()
for benchmark in tests/bench/*_bench.{c,cc,cpp} tests/bench/*.bench.{sh,mjs}; do
    grep -Eq "$pattern" <<<"${benchmark##*/}" || continue
    echo "Running $benchmark" >&2
    count=$((count + 1))
    rows+=$'\n'$(run_benchmark "$benchmark") || failed+=("$benchmark")
done
[ $count -gt 0 ] || { echo "No benchmark matches '$*'" >&2 && exit 2; }

print_table <<<"$rows"
[ ${#failed[@]} = 0 ] || { echo "Failed: ${failed[*]}" >&2 && exit 1; }
