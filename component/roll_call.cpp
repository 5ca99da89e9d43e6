// The ranks form a binary tree. Each reads the cards of its parent and its two children, and talks only to
// those that are like itself, so nobody waits for a process that will not answer. Node ids go up the tree,
// and the table of all comes down. If the tree is broken anywhere, every rank's table keeps a gap.
#include "component/roll_call.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "component/greetings.hpp"

namespace tutti::component {
namespace {

constexpr std::uint64_t gap = std::numeric_limits<std::uint64_t>::max();

/// A run of ranks, with the first as its root. Most edges then stay within a node.
struct Subtree {
  std::uint32_t root;
  std::uint32_t size;

  std::array<Subtree, 2> children() const {
    return {{{root + 1, size / 2}, {root + 1 + size / 2, (size - 1) / 2}}};
  }
};

bool are_alike(const Card& left, const Card& right) {
  return left.answers_roll_call && right.answers_roll_call && left.fingerprint == right.fingerprint &&
         left.cpu == right.cpu;
}

}  // namespace

std::optional<NodeIds> call_roll(const tutti_host_process& process, CardReader& cards) {
  if (!cards.own().answers_roll_call) return std::nullopt;
  const auto answers = [&](std::uint32_t rank) {
    const std::optional<Card> card = cards.read(rank);
    return card && are_alike(*card, cards.own());
  };

  Subtree own{0, process.job_size};
  std::optional<std::uint32_t> parent;
  while (own.root != process.rank) {
    parent = own.root;
    const auto [left, right] = own.children();
    own = process.rank < right.root ? left : right;
  }
  std::vector<Subtree> children;
  for (const Subtree& child : own.children()) {
    if (child.size > 0 && answers(child.root)) children.push_back(child);
  }

  NodeIds ids(process.job_size, gap);
  ids[process.rank] = process.node_id;
  const auto table = std::as_writable_bytes(std::span(ids));
  const auto part_of = [&](const Subtree& tree) {
    return std::as_writable_bytes(std::span(ids).subspan(tree.root, tree.size));
  };
  const bool parent_answers = parent && answers(*parent);
  Greetings greetings(MPI_COMM_WORLD);
  for (const Subtree& child : children) greetings.receive(part_of(child), static_cast<int>(child.root));
  greetings.wait();
  if (parent_answers) {
    greetings.send(part_of(own), static_cast<int>(*parent));
    greetings.wait();
    greetings.receive(table, static_cast<int>(*parent));
    greetings.wait();
  }
  for (const Subtree& child : children) greetings.send(table, static_cast<int>(child.root));
  greetings.wait();
  if (std::ranges::contains(ids, gap)) return std::nullopt;
  return ids;
}

}  // namespace tutti::component
