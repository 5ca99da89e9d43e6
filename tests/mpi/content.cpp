#include "tests/mpi/content.hpp"

#include <algorithm>
#include <complex>
#include <cstring>
#include <stdexcept>
#include <type_traits>

namespace tutti::test {
namespace {

using enum Operation;

template <class T>
T load(const Unit& unit) {
  T value;
  std::memcpy(static_cast<void*>(&value), unit.data(), sizeof value);
  return value;
}

template <class T>
Unit store(const T& value) {
  Unit unit{};
  std::memcpy(unit.data(), &value, sizeof value);
  return unit;
}

/// Integers use all their bits, so that sums and products wrap. A quarter are 0, for the logical operations.
template <class T>
struct Integer {
  using Value = T;
  static T make(std::uint64_t random) { return random % 4 == 0 ? 0 : static_cast<T>(mix(random)); }
  static T combine(Operation operation, T left, T right) {
    const auto wide = [](T value) { return static_cast<std::uint64_t>(value); };
    switch (operation) {
      case max: return std::max(left, right);
      case min: return std::min(left, right);
      case sum: return static_cast<T>(wide(left) + wide(right));
      case prod: return static_cast<T>(wide(left) * wide(right));
      case land: return left != 0 && right != 0;
      case lor: return left != 0 || right != 0;
      case lxor: return (left != 0) != (right != 0);
      case band: return left & right;
      case bor: return left | right;
      default: return left ^ right;
    }
  }
};

template <class T>
struct Logical : Integer<T> {
  static T make(std::uint64_t random) { return random % 2; }
};

/// Small powers of two: sums and products are exact in any order.
template <class T>
struct Real {
  using Value = T;
  static T make(std::uint64_t random) { return std::array<T, 5>{-2, -1, 0.5, 1, 2}[random % 5]; }
  static T combine(Operation operation, T left, T right) {
    if (operation == sum) return left + right;
    if (operation == prod) return left * right;
    return operation == max ? std::max(left, right) : std::min(left, right);
  }
};

template <class T>
struct Complex {
  using Value = std::complex<T>;
  static Value make(std::uint64_t random) { return {T(random % 3) - 1, T(random / 3 % 3) - 1}; }
  static Value combine(Operation operation, Value left, Value right) {
    return operation == sum ? left + right : left * right;
  }
};

/// Few distinct values, so that ties are common.
template <class T, class Index>
struct Located {
  struct [[gnu::packed]] Value {
    T value;
    Index index;
    bool operator==(const Value& other) const { return value == other.value && index == other.index; }
  };
  struct InMemory {
    T value;
    Index index;
  };
  static Footprint footprint() {
    return {{{0, sizeof(T)}, {offsetof(InMemory, index), sizeof(Index)}}, sizeof(InMemory)};
  }
  static Value make(std::uint64_t random) { return {T(T(random % 5) - 2), Index(random / 5 % 1000)}; }
  static Value combine(Operation operation, Value left, Value right) {
    if (left.value == right.value) return left.index < right.index ? left : right;
    return (left.value > right.value) == (operation == maxloc) ? left : right;
  }
};

/// The matrix (a b; 0 d) modulo 2^32. With a and d odd, no product loses information.
struct Triple {
  using Value = std::array<std::uint32_t, 3>;
  static Value make(std::uint64_t random) {
    const auto word = [random](int shift) { return static_cast<std::uint32_t>(random >> shift); };
    return {word(0) | 1, word(16), word(32) | 1};
  }
  static Value combine(Operation operation, Value left, Value right) {
    if (operation != matrix_product) return {left[0] + right[0], left[1] + right[1], left[2] + right[2]};
    return {left[0] * right[0], left[0] * right[1] + left[1] * right[2], left[2] * right[2]};
  }
};

struct ByteRun {
  using Value = std::array<std::uint64_t, 4>;
  static Value make(std::uint64_t random) { return {random, random * 3, random * 5, random * 7}; }
  static Value combine(Operation /*bxor*/, Value left, Value right) {
    return {left[0] ^ right[0], left[1] ^ right[1], left[2] ^ right[2], left[3] ^ right[3]};
  }
};

template <class Kind>
Content content_of(MPI_Datatype type, int per_unit = 1) {
  using Value = typename Kind::Value;
  Footprint footprint{{{0, sizeof(Value)}}, sizeof(Value)};
  if constexpr (requires { Kind::footprint(); }) footprint = Kind::footprint();
  return {"",
          sum,
          type,
          per_unit,
          footprint,
          [](std::uint64_t random) { return store<Value>(Kind::make(random)); },
          [](Operation operation, const Unit& left, const Unit& right) {
            return store<Value>(Kind::combine(operation, load<Value>(left), load<Value>(right)));
          },
          [](const Unit& left, const Unit& right) { return load<Value>(left) == load<Value>(right); }};
}

constexpr std::array operation_names{"MPI_MAX",    "MPI_MIN",    "MPI_SUM",  "MPI_PROD",      "MPI_LAND",
                                     "MPI_LOR",    "MPI_LXOR",   "MPI_BAND", "MPI_BOR",       "MPI_BXOR",
                                     "MPI_MAXLOC", "MPI_MINLOC", "user_sum", "matrix_product"};

Content with_operation(Content content, Operation operation, const std::string& type_name) {
  content.name = operation_names[static_cast<std::size_t>(operation)] + ('/' + type_name);
  content.operation = operation;
  return content;
}

/// The groups of types in the MPI standard's section "Predefined Reduction Operations".
class Table {
 public:
  Table() {
    operations_ = {max, min, sum, prod, land, lor, lxor, band, bor, bxor};
    add<Integer<std::int8_t>>({MPI_INT8_T, MPI_SIGNED_CHAR});
    add<Integer<std::uint8_t>>({MPI_UINT8_T, MPI_UNSIGNED_CHAR});
    add<Integer<std::int16_t>>({MPI_INT16_T, MPI_SHORT});
    add<Integer<std::uint16_t>>({MPI_UINT16_T, MPI_UNSIGNED_SHORT});
    add<Integer<std::int32_t>>({MPI_INT32_T, MPI_INT});
    add<Integer<std::uint32_t>>({MPI_UINT32_T, MPI_UNSIGNED});
    add<Integer<std::int64_t>>({MPI_INT64_T, MPI_LONG_LONG});
    add<Integer<std::uint64_t>>({MPI_UINT64_T, MPI_UNSIGNED_LONG_LONG});
    add<Integer<long>>({MPI_LONG});
    add<Integer<unsigned long>>({MPI_UNSIGNED_LONG});

    operations_ = {max, min, sum, prod, band, bor, bxor};
    add<Integer<std::int64_t>>({MPI_OFFSET, MPI_COUNT});
    add<Integer<MPI_Aint>>({MPI_AINT});

    operations_ = {max, min, sum, prod};
    add<Real<float>>({MPI_FLOAT});
    add<Real<double>>({MPI_DOUBLE});
    add<Real<long double>>({MPI_LONG_DOUBLE});

    operations_ = {sum, prod};
    add<Complex<float>>({MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX});
    add<Complex<double>>({MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX});
    add<Complex<long double>>({MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});

    operations_ = {land, lor, lxor};
    add<Logical<std::uint8_t>>({MPI_C_BOOL, MPI_CXX_BOOL});

    operations_ = {band, bor, bxor};
    add<Integer<std::uint8_t>>({MPI_BYTE});

    operations_ = {maxloc, minloc};
    add<Located<float, int>>({MPI_FLOAT_INT});
    add<Located<double, int>>({MPI_DOUBLE_INT});
    add<Located<long double, int>>({MPI_LONG_DOUBLE_INT});
    add<Located<short, int>>({MPI_SHORT_INT});
    add<Located<int, int>>({MPI_2INT});
    add<Located<long, int>>({MPI_LONG_INT});
    add_fortran_types();
  }

  const std::vector<Content>& contents() const { return contents_; }

 private:
  /// An Open MPI that was built without Fortran lacks them.
  void add_fortran_types() {
#if OMPI_HAVE_FORTRAN_INTEGER4
    operations_ = {max, min, sum, prod, band, bor, bxor};
    add<Integer<std::int8_t>>({MPI_INTEGER1});
    add<Integer<std::int16_t>>({MPI_INTEGER2});
    add<Integer<std::int32_t>>({MPI_INTEGER, MPI_INTEGER4});
    add<Integer<std::int64_t>>({MPI_INTEGER8});

    operations_ = {max, min, sum, prod};
    add<Real<float>>({MPI_REAL, MPI_REAL4});
    add<Real<double>>({MPI_DOUBLE_PRECISION, MPI_REAL8});

    operations_ = {sum, prod};
    add<Complex<float>>({MPI_COMPLEX, MPI_COMPLEX8});
    add<Complex<double>>({MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});

    operations_ = {land, lor, lxor};
    add<Logical<std::int32_t>>({MPI_LOGICAL});

    operations_ = {maxloc, minloc};
    add<Located<int, int>>({MPI_2INTEGER});
    add<Located<float, float>>({MPI_2REAL});
    add<Located<double, double>>({MPI_2DOUBLE_PRECISION});
#endif
  }

  template <class Kind>
  void add(std::initializer_list<MPI_Datatype> types) {
    for (MPI_Datatype type : types) add_operations(content_of<Kind>(type));
  }

  void add_operations(const Content& content) {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Type_get_name(content.type, name.data(), &length);
    for (const Operation operation : operations_) {
      contents_.push_back(with_operation(content, operation, name.data()));
    }
  }

  std::vector<Operation> operations_;
  std::vector<Content> contents_;
};

Content triples_with(Operation operation) {
  return with_operation(content_of<Triple>(MPI_UINT32_T, 3), operation, "triple");
}

}  // namespace

const Content& triples(Operation operation) {
  static const std::array all{triples_with(sum), triples_with(user_sum), triples_with(matrix_product)};
  return operation == sum ? all[0] : all[operation == user_sum ? 1 : 2];
}

const Content& byte_runs() {
  static const Content content = with_operation(content_of<ByteRun>(MPI_BYTE, 32), bxor, "byte_run");
  return content;
}

const std::vector<Content>& predefined_contents() {
  static const Table table;
  return table.contents();
}

const Content& predefined(const std::string& name) {
  for (const Content& content : predefined_contents()) {
    if (content.name == name) return content;
  }
  throw std::invalid_argument("no such operation and type: " + name);
}

MPI_Op predefined_handle(Operation operation) {
  const std::array<MPI_Op, 12> handles{MPI_MAX,  MPI_MIN,  MPI_SUM, MPI_PROD, MPI_LAND,   MPI_LOR,
                                       MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
  return handles.at(static_cast<std::size_t>(operation));
}

}  // namespace tutti::test
