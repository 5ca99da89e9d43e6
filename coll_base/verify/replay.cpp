#include "coll_base/verify/replay.hpp"

#include <algorithm>
#include <deque>
#include <queue>
#include <stdexcept>
#include <utility>

#include "coll_base/verify/unmatched.hpp"

namespace tutti {
namespace {

struct Runner;

struct Message {
  Runner* sender;
  Runner* receiver;
  Bytes bytes;
  double sent_at;
  Rounds rounds;  ///< with this message
  std::optional<double> arrives_at{};
};

struct Receive {
  double started_at;
  const Message* message = nullptr;
};

struct Published {
  double time = -1;
  Rounds rounds{};
  int pulls_left = 0;
  double last_pull = 0;
  Resource line{};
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
  const Plan* plan = nullptr;
  std::size_t next_step = 0;
  Plan spare{};

  std::vector<const Message*> sends{};
  std::vector<Receive> receives{};
  std::size_t sends_done = 0;
  std::size_t receives_done = 0;
  Unmatched unmatched_sends{};
  Unmatched unmatched_receives{};

  std::size_t phase = 0;
  std::vector<Published> by_phase{};
  std::vector<std::size_t> phase_of_publication{};
  std::vector<Runner*> watchers{};
};

class Replay {
 public:
  Replay(const Layout& layout, const ScheduleList& schedules, const Machine& machine, Network& network,
         std::uint64_t segments)
      : layout_(layout),
        schedules_(schedules),
        machine_(machine),
        network_(network),
        segments_(segments),
        cores_(schedules.size()),
        memory_buses_(layout.shape().nodes) {
    for (const Schedule* schedule : schedules) {
      if (schedule != nullptr) tracks_ = std::max(tracks_, schedule->window());
    }
    tracks_ = static_cast<int>(std::min<std::uint64_t>(tracks_, segments));
    runners_.resize(schedules.size() * tracks_);
  }

  Replayed run() {
    for (int rank = 0; rank < std::ssize(schedules_); ++rank) {
      for (int track = 0;
           schedules_[rank] != nullptr && track < std::min(tracks_, schedules_[rank]->window()); ++track) {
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
    const Schedule& schedule = *schedules_[runner.rank];
    if (segment >= std::min(segments_, schedule.segments())) return false;
    runner.segment = segment;
    runner.plan = &schedule.plan(segment, runner.spare);
    runner.next_step = runner.sends_done = runner.receives_done = 0;
    runner.sends.clear();
    runner.receives.clear();
    runner.phase_of_publication.resize(runner.plan->publications.size());
    return true;
  }

  /// Runs until another runner is earlier, so that resources see their requests in the order of time.
  void advance(Runner& runner, double started_at) {
    do {
      for (; runner.next_step < runner.plan->steps.size(); ++runner.next_step) {
        if (runner.now > (queue_.empty() ? started_at : queue_.top().first))
          return queue_.emplace(runner.now, &runner);
        runner.is_blocked = !run(runner, runner.plan->steps[runner.next_step]);
        if (runner.is_blocked) return;
      }
    } while (load(runner, runner.segment + schedules_[runner.rank]->window()));
  }

  void wake(Runner& runner, double time) {
    if (std::exchange(runner.is_blocked, false)) queue_.emplace(std::max(runner.now, time), &runner);
  }

  bool run(Runner& runner, const Step& step) {
    switch (step.action) {
      case Action::copy: runner.now = copy(runner, runner.now, step.bytes); break;
      case Action::reduce:
        runner.now = work(runner, runner.now, step.bytes, machine_.reduce_bandwidth);
        break;
      case Action::send: send(runner, step); break;
      case Action::receive: receive(runner, step); break;
      case Action::wait_sends: return wait_sends(runner, step.bytes);
      case Action::wait_receives: return wait_receives(runner, step.bytes);
      case Action::open: break;
      case Action::publish: publish(runner, step); break;
      case Action::await:
      case Action::pull: return take_piece(runner, step);
      case Action::release: ++runner.phase; break;
      case Action::reclaim: return reclaim(runner, step);
    }
    return true;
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

  bool is_eager(const Message& message) const { return message.bytes <= machine_.eager_limit; }
  static bool is_local(const Message& message) { return message.sender->node == message.receiver->node; }

  void arrive(Message& message, double time) {
    message.arrives_at = time;
    wake(*message.receiver, 0);
    if (!is_eager(message)) wake(*message.sender, 0);
  }

  void transmit(Message& message, double from) {
    network_.transmit(message.sender->node, message.receiver->node, from, message.bytes,
                      [this, &message](double time) { arrive(message, time); });
  }

  void send(Runner& sender, const Step& step) {
    Runner& receiver = runner_of(step.peer, sender.track);
    occupy(sender, machine_.message_overhead);
    const auto number = static_cast<std::uint32_t>(messages_.size());
    Message& message =
        messages_.emplace_back(Message{&sender, &receiver, step.bytes, sender.now, sender.rounds});
    ++(is_local(message) ? message.rounds.on_node : message.rounds.between_nodes);
    sender.sends.push_back(&message);
    if (is_eager(message)) {
      sender.now = copy(sender, sender.now, step.bytes);
      is_local(message) ? arrive(message, sender.now + machine_.flag_latency) : transmit(message, sender.now);
    }
    if (const auto partner = receiver.unmatched_receives.take_oldest(sender.rank)) {
      match(message, receiver.receives[*partner]);
    } else {
      sender.unmatched_sends.add(step.peer, number);
    }
  }

  void receive(Runner& receiver, const Step& step) {
    occupy(receiver, machine_.message_overhead);
    receiver.receives.push_back({receiver.now});
    if (const auto partner =
            runner_of(step.peer, receiver.track).unmatched_sends.take_oldest(receiver.rank)) {
      match(messages_[*partner], receiver.receives.back());
    } else {
      receiver.unmatched_receives.add(step.peer, static_cast<std::uint32_t>(receiver.receives.size() - 1));
    }
  }

  void match(Message& message, Receive& receive) {
    receive.message = &message;
    if (is_eager(message)) return;
    const double latency = is_local(message) ? machine_.flag_latency : machine_.link_latency;
    const double agreed_at = std::max(message.sent_at + latency, receive.started_at);
    if (!is_local(message)) return transmit(message, agreed_at + latency);
    arrive(message, copy(*message.receiver, agreed_at, message.bytes, machine_.pull_overhead));
  }

  bool wait_sends(Runner& runner, std::size_t count) const {
    for (; runner.sends_done < count; ++runner.sends_done) {
      const Message& message = *runner.sends[runner.sends_done];
      if (is_eager(message)) continue;
      if (!message.arrives_at) return false;
      runner.now = std::max(runner.now, *message.arrives_at);
    }
    return true;
  }

  bool wait_receives(Runner& runner, std::size_t count) const {
    for (; runner.receives_done < count; ++runner.receives_done) {
      const Message* message = runner.receives[runner.receives_done].message;
      if (message == nullptr || !message->arrives_at) return false;
      runner.now = std::max(runner.now, *message->arrives_at);
      runner.rounds = std::max(runner.rounds, message->rounds);
      // The copy out of the eager buffer is not booked on the core: other tracks may still ask for earlier
      // times.
      if (is_eager(*message)) runner.now += static_cast<double>(message->bytes) / machine_.copy_bandwidth;
    }
    return true;
  }

  void publish(Runner& runner, const Step& step) {
    runner.by_phase.resize(runner.phase + 1);
    Published& published = runner.by_phase.back();
    published = {.time = runner.now, .rounds = runner.rounds};
    for (const Piece& piece : runner.plan->publications[step.peer].pieces) {
      if (piece.lent) published.pulls_left += static_cast<int>(piece.readers.size());
    }
    runner.phase_of_publication[step.peer] = runner.phase;
    for (Runner* watcher : runner.watchers) wake(*watcher, runner.now);
    runner.watchers.clear();
  }

  bool take_piece(Runner& reader, const Step& step) {
    Runner& publisher = runner_of(layout_.member(reader.node, step.peer), reader.track);
    if (publisher.by_phase.size() <= reader.phase) {
      publisher.watchers.push_back(&reader);
      return false;
    }
    Published& published = publisher.by_phase[reader.phase];
    reader.now = published.line.serve(std::max(reader.now, published.time), machine_.flag_gap);
    occupy(reader, machine_.flag_latency);
    reader.rounds = std::max(reader.rounds, {published.rounds.between_nodes, published.rounds.on_node + 1});
    if (step.action == Action::pull) {
      reader.now = copy(reader, reader.now, step.bytes, machine_.pull_overhead);
      published.last_pull = std::max(published.last_pull, reader.now);
      if (--published.pulls_left == 0) wake(publisher, 0);
    }
    return true;
  }

  bool reclaim(Runner& runner, const Step& step) const {
    const Published& published = runner.by_phase[runner.phase_of_publication[step.peer]];
    if (published.pulls_left != 0) return false;
    runner.now = std::max(runner.now, published.last_pull) + machine_.flag_latency;
    return true;
  }

  using Event = std::pair<double, Runner*>;

  const Layout& layout_;
  const ScheduleList& schedules_;
  const Machine& machine_;
  Network& network_;
  std::uint64_t segments_;
  int tracks_ = 1;
  std::vector<Resource> cores_;
  std::vector<Resource> memory_buses_;
  std::vector<Runner> runners_;
  std::deque<Message> messages_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> queue_;
};

}  // namespace

Replayed replay(const Layout& layout, const ScheduleList& schedules, const Machine& machine,
                std::uint64_t segments, Network& network) {
  return Replay(layout, schedules, machine, network, segments).run();
}

}  // namespace tutti
