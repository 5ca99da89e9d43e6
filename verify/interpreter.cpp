#include "verify/interpreter.hpp"

#include <algorithm>
#include <deque>
#include <format>
#include <random>
#include <ranges>

#include "verify/strand.hpp"

namespace tutti::verify {
namespace {

/// A call, or the announcement before it.
struct Stage {
  std::size_t call;
  bool is_announcement;
  Workload workload;
  std::deque<Participant> participants{};
  std::vector<const Call*> views{};
  LabelPost post{};
  std::optional<Data> common_result{};
};

struct Track {
  std::uint64_t segment = 0;
  int phase = 0;
  bool is_running = false;
  Recorder recorder;
};

/// Like a blocking caller, a rank starts a stage when all tracks have ended the one before.
struct Rank {
  std::size_t stage = 0;
  Contract contract;
  std::optional<Data> first_result;
  std::array<Track, max_window> tracks;
};

class Interpreter {
 public:
  Interpreter(const Scenario& scenario, const Tampering& tampering)
      : scenario_(scenario),
        tampering_(tampering),
        layout_(scenario.node_ids),
        world_{layout_, Terms(ranks()), {}, {}},
        ranks_(ranks()) {
    world_.strands.reserve(ranks_.size() * max_window);
    for (int rank = 0; rank < ranks(); ++rank) {
      for (int track = 0; track < max_window; ++track) world_.strands.emplace_back(world_, rank, track);
    }
  }

  Verdict judge() {
    try {
      make_stages();
      run();
      check_all_ended();
      return {std::nullopt, steps_};
    } catch (const std::exception& error) {
      return {std::format("{}: {}", current_ == nullptr ? "making plans" : place_of(*current_), error.what()),
              steps_};
    }
  }

 private:
  int ranks() const { return layout_.shape().ranks; }

  void make_stages() {
    domains_by_node_.resize(layout_.shape().nodes);
    for (int rank = 0; rank < std::ssize(scenario_.domains); ++rank) {
      domains_by_node_[layout_.seat_of(rank).node].push_back(scenario_.domains[rank]);
    }
    for (std::size_t call = 0; call < scenario_.calls.size(); ++call) {
      const Workload& workload = scenario_.calls[call];
      if (is_skipped(workload)) continue;
      if (const auto announcement = announcement_of(layout_, workload)) add_stage(call, true, *announcement);
      add_stage(call, false, workload);
    }
  }

  bool is_skipped(const Workload& workload) const {
    int idle = 0;
    for (int rank = 0; rank < ranks(); ++rank) {
      idle += moves_nothing(query_of(call_of(workload, ranks(), rank), ranks())) ? 1 : 0;
    }
    if (idle != 0 && idle != ranks()) throw Fault("only some ranks skip the call");
    return idle != 0;
  }

  void add_stage(std::size_t call, bool is_announcement, const Workload& workload) {
    Stage& stage = stages_.emplace_back(call, is_announcement, workload);
    for (int rank = 0; rank < ranks(); ++rank) {
      const std::vector<Domain>& domains = domains_by_node_[layout_.seat_of(rank).node];
      stage.views.push_back(&stage.participants.emplace_back(layout_, workload, rank, domains).call);
    }
  }

  void run() {
    for (int rank = 0; rank < ranks(); ++rank) begin_stage(rank);
    std::minstd_rand random(scenario_.order_seed);
    for (std::vector<Strand*>& ready = world_.ready; !ready.empty();) {
      std::swap(ready[random() % ready.size()], ready.back());
      current_ = ready.back();
      ready.pop_back();
      current_->sleep();
      while (track_of(*current_).is_running && current_->advance()) end_phase(*current_);
    }
  }

  Track& track_of(const Strand& strand) { return ranks_[strand.rank()].tracks[strand.track()]; }
  Stage& stage_of(int rank) { return stages_[ranks_[rank].stage]; }
  const Schedule& schedule_of(int rank) { return stage_of(rank).participants[rank].schedule; }

  void begin_stage(int rank) {
    Rank& state = ranks_[rank];
    if (state.stage == stages_.size()) return;
    const Schedule& schedule = schedule_of(rank);
    if (schedule.window() < 1 || schedule.window() > max_window || schedule.segments() == 0) {
      throw Fault("the schedule has no segment, or a window out of range");
    }
    state.contract = contract_of(stage_of(rank).views, rank);
    const bool is_barrier = schedule.call().collective == Collective::barrier;
    for (int track = 0; track < schedule.window(); ++track) {
      Strand& strand = world_.strand(rank, track);
      strand.witnesses().assign(is_barrier ? ranks() : 0, false);
      if (is_barrier) strand.witnesses()[rank] = true;
      state.tracks[track].segment = track;
      begin_phase(strand);
    }
  }

  void begin_phase(Strand& strand) {
    const int rank = strand.rank();
    const Schedule& schedule = schedule_of(rank);
    Track& track = track_of(strand);
    track.is_running = track.segment < schedule.segments();
    if (!track.is_running) return;
    Strand* const caller = std::exchange(current_, &strand);
    if (track.phase == 0)
      strand.begin_segment({&ranks_[rank].contract, schedule.call().unit, ranks_[rank].stage,
                            schedule.phases() > 1 || schedule.call().gap != 0});
    Recording recording = track.recorder.record(schedule, track.segment, track.phase, stage_of(rank).post);
    if (tampering_) tampering_(rank, track.segment, recording);
    steps_ += recording.steps.size();
    strand.begin_phase(std::move(recording));
    strand.wake();
    current_ = caller;
  }

  void end_phase(Strand& strand) {
    const int rank = strand.rank();
    Track& track = track_of(strand);
    track.phase = (track.phase + 1) % schedule_of(rank).phases();
    if (track.phase == 0) track.segment += schedule_of(rank).window();
    begin_phase(strand);
    const auto& tracks = ranks_[rank].tracks;
    if (std::ranges::any_of(tracks, &Track::is_running)) return;
    check_stage(rank);
    ++ranks_[rank].stage;
    begin_stage(rank);
  }

  /// What a reduction must come to, if its decision promises the fixed order. A prefix goes from left to
  /// right.
  std::optional<Term> fixed_result(const Workload& workload, int rank) {
    const Decision& decision = workload.decision;
    const Algorithm& algorithm = *decision.whole->algorithm;
    const bool is_by_node = decision.inter != nullptr && !workload.is_reproducible;
    const bool is_promised = workload.is_reproducible ||
                             (algorithm.has_fixed_order && algorithm.find(Parameter::ordered) == nullptr) ||
                             (decision.asks_for_fixed_order() && !is_prefix(workload.collective));
    if (!is_reduction(workload.collective) || !is_promised) return std::nullopt;
    if (is_prefix(workload.collective)) {
      return std::ranges::fold_left_first(
          std::views::iota(0, rank + (workload.collective == Collective::scan)),
          [this](Term left, Term right) { return world_.terms.combine(left, right); });
    }
    std::vector<Term> leaves(std::from_range,
                             std::views::iota(0, is_by_node ? layout_.shape().nodes : ranks()));
    for (int node = 0; is_by_node && node < layout_.shape().nodes; ++node) {
      std::vector<Term> members(layout_.ranks_on(node));
      for (int index = 0; index < std::ssize(members); ++index) members[index] = layout_.member(node, index);
      leaves[node] = world_.terms.tree_over(members);
    }
    return world_.terms.tree_over(leaves);
  }

  void check_order(int rank, const Data& result) {
    const Stage& stage = stage_of(rank);
    const std::optional<Term> fixed = fixed_result(stage.workload, rank);
    if (fixed && !std::ranges::all_of(result, [&](const Stretch& stretch) { return stretch.term == *fixed; }))
      throw Fault("does not combine in the fixed order");
    if (!scenario_.has_one_order || stage.is_announcement) return;
    if (!ranks_[rank].first_result) ranks_[rank].first_result = result;
    if (ranks_[rank].first_result != result) throw Fault("combines in another order than the first call");
  }

  void check_stage(int rank) {
    Stage& stage = stage_of(rank);
    const Workload& workload = stage.workload;
    const Data result = check_promises(ranks_[rank].contract, world_.terms, !workload.commutative);
    check_order(rank, result);
    if (workload.collective == Collective::allreduce) {
      if (!stage.common_result) stage.common_result = result;
      if (stage.common_result != result) throw Fault("another rank combined in another order");
    }
    const Witnesses& witnesses = world_.strand(rank, 0).witnesses();
    if (const auto absent = std::find(witnesses.begin(), witnesses.end(), false); absent != witnesses.end()) {
      throw Fault(std::format("may leave the barrier before rank {} enters it", absent - witnesses.begin()));
    }
  }

  void check_all_ended() {
    for (Strand& strand : world_.strands) {
      current_ = &strand;
      if (track_of(strand).is_running) throw Fault("deadlock");
    }
  }

  std::string place_of(const Strand& strand) {
    if (ranks_[strand.rank()].stage == stages_.size()) return std::format("rank {}", strand.rank());
    const Stage& stage = stage_of(strand.rank());
    const Track& track = track_of(strand);
    return std::format(
        "call {}{}, rank {}{}", stage.call, stage.is_announcement ? " (its announcement)" : "", strand.rank(),
        track.is_running
            ? std::format(", segment {}, phase {}, {}", track.segment, track.phase, strand.position())
            : "");
  }

  const Scenario& scenario_;
  const Tampering& tampering_;
  Layout layout_;
  World world_;
  std::vector<Rank> ranks_;
  std::vector<std::vector<Domain>> domains_by_node_;
  std::deque<Stage> stages_;
  Strand* current_ = nullptr;
  std::uint64_t steps_ = 0;
};

}  // namespace

Verdict interpret(const Scenario& scenario, const Tampering& tampering) {
  return Interpreter(scenario, tampering).judge();
}

}  // namespace tutti::verify
