#include "engine/kernels.hpp"

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace tutti::engine {
namespace {

/// Wide enough that C++ does not promote it to a signed type, so integers wrap.
template <class Number>
using Wrapping = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, Number>;

struct Sum {
  template <class Number>
  static Number of(Number left, Number right) {
    return static_cast<Number>(Wrapping<Number>(left) + Wrapping<Number>(right));
  }
};
struct Product {
  template <class Number>
  static Number of(Number left, Number right) {
    return static_cast<Number>(Wrapping<Number>(left) * Wrapping<Number>(right));
  }
};
struct Least {
  template <class Number>
  static Number of(Number left, Number right) {
    return right < left ? right : left;
  }
};
struct Greatest {
  template <class Number>
  static Number of(Number left, Number right) {
    return right > left ? right : left;
  }
};

template <class Number, class Operation>
[[gnu::always_inline]] inline void apply(std::byte* target, const std::byte* left, const std::byte* right,
                                         Bytes size) {
  // Users' buffers need not be aligned.
  struct [[gnu::packed, gnu::may_alias]] Element {
    Number value;
  };
  auto* const results = reinterpret_cast<Element*>(target);
  const auto* const firsts = reinterpret_cast<const Element*>(left);
  const auto* const seconds = reinterpret_cast<const Element*>(right);
  const Bytes count = size / sizeof(Number);
#pragma omp simd
  for (Bytes i = 0; i < count; ++i)
    results[i].value = Operation::template of<Number>(firsts[i].value, seconds[i].value);
}

template <class Number, class Operation>
void portable(std::byte* target, const std::byte* left, const std::byte* right, Bytes size) {
  apply<Number, Operation>(target, left, right, size);
}

#ifdef __x86_64__
template <class Number, class Operation>
[[gnu::target("avx2")]] void with_avx2(std::byte* target, const std::byte* left, const std::byte* right,
                                       Bytes size) {
  apply<Number, Operation>(target, left, right, size);
}

template <class Number, class Operation>
[[gnu::target("avx512bw,avx512dq")]] void with_avx512(std::byte* target, const std::byte* left,
                                                      const std::byte* right, Bytes size) {
  apply<Number, Operation>(target, left, right, size);
}
#endif

template <class Number, class Operation>
Kernel widest() {
#ifdef __x86_64__
  // Processors before VBMI2 lower their clock for 512-bit instructions, which slows the program around the
  // call.
  if (__builtin_cpu_supports("avx512vbmi2")) return with_avx512<Number, Operation>;
  if (__builtin_cpu_supports("avx2")) return with_avx2<Number, Operation>;
#endif
  return portable<Number, Operation>;
}

template <class Number>
Kernel for_numbers(MPI_Op op) {
  if (op == MPI_SUM) return widest<Number, Sum>();
  if (op == MPI_PROD) return widest<Number, Product>();
  if (op == MPI_MIN) return widest<Number, Least>();
  return op == MPI_MAX ? widest<Number, Greatest>() : nullptr;
}

template <class Signed>
Kernel for_integers(MPI_Op op, bool is_signed) {
  if (is_signed && op == MPI_MIN) return widest<Signed, Least>();
  if (is_signed && op == MPI_MAX) return widest<Signed, Greatest>();
  return for_numbers<std::make_unsigned_t<Signed>>(op);
}

}  // namespace

Kernel find_kernel(MPI_Op op, tutti_host_number number, Bytes element_size) {
  if (number == TUTTI_OTHER) return nullptr;
  if (number == TUTTI_REAL)
    return element_size == sizeof(float) ? for_numbers<float>(op) : for_numbers<double>(op);
  switch (element_size) {
    case 1: return for_integers<std::int8_t>(op, number == TUTTI_SIGNED);
    case 2: return for_integers<std::int16_t>(op, number == TUTTI_SIGNED);
    case 4: return for_integers<std::int32_t>(op, number == TUTTI_SIGNED);
    case 8: return for_integers<std::int64_t>(op, number == TUTTI_SIGNED);
    default: return nullptr;
  }
}

}  // namespace tutti::engine
