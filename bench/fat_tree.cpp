#include "bench/fat_tree.hpp"

#include <cmath>
#include <simgrid/s4u.hpp>

namespace tutti::bench {
namespace {

namespace s4u = simgrid::s4u;

constexpr unsigned switch_ports = 16;
constexpr int longest_route = 4;

struct Platform {
  s4u::Engine engine{"simulate"};
  std::vector<s4u::Host*> hosts;

  explicit Platform(const Machine& machine) {
    // Plain max-min sharing: the default model's corrections are for TCP. Flows that end within 10 ns of each
    // other are solved together.
    for (const char* setting : {"network/model:CM02", "network/TCP-gamma:0", "network/crosstraffic:0",
                                "surf/precision:1e-8", "contexts/stack-size:64", "contexts/guard-size:0"}) {
      s4u::Engine::set_config(setting);
    }
    const s4u::ClusterCallbacks callbacks(
        [this](s4u::NetZone* zone, const std::vector<unsigned long>&, unsigned long id) {
          hosts.push_back(zone->create_host("node" + std::to_string(id), 1)->seal());
          return std::pair<simgrid::kernel::routing::NetPoint*, simgrid::kernel::routing::NetPoint*>{
              hosts.back()->get_netpoint(), nullptr};
        });
    s4u::create_fatTree_zone("cluster", nullptr, {2, {switch_ports, switch_ports}, {1, switch_ports}, {1, 1}},
                             callbacks, machine.link_bandwidth, machine.link_latency / longest_route,
                             s4u::Link::SharingPolicy::SPLITDUPLEX)
        ->seal();
  }
};

/// The replay runs in one actor, and each message in another.
class FatTree : public Network {
 public:
  FatTree(const Platform& platform, const Machine& machine)
      : hosts_(platform.hosts), least_bytes_(std::llround(machine.link_gap * machine.link_bandwidth)) {}

  void transmit(int source_node, int target_node, double from, Bytes bytes, OnArrival on_arrival) override {
    ++in_flight_;
    s4u::Actor::create("message", hosts_[source_node], [=, this] {
      s4u::this_actor::sleep_until(start_ + from);
      s4u::Comm::sendto(hosts_[source_node], hosts_[target_node], std::max(bytes, least_bytes_));
      on_arrival(now());
      arrivals_->release();
    });
  }

  bool run_until(double time) override {
    if (in_flight_ == 0 || time <= now()) return false;
    if (std::isinf(time)) {
      arrivals_->acquire();
    } else if (arrivals_->acquire_timeout(time - now())) {
      return false;
    }
    --in_flight_;
    return true;
  }

 private:
  double now() const { return s4u::Engine::get_clock() - start_; }

  const std::vector<s4u::Host*>& hosts_;
  Bytes least_bytes_;
  double start_ = s4u::Engine::get_clock();
  s4u::SemaphorePtr arrivals_ = s4u::Semaphore::create(0);
  std::uint64_t in_flight_ = 0;
};

}  // namespace

double replay_on_fat_tree(const Layout& layout, const Scripts& scripts, const Machine& machine,
                          std::uint64_t segments) {
  xbt_log_control_set("root.thres:warning");
  static Platform platform(machine);
  double seconds = 0;
  s4u::Actor::create("replay", platform.hosts.front(), [&] {
    FatTree network(platform, machine);
    seconds = replay(layout, scripts, machine, segments, network).seconds;
  });
  platform.engine.run();
  return seconds;
}

}  // namespace tutti::bench
