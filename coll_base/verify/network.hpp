// How messages travel between nodes in a replay.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "coll_base/verify/cost.hpp"

namespace tutti {

/// A core, one direction of a link, or a memory bus. It serves requests in the order in which they come.
class Resource {
 public:
  /// Returns when the request ends.
  double serve(double from, double duration) { return free_at_ = std::max(free_at_, from) + duration; }

 private:
  double free_at_ = 0;
};

class Network {
 public:
  using OnArrival = std::function<void(double time)>;

  virtual ~Network() = default;
  /// Calls back at once if the time of arrival is already known, and otherwise from `run_until`.
  virtual void transmit(int source_node, int target_node, double from, Bytes bytes, OnArrival on_arrival) = 0;
  /// Whether a message arrived by `time`, which may be infinite. It stops at the first that does.
  virtual bool run_until(double time) = 0;
};

/// Messages queue at the two nodes' links, and meet nowhere else.
class Crossbar : public Network {
 public:
  Crossbar(int nodes, const Machine& machine) : machine_(machine), outward_(nodes), inward_(nodes) {}

  void transmit(int source_node, int target_node, double from, Bytes bytes, OnArrival on_arrival) override {
    const double duration = std::max(machine_.link_gap, static_cast<double>(bytes) / machine_.link_bandwidth);
    on_arrival(machine_.link_latency + std::max(outward_[source_node].serve(from, duration),
                                                inward_[target_node].serve(from, duration)));
  }
  bool run_until(double /*time*/) override { return false; }

 private:
  Machine machine_;
  std::vector<Resource> outward_;
  std::vector<Resource> inward_;
};

}  // namespace tutti
