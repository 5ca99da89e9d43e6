// The catalogue's contents.
#include <array>

#include "coll_base/algorithms/algorithms.hpp"
#include "coll_base/catalogue.hpp"
#include "coll_han/han.hpp"
#include "coll_han/shm.hpp"

namespace tutti {
namespace {

using namespace algorithms;
using Entries = std::vector<Algorithm>;
using Specs = std::vector<ParameterSpec>;

constexpr Bytes kib = 1024;
constexpr Bytes largest_size = Bytes{1} << 40;
constexpr std::uint64_t largest_count = 1 << 20;
constexpr EnumSet<Need> commutative{Need::commutative};
constexpr EnumSet<Need> two_ranks{Need::two_ranks};
constexpr EnumSet<Level> whole_only{Level::whole};

ParameterSpec segment(Bytes preset, std::string_view meaning = "bytes in a segment; 0 is one piece") {
  return {Parameter::segment, preset, 0, largest_size, meaning};
}
ParameterSpec window(std::uint64_t preset = max_window) {
  return {Parameter::window, preset, 1, max_window, "segments in flight"};
}
ParameterSpec radix(std::uint64_t preset) {
  return {Parameter::radix, preset, 2, largest_count, "ranks that meet in one round"};
}
ParameterSpec requests(std::uint64_t preset) {
  return {Parameter::requests, preset, 0, largest_count, "messages in flight; 0 is no limit"};
}
constexpr ParameterSpec fanout{Parameter::fanout, 4, 1, 32, "number of chains"};
constexpr ParameterSpec single_copy{
    Parameter::single_copy, 0, 0, largest_size,
    "pieces of this size or more are read from the other process in one copy; 0 is never"};

Specs segmented(Specs others = {}) {
  others.insert(others.end(), {segment(0), window()});
  return others;
}

/// Leaves out the ids of a collective that shares its algorithms with another.
StockName only_if(bool has, StockName name) { return has ? name : StockName{}; }

Entries allgather_entries(bool is_regular) {
  const Specs cut = segmented();
  return {{.name = is_regular ? "linear" : "default",
           .build = is_regular ? with<allgather_through_root, star> : with<allgather_through_root, knomial>,
           .summary = "gather to rank 0, then broadcast",
           .cost = "2 stages; rank 0 moves up to p^2 b",
           .tuned = {1, is_regular ? "linear" : "default"},
           .aliases = {"basic_linear"}},
          {.name = "bruck",
           .build = allgather_bruck,
           .summary = "fetch ever longer runs of blocks from the ranks ahead",
           .cost = "log_k p rounds, (p-1) b",
           .parameters = {radix(2)},
           .tuned = {2, "bruck"},
           .aliases = {"bruck_k_fanout"}},
          {.name = "recursive_doubling",
           .build = allgather_doubling,
           .summary = "swap with partners at doubling distances; bruck unless p is a power of two",
           .cost = "log2 p rounds, (p-1) b",
           .tuned = only_if(is_regular, {3, "recursive_doubling"}),
           .libnbc = only_if(is_regular, {2, "recursive_doubling"})},
          {.name = "ring",
           .build = allgather_ring,
           .summary = "pass blocks round a ring",
           .cost = "p-1 rounds, (p-1) b",
           .parameters = cut,
           .tuned = {is_regular ? 4 : 3, "ring"}},
          {.name = "neighbor",
           .build = allgather_neighbor,
           .summary = "swap pairs of blocks left and right in turn; ring for odd p",
           .cost = "p/2 rounds, (p-1) b",
           .tuned = {is_regular ? 5 : 4, "neighbor"}},
          {.name = "two_proc",
           .build = allgather_direct,
           .summary = "one swap",
           .cost = "1 round, b",
           .needs = two_ranks,
           .tuned = {is_regular ? 6 : 5, "two_proc"}},
          {.name = "sparbit",
           .build = allgather_sparbit,
           .summary = "halve the distance, so that most data goes to near ranks",
           .cost = "log2 p rounds, (p-1) b",
           .tuned = {is_regular ? 7 : 6, "sparbit"}},
          {.name = "direct_messaging",
           .build = allgather_direct,
           .summary = "send the block to every rank",
           .cost = "1 round of p-1 messages",
           .parameters = cut,
           .tuned = only_if(is_regular, {8, "direct_messaging"}),
           .libnbc = only_if(is_regular, {1, "linear"}),
           .aliases = {"direct"}},
          {.name = "circulant",
           .build = allgather_circulant,
           .summary = "like bruck, with distances that halve p rounding up",
           .cost = "log2 p rounds, (p-1) b"}};
}

Entries allreduce_entries() {
  const Specs shares{segment(0, "bytes in one message; 0 is one piece"), window()};
  const auto ring = with<allreduce_by_blocks, reduce_scatter_ring, allgather_ring>;
  return {{.name = "basic_linear",
           .build = with<allreduce_through_root, star>,
           .summary = "reduce at rank 0, which sends to all",
           .cost = "2 rounds of p-1 messages at rank 0",
           .tuned = {1, "basic_linear"},
           .aliases = {"linear"}},
          {.name = "nonoverlapping",
           .build = with<allreduce_through_root, knomial>,
           .summary = "up and down a k-nomial tree",
           .cost = "2 log_k p rounds of n",
           .parameters = segmented({radix(2)}),
           .tuned = {2, "nonoverlapping"},
           .libnbc = {2, "binomial"},
           .aliases = {"binomial", "knomial"}},
          {.name = "recursive_doubling",
           .build = allreduce_exchange,
           .summary = "swap vectors with partners at doubling distances",
           .cost = "log2 p rounds of n; 2 more off powers of two",
           .tuned = {3, "recursive_doubling"},
           .libnbc = {4, "recursive_doubling"}},
          {.name = "ring",
           .build = ring,
           .summary = "reduce-scatter and allgather round a ring",
           .cost = "2(p-1) rounds, 2n",
           .parameters = shares,
           .needs = commutative,
           .tuned = {4, "ring"},
           .libnbc = {1, "ring"},
           .scope = SegmentScope::times_ranks},
          {.name = "segmented_ring",
           .build = ring,
           .summary = "ring, in segments",
           .cost = "2(p-1) m rounds, overlapped; 2n",
           .parameters = {segment(1024 * kib, shares[0].meaning), window()},
           .needs = commutative,
           .tuned = {5, "segmented_ring"},
           .scope = SegmentScope::times_ranks},
          {.name = "rabenseifner",
           .build = allreduce_rabenseifner,
           .summary = "recursive halving, then recursive doubling",
           .cost = "2 log2 p rounds, 2n; 2n more off powers of two",
           .parameters = segmented(),
           .needs = commutative,
           .tuned = {6, "rabenseifner"},
           .libnbc = {3, "rabenseifner"}},
          {.name = "allgather_reduce",
           .build = allreduce_everyone,
           .summary = "every rank gets and reduces all vectors",
           .cost = "1 round, (p-1) n",
           .tuned = {7, "allgather_reduce"}},
          {.name = "recursive_exchange",
           .build = allreduce_exchange,
           .summary = "swap vectors in groups of k",
           .cost = "log_k p rounds of (k-1) n",
           .parameters = {radix(4)}},
          {.name = "circulant",
           .build = with<allreduce_by_blocks, reduce_scatter_circulant, allgather_circulant>,
           .summary = "reduce-scatter and allgather without folding, for any p",
           .cost = "2 log2 p rounds, 2n",
           .parameters = segmented(),
           .needs = commutative},
          {.name = "pairwise",
           .build = with<allreduce_by_blocks, reduce_scatter_pairwise, allgather_direct>,
           .summary = "send each share straight to its rank, and the results straight back",
           .cost = "2 rounds of p-1 messages, 2n",
           .parameters = shares,
           .needs = commutative,
           .scope = SegmentScope::times_ranks}};
}

Entries alltoall_entries(Collective collective) {
  const bool is_regular = collective == Collective::alltoall;
  const bool in_tuned = collective != Collective::alltoallw;
  const std::string_view linear = is_regular ? "linear" : "basic_linear";
  Entries entries{{.name = linear,
                   .build = alltoall_direct,
                   .summary = "start all messages at once",
                   .cost = "1 round of p-1 messages",
                   .parameters = is_regular ? segmented() : Specs{},
                   .tuned = only_if(in_tuned, {1, linear}),
                   .libnbc = {1, "linear"},
                   .aliases = {is_regular ? "basic_linear" : "linear"}},
                  {.name = "pairwise",
                   .build = alltoall_pairwise,
                   .summary = "one pair of messages at a time",
                   .cost = "p-1 rounds of b",
                   .tuned = only_if(in_tuned, {2, "pairwise"}),
                   .libnbc = {2, "pairwise"}},
                  {.name = "linear_sync",
                   .build = alltoall_direct,
                   .summary = "a sliding window of messages",
                   .cost = "(p-1)/requests rounds",
                   .parameters = {requests(8)},
                   .tuned = only_if(is_regular, {4, "linear_sync"})}};
  if (!is_regular) return entries;
  entries.push_back({.name = "modified_bruck",
                     .build = alltoall_bruck,
                     .summary = "forward blocks digit by digit of their distance",
                     .cost = "log_k p rounds of about p b (k-1)/k",
                     .parameters = {radix(2)},
                     .tuned = {3, "modified_bruck"},
                     .libnbc = {3, "binomial"},
                     .aliases = {"bruck", "binomial"},
                     .levels = whole_only});
  entries.push_back({.name = "two_proc",
                     .build = alltoall_direct,
                     .summary = "one swap",
                     .cost = "1 round, b",
                     .needs = two_ranks,
                     .tuned = {5, "two_proc"}});
  return entries;
}

Entries barrier_entries() {
  return {{.name = "linear",
           .build = on_tree<barrier_along, star>,
           .summary = "all report to rank 0, which answers",
           .cost = "2 rounds of p-1 messages at rank 0",
           .tuned = {1, "linear"},
           .aliases = {"basic_linear"}},
          {.name = "double_ring",
           .build = barrier_double_ring,
           .summary = "a token goes round twice",
           .cost = "2p rounds",
           .tuned = {2, "double_ring"}},
          {.name = "recursive_doubling",
           .build = barrier_exchange,
           .summary = "meet partners at doubling distances",
           .cost = "log2 p rounds; 2 more off powers of two",
           .tuned = {3, "recursive_doubling"}},
          {.name = "bruck",
           .build = barrier_dissemination,
           .summary = "signal the ranks ahead at growing distances",
           .cost = "log_k p rounds",
           .parameters = {radix(2)},
           .tuned = {4, "bruck"},
           .aliases = {"dissemination"}},
          {.name = "two_proc",
           .build = barrier_dissemination,
           .summary = "one swap",
           .cost = "1 round",
           .needs = two_ranks,
           .tuned = {5, "two_proc"}},
          {.name = "tree",
           .build = on_tree<barrier_along, knomial>,
           .summary = "up and down a k-nomial tree",
           .cost = "2 log_k p rounds",
           .parameters = {radix(2)},
           .tuned = {6, "tree"}},
          {.name = "recursive_exchange",
           .build = barrier_exchange,
           .summary = "meet in groups of k",
           .cost = "log_k p rounds",
           .parameters = {radix(4)}}};
}

Entries bcast_entries() {
  return {{.name = "basic_linear",
           .build = on_tree<bcast_down, star>,
           .summary = "the root sends to every rank",
           .cost = "1 round, (p-1) n",
           .tuned = {1, "basic_linear"},
           .libnbc = {1, "linear"},
           .aliases = {"linear"}},
          {.name = "chain",
           .build = on_tree<bcast_down, chains>,
           .summary = "several chains hang from the root",
           .cost = "p/fanout + m-1 rounds, fanout n",
           .parameters = segmented({fanout}),
           .tuned = {2, "chain"}},
          {.name = "pipeline",
           .build = on_tree<bcast_down, chains>,
           .summary = "one chain",
           .cost = "p + m-2 rounds, n",
           .parameters = segmented(),
           .tuned = {3, "pipeline"},
           .libnbc = {3, "chain"}},
          {.name = "split_binary_tree",
           .build = bcast_split_binary,
           .summary = "each half goes down its own binary tree, then neighbours swap",
           .cost = "log2 p + m rounds, 1.5n",
           .parameters = segmented(),
           .tuned = {4, "split_binary_tree"}},
          {.name = "binary_tree",
           .build = on_tree<bcast_down, binary>,
           .summary = "down a binary tree",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = segmented(),
           .tuned = {5, "binary_tree"},
           .aliases = {"binary"}},
          {.name = "binomial",
           .build = on_tree<bcast_down, knomial>,
           .summary = "down a binomial tree",
           .cost = "log2 p rounds of n",
           .parameters = segmented(),
           .tuned = {6, "binomial"},
           .libnbc = {2, "binomial"}},
          {.name = "knomial",
           .build = on_tree<bcast_down, knomial>,
           .summary = "down a k-nomial tree",
           .cost = "log_k p rounds of (k-1) n",
           .parameters = segmented({radix(4)}),
           .tuned = {7, "knomial"},
           .libnbc = {4, "knomial"}},
          {.name = "scatter_allgather",
           .build = with<bcast_by_blocks, allgather_doubling>,
           .summary = "binomial scatter, then recursive doubling",
           .cost = "2 log2 p rounds, 2n",
           .tuned = {8, "scatter_allgather"}},
          {.name = "scatter_allgather_ring",
           .build = with<bcast_by_blocks, allgather_ring>,
           .summary = "binomial scatter, then a ring",
           .cost = "log2 p + p-1 rounds, 2n",
           .tuned = {9, "scatter_allgather_ring"}}};
}

Entries reduce_entries() {
  const Specs cut = segmented({requests(0)});
  return {{.name = "linear",
           .build = on_tree<reduce_up, star>,
           .summary = "every rank sends to the root",
           .cost = "1 round, (p-1) n",
           .parameters = segmented(),
           .tuned = {1, "linear"},
           .aliases = {"basic_linear"}},
          {.name = "chain",
           .build = on_tree<reduce_up, chains>,
           .summary = "several chains lead to the root",
           .cost = "p/fanout + m-1 rounds, fanout n",
           .parameters = segmented({fanout, requests(0)}),
           .needs = commutative,
           .tuned = {2, "chain"}},
          {.name = "pipeline",
           .build = on_tree<reduce_up, chains>,
           .summary = "one chain",
           .cost = "p + m-2 rounds, n",
           .parameters = cut,
           .needs = commutative,
           .tuned = {3, "pipeline"},
           .libnbc = {1, "chain"}},
          {.name = "binary",
           .build = on_tree<reduce_up, binary>,
           .summary = "up a binary tree",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = cut,
           .needs = commutative,
           .tuned = {4, "binary"},
           .aliases = {"binary_tree"}},
          {.name = "binomial",
           .build = on_tree<reduce_up, knomial>,
           .summary = "up a binomial tree",
           .cost = "log2 p rounds of n",
           .parameters = cut,
           .needs = commutative,
           .tuned = {5, "binomial"},
           .libnbc = {2, "binomial"}},
          {.name = "in_order_binary",
           .build = on_tree<reduce_up, ordered_binary>,
           .summary = "up a binary tree that keeps rank order",
           .cost = "log2 p + m-1 rounds, 2n",
           .parameters = cut,
           .tuned = {6, "in_order_binary"}},
          {.name = "rabenseifner",
           .build = reduce_rabenseifner,
           .summary = "recursive halving, then a binomial gather",
           .cost = "2 log2 p rounds, 2n",
           .needs = commutative,
           .tuned = {7, "rabenseifner"},
           .libnbc = {3, "rabenseifner"}},
          {.name = "knomial",
           .build = on_tree<reduce_up, knomial>,
           .summary = "up a k-nomial tree",
           .cost = "log_k p rounds of (k-1) n",
           .parameters = segmented({radix(4)}),
           .needs = commutative,
           .tuned = {8, "knomial"}}};
}

Entries reduce_scatter_entries(bool is_regular) {
  const std::string_view through_root = is_regular ? "basic_linear" : "non_overlapping";
  return {{.name = through_root,
           .build = with<reduce_scatter_through_root, knomial>,
           .summary = "reduce at rank 0, which scatters",
           .cost = "log2 p + 1 rounds of p b",
           .tuned = {1, through_root},
           .aliases = {"linear", "nonoverlapping"}},
          {.name = "recursive_doubling",
           .build = reduce_scatter_doubling,
           .summary = "swap what is still needed at doubling distances",
           .cost = "log2 p rounds of up to p b",
           .needs = commutative,
           .tuned = only_if(is_regular, {2, "recursive_doubling"})},
          {.name = "recursive_halving",
           .build = reduce_scatter_halving,
           .summary = "swap halves with ever nearer partners",
           .cost = "log2 p rounds, (p-1) b; p b more off powers of two",
           .needs = commutative,
           .tuned = {is_regular ? 3 : 2, "recursive_halving"}},
          {.name = "ring",
           .build = reduce_scatter_ring,
           .summary = "pass partial sums round a ring",
           .cost = "p-1 rounds, (p-1) b",
           .parameters = segmented(),
           .needs = commutative,
           .tuned = only_if(!is_regular, {3, "ring"})},
          {.name = "butterfly",
           .build = reduce_scatter_butterfly,
           .summary = "swap halves with ever farther partners, then swap results",
           .cost = "log2 p + 1 rounds, p b",
           .needs = commutative,
           .tuned = {4, "butterfly"}},
          {.name = "circulant",
           .build = reduce_scatter_circulant,
           .summary = "halving without folding, for any p",
           .cost = "log2 p rounds, (p-1) b",
           .needs = commutative},
          {.name = "pairwise",
           .build = reduce_scatter_pairwise,
           .summary = "send each block straight to its rank",
           .cost = "(p-1)/requests rounds, (p-1) b",
           .parameters = segmented({requests(8)}),
           .needs = commutative}};
}

Entries scan_entries() {
  return {{.name = "linear",
           .build = scan_chain,
           .summary = "from rank to rank",
           .cost = "p + m-2 rounds, n",
           .parameters = segmented(),
           .tuned = {1, "linear"},
           .libnbc = {1, "linear"}},
          {.name = "recursive_doubling",
           .build = scan_doubling,
           .summary = "prefixes double in length each round",
           .cost = "log2 p rounds of n",
           .parameters = segmented(),
           .tuned = {2, "recursive_doubling"},
           .libnbc = {2, "recursive_doubling"}}};
}

Entries gather_or_scatter_entries(bool gathers, bool is_regular) {
  const Build linear = gathers ? on_tree<gather_up, star> : on_tree<scatter_down, star>;
  const Build tree = gathers ? on_tree<gather_up, knomial> : on_tree<scatter_down, knomial>;
  Entries entries{{.name = "basic_linear",
                   .build = linear,
                   .summary = "the root talks to every rank",
                   .cost = "1 round, (p-1) b",
                   .tuned = only_if(is_regular, {1, "basic_linear"}),
                   .aliases = {"linear"}}};
  if (gathers) {
    entries.push_back({.name = "linear_sync",
                       .build = gather_on_request,
                       .summary = "the root asks one rank after the other",
                       .cost = "2(p-1) rounds, (p-1) b",
                       .parameters = {segment(
                           32 * kib, "bytes that the root waits for before it asks the next rank; 0 is all")},
                       .tuned = only_if(is_regular, {3, "linear_sync"}),
                       .scope = SegmentScope::left_to_algorithm});
  } else {
    entries.push_back({.name = "linear_nb",
                       .build = linear,
                       .summary = "the root sends, with a limit on messages in flight",
                       .cost = "(p-1)/requests rounds, (p-1) b",
                       .parameters = {requests(0)},
                       .tuned = only_if(is_regular, {3, "linear_nb"})});
  }
  if (!is_regular) return entries;
  entries.push_back({.name = "binomial",
                     .build = tree,
                     .summary = "along a binomial tree",
                     .cost = "log2 p rounds, (p-1) b",
                     .tuned = {2, "binomial"}});
  entries.push_back({.name = "knomial",
                     .build = tree,
                     .summary = "along a k-nomial tree",
                     .cost = "log_k p rounds, (p-1) b",
                     .parameters = {radix(4)}});
  return entries;
}

Entries flat_entries(Collective collective) {
  const bool is_regular = !is_irregular(collective);
  switch (collective) {
    using enum Collective;
    case allgather:
    case allgatherv: return allgather_entries(is_regular);
    case allreduce: return allreduce_entries();
    case alltoall:
    case alltoallv:
    case alltoallw: return alltoall_entries(collective);
    case barrier: return barrier_entries();
    case bcast: return bcast_entries();
    case exscan:
    case scan: return scan_entries();
    case gather:
    case gatherv: return gather_or_scatter_entries(true, is_regular);
    case reduce: return reduce_entries();
    case reduce_scatter:
    case reduce_scatter_block: return reduce_scatter_entries(is_regular);
    case scatter:
    case scatterv: return gather_or_scatter_entries(false, is_regular);
  }
  return {};
}

void add_shm_entries(Entries& entries, Collective collective) {
  using enum Collective;
  const auto add = [&](std::string_view name, Build build, std::string_view summary, std::string_view cost,
                       bool has_radix, bool has_many_pieces) {
    Specs specs;
    if (has_radix) specs.push_back(radix(8));
    if (collective != barrier) {
      specs.push_back(has_many_pieces
                          ? segment(256 * kib, "bytes in a segment of all blocks together; 0 is one piece")
                          : segment(64 * kib));
      if (has_common_size(collective)) specs.push_back(window(1));
      // The others write where their own piece lies, in the same phase.
      if (!EnumSet{allreduce, scan, exscan}.contains(collective) || name == "shm_split")
        specs.push_back(single_copy);
    }
    entries.push_back({.name = name,
                       .build = build,
                       .summary = summary,
                       .cost = cost,
                       .parameters = specs,
                       .needs = {Need::one_node},
                       .scope = has_many_pieces ? SegmentScope::over_ranks : SegmentScope::as_given,
                       .levels = whole_only});
  };
  if (is_vector(collective) || collective == barrier) {
    add("shm", han::shm, "shared memory: flat up to radix ranks, else a tree over caches and NUMA nodes",
        "1 to log_k p phases a segment", true, false);
  } else {
    add("shm", han::shm, "shared memory: every rank reads its blocks from their writers", "1 phase a segment",
        false, !EnumSet{allgather, allgatherv, gather, gatherv}.contains(collective));
  }
  if (collective == allreduce || collective == reduce) {
    add("shm_split", han::shm_split, "shared memory: each rank reduces a share of the vector",
        "2 phases a segment, n reduced per rank", false, false);
  }
  if (collective == scan || collective == exscan) {
    add("shm_chain", han::shm_chain, "shared memory: from rank to rank", "p + m-2 hops, n reduced per rank",
        false, false);
  }
  if (EnumSet{allgather, allgatherv, gather, scatter, reduce_scatter, reduce_scatter_block}.contains(
          collective)) {
    add("shm_tree", han::shm_tree, "shared memory: along a tree over caches and NUMA nodes",
        "log_k p hops each way", true, true);
  }
}

void add_han_entries(Entries& entries, Collective collective) {
  using enum Collective;
  const bool is_scan = collective == scan || collective == exscan;
  Algorithm han{.name = "han",
                .build = han::han,
                .summary = "on each node, between the nodes' leaders, and on each node again",
                .cost = "2 on-node stages and the level=inter algorithm on N ranks",
                .needs = {Need::several_nodes},
                .levels = whole_only};
  if (is_reduction(collective))
    han.needs.insert(is_scan ? Need::consecutive : Need::commutative_or_consecutive);
  if (!is_scan && !EnumSet{barrier, gather, gatherv, scatter, scatterv}.contains(collective)) {
    han.parameters.push_back({Parameter::lanes, 1, 0, largest_count,
                              "leaders on each node, at most the smallest node's ranks; 0 is that many"});
  }
  if (is_alltoall(collective) || !has_common_size(collective)) {
    han.parameters.push_back({Parameter::aggregate, 4 * kib, 0, 1024 * kib,
                              "blocks up to this size travel in one message per pair of nodes"});
  } else if (collective != barrier) {
    han.parameters.push_back(
        is_vector(collective)
            ? segment(256 * kib)
            : segment(256 * kib, "bytes in a segment of one node's blocks together; 0 is one piece"));
    han.parameters.push_back(window());
    if (!is_vector(collective)) han.scope = SegmentScope::over_node;
  }
  entries.push_back(han);

  const auto add_stage = [&](std::string_view name, std::string_view summary, Specs specs) {
    entries.push_back({.name = name,
                       .summary = summary,
                       .cost = "one hop per level of the tree",
                       .parameters = std::move(specs),
                       .levels = {Level::intra}});
  };
  Specs shm{radix(8)};
  if (collective != barrier)
    shm.push_back(segment(256 * kib, "bytes that a rank publishes at a time; 0 is no limit"));
  if (collective != barrier && !is_reduction(collective)) shm.push_back(single_copy);
  add_stage("shm", "shared memory: flat up to radix ranks, else a tree over caches and NUMA nodes", shm);
  add_stage("linear", "messages, straight to and from the leaders", {});
  add_stage("binomial", "messages, along a binomial tree", {});
  add_stage("knomial", "messages, along a k-nomial tree", {radix(4)});
}

Entries entries_of(Collective collective) {
  Entries entries = flat_entries(collective);
  add_shm_entries(entries, collective);
  add_han_entries(entries, collective);
  entries.push_back({.name = "stock",
                     .summary = "hand the call to the component underneath, faults and all",
                     .levels = whole_only});
  for (Algorithm& entry : entries) entry.collective = collective;
  return entries;
}

}  // namespace

std::span<const Algorithm> algorithms_of(Collective collective) {
  static const auto catalogue = [] {
    std::array<Entries, all_collectives.size()> all;
    for (const Collective each : all_collectives) all[index_of(each)] = entries_of(each);
    return all;
  }();
  return catalogue[index_of(collective)];
}

}  // namespace tutti
