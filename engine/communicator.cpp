#include "engine/communicator.hpp"

namespace tutti::engine {
namespace {

/// The runs in so many sixteenths of all tags.
int runs_in(int sixteenths) { return tutti_host_tag_count() / 16 * sixteenths / TagCycle::tags_per_call; }

}  // namespace

Communicator::Communicator(MPI_Comm comm, const Membership& membership)
    : comm_(comm),
      membership_(membership),
      context_(tutti_host_context(comm)),
      first_tag_(-tutti_host_tag_count() / 2),
      nonblocking_tags_{run(2), runs_in(2) - 2},
      nonblocking_neighbourhood_tags_{nonblocking_tags_.end(), runs_in(1)},
      persistent_neighbourhood_tags_{nonblocking_neighbourhood_tags_.end(), runs_in(1)} {}

PersistentTags& Communicator::persistent_tags() {
  if (!persistent_tags_) {
    persistent_tags_ = std::make_unique<PersistentTags>(comm_, persistent_neighbourhood_tags_.end(),
                                                        runs_in(4) - 1, TagCycle::tags_per_call);
  }
  return *persistent_tags_;
}

// Open MPI sets the topology only after it has made the communicator.
[[gnu::noinline]] const Neighbourhood& Communicator::find_neighbourhood() {
  int in = 0;
  int out = 0;
  if (!tutti_host_count_neighbours(comm_, &in, &out)) throw MpiError{MPI_ERR_TOPOLOGY};
  std::vector<int> sources(in);
  std::vector<int> destinations(out);
  tutti_host_list_neighbours(comm_, sources.data(), destinations.data());
  neighbourhood_ =
      std::make_unique<Neighbourhood>(site().rank, sources, destinations, tutti_host_is_cartesian(comm_));
  return *neighbourhood_;
}

}  // namespace tutti::engine
