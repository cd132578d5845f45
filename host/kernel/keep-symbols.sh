#!/bin/sh
# Run by DKMS in its build folder, with the kernel's version. Keeps Module.symvers beside that
# folder, as symvers-KERNEL, for drivers' KBUILD_EXTRA_SYMBOLS. DKMS would take a folder there for
# a kernel's, and never finish removing the module.
set -eu
build=$(dirname "$0")
install -m 644 "$build/Module.symvers" "$build/../symvers-$1"
