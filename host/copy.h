/* memcpy, for copies that may be long. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* On AMD's Zen 3 the string instruction is 25 times slower if the target lies a few bytes further into its
 * page than the source. That is common: some long buffers start a page, and malloc's start 16 bytes into
 * one. */
static inline bool tutti_string_copy_crawls(const void* target, const void* source) {
  return ((uintptr_t)target - (uintptr_t)source - 1) % 4096 < 31;
}

/* The C library takes the string instruction above 2 KiB. And it would copy a few MiB past the caches, where
 * a peer is about to look for them. */
static inline void tutti_copy(void* target, const void* source, size_t size) {
  const size_t step = tutti_string_copy_crawls(target, source) ? 2048 : 128 << 10;
  size_t done = 0;
  for (; size - done > step; done += step) memcpy((char*)target + done, (const char*)source + done, step);
  memcpy((char*)target + done, (const char*)source + done, size - done);
}
