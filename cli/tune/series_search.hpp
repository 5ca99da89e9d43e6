// The measurements that one series still needs. They follow from its points alone, so a run can resume
// anywhere.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "cli/tune/candidates.hpp"
#include "cli/tune/race.hpp"
#include "cli/tune/search.hpp"

namespace tutti::tune {

struct Errand {
  enum class Kind : std::uint8_t {
    target,
    crossover,
    second_look,  ///< at a near miss, with what is left of the budget
    cross_check   ///< compares the other sizes' winners with the default, where one rule must serve all sizes
  };
  Kind kind;
  Bytes bytes;
  double weight;
  double seconds;  ///< a guess
};

class SeriesSearch {
 public:
  SeriesSearch(const Series& series, const std::map<Bytes, double>& targets, const Layout& layout,
               const SearchOptions& options, Points& points);

  std::vector<Errand> errands() const;
  /// Returns false, and leaves the points as they were, if the budget does not suffice.
  bool run(const Errand& errand, Timer& timer);

 private:
  double guess_seconds(Bytes bytes) const;
  std::vector<const Point*> neighbours_of(Bytes bytes) const;
  std::vector<Candidate> unchecked_winners(const Point& point) const;
  Point measure(const Errand& errand, Race& race) const;
  std::vector<Candidate> explore(Bytes bytes, Race& race) const;

  Series series_;
  const std::map<Bytes, double>& targets_;
  const SearchOptions& options_;
  CandidateSpace space_;
  Points& points_;
  std::map<Bytes, double> refused_;  ///< the seconds that these sizes turned out to need
};

}  // namespace tutti::tune
