// How messages travel between nodes in a replay.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "verify/cost.hpp"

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

/// Messages queue at the two nodes' links and, if it is a bottleneck, at the one switch.
class Crossbar : public Network {
 public:
  Crossbar(int nodes, const Machine& machine) : machine_(machine), outward_(nodes), inward_(nodes) {}

  void transmit(int source_node, int target_node, double from, Bytes bytes, OnArrival on_arrival) override {
    const auto size = static_cast<double>(bytes);
    const double on_link = std::max(machine_.link_gap, size / machine_.link_bandwidth);
    const double in_switch = std::max(machine_.switch_gap, size / machine_.switch_bandwidth);
    on_arrival(machine_.link_latency + std::max({outward_[source_node].serve(from, on_link),
                                                 inward_[target_node].serve(from, on_link),
                                                 in_switch > 0 ? switch_.serve(from, in_switch) : from}));
  }
  bool run_until(double /*time*/) override { return false; }

 private:
  Machine machine_;
  std::vector<Resource> outward_;
  std::vector<Resource> inward_;
  Resource switch_;
};

}  // namespace tutti
