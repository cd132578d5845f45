#!/bin/sh
# Run by DKMS in its build folder, with the kernel's version. Keeps Module.symvers beside that
# folder, as symvers/KERNEL, for drivers' KBUILD_EXTRA_SYMBOLS.
set -eu
build=$(dirname "$0")
install -D -m 644 "$build/Module.symvers" "$build/../symvers/$1"
