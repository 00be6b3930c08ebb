#!/bin/sh
# GNU ld exports a symbol named after each version, at address 0, and has no way to leave it out. LLVM's OpenMP runtime
# calls its version VERSION, so ours would take the place of any library's variable of that name. This marks it as not
# the default version, and the loader then passes it by.
#
# usage: hide_version_symbol.sh READELF LIBRARY
set -eu
export LC_ALL=C
readelf=${1:-readelf}
symbols=$("$readelf" -W --dyn-syms "$2")
index=$(echo "$symbols" | awk '$7 == "ABS" && $8 ~ /^VERSION(@|$)/ { print $1 + 0 }')
if [ -n "$index" ]; then
  table=$("$readelf" -W --sections "$2" | sed -n 's/.* VERSYM  *[0-9a-f]*  *\([0-9a-f]*\) .*/\1/p')
  # Each entry is two bytes, the low one first, and its top bit is the mark.
  printf '\200' | dd of="$2" bs=1 seek=$((0x${table:?} + 2 * index + 1)) conv=notrunc status=none
fi
