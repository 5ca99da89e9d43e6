// Kinds of processor, as rules name them. The best way to move data on a node differs between them.
#pragma once

#include "coll_base/collective.hpp"

namespace tutti {

/// A job on a mixture counts as `other`.
enum class Cpu : std::uint8_t { amd, arm, intel, other };

inline constexpr std::array<std::string_view, 4> cpu_names{"amd", "arm", "intel", "other"};
inline constexpr auto all_cpus = first_values<Cpu, cpu_names.size()>();
inline constexpr EnumSet<Cpu> every_cpu{Cpu::amd, Cpu::arm, Cpu::intel, Cpu::other};

constexpr std::string_view name_of(Cpu cpu) { return cpu_names[index_of(cpu)]; }

inline Cpu this_cpu() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("amd")) return Cpu::amd;
  return __builtin_cpu_is("intel") ? Cpu::intel : Cpu::other;
#elif defined(__aarch64__)
  return Cpu::arm;
#else
  return Cpu::other;
#endif
}

}  // namespace tutti
