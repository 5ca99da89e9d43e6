// What the ranks of a call that has failed or stalled are found to be doing, and the reports that are made of
// it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/operation.hpp"

namespace tutti::observe {

/// One process, as its board shows it.
struct Whereabouts {
  engine::Logbook asked;   ///< of the communicator and mode in question; another's if it has none
  engine::Logbook latest;  ///< with the last call that it began
  std::uint32_t job_rank;
  engine::Activity activity;
  bool is_reporting;  ///< on the same subject
};

/// By rank in the job. Processes that nobody could tell of are not in it.
using Survey = std::map<std::uint32_t, Whereabouts>;

/// A call, copied out of its operation, which may end while the others are asked.
struct Scene {
  explicit Scene(const engine::Operation& operation);

  engine::Entry entry;
  engine::Fault fault;
  int rank;
  std::uint64_t communicator;
  std::string name;
  std::vector<std::uint32_t> job_ranks;
};

/// Whether the book shows that its rank will never do its part in that call. `is_sender` means a part that it
/// would have done before going on.
bool rules_out(const engine::Logbook& book, std::uint64_t communicator, const engine::Entry& entry,
               bool is_sender);
bool has_arrived(const Whereabouts& found, const Scene& scene);

std::string describe_mismatch(const Scene& scene, const Survey& survey);
std::string describe_truncation(const Scene& scene);

struct StallContext {
  std::int64_t seconds;
  std::uint64_t world;  ///< the identity of MPI_COMM_WORLD
  std::function<std::string(std::uint32_t job_rank)> host_of;
};
std::string describe_stall(const Scene& scene, const Survey& survey, const StallContext& context);

}  // namespace tutti::observe
