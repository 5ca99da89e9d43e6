// The tags of one communicator's persistent requests.
//
// Requests may be started in any order, so each needs tags of its own, and some networks have few. All ranks
// make requests in the same order, so they take the same run of tags without a word. Each rank frees them
// when it likes, so a run is used again only after the ranks have agreed that it is free everywhere.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace tutti::engine {

class PersistentTags {
 public:
  /// A run is `length` descending tags, and is named by its first.
  /// The cap keeps an agreement's message small.
  PersistentTags(MPI_Comm comm, int first_tag, int runs, int length)
      : comm_(comm), length_(length), first_tag_(first_tag), runs_(std::min(runs, 1 << 22)) {}

  /// The run for the next request, or nothing if all are in use. Once in tens of thousands of requests at
  /// most, it waits for the other ranks.
  std::optional<int> next();
  /// Takes that run. A request that fails to be made takes none, so it can be tried again.
  void take();
  void give_back(int first_tag);

 private:
  void agree_on_free_runs();
  bool skip_runs_in_use();

  MPI_Comm comm_;
  int length_;
  int first_tag_;
  int runs_;
  int next_ = 0;
  /// A bit for each run that some rank held at the last agreement. Empty before the first.
  std::vector<std::uint8_t> in_use_;
  std::mutex mutex_;  ///< for `held_`, since any thread may free a request
  std::set<int> held_;
};

}  // namespace tutti::engine
