// Writes the steps of one on-node phase. Every member of the node goes through the same phases, if only to
// end them.
#pragma once

#include <array>
#include <vector>

#include "coll_base/plan_builder.hpp"

namespace tutti::han {

class Phase {
 public:
  /// Pieces of at least `single_copy` bytes are lent instead of copied; 0 means none.
  Phase(PlanBuilder& plan, int members, Bytes single_copy)
      : plan_(plan), members_(members), single_copy_(single_copy) {}

  /// Adds a piece. A lent one must not be written until the phase is finished.
  void offer(const Region& data, std::vector<int> readers);
  void publish();
  void publish(const Region& data, std::vector<int> readers);
  void signal(std::vector<int> readers);

  void await_signal(int writer);
  /// The writer's piece, without a copy. It stays valid during the next view.
  Region view(int writer, Bytes size);
  void read(int writer, const Region& target);
  void finish();
  bool is_lent(Bytes size) const { return single_copy_ != 0 && size >= single_copy_; }

 private:
  Region await(int writer, Bytes size);

  PlanBuilder& plan_;
  int members_;
  Bytes single_copy_;
  Publication publication_;
  std::vector<Region> sources_;
  std::array<Region, 2> landings_;
  int lending_ = -1;
  bool second_inbox_next_ = false;
};

}  // namespace tutti::han
