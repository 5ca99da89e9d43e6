// Personalised blocks whose sizes only their senders know: gatherv, scatterv, alltoallv and alltoallw. Small
// blocks travel in bundles, from their sender to its leader, to the receiver's leader and on to the receiver.
// Each has a label, and so does a large block, which then goes straight to its rank. Nodes a and b talk in
// lane (a + b) mod lanes. Cost: three hops, and one message per pair of nodes. Only blocks that are not empty
// take a label. Source: as aggregate.cpp.
#include <limits>

#include "algorithms/algorithms.hpp"
#include "coll_han/han.hpp"

namespace tutti::han {
namespace {

/// In a label, for a block that is not in the bundle.
constexpr std::uint32_t comes_directly = std::numeric_limits<std::uint32_t>::max();
/// A leader has room for the fullest bundles that may come, and touches only what does.
constexpr Bytes most_room = Bytes{256} << 20;

struct Bundle {
  List<Label> labels;
  Region blocks;
};

class Exchange {
 public:
  Exchange(Plan& plan, const Task& task, Hierarchy& hierarchy)
      : plan_(plan),
        task_(task),
        hierarchy_(hierarchy),
        node_(hierarchy.on_node()),
        layout_(hierarchy.layout()),
        inputs_(algorithms::stable_inputs(plan, task)),
        blocks_per_member_(is_rooted(task.collective)
                               ? 1
                               : Bytes{1} * ppn() * divide_up(hierarchy.nodes(), hierarchy.lanes())),
        largest_small_(std::min(task[Parameter::aggregate], most_room / ppn() / blocks_per_member_)) {}

  void write() {
    const bool sends_empty = std::exchange(plan_.sends_empty, false);
    switch (task_.phase) {
      case 0: send_to_leaders(); break;
      case 1: return send_between_leaders();
      case 2: send_to_members(); break;
      default: return deliver();
    }
    // With the hop in which the node's ranks meet anyway.
    plan_.sends_empty = sends_empty;
    if (task_.phase == (scatters() ? 2 : 0)) exchange_on_node();
  }

 private:
  bool gathers() const { return task_.collective == Collective::gatherv; }
  bool scatters() const { return task_.collective == Collective::scatterv; }
  int ppn() const { return layout_.shape().ppn; }
  int me() const { return task_.group.index; }
  int here() const { return hierarchy_.node(); }
  int lane_to(int there) const { return (here() + there) % hierarchy_.lanes(); }
  int leader_rank(int lane) const { return node_.rank(hierarchy_.leaders()[lane]); }
  bool talks(int from_node, int to_node) const {
    return from_node != to_node && (!gathers() || to_node == hierarchy_.root_node()) &&
           (!scatters() || from_node == hierarchy_.root_node());
  }
  /// Whether any bundle leaves this node in the lane, or else whether any enters.
  bool is_used(int lane, bool outward) const {
    for (int there = wrap(lane - here(), hierarchy_.lanes()); there < hierarchy_.nodes();
         there += hierarchy_.lanes()) {
      if (outward ? talks(here(), there) : talks(there, here())) return true;
    }
    return false;
  }
  Region sent_to(int rank) const { return gathers() ? task_.input : inputs_[rank]; }
  Region room_for(int rank) const { return scatters() ? task_.output : task_.outputs[rank]; }

  /// Room for so many bundles of so many blocks, which the next phase finds with `rooms_of_last_phase`.
  Blocks make_rooms(int bundles, Bytes blocks) {
    const Bytes size = round_up(size_of_labels(blocks) + blocks * largest_small_, alignof(Label));
    task_.kept->push_back(plan_.scratch(size * bundles));
    return rooms_of_last_phase(bundles);
  }
  Blocks rooms_of_last_phase(int bundles) const { return {task_.kept->back(), bundles, 1}; }

  Region seal(int to, const Bundle& bundle) {
    Region whole = plan_.write_labels(to, bundle.labels);
    whole.append(bundle.blocks);
    return whole;
  }
  /// Calls visit(label, block) for each block of a bundle that has come.
  template <class Visit>
  void open(int from, const Region& bundle, Visit visit) {
    const std::span<const Label> labels = plan_.read_labels(from, bundle);
    Cutter blocks(bundle);
    blocks.take(size_of_labels(labels.size()));
    for (const Label& label : labels)
      visit(label, blocks.take(label.bytes == comes_directly ? 0 : label.bytes));
  }
  static void add(Bundle& bundle, const Label& label, const Region& block) {
    bundle.labels.push_back(label);
    bundle.blocks.append(block);
  }

  void add_own_blocks(Bundle& bundle, int there) const {
    if (!talks(here(), there) || (scatters() && !task_.is_root())) return;
    for (int member = 0; member < (gathers() ? 1 : layout_.ranks_on(there)); ++member) {
      const int to = gathers() ? task_.root : layout_.member(there, member);
      const Region block = sent_to(to);
      const bool is_small = block.size() <= largest_small_;
      const Label label{static_cast<std::uint32_t>(me()), static_cast<std::uint32_t>(to),
                        is_small ? static_cast<std::uint32_t>(block.size()) : comes_directly};
      if (!block.empty()) add(bundle, label, is_small ? block : Region());
    }
  }

  /// The root of a scatterv is its own leader, and so is the root of a gatherv.
  bool collects_from_members() const {
    return !scatters() && hierarchy_.lane() >= 0 && is_used(hierarchy_.lane(), true);
  }

  void send_to_leaders() {
    node_.begin();
    for (int lane = 0; lane < hierarchy_.lanes() && !scatters(); ++lane) {
      if (lane == hierarchy_.lane() || !is_used(lane, true)) continue;
      Bundle bundle;
      for (int there = wrap(lane - here(), hierarchy_.lanes()); there < hierarchy_.nodes();
           there += hierarchy_.lanes())
        add_own_blocks(bundle, there);
      plan_.send(leader_rank(lane), seal(leader_rank(lane), bundle));
    }
    if (!collects_from_members()) return;
    const Blocks rooms = make_rooms(node_.size(), blocks_per_member_);
    for (int member = 0; member < node_.size(); ++member) {
      if (member != node_.index()) plan_.receive(node_.rank(member), rooms[member]);
    }
  }

  void send_between_leaders() {
    if (hierarchy_.lane() < 0) return;
    List<Bundle> bundles(hierarchy_.nodes());
    for (int member = 0; collects_from_members() && member < node_.size(); ++member) {
      if (member == node_.index()) continue;
      open(node_.rank(member), rooms_of_last_phase(node_.size())[member],
           [&](const Label& label, const Region& block) {
             add(bundles[layout_.seat_of(static_cast<int>(label.to)).node], label, block);
           });
    }
    Task between = hierarchy_.between_nodes();
    const Blocks outgoing = Blocks::generate(hierarchy_.nodes(), [&](int there) {
      if (lane_to(there) != hierarchy_.lane() || !talks(here(), there)) return Region();
      add_own_blocks(bundles[there], there);
      return seal(between.group[there], bundles[there]);
    });
    make_rooms(nodes_in_lane(), is_rooted(task_.collective) ? ppn() : Bytes{1} * ppn() * ppn());
    run(between, outgoing, rooms_by_node());
  }

  int nodes_in_lane() const { return scatters() ? 1 : divide_up(hierarchy_.nodes(), hierarchy_.lanes()); }
  Blocks rooms_by_node() const {
    const Blocks rooms = rooms_of_last_phase(nodes_in_lane());
    return Blocks::generate(hierarchy_.nodes(), [&](int there) {
      return lane_to(there) == hierarchy_.lane() && talks(there, here()) ? rooms[there / hierarchy_.lanes()]
                                                                         : Region();
    });
  }

  /// Runs the algorithm of the level=inter rule.
  void run(Task& task, const Blocks& outgoing, const Blocks& incoming) const {
    task.inputs = outgoing;
    task.outputs = incoming;
    task.input = outgoing[task.root];
    task.output = incoming[task.root];
    hierarchy_.run(task);
  }

  /// Leaves two regions to the next phase: this rank's bundle if it leads, and the rooms for the others.
  void send_to_members() {
    Region own;
    node_.begin();
    if (hierarchy_.lane() >= 0 && is_used(hierarchy_.lane(), false)) {
      List<Bundle> bundles(node_.size());
      const Blocks rooms = rooms_by_node();
      const Group leaders = hierarchy_.between_nodes().group;
      for (int there = 0; there < hierarchy_.nodes(); ++there) {
        if (rooms[there].empty()) continue;
        open(leaders[there], rooms[there], [&](const Label& label, const Region& block) {
          add(bundles[layout_.seat_of(static_cast<int>(label.to)).index], label, block);
        });
      }
      for (int member = 0; member < node_.size() && !gathers(); ++member) {
        if (member != node_.index())
          plan_.send(node_.rank(member), seal(node_.rank(member), bundles[member]));
      }
      own = seal(me(), bundles[node_.index()]);
    }
    task_.kept->push_back(own);
    const Blocks rooms = make_rooms(hierarchy_.lanes(), blocks_per_member_);
    for (int lane = 0; lane < hierarchy_.lanes(); ++lane) {
      if (hears_from(lane)) plan_.receive(leader_rank(lane), rooms[lane]);
    }
  }
  bool hears_from(int lane) const { return !gathers() && lane != hierarchy_.lane() && is_used(lane, false); }

  void deliver() {
    List<Region> incoming;
    const auto take = [&](const Label& label, const Region& block) {
      const Region room = room_for(static_cast<int>(label.from));
      if (block.size() > room.size() || room.empty()) plan_.note_truncation();
      if (label.bytes != comes_directly) return plan_.copy(room, block);
      incoming.resize(task_.group.size);
      incoming[label.from] = room;
    };
    if (const Region& own = task_.kept->end()[-2]; !own.empty()) open(me(), own, take);
    for (int lane = 0; lane < hierarchy_.lanes(); ++lane) {
      if (hears_from(lane)) open(leader_rank(lane), rooms_of_last_phase(hierarchy_.lanes())[lane], take);
    }

    List<Region> outgoing;
    for (int step = 0; step < (gathers()                        ? 1
                               : scatters() && !task_.is_root() ? 0
                                                                : task_.group.size);
         ++step) {
      const int to = gathers() ? task_.root : step;
      if (sent_to(to).size() <= largest_small_ || layout_.seat_of(to).node == here()) continue;
      outgoing.resize(task_.group.size);
      outgoing[to] = sent_to(to);
    }
    if (incoming.empty() && outgoing.empty()) return;
    incoming.resize(task_.group.size);
    outgoing.resize(task_.group.size);
    Task direct = hierarchy_.between_ranks();
    run(direct, Blocks(std::move(outgoing)), Blocks(std::move(incoming)));
  }

  void exchange_on_node() {
    const auto of_members = [&](const Blocks& blocks) {
      return Blocks::generate(blocks.count() == 0 ? 0 : node_.size(),
                              [&](int member) { return blocks[node_.rank(member)]; });
    };
    if (!is_rooted(task_.collective)) return node_.alltoall(of_members(inputs_), of_members(task_.outputs));
    if (!hierarchy_.is_root_node()) return;
    const int root = hierarchy_.leaders()[0];
    gathers() ? node_.gather_directly(root, task_.input, of_members(task_.outputs))
              : node_.scatter_directly(root, of_members(inputs_), task_.output);
  }

  Plan& plan_;
  const Task& task_;
  Hierarchy& hierarchy_;
  algorithms::OnNode& node_;
  const Layout& layout_;
  Blocks inputs_;
  Bytes blocks_per_member_;  ///< the most in a bundle between a member and a leader
  Bytes largest_small_;
};

}  // namespace

void exchange_in_bundles(Plan& plan, const Task& task, Hierarchy& hierarchy) {
  if (task.is_first_segment) return Exchange(plan, task, hierarchy).write();
  // The rest of the long blocks of an exchange in place, whose sizes both ends know.
  if (task.phase != 0) return;
  Task direct = hierarchy.between_ranks();
  direct.inputs = algorithms::stable_inputs(plan, task);
  direct.outputs = task.outputs;
  hierarchy.run(direct);
}

}  // namespace tutti::han
