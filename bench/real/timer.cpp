// Preloaded into each rank by bench/programs: logs when the rank is inside a collective, and writes the log
// to rankN.log at MPI_Finalize. It sends no message, and expects one thread to call MPI.

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <format>
#include <fstream>
#include <ranges>
#include <span>
#include <spanstream>
#include <string>
#include <string_view>
#include <vector>

namespace {

// bench/programs reads Header, Mark, Call and Span as they lie in memory.
struct Header {
  std::int64_t has_tutti, marks, calls, spans;
};

// Made by MPI_Pcontrol and MPI_Finalize.
struct Mark {
  std::int64_t time, host_sent_bytes;
};

struct Call {
  std::array<char, 24> name;
  std::uint64_t partners;  // a bit for each rank of MPI_COMM_WORLD
  std::int64_t ranks, bytes;
};

// A stay inside MPI for one call: its start, and each wait or test of its request.
struct Span {
  std::int64_t call, begin, end;
};

struct Pending {
  MPI_Request request;
  std::int64_t call;
};

// The ranks that a call involves. `sources` is the length of its array of receive counts.
struct Scope {
  std::uint64_t partners;
  int ranks, sources;
};

struct Scopes {
  Scope all, neighbours;
};

// Deques grow without the pause of a copy.
std::deque<Mark> marks;
std::deque<Call> calls;
std::deque<Span> spans;
std::vector<Pending> pending;

// This is CLOCK_MONOTONIC, which all ranks of the machine share.
std::int64_t now() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

std::uint64_t world_bits(MPI_Comm comm, const std::vector<int>& ranks) {
  MPI_Group group, world;
  MPI_Comm_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  std::uint64_t bits = 0;
  for (int rank : ranks) {
    int world_rank;
    MPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
    if (world_rank >= 0) bits |= std::uint64_t{1} << world_rank;
  }
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return bits;
}

Scope neighbourhood_of(MPI_Comm comm, int size) {
  int topology, rank, sources = 0;
  MPI_Topo_test(comm, &topology);
  MPI_Comm_rank(comm, &rank);
  std::vector<int> ranks;
  if (topology == MPI_CART) {
    int dimensions;
    MPI_Cartdim_get(comm, &dimensions);
    ranks.resize(sources = 2 * dimensions);
    for (int at = 0; at < sources; at += 2) MPI_Cart_shift(comm, at / 2, 1, &ranks[at], &ranks[at + 1]);
  } else if (topology == MPI_GRAPH) {
    MPI_Graph_neighbors_count(comm, rank, &sources);
    ranks.resize(sources);
    MPI_Graph_neighbors(comm, rank, sources, ranks.data());
  } else if (topology == MPI_DIST_GRAPH) {
    int destinations, weighted;
    MPI_Dist_graph_neighbors_count(comm, &sources, &destinations, &weighted);
    ranks.resize(sources + destinations);
    std::vector<int> weights(ranks.size());
    MPI_Dist_graph_neighbors(comm, sources, ranks.data(), weights.data(), destinations,
                             ranks.data() + sources, weights.data() + sources);
  }
  return {world_bits(comm, ranks), size, sources};
}

const Scopes& scopes_of(MPI_Comm comm) {
  static const int key = [] {
    const auto destroy = [](MPI_Comm, int, void* scopes, void*) {
      delete static_cast<Scopes*>(scopes);
      return MPI_SUCCESS;
    };
    int created;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destroy, &created, nullptr);
    return created;
  }();
  Scopes* scopes;
  int found, size;
  MPI_Comm_get_attr(comm, key, &scopes, &found);
  if (found) return *scopes;
  MPI_Comm_size(comm, &size);
  const std::vector<int> members(std::from_range, std::views::iota(0, size));
  scopes = new Scopes{{world_bits(comm, members), size, size}, neighbourhood_of(comm, size)};
  MPI_Comm_set_attr(comm, key, scopes);
  return *scopes;
}

std::int64_t bytes_of(int count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0) MPI_Type_size_x(type, &size);
  return count * size;
}

std::int64_t largest(const Scope& scope, const int* counts, MPI_Datatype type) {
  return bytes_of(std::ranges::fold_left(std::span(counts, scope.sources), 0, std::ranges::max), type);
}

std::int64_t largest(const Scope& scope, const int* counts, const MPI_Datatype* types) {
  std::int64_t bytes = 0;
  for (int at = 0; at < scope.sources; ++at) bytes = std::max(bytes, bytes_of(counts[at], types[at]));
  return bytes;
}

int log_call(std::string_view name, MPI_Comm comm, const MPI_Request* request, auto start, auto bytes) {
  const std::int64_t begin = now();
  const int status = start();
  const std::int64_t end = now();
  if (status != MPI_SUCCESS) return status;
  const Scope& scope = name.contains("eighbor") ? scopes_of(comm).neighbours : scopes_of(comm).all;
  if (request != nullptr) pending.emplace_back(*request, std::ssize(calls));
  spans.emplace_back(std::ssize(calls), begin, end);
  calls.push_back({{}, scope.partners, scope.ranks, bytes(scope)});
  name.copy(calls.back().name.data(), name.size());
  return status;
}

// A wait or test of several requests counts once, for the newest collective among them.
int log_completion(int count, const MPI_Request* requests, auto complete) {
  static std::vector<std::pair<const MPI_Request*, std::int64_t>> awaited;
  awaited.clear();
  for (const auto& [request, call] : pending) {
    const MPI_Request* slot = std::find(requests, requests + count, request);
    if (slot != requests + count) awaited.emplace_back(slot, call);
  }
  if (awaited.empty()) return complete();
  const std::int64_t begin = now();
  const int status = complete();
  spans.emplace_back(awaited.back().second, begin, now());
  for (const auto& [slot, call] : awaited) {
    if (*slot == MPI_REQUEST_NULL) pending.erase(std::ranges::find(pending, call, &Pending::call));
  }
  return status;
}

// Unlike /sys, this file follows the network namespace of its reader.
std::int64_t host_sent_bytes() {
  std::ifstream table("/proc/net/dev");
  for (std::string line; std::getline(table, line);) {
    std::ispanstream row(line);
    std::string interface;
    std::array<std::int64_t, 9> counters{};
    row >> interface;
    for (std::int64_t& counter : counters) row >> counter;
    if (interface == "eth0:") return counters.back();
  }
  return 0;
}

bool has_tutti() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.contains("mca_coll_tutti.so")) return true;
  }
  return false;
}

void mark() { marks.emplace_back(now(), host_sent_bytes()); }

void write_log() {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::ofstream file(std::format("rank{}.log", rank), std::ios::binary);
  const auto write = [&](const auto& record) {
    file.write(reinterpret_cast<const char*>(&record), sizeof record);
  };
  write(Header{has_tutti(), std::ssize(marks), std::ssize(calls), std::ssize(spans)});
  std::ranges::for_each(marks, write);
  std::ranges::for_each(calls, write);
  std::ranges::for_each(spans, write);
}

}  // namespace

// Open MPI's Fortran bindings call PMPI_, so both names are taken, and the library's function is looked up.
#define INTERPOSE(NAME, PARAMETERS, ...)                                                                \
  extern "C" int PMPI_##NAME PARAMETERS {                                                               \
    static const auto real = reinterpret_cast<decltype(&PMPI_##NAME)>(dlsym(RTLD_NEXT, "PMPI_" #NAME)); \
    return __VA_ARGS__;                                                                                 \
  }                                                                                                     \
  extern "C" int MPI_##NAME PARAMETERS __attribute__((alias("PMPI_" #NAME)));

// Opens a list, with a comma after it unless it is empty.
#define LEADING(...) __VA_ARGS__ __VA_OPT__(, )

// BYTES is the vector, this rank's block, or the largest block that it receives.
#define COLLECTIVE(NAME, NONBLOCKING, PARAMETERS, ARGUMENTS, BYTES)                                 \
  INTERPOSE(NAME, (LEADING PARAMETERS MPI_Comm comm),                                               \
            log_call(                                                                               \
                #NAME, comm, nullptr, [&] { return real(LEADING ARGUMENTS comm); },                 \
                [&]([[maybe_unused]] const Scope& scope) { return BYTES; }))                        \
  INTERPOSE(NONBLOCKING, (LEADING PARAMETERS MPI_Comm comm, MPI_Request * request),                 \
            log_call(                                                                               \
                #NONBLOCKING, comm, request, [&] { return real(LEADING ARGUMENTS comm, request); }, \
                [&]([[maybe_unused]] const Scope& scope) { return BYTES; }))

#define REDUCTION(NAME, NONBLOCKING)                                                                  \
  COLLECTIVE(NAME, NONBLOCKING, (const void* in, void* out, int count, MPI_Datatype type, MPI_Op op), \
             (in, out, count, type, op), bytes_of(count, type))

// The sides of a call: equal blocks, blocks with a count each, and blocks with a count and a type each.
#define SEND const void *in, int in_count, MPI_Datatype in_type
#define SEND_V const void *in, const int *in_counts, const int *in_at, MPI_Datatype in_type
#define SEND_W(OFFSET) const void *in, const int *in_counts, const OFFSET *in_at, const MPI_Datatype *in_type
#define RECEIVE void *out, int count, MPI_Datatype type
#define RECEIVE_V void *out, const int *counts, const int *at, MPI_Datatype type
#define RECEIVE_W(OFFSET) void *out, const int *counts, const OFFSET *at, const MPI_Datatype *type

#define EXCHANGE(NAME, NONBLOCKING)                                                         \
  COLLECTIVE(NAME, NONBLOCKING, (SEND, RECEIVE), (in, in_count, in_type, out, count, type), \
             bytes_of(count, type))
#define RAGGED_GATHER(NAME, NONBLOCKING)                                                           \
  COLLECTIVE(NAME, NONBLOCKING, (SEND, RECEIVE_V), (in, in_count, in_type, out, counts, at, type), \
             largest(scope, counts, type))
#define RAGGED_EXCHANGE(NAME, NONBLOCKING, ...)                                                        \
  COLLECTIVE(NAME, NONBLOCKING, (__VA_ARGS__), (in, in_counts, in_at, in_type, out, counts, at, type), \
             largest(scope, counts, type))

COLLECTIVE(Barrier, Ibarrier, (), (), 0)
COLLECTIVE(Bcast, Ibcast, (RECEIVE, int root), (out, count, type, root), bytes_of(count, type))
COLLECTIVE(Reduce, Ireduce, (const void* in, RECEIVE, MPI_Op op, int root), (in, out, count, type, op, root),
           bytes_of(count, type))
COLLECTIVE(Reduce_scatter, Ireduce_scatter,
           (const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op),
           (in, out, counts, type, op), largest(scope, counts, type))
COLLECTIVE(Gather, Igather, (SEND, RECEIVE, int root), (in, in_count, in_type, out, count, type, root),
           in == MPI_IN_PLACE ? bytes_of(count, type) : bytes_of(in_count, in_type))
COLLECTIVE(Gatherv, Igatherv, (SEND, RECEIVE_V, int root),
           (in, in_count, in_type, out, counts, at, type, root),
           in == MPI_IN_PLACE ? bytes_of(counts[root], type) : bytes_of(in_count, in_type))
COLLECTIVE(Scatter, Iscatter, (SEND, RECEIVE, int root), (in, in_count, in_type, out, count, type, root),
           out == MPI_IN_PLACE ? bytes_of(in_count, in_type) : bytes_of(count, type))
COLLECTIVE(Scatterv, Iscatterv, (SEND_V, RECEIVE, int root),
           (in, in_counts, in_at, in_type, out, count, type, root),
           out == MPI_IN_PLACE ? bytes_of(in_counts[root], in_type) : bytes_of(count, type))
REDUCTION(Allreduce, Iallreduce)
REDUCTION(Reduce_scatter_block, Ireduce_scatter_block)
REDUCTION(Scan, Iscan)
REDUCTION(Exscan, Iexscan)
EXCHANGE(Allgather, Iallgather)
EXCHANGE(Alltoall, Ialltoall)
EXCHANGE(Neighbor_allgather, Ineighbor_allgather)
EXCHANGE(Neighbor_alltoall, Ineighbor_alltoall)
RAGGED_GATHER(Allgatherv, Iallgatherv)
RAGGED_GATHER(Neighbor_allgatherv, Ineighbor_allgatherv)
RAGGED_EXCHANGE(Alltoallv, Ialltoallv, SEND_V, RECEIVE_V)
RAGGED_EXCHANGE(Alltoallw, Ialltoallw, SEND_W(int), RECEIVE_W(int))
RAGGED_EXCHANGE(Neighbor_alltoallv, Ineighbor_alltoallv, SEND_V, RECEIVE_V)
RAGGED_EXCHANGE(Neighbor_alltoallw, Ineighbor_alltoallw, SEND_W(MPI_Aint), RECEIVE_W(MPI_Aint))

#define COMPLETION(NAME, COUNT, PARAMETERS, ARGUMENTS) \
  INTERPOSE(NAME, PARAMETERS, log_completion(COUNT, requests, [&] { return real ARGUMENTS; }))
#define REQUESTS int count, MPI_Request *requests

COMPLETION(Wait, 1, (MPI_Request * requests, MPI_Status* status), (requests, status))
COMPLETION(Test, 1, (MPI_Request * requests, int* flag, MPI_Status* status), (requests, flag, status))
COMPLETION(Waitall, count, (REQUESTS, MPI_Status* status), (count, requests, status))
COMPLETION(Testall, count, (REQUESTS, int* flag, MPI_Status* status), (count, requests, flag, status))
COMPLETION(Waitany, count, (REQUESTS, int* index, MPI_Status* status), (count, requests, index, status))
COMPLETION(Testany, count, (REQUESTS, int* index, int* flag, MPI_Status* status),
           (count, requests, index, flag, status))
COMPLETION(Waitsome, count, (REQUESTS, int* done, int* indices, MPI_Status* status),
           (count, requests, done, indices, status))
COMPLETION(Testsome, count, (REQUESTS, int* done, int* indices, MPI_Status* status),
           (count, requests, done, indices, status))

INTERPOSE(Pcontrol, (int level, ...), (mark(), real(level)))
INTERPOSE(Finalize, (), (mark(), write_log(), real()))
