// Neighbourhood collectives, on topologies whose right answers follow from the standard's words alone.
#include <format>
#include <numeric>

#include "tests/mpi/modes.hpp"
#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

/// One rank's edges.
struct Edges {
  struct Source {
    int rank;
    int block;  ///< its number at that rank
  };
  std::vector<Source> sources;
  int destinations = 0;
};

/// One call. Elements are ints, which in the w form lie two apart.
class EdgeCall {
 public:
  EdgeCall(Collective collective, const Edges& edges, int rank, int elements, int salt)
      : collective_(collective), elements_(elements), salt_(salt) {
    const int sent_blocks = sends_one_block(collective) ? 1 : edges.destinations;
    for (int block = 0; block < sent_blocks; ++block) add(sent_, {rank, block});
    for (const Edges::Source& source : edges.sources) add(expected_, source);
    received_.assign(expected_.values.size(), untouched);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spread_);
    MPI_Type_commit(&spread_);
    types_.assign(std::max<std::size_t>(edges.destinations, edges.sources.size()) + 1, spread_);
  }
  ~EdgeCall() { MPI_Type_free(&spread_); }
  EdgeCall(const EdgeCall&) = delete;
  EdgeCall& operator=(const EdgeCall&) = delete;

  void issue(Mode mode, MPI_Comm comm) {
    const auto call = [&](auto... functions_and_arguments) {
      issue_in_mode(mode, comm, &request, functions_and_arguments...);
    };
    const int* const in = sent_.values.data();
    int* const out = received_.data();
    const int* const counts = expected_.counts.data();
    const int* const starts = expected_.starts.data();
    switch (collective_) {
      using enum Collective;
      case neighbor_allgather:
        return call(MODES_OF(Neighbor_allgather, neighbor_allgather), in, elements_, MPI_INT, out, elements_,
                    MPI_INT);
      case neighbor_allgatherv:
        return call(MODES_OF(Neighbor_allgatherv, neighbor_allgatherv), in, sent_.counts[0], MPI_INT, out,
                    counts, starts, MPI_INT);
      case neighbor_alltoall:
        return call(MODES_OF(Neighbor_alltoall, neighbor_alltoall), in, elements_, MPI_INT, out, elements_,
                    MPI_INT);
      case neighbor_alltoallv:
        return call(MODES_OF(Neighbor_alltoallv, neighbor_alltoallv), in, sent_.counts.data(),
                    sent_.starts.data(), MPI_INT, out, counts, starts, MPI_INT);
      default:
        return call(MODES_OF(Neighbor_alltoallw, neighbor_alltoallw), in, sent_.counts.data(),
                    sent_.byte_starts.data(), types_.data(), out, counts, expected_.byte_starts.data(),
                    types_.data());
    }
  }
  bool finish() {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    return received_ == expected_.values;
  }
  bool run(Mode mode, MPI_Comm comm) {
    issue(mode, comm);
    if (mode == Mode::persistent) MPI_Start(&request);
    return finish();
  }

  MPI_Request request = MPI_REQUEST_NULL;

 private:
  static constexpr int untouched = -1;

  struct Side {
    // The bindings refuse null pointers, even for no blocks.
    Side() { values.reserve(1), counts.reserve(1), starts.reserve(1), byte_starts.reserve(1); }
    std::vector<int> values;
    std::vector<int> counts;
    std::vector<int> starts;
    std::vector<MPI_Aint> byte_starts;
  };

  void add(Side& side, Edges::Source from) const {
    const std::uint64_t name = mix(salt_, from.rank, sends_one_block(collective_) ? 0 : from.block);
    const int count = is_irregular(collective_) ? static_cast<int>(name % 3) * elements_ : elements_;
    // In the v forms, a receiver may name more room than is sent.
    const bool may_spare = &side == &expected_ && is_irregular(collective_) && !options().exact_room;
    const int room = count + (may_spare ? salt_ % 2 : 0);
    side.counts.push_back(room);
    side.starts.push_back(static_cast<int>(side.values.size()));
    side.byte_starts.push_back(static_cast<MPI_Aint>(side.values.size() * sizeof(int)));
    for (int i = 0; i < room; ++i) {
      side.values.push_back(from.rank == MPI_PROC_NULL || i >= count ? untouched
                                                                     : static_cast<int>(name >> 40) + i);
      if (collective_ == Collective::neighbor_alltoallw) side.values.push_back(untouched);
    }
  }

  Collective collective_;
  int elements_;
  int salt_;
  Side sent_;
  Side expected_;
  std::vector<int> received_;
  MPI_Datatype spread_ = MPI_DATATYPE_NULL;
  std::vector<MPI_Datatype> types_;
};

void expect_all_calls_right(MPI_Comm topology, const Edges& edges, Random& random, const std::string& name) {
  const Communicator comm =
      duplicate(topology, random.pick(std::array{"", "* -> linear", "* -> shm segment=1001 single_copy=9K"}));
  for (const Collective collective : std::span(all_collectives).subspan(global_collectives.size())) {
    for (const Mode mode : all_modes) {
      const int elements = random.pick(std::array{1, 7, 992, 5000, 40'000});
      const std::string what =
          std::format("{} {} of {} ints on {}", name_of(mode), name_of(collective), elements, name);
      announce(what);
      EXPECT_TRUE(EdgeCall(collective, edges, rank_in(comm), elements, random.below(100)).run(mode, comm))
          << what;
    }
  }
}

TEST(Neighbours, OnCartesianGrids) {
  Random random(1);
  // The last dimensions have one or two ranks, which are then on both sides.
  for (const int dimensions : {1, 2, 4}) {
    for (const int periodic : {0b0000, 0b1111, 0b0110}) {
      std::vector<int> sizes(dimensions);
      MPI_Dims_create(size_of(world()), dimensions, sizes.data());
      const std::array periods{periodic & 1, periodic >> 1 & 1, periodic >> 2 & 1, periodic >> 3};
      MPI_Comm made = MPI_COMM_NULL;
      MPI_Cart_create(world(), dimensions, sizes.data(), periods.data(), 0, &made);
      const Communicator grid(made);
      Edges edges{{}, 2 * dimensions};
      for (int dimension = 0; dimension < dimensions; ++dimension) {
        int left = 0;
        int right = 0;
        MPI_Cart_shift(grid, dimension, 1, &left, &right);
        edges.sources.insert(edges.sources.end(), {{left, 2 * dimension + 1}, {right, 2 * dimension}});
      }
      expect_all_calls_right(grid, edges, random,
                             std::format("{} dimensions, periods {:b}", dimensions, periodic));
    }
  }
}

/// By rank, its destinations, with repeated edges and edges to itself.
using Lists = std::vector<std::vector<int>>;

Lists random_lists(Random& random, bool is_symmetric) {
  Lists lists(size_of(world()));
  for (int edge = random.below(4 * lists.size()); edge > 0; --edge) {
    const int from = random.below(lists.size());
    const int to = random.below(lists.size());
    lists[from].push_back(to);
    if (is_symmetric && from != to) lists[to].push_back(from);
  }
  return lists;
}

/// A rank's k-th edge from a source is that source's k-th edge to it.
Edges edges_of(const Lists& lists, const std::vector<int>& sources, int rank) {
  Edges edges{{}, static_cast<int>(lists[rank].size())};
  std::vector<int> searched(lists.size());
  for (const int source : sources) {
    while (lists[source][searched[source]] != rank) ++searched[source];
    edges.sources.push_back({source, searched[source]++});
  }
  return edges;
}

std::pair<MPI_Comm, Edges> distributed_graph(const Lists& lists) {
  const int rank = rank_in(world());
  std::vector<int> sources;
  for (int source = static_cast<int>(lists.size()); source-- > 0;)
    sources.insert(sources.end(), std::ranges::count(lists[source], rank), source);
  const std::vector<int> weights(sources.size() + lists[rank].size() + 1, 1);
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(world(), static_cast<int>(sources.size()), sources.data(), weights.data(),
                                 static_cast<int>(lists[rank].size()), lists[rank].data(), weights.data(),
                                 MPI_INFO_NULL, 0, &made);
  return {made, edges_of(lists, sources, rank)};
}

TEST(Neighbours, OnGraphs) {
  Random random(2);
  for (int round = 0; round < 3; ++round) {
    const Lists lists = random_lists(random, true);
    std::vector<int> ends;
    std::vector<int> all;
    for (const std::vector<int>& list : lists) {
      all.append_range(list);
      ends.push_back(static_cast<int>(all.size()));
    }
    all.push_back(0);
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Graph_create(world(), size_of(world()), ends.data(), all.data(), 0, &made);
    const Communicator graph(made);
    expect_all_calls_right(graph, edges_of(lists, lists[rank_in(graph)], rank_in(graph)), random, "a graph");
  }
}

TEST(Neighbours, OnDistributedGraphs) {
  Random random(3);
  for (int round = 0; round < 4; ++round) {
    const auto [made, edges] = distributed_graph(random_lists(random, false));
    expect_all_calls_right(Communicator(made), edges, random, "a distributed graph");
  }
}

/// The first two ranks are each other's neighbours, and the rest have none.
Lists one_pair() {
  Lists lists(size_of(world()));
  for (int rank = 0; rank < 2 && lists.size() > 1; ++rank) lists[rank] = {1 - rank};
  return lists;
}

TEST(Neighbours, ARankWithoutAnyMaySkipTheCall) {
  const auto [made, edges] = distributed_graph(one_pair());
  const Communicator graph(made);
  for (const Mode mode : all_modes) {
    announce(std::format("a skipped {} call", name_of(mode)));
    if (edges.destinations != 0) {
      EXPECT_TRUE(EdgeCall(Collective::neighbor_alltoallv, edges, rank_in(graph), 9, 0).run(mode, graph));
    }
    run_case({.collective = Collective::allreduce, .mode = mode}, graph);
  }
}

TEST(Neighbours, PersistentRequestsStartInAnyOrder) {
  const auto [made, edges] = distributed_graph(one_pair());
  const Communicator graph(made);
  const int rank = rank_in(graph);
  std::array calls{EdgeCall(Collective::neighbor_alltoall, edges, rank, 30'000, 1),
                   EdgeCall(Collective::neighbor_alltoall, edges, rank, 30'000, 2)};
  for (EdgeCall& call : calls) call.issue(Mode::persistent, graph);
  for (const int turn : {0, 1}) MPI_Start(&calls[(rank + turn) % 2].request);
  for (EdgeCall& call : calls) EXPECT_TRUE(call.finish());
}

}  // namespace
}  // namespace tutti::test
