// On-node trees for large machines, which hwloc describes.
#include "algorithms/node_tree.hpp"

#include <gtest/gtest.h>
#include <hwloc.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <set>

#include "verify/interpreter.hpp"

namespace tutti::algorithms {
namespace {

constexpr int cores = 192;

/// One rank on each core.
std::vector<Domain> domains_of(const char* description) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology,
                                                                                 hwloc_topology_destroy);
  if (hwloc_topology_set_synthetic(topology, description) != 0 || hwloc_topology_load(topology) != 0)
    return {};
  std::vector<Domain> domains;
  for (hwloc_obj_t core = nullptr;
       (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core)) != nullptr;) {
    const auto holder = [&](hwloc_obj_type_t type) {
      return static_cast<std::int16_t>(
          hwloc_get_next_obj_covering_cpuset_by_type(topology, core->cpuset, type, nullptr)->logical_index);
    };
    domains.push_back({holder(HWLOC_OBJ_PACKAGE), holder(HWLOC_OBJ_NUMANODE), holder(HWLOC_OBJ_L3CACHE)});
  }
  return domains;
}

class LargeNode : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    domains_ = domains_of(GetParam());
    ASSERT_EQ(domains_.size(), cores);
    // Ranks are seldom numbered like the cores.
    std::shuffle(domains_.begin(), domains_.end(), std::mt19937(1));
  }

  std::vector<Tree> trees(int root, int radix) const {
    const DomainOrder order(domains_);
    std::vector<Tree> by_member;
    for (int member = 0; member < cores; ++member) {
      Tree& tree = by_member.emplace_back(
          node_tree({cores, order.position_of(member)}, order.position_of(root), radix, order.domains));
      if (tree.parent >= 0) tree.parent = order.member_at(tree.parent);
      for (Subtree& child : tree.children) child.head = order.member_at(child.head);
    }
    return by_member;
  }

  std::vector<Domain> domains_;
};

TEST_P(LargeNode, MembersAgreeOnOneTreeWithBoundedFanIn) {
  for (const int radix : {2, 4, 8}) {
    for (const int root : {0, 101}) {
      const std::vector<Tree> all = trees(root, radix);
      int edges = 0;
      for (int member = 0; member < cores; ++member) {
        // radix - 1 on each level. The three kinds of domain can each add a level to those that the radix
        // needs.
        const int levels = static_cast<int>(std::ceil(std::log2(cores) / std::log2(radix))) + 3;
        EXPECT_LE(all[member].children.size(), std::min((radix - 1) * levels, 24));
        for (const Subtree& child : all[member].children) {
          EXPECT_EQ(all[child.head].parent, member);
          ++edges;
        }
        int top = member;
        for (int hops = 0; hops < levels && all[top].parent >= 0; ++hops) top = all[top].parent;
        EXPECT_EQ(top, root);
      }
      EXPECT_EQ(edges, cores - 1);
    }
  }
}

TEST_P(LargeNode, DataEntersEachDomainOnce) {
  for (const int radix : {2, 4, 8}) {
    const std::vector<Tree> all = trees(101, radix);
    for (const auto kind : {&Domain::package, &Domain::numa, &Domain::cache}) {
      std::set<int> entered{domains_[101].*kind};
      for (int member = 0; member < cores; ++member) {
        const int parent = all[member].parent;
        if (parent < 0 || domains_[parent].*kind == domains_[member].*kind) continue;
        EXPECT_TRUE(entered.insert(domains_[member].*kind).second)
            << "radix " << radix << ", member " << member;
      }
    }
  }
}

TEST_P(LargeNode, SmallDefaultCallsAreRightAndPollFewFlags) {
  using enum Collective;
  const Layout layout = layout_of({1, cores, cores});
  const Selector selector({}, layout.shape());
  for (const Collective collective :
       {barrier, bcast, reduce, allreduce, scan, allgather, gather, reduce_scatter_block}) {
    SCOPED_TRACE(name_of(collective));
    const Workload workload{collective, selector.decide({collective, Mode::blocking, Bytes{8} * cores}), 8};
    const verify::Scenario scenario{std::vector<std::uint32_t>(cores), domains_, {workload}};
    std::ptrdiff_t most_polled = 0;
    const auto count_polls = [&](int /*rank*/, std::uint64_t /*segment*/, const Recording& phase) {
      most_polled =
          std::max(most_polled, std::ranges::count_if(phase.steps, [](const Step& step) {
                     return std::holds_alternative<Receive>(step) || std::holds_alternative<Absorb>(step);
                   }));
    };
    EXPECT_EQ(verify::interpret(scenario, count_polls).fault, std::nullopt);
    EXPECT_GT(most_polled, 0);
    EXPECT_LE(most_polled, 24);
  }
}

INSTANTIATE_TEST_SUITE_P(Machines, LargeNode,
                         testing::Values("pack:2 numa:4 l3:3 core:8 pu:1", "pack:2 numa:1 l3:12 core:8 pu:2",
                                         "pack:4 l3:1 numa:2 core:24 pu:1",
                                         "pack:1 numa:1 l3:1 core:192 pu:1"));

}  // namespace
}  // namespace tutti::algorithms
