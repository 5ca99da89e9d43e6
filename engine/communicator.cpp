#include "engine/communicator.hpp"

namespace tutti::engine {
namespace {

/// The runs in so many sixteenths of all tags.
int runs_in(int sixteenths) { return tutti_host_tag_count() / 16 * sixteenths / Address::run; }

/// Where tags are few, having many calls in flight matters more than telling their signatures apart.
TagCycle cycle_from(int first_tag, int sixteenths) {
  const int variants = std::min(runs_in(1) / 8192, 127) | 1;
  return {first_tag, runs_in(sixteenths) / variants, variants};
}

}  // namespace

Communicator::Communicator(MPI_Comm comm, const Membership& membership, Board& board)
    : comm_(comm),
      membership_(membership),
      context_(tutti_host_context(comm)),
      board_(board),
      first_tag_(-tutti_host_tag_count() / 2),
      blocking_tags_{run(3), runs_in(1) - 4},
      nonblocking_tags_(cycle_from(run(runs_in(1)), 2)),
      nonblocking_neighbourhood_tags_(cycle_from(nonblocking_tags_.end(), 1)),
      persistent_neighbourhood_tags_(cycle_from(nonblocking_neighbourhood_tags_.end(), 1)) {}

// A later communicator may get the same identity.
Communicator::~Communicator() {
  for (const Mode mode : all_modes) {
    if (Logbook& book = board_.books[Board::book_of(context_, mode)]; book.owner == identity())
      book.owner = 0;
  }
  for (Board::Notice* notice : {&board_.own_report, &board_.others_report}) {
    if (notice->subject == identity()) *notice = {};
  }
}

PersistentTags& Communicator::persistent_tags() {
  if (!persistent_tags_) {
    const TagCycle room = cycle_from(persistent_neighbourhood_tags_.end(), 3);
    persistent_tags_ =
        std::make_unique<PersistentTags>(comm_, room.first_tag, room.calls - 1, room.variants * Address::run);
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
