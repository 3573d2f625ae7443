#!/bin/sh
# Remakes the samples. Each variable names a program of that version; conda-forge has them all.
set -eu
cd "$(dirname "$0")"
flags="-w -g -emit-llvm -c -Xclang -fdebug-compilation-dir -Xclang . --target=x86_64-unknown-linux-gnu"
"$LLVM_AS_7" llvm7.ll -o llvm7.bc
"$CLANG_8" $flags -O2 -fno-discard-value-names tour.c -o clang8-c.bc
"$CLANG_8" $flags -O0 tour.cpp -o clang8-cpp.bc
"$CLANG_11" $flags -O0 tour.c -o clang11-c.bc
"$CLANG_14" $flags -O1 --target=arm64-apple-macos11 -flto=thin tour.cpp -o clang14-cpp-wrapped.bc
"$CLANG_17" $flags -O1 --target=i686-pc-windows-msvc tour.cpp -o clang17-cpp-windows.bc
"$CLANG_17" $flags -O2 tour.c -o clang17-c.bc
rustc --edition 2024 --crate-type lib -g --emit llvm-bc --remap-path-prefix "$PWD=." tour.rs -o rustc.bc
