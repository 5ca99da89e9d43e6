#include "verify/terms.hpp"

#include <algorithm>
#include <bit>
#include <format>

#include "coll_base/join.hpp"

namespace tutti::verify {

void append(Data& data, const Stretch& stretch) {
  if (stretch.size == 0) return;
  if (!data.empty()) {
    Stretch& last = data.back();
    if (last.term == stretch.term && last.origin + static_cast<Offset>(last.size) == stretch.origin) {
      last.size += stretch.size;
      return;
    }
  }
  data.push_back(stretch);
}

Terms::Terms(int ranks) : ranks_(ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    expressions_.push_back({undefined, undefined, rank, rank, 1, true, true});
  }
}

Data Terms::reduce(const Data& left, const Data& right, Bytes unit) {
  Data result;
  Bytes left_used = 0;
  Bytes right_used = 0;
  for (auto a = left.begin(), b = right.begin(); a != left.end();) {
    const Bytes size = std::min(a->size - left_used, b->size - right_used);
    const Offset origin = a->origin + static_cast<Offset>(left_used);
    const Offset right_origin = b->origin + static_cast<Offset>(right_used);
    if (a->term < 0 || b->term < 0) throw Fault("reduces bytes that were never written");
    if (origin != right_origin) {
      throw Fault(std::format("reduces byte {} of the vector with byte {}", origin, right_origin));
    }
    if (size % unit != 0 || static_cast<Bytes>(origin) % unit != 0) throw Fault("reduces part of an element");
    append(result, {size, combine(a->term, b->term), origin});
    if ((left_used += size) == a->size) ++a, left_used = 0;
    if ((right_used += size) == b->size) ++b, right_used = 0;
  }
  return result;
}

Term Terms::combine(Term left, Term right) {
  const auto [entry, is_new] = by_operands_.try_emplace(
      static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint64_t>(right), expressions_.size());
  if (!is_new) return entry->second;
  const Expression a = expressions_[left];
  const Expression b = expressions_[right];
  if (a.count + b.count > ranks_) throw Fault("reduces a rank's contribution twice");
  const bool in_rank_order = a.in_rank_order && b.in_rank_order && a.highest < b.lowest;
  expressions_.push_back({left, right, std::min(a.lowest, b.lowest), std::max(a.highest, b.highest),
                          a.count + b.count, in_rank_order, in_rank_order});
  return entry->second;
}

Term Terms::tree_over(std::span<const Term> leaves) {
  if (leaves.size() == 1) return leaves[0];
  const std::size_t half = std::bit_ceil(leaves.size()) / 2;
  return combine(tree_over(leaves.first(half)), tree_over(leaves.subspan(half)));
}

bool Terms::holds_exactly(Term term, int first, int last, bool in_rank_order) {
  if (term < 0) return false;
  Expression& expression = expressions_[term];
  if (expression.lowest != first || expression.highest != last || expression.count != last - first + 1) {
    return false;
  }
  if (in_rank_order) return expression.in_rank_order;
  if (!expression.known_distinct) {
    std::vector<int> ranks = contributors(term);
    std::sort(ranks.begin(), ranks.end());
    expression.known_distinct = std::adjacent_find(ranks.begin(), ranks.end()) == ranks.end();
  }
  return expression.known_distinct;
}

std::vector<int> Terms::contributors(Term term) const {
  std::vector<int> ranks;
  for (std::vector<Term> pending{term}; !pending.empty();) {
    const Term next = pending.back();
    pending.pop_back();
    if (next < ranks_) {
      ranks.push_back(next);
    } else {
      pending.insert(pending.end(), {expressions_[next].right, expressions_[next].left});
    }
  }
  return ranks;
}

std::string Terms::describe(Term term) const {
  if (term < 0) return term == labels ? "a bundle's labels" : "nothing";
  return std::format("{} {}", term < ranks_ ? "rank" : "ranks", join(contributors(term), ","));
}

}  // namespace tutti::verify
