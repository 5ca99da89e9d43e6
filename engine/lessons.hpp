// What the studies of this process have found. It needs the engine's lock.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "coll_base/study.hpp"

namespace tutti::engine {

struct Lesson {
  Rules rules;  ///< of the winner, one for each level, for just those calls
  std::string winner;
  std::string calls;    ///< "allreduce mode=blocking nodes=2 ..."
  std::string verdict;  ///< what was tried, and with what outcome
};

class Lessons {
 public:
  /// The fingerprint of the members, the collective, whether it blocks, whether it commutes, and the least
  /// size.
  using Key = std::tuple<std::uint64_t, Collective, bool, bool, Bytes>;

  /// `trace` may be empty.
  explicit Lessons(std::function<void(const std::string&)> trace) : trace_(std::move(trace)) {}

  /// The candidate that won on an earlier communicator of these members.
  std::optional<int> recall(std::uint64_t members, const Candidates& candidates) const;
  /// Only the rank that `speaks` traces.
  void note(std::uint64_t members, bool speaks, const Study& study, Study::News news);
  const std::map<Key, Lesson>& all() const { return lessons_; }

 private:
  std::function<void(const std::string&)> trace_;
  std::map<Key, Lesson> lessons_;
};

}  // namespace tutti::engine
