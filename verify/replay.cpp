#include "verify/replay.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>
#include <stdexcept>
#include <utility>

#include "verify/unmatched.hpp"

namespace tutti {
namespace {

struct Runner;

/// How a message gets to its receiver.
enum class Way : std::uint8_t {
  eager,       ///< it leaves at once, and is copied at both ends
  shared,      ///< the same through shared memory, behind a flag and a fragment at a time
  rendezvous,  ///< it waits for its receive; on a node it is then one single copy
};

struct Message {
  Runner* sender;
  Runner* receiver;
  Bytes bytes;
  Handling handling;
  Way way;
  Rounds rounds;  ///< with this message
  double sent_at = 0;
  std::optional<double> arrives_at{};  ///< for `shared`, its first fragment
  Resource* flag = nullptr;
};

struct Posted {
  double started_at;
  bool is_absorbed;
  const Message* message = nullptr;
};

/// One rank on one track.
struct Runner {
  int rank = 0;
  int track = 0;
  int node = 0;
  double now = 0;
  Rounds rounds{};
  bool is_blocked = false;

  std::uint64_t segment = 0;
  std::span<const Step> steps{};  ///< those still to run

  /// With their tickets.
  std::vector<std::pair<std::uint32_t, const Message*>> sends{};
  std::uint32_t sends_started = 0;
  std::size_t sends_done = 0;
  std::vector<Posted> receives{};
  std::size_t receives_done = 0;
  Unmatched unmatched_sends{};
  Unmatched unmatched_receives{};
};

class Replay {
 public:
  Replay(const Layout& layout, const Scripts& scripts, const Machine& machine, Network& network,
         std::uint64_t segments)
      : layout_(layout),
        scripts_(scripts),
        machine_(machine),
        network_(network),
        segments_(segments),
        cores_(scripts.size()),
        memory_buses_(layout.shape().nodes) {
    for (const Script& script : scripts) tracks_ = std::max(tracks_, script.window);
    tracks_ = static_cast<int>(std::min<std::uint64_t>(tracks_, segments));
    runners_.resize(scripts.size() * tracks_);
  }

  Replayed run() {
    for (int rank = 0; rank < std::ssize(scripts_); ++rank) {
      for (int track = 0; track < std::min(tracks_, scripts_[rank].window); ++track) {
        Runner& runner = runner_of(rank, track);
        runner = {.rank = rank, .track = track, .node = layout_.seat_of(rank).node};
        if (load(runner, track)) queue_.emplace(0, &runner);
      }
    }
    while (true) {
      if (network_.run_until(queue_.empty() ? std::numeric_limits<double>::infinity() : queue_.top().first))
        continue;
      if (queue_.empty()) break;
      const auto [time, runner] = queue_.top();
      queue_.pop();
      advance(*runner, time);
    }
    Replayed result;
    for (const Runner& runner : runners_) {
      if (runner.is_blocked) throw std::logic_error("the plans deadlock");
      result = {std::max(result.seconds, runner.now), std::max(result.rounds, runner.rounds)};
    }
    return result;
  }

 private:
  Runner& runner_of(int rank, int track) {
    return runners_[static_cast<std::size_t>(rank) * tracks_ + track];
  }

  bool load(Runner& runner, std::uint64_t segment) {
    const Script& script = scripts_[runner.rank];
    if (segment >= std::min(segments_, script.segments)) return false;
    runner.segment = segment;
    runner.steps = script.steps_of(segment);
    runner.sends_done = runner.receives_done = runner.sends_started = 0;
    runner.sends.clear();
    runner.receives.clear();
    return true;
  }

  /// Runs until another runner is earlier, so that resources see their requests in the order of time.
  void advance(Runner& runner, double started_at) {
    do {
      while (!runner.steps.empty()) {
        if (runner.now > (queue_.empty() ? started_at : queue_.top().first))
          return queue_.emplace(runner.now, &runner);
        if (run(runner, runner.steps.front())) runner.steps = runner.steps.subspan(1);
        if (runner.is_blocked) return;
      }
    } while (load(runner, runner.segment + scripts_[runner.rank].window));
  }

  void wake(Runner& runner, double time) {
    if (std::exchange(runner.is_blocked, false)) queue_.emplace(std::max(runner.now, time), &runner);
  }

  /// Whether the step has ended.
  bool run(Runner& runner, const Step& any) {
    std::visit(
        Overloaded{[&](const Copy& step) { runner.now = copy(runner, runner.now, step.target.size); },
                   [&](const Reduce& step) { reduce(runner, step.target.size); },
                   [&](const Send& step) {
                     send(runner, std::span(&step.rank, 1), step.source.size(), step.handling);
                   },
                   [&](const Share& step) { send(runner, step.ranks, step.source.size(), step.handling); },
                   [&](const Receive& step) { receive(runner, step.rank, false); },
                   [&](const Absorb& step) { receive(runner, step.rank, true); }, [](const Wait&) {}},
        any);
    const Wait* wait = std::get_if<Wait>(&any);
    if (wait == nullptr) return true;
    if (runner.receives_done >= wait->receives) return wait_sends(runner, wait->sends);
    await_next_receive(runner);
    return false;
  }

  double work(const Runner& runner, double from, Bytes bytes, double bandwidth, double overhead = 0) {
    const auto size = static_cast<double>(bytes);
    const double bus_done = memory_buses_[runner.node].serve(from, size / machine_.memory_bandwidth);
    return std::max(bus_done, cores_[runner.rank].serve(from, overhead + size / bandwidth));
  }
  double copy(const Runner& runner, double from, Bytes bytes, double overhead = 0) {
    return work(runner, from, bytes, machine_.copy_bandwidth, overhead);
  }
  void occupy(Runner& runner, double duration) {
    runner.now = cores_[runner.rank].serve(runner.now, duration);
  }

  void reduce(Runner& runner, Bytes bytes) {
    runner.now = work(runner, runner.now, bytes, machine_.reduce_bandwidth);
  }

  static bool is_local(const Message& message) { return message.sender->node == message.receiver->node; }
  /// The share of a message that one fragment holds.
  static double fragment_share(const Message& message) {
    const Bytes fragment = message.handling.fragment;
    return fragment == 0 || message.bytes <= fragment
               ? 1
               : static_cast<double>(fragment) / static_cast<double>(message.bytes);
  }

  Way way_of(bool is_local, Bytes bytes, const Handling& handling) const {
    if (is_local && handling.is_for_shared_memory) {
      const bool is_pulled =
          handling.single_copy != 0 && bytes >= handling.single_copy && !handling.is_buffered;
      return is_pulled ? Way::rendezvous : Way::shared;
    }
    const bool is_eager = bytes <= machine_.eager_limit || (!is_local && pieces_of(bytes, handling) > 1);
    return is_eager || handling.is_buffered ? Way::eager : Way::rendezvous;
  }

  /// How many messages carry these bytes between nodes.
  std::uint64_t pieces_of(Bytes bytes, const Handling& handling) const {
    const Bytes limit = machine_.eager_limit;
    return limit != 0 && bytes > limit && handling.goes_in_pieces(bytes, limit) ? divide_up(bytes, limit) : 1;
  }

  void arrive(Message& message, double time) {
    message.arrives_at = time;
    wake(*message.receiver, 0);
    if (message.way == Way::rendezvous) wake(*message.sender, 0);
  }

  void transmit(Message& message, double from) {
    network_.transmit(message.sender->node, message.receiver->node, from, message.bytes,
                      [this, &message](double time) { arrive(message, time); });
  }

  void send(Runner& sender, std::span<const int> ranks, Bytes bytes, const Handling& handling) {
    ++sender.sends_started;
    const Message* in_shared_memory = nullptr;
    for (const int rank : ranks) {
      Runner& receiver = runner_of(rank, sender.track);
      const auto number = static_cast<std::uint32_t>(messages_.size());
      Message& message =
          messages_.emplace_back(&sender, &receiver, bytes, handling,
                                 way_of(sender.node == receiver.node, bytes, handling), sender.rounds);
      ++(is_local(message) ? message.rounds.on_node : message.rounds.between_nodes);
      if (message.way == Way::shared && in_shared_memory != nullptr) {
        message.sent_at = in_shared_memory->sent_at;
        message.flag = in_shared_memory->flag;
        arrive(message, *in_shared_memory->arrives_at);
      } else {
        launch(message);
      }
      if (message.way == Way::shared) in_shared_memory = &message;
      if (const auto partner = receiver.unmatched_receives.take_oldest(sender.rank)) {
        match(message, receiver.receives[*partner]);
      } else {
        sender.unmatched_sends.add(rank, number);
      }
    }
  }

  void launch(Message& message) {
    Runner& sender = *message.sender;
    if (!is_local(message)) {
      occupy(sender,
             machine_.message_overhead * static_cast<double>(pieces_of(message.bytes, message.handling)));
    } else if (!message.handling.is_for_shared_memory) {
      occupy(sender, machine_.message_overhead);
    }
    const double began_at = sender.now;
    if (message.way != Way::rendezvous) sender.now = copy(sender, sender.now, message.bytes);
    message.sent_at = sender.now;
    if (message.way == Way::rendezvous) {
      sender.sends.emplace_back(sender.sends_started, &message);
    } else if (message.way == Way::shared) {
      message.flag = &flags_.emplace_back();
      arrive(message, std::lerp(began_at, sender.now, fragment_share(message)));
    } else {
      is_local(message) ? arrive(message, sender.now + machine_.flag_latency) : transmit(message, sender.now);
    }
  }

  void receive(Runner& receiver, int rank, bool is_absorbed) {
    Runner& sender = runner_of(rank, receiver.track);
    if (sender.node != receiver.node) occupy(receiver, machine_.message_overhead);
    receiver.receives.push_back({receiver.now, is_absorbed});
    if (const auto partner = sender.unmatched_sends.take_oldest(receiver.rank)) {
      match(messages_[*partner], receiver.receives.back());
    } else {
      receiver.unmatched_receives.add(rank, static_cast<std::uint32_t>(receiver.receives.size() - 1));
    }
  }

  void match(Message& message, Posted& receive) {
    receive.message = &message;
    if (message.way != Way::rendezvous) return;
    const double latency = is_local(message) ? machine_.flag_latency : machine_.link_latency;
    const double agreed_at = std::max(message.sent_at + latency, receive.started_at);
    if (!is_local(message)) return transmit(message, agreed_at + latency);
    arrive(message, copy(*message.receiver, agreed_at, message.bytes, machine_.pull_overhead));
  }

  bool wait_sends(Runner& runner, std::uint32_t count) const {
    for (; runner.sends_done < runner.sends.size(); ++runner.sends_done) {
      const auto [ticket, message] = runner.sends[runner.sends_done];
      if (ticket > count) break;
      runner.is_blocked = !message->arrives_at;
      if (runner.is_blocked) return false;
      runner.now =
          std::max(runner.now, *message->arrives_at + (is_local(*message) ? machine_.flag_latency : 0));
    }
    return true;
  }

  /// Either lets time pass or takes the message, so that other runners have their turn in between.
  void await_next_receive(Runner& runner) {
    const Posted& receive = runner.receives[runner.receives_done];
    runner.is_blocked = receive.message == nullptr || !receive.message->arrives_at;
    if (runner.is_blocked) return;
    const Message& message = *receive.message;
    if (runner.now < *message.arrives_at) {
      runner.now = *message.arrives_at;
      return;
    }
    ++runner.receives_done;
    runner.rounds = std::max(runner.rounds, message.rounds);
    if (message.way == Way::shared) return read_shared(runner, message, receive.is_absorbed);
    if (is_local(message) && !message.handling.is_for_shared_memory)
      occupy(runner, machine_.message_overhead);
    if (message.way == Way::eager) runner.now = copy(runner, runner.now, message.bytes);
    if (receive.is_absorbed) reduce(runner, message.bytes);
  }

  void read_shared(Runner& reader, const Message& message, bool is_absorbed) {
    const double share = fragment_share(message);
    const double bandwidth = is_absorbed ? machine_.reduce_bandwidth : machine_.copy_bandwidth;
    const double began_at = message.flag->serve(reader.now, machine_.flag_gap);
    const double last_fragment =
        machine_.flag_latency + share * static_cast<double>(message.bytes) / bandwidth;
    reader.now = std::max(
        work(reader, began_at, message.bytes, bandwidth, machine_.flag_latency * std::ceil(1 / share)),
        message.sent_at + last_fragment);
  }

  using Event = std::pair<double, Runner*>;

  const Layout& layout_;
  const Scripts& scripts_;
  const Machine& machine_;
  Network& network_;
  std::uint64_t segments_;
  int tracks_ = 1;
  std::vector<Resource> cores_;
  std::vector<Resource> memory_buses_;
  std::vector<Runner> runners_;
  std::deque<Message> messages_;
  std::deque<Resource> flags_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> queue_;
};

}  // namespace

Replayed replay(const Layout& layout, const Scripts& scripts, const Machine& machine, std::uint64_t segments,
                Network& network) {
  return Replay(layout, scripts, machine, network, segments).run();
}

}  // namespace tutti
