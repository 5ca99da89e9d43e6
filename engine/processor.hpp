// What depends on the processor. None of it changes a result.
//
// The hints are for payloads of a few cache lines, which otherwise cross between cores one after the other:
// first the writer takes the lines, then the reader the envelope, then the reader the lines.
#pragma once

#include <algorithm>

#include "coll_base/cpu.hpp"
#include "engine/support.hpp"
#include "host/copy.h"

namespace tutti::engine {

/// There the reader gains by asking early. Elsewhere the writer does.
inline const bool is_amd = this_cpu() == Cpu::amd;

/// From this size, a message of an algorithm that does not say otherwise is fetched by the kernel in one
/// copy. On AMD processors two pipelined copies are quicker up to far larger sizes.
inline const Bytes least_single_copy = is_amd ? Bytes{1} << 20 : Bytes{24} << 10;

/// One turn of a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Asking for more would keep taking lines from under the writer.
inline constexpr Bytes most_fetched_early = 2048;

/// For a reader that is still waiting for the envelope.
inline void fetch_early([[maybe_unused]] const std::byte* likely_place, [[maybe_unused]] Bytes size) {
#if defined(__x86_64__)
  if (!is_amd) return;
  for (Offset line = 0; line < static_cast<Offset>(std::min<Bytes>(size, 1024)); line += 64)
    asm volatile("prefetcht0 (%0)" : : "r"(displaced(likely_place, line)));
#endif
}

/// For a writer that has posted, and will use this room next.
inline void claim_early(const std::byte* room, Bytes size) {
  for (Offset line = 0; !is_amd && line < static_cast<Offset>(std::min<Bytes>(size, 2048)); line += 64) {
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)"
                 :
                 : "r"(displaced(room, line)));  // the builtin needs a -march option for this
#else
    __builtin_prefetch(displaced(room, line), 1);
#endif
  }
}

/// The string instruction overwrites lines without first fetching them from their last reader. The C library
/// uses it only from about 2 KiB.
inline void copy_to_shared(std::byte* target, const std::byte* source, Bytes size) {
#if defined(__x86_64__)
  if (is_amd && size >= 512 && size < 4096 && !tutti_string_copy_crawls(target, source)) {
    asm volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
    return;
  }
#endif
  tutti_copy(target, source, size);
}

}  // namespace tutti::engine
