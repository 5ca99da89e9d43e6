#include "cli/bench/communicator.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <print>

#include "coll_base/neighbourhood.hpp"

namespace tutti::bench {

Contender::Contender(MPI_Comm parent, const Hint& hint, int copies) : communicators_(copies) {
  MPI_Info_create(&info_);
  if (!hint.key.empty()) MPI_Info_set(info_, hint.key.c_str(), hint.value.c_str());
  for (MPI_Comm& copy : communicators_) MPI_Comm_dup_with_info(parent, info_, &copy);
}

Contender::~Contender() {
  for (MPI_Comm& copy : communicators_) MPI_Comm_free(&copy);
  for (MPI_Comm& graph : graphs_) MPI_Comm_free(&graph);
  MPI_Info_free(&info_);
}

std::span<const MPI_Comm> Contender::communicators_for(Collective collective) const {
  if (!is_neighbourhood(collective)) return communicators_;
  while (graphs_.size() < communicators_.size()) graphs_.push_back(duplicate_for(collective));
  return graphs_;
}

MPI_Comm Contender::duplicate_for(Collective collective) const {
  MPI_Comm copy = MPI_COMM_NULL;
  if (!is_neighbourhood(collective)) {
    MPI_Comm_dup_with_info(communicator(), info_, &copy);
    return copy;
  }
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(communicator(), &rank);
  MPI_Comm_size(communicator(), &ranks);
  const std::vector<int> neighbours = ring_neighbours(rank, ranks);
  const std::vector<int> weights(neighbours.size() + 1, 1);
  const auto degree = static_cast<int>(neighbours.size());
  MPI_Dist_graph_create_adjacent(communicator(), degree, neighbours.data(), weights.data(), degree,
                                 neighbours.data(), weights.data(), info_, 0, &copy);
  return copy;
}

Referee::Referee(MPI_Comm group) : own_(group, without_tutti()) {
  MPI_Comm_rank(communicator(), &rank_);
  MPI_Comm_size(communicator(), &shape_.ranks);

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &seat_.index);
  // Stock serves these calls too, so that a fault in Tutti shows as a wrong result and not as a wrong layout.
  const Contender node_mates(node, without_tutti());
  MPI_Comm_free(&node);
  const int leads = seat_.index == 0 ? 1 : 0;
  int leaders_so_far = 0;
  MPI_Scan(&leads, &leaders_so_far, 1, MPI_INT, MPI_SUM, communicator());
  std::array first{leaders_so_far - 1, rank_};
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_INT, 0, node_mates.communicator());
  seat_.node = first[0];

  std::array most{seat_.node + 1.0, seat_.index + 1.0, rank_ - first[1] == seat_.index ? 0.0 : 1.0};
  maximise(most);
  shape_.nodes = static_cast<int>(most[0]);
  shape_.ppn = static_cast<int>(most[1]);
  shape_.consecutive = most[2] == 0;
}

Bytes Referee::memory_allowance(Bytes wanted) const {
  // The rest is for the libraries, whose temporary buffers can be several times the user's.
  constexpr Bytes share_of_node = 4;
  const Bytes installed = static_cast<Bytes>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  Bytes allowance = std::min(wanted, installed / share_of_node / shape_.ppn);
  MPI_Allreduce(MPI_IN_PLACE, &allowance, 1, MPI_UINT64_T, MPI_MIN, communicator());
  return allowance;
}

void Referee::synchronise() const {
  const int ranks = shape_.ranks;
  for (int distance = 1; distance < ranks; distance *= 2) {
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, (rank_ + distance) % ranks, 0, nullptr, 0, MPI_BYTE,
                 (rank_ - distance + ranks) % ranks, 0, communicator(), MPI_STATUS_IGNORE);
  }
}

void Referee::maximise(std::span<double> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX,
                communicator());
}

void Referee::on_first_rank(const std::function<void()>& action) const {
  std::string failure;
  int failed = 0;
  try {
    if (rank_ == 0) action();
  } catch (const std::exception& error) {
    failure = error.what();
    failed = 1;
  }
  MPI_Bcast(&failed, 1, MPI_INT, 0, communicator());
  if (failed != 0) throw JobError(failure);
}

std::string library_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version(text.data());
  return version.substr(0, version.find_first_of(",\n"));
}

cli::ExitCode run_job(const std::function<cli::ExitCode(const Referee& world)>& body) {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  cli::ExitCode code = cli::ExitCode::failure;
  try {
    code = body(Referee(MPI_COMM_WORLD));
  } catch (const JobError& error) {
    if (rank == 0) std::print(stderr, "tutti: {}\n", error.what());
  } catch (const std::exception& error) {
    std::print(stderr, "tutti: rank {}: {}\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  }
  MPI_Finalize();
  return code;
}

}  // namespace tutti::bench
