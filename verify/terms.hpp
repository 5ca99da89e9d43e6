// Symbolic data: whose contributions a byte holds, and in which order they were combined.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "coll_base/region.hpp"

namespace tutti::verify {

/// A plan has done something wrong.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A rank's own data has that rank's number. Larger numbers name reductions: equal ones, equal expressions.
using Term = std::int32_t;
inline constexpr Term undefined = -1;
/// The head of a bundle, which can only be moved.
inline constexpr Term labels = -2;

/// `size` bytes of a term, which the contributors held at `origin` in their buffers.
struct Stretch {
  Bytes size;
  Term term;
  Offset origin;

  bool operator==(const Stretch&) const = default;
};

/// Neighbours that continue each other are merged, so equal contents compare equal.
using Data = std::vector<Stretch>;
void append(Data& data, const Stretch& stretch);

class Terms {
 public:
  explicit Terms(int ranks);

  /// left (op) right, on whole elements of `unit` bytes.
  Data reduce(const Data& left, const Data& right, Bytes unit);
  /// Whether the term holds each of the ranks `first` to `last` once, and nothing else.
  bool holds_exactly(Term term, int first, int last, bool in_rank_order);
  std::string describe(Term term) const;
  /// The fixed tree of algorithms/ordered.cpp.
  Term tree_over(std::span<const Term> leaves);
  Term combine(Term left, Term right);

 private:
  struct Expression {
    Term left;
    Term right;
    int lowest;
    int highest;
    int count;
    bool in_rank_order;
    bool known_distinct;
  };
  std::vector<int> contributors(Term term) const;

  int ranks_;
  std::vector<Expression> expressions_;
  std::unordered_map<std::uint64_t, Term> by_operands_;
};

}  // namespace tutti::verify
