#!/bin/sh
# Lays out the module's sources, with the shared ones that Kbuild names, as a tree that builds by
# itself: make -C /lib/modules/KERNEL/build M=FOLDER
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi
mkdir -p "$1/libc"
tree=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# Copies a file and the project's headers that it includes, each once.
staged=" "
stage() {
    case $staged in *" $1 "*) return ;; esac
    staged="$staged$1 "
    install -D -p -m 644 "$1" "$tree/$1"
    headers=$(sed -n -e 's|^#include "\(.*\)"|\1|p' -e 's|^#include <\(perflua/.*\)>|include/\1|p' "$1")
    for header in $headers; do
        stage "$header"
    done
}

sources=$(sed -n '/^perflua-y/{s/.*= //;s/\.o/.c/g;p;}' kernel/Kbuild)
for source in $sources; do
    stage "$source"
done

for header in errno inttypes stdalign stdarg stdbool stddef stdint stdio stdlib string; do
    echo '#include "kernel/libc.h"' >"$tree/libc/$header.h"
done

version=$(sed -n 's/^project(perflua VERSION \([0-9.]*\).*/\1/p' ../CMakeLists.txt)
for file in Kbuild dkms.conf; do
    sed "s/@VERSION@/$version/" "kernel/$file" >"$tree/$file"
done
install -m 755 kernel/keep-symbols.sh "$tree"
