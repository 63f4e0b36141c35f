/* The names under which an image or a function is the same in two builds. */
#pragma once

/* The base name, without a library's version: "libz.so". The caller frees it. */
char *op_pairing_image(const char *path);
/* Without what a compiler adds to a function's name, which varies from build to build: clone
 * suffixes such as ".isra.0", and the hash of a Rust symbol. The caller frees it. */
char *op_pairing_symbol(const char *linked_name);
