#include "coll_base/verify/interpreter.hpp"

#include <algorithm>
#include <deque>
#include <format>
#include <map>
#include <random>

#include "coll_base/verify/strand.hpp"

namespace tutti::verify {
namespace {

/// A call, or the count exchange before it.
struct Stage {
  std::size_t call;
  bool is_count_exchange;
  std::vector<const Schedule*> schedules;  ///< by rank; null where a rank has no part in it
  std::vector<const Call*> views{};
  std::optional<Data> common_result{};
  std::map<std::pair<int, int>, std::uint64_t> final_phase_by_node_and_track{};
};

struct Track {
  std::uint64_t segment = 0;
  std::uint64_t first_phase = 0;
  bool is_running = false;
  Plan spare;
};

/// Like a blocking caller, a rank starts a stage when all tracks have ended the one before.
struct Rank {
  std::size_t stage = 0;
  Contract contract;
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
      if (!is_skipped(scenario_.calls[call])) add_stages(call);
    }
  }

  bool is_skipped(const Workload& workload) const {
    int idle = 0;
    for (int rank = 0; rank < ranks(); ++rank) {
      idle += moves_nothing(call_of(workload, ranks(), rank), ranks()) ? 1 : 0;
    }
    if (idle != 0 && idle != ranks()) throw Fault("only some ranks skip the call");
    return idle != 0;
  }

  void add_stages(std::size_t call) {
    Stage counting{call, true, std::vector<const Schedule*>(ranks())};
    Stage main{call, false, counting.schedules, std::vector<const Call*>(ranks())};
    for (int node = 0; node < layout_.shape().nodes; ++node) {
      NodePlanner planner(layout_, node, scenario_.calls[call], domains_by_node_[node]);
      for (int index = 0; index < layout_.ranks_on(node); ++index) {
        const RankSchedules& own = schedules_.emplace_back(planner.schedules_of(index));
        if (own.main.needs_counts()) throw Fault("a schedule that has its counts asks for them again");
        const int rank = own.main.site().rank;
        counting.schedules[rank] = own.count_exchange ? &*own.count_exchange : nullptr;
        main.schedules[rank] = &own.main;
        main.views[rank] = &own.main.call();
      }
    }
    stages_.push_back(std::move(counting));
    stages_.push_back(std::move(main));
  }

  void run() {
    for (int rank = 0; rank < ranks(); ++rank) begin_stage(rank);
    std::minstd_rand random(scenario_.order_seed);
    for (std::vector<Strand*>& ready = world_.ready; !ready.empty();) {
      std::swap(ready[random() % ready.size()], ready.back());
      current_ = ready.back();
      ready.pop_back();
      current_->sleep();
      while (track_of(*current_).is_running && current_->advance()) end_segment(*current_);
    }
  }

  Track& track_of(const Strand& strand) { return ranks_[strand.rank()].tracks[strand.track()]; }
  Stage& stage_of(int rank) { return stages_[ranks_[rank].stage]; }
  bool is_barrier(const Stage& stage) const {
    return scenario_.calls[stage.call].collective == Collective::barrier;
  }

  void begin_stage(int rank) {
    Rank& state = ranks_[rank];
    while (state.stage < stages_.size() && stage_of(rank).schedules[rank] == nullptr) ++state.stage;
    if (state.stage == stages_.size()) return;
    const Stage& stage = stage_of(rank);
    const Schedule& schedule = *stage.schedules[rank];
    if (schedule.window() < 1 || schedule.window() > max_window || schedule.segments() == 0) {
      throw Fault("the schedule has no segment, or a window out of range");
    }
    state.contract =
        stage.is_count_exchange ? count_exchange_contract(schedule) : contract_of(stage.views, rank);
    for (int track = 0; track < schedule.window(); ++track) {
      Strand& strand = world_.strand(rank, track);
      strand.witnesses().assign(is_barrier(stage) ? ranks() : 0, false);
      if (is_barrier(stage)) strand.witnesses()[rank] = true;
      state.tracks[track].segment = track;
      state.tracks[track].first_phase = strand.phase();
      begin_segment(strand);
    }
  }

  void begin_segment(Strand& strand) {
    const int rank = strand.rank();
    const Schedule& schedule = *stage_of(rank).schedules[rank];
    Track& track = track_of(strand);
    track.is_running = track.segment < schedule.segments();
    if (!track.is_running) return;
    const Plan* plan = &schedule.plan(track.segment, track.spare);
    if (tampering_) {
      track.spare = Plan(*plan);
      tampering_(rank, track.segment, track.spare);
      plan = &track.spare;
    }
    steps_ += plan->steps.size();
    strand.start({plan, &ranks_[rank].contract, static_cast<Offset>(schedule.shift(track.segment)),
                  schedule.call().unit, ranks_[rank].stage,
                  scenario_.pieces_are_messages || !schedule.uses_slots()});
    strand.wake();
  }

  void end_segment(Strand& strand) {
    const int rank = strand.rank();
    const Schedule& schedule = *stage_of(rank).schedules[rank];
    Track& track = track_of(strand);
    track.segment += schedule.window();
    begin_segment(strand);
    if (track.is_running) return;
    if (schedule.is_open_ended()) strand.skip_to(track.first_phase + Schedule::open_ended_phases);
    const auto& tracks = ranks_[rank].tracks;
    if (std::any_of(tracks.begin(), tracks.end(), [](const Track& other) { return other.is_running; }))
      return;
    check_stage(rank);
    ++ranks_[rank].stage;
    begin_stage(rank);
  }

  void check_stage(int rank) {
    Stage& stage = stage_of(rank);
    const Workload& workload = scenario_.calls[stage.call];
    const Data result = check_promises(ranks_[rank].contract, world_.terms, !workload.commutative);
    if (workload.collective == Collective::allreduce) {
      if (!stage.common_result) stage.common_result = result;
      if (stage.common_result != result) throw Fault("another rank combined in another order");
    }
    const Witnesses& witnesses = world_.strand(rank, 0).witnesses();
    if (const auto absent = std::find(witnesses.begin(), witnesses.end(), false); absent != witnesses.end()) {
      throw Fault(std::format("may leave the barrier before rank {} enters it", absent - witnesses.begin()));
    }
    for (int track = 0; track < max_window; ++track) {
      const std::uint64_t phase = world_.strand(rank, track).phase();
      const std::pair key{layout_.seat_of(rank).node, track};
      if (stage.final_phase_by_node_and_track.try_emplace(key, phase).first->second != phase) {
        throw Fault("another member of the node went through more or fewer phases");
      }
    }
  }

  void check_all_ended() {
    for (Strand& strand : world_.strands) {
      current_ = &strand;
      if (track_of(strand).is_running) throw Fault("deadlock");
    }
    for (Strand& strand : world_.strands) {
      current_ = &strand;
      strand.check_publication_was_read();
    }
  }

  std::string place_of(const Strand& strand) {
    if (ranks_[strand.rank()].stage == stages_.size()) return std::format("rank {}", strand.rank());
    const Stage& stage = stage_of(strand.rank());
    const Track& track = track_of(strand);
    return std::format(
        "call {}{}, rank {}{}", stage.call, stage.is_count_exchange ? " (counts)" : "", strand.rank(),
        track.is_running ? std::format(", segment {}, {}", track.segment, strand.position()) : "");
  }

  const Scenario& scenario_;
  const Tampering& tampering_;
  Layout layout_;
  World world_;
  std::vector<Rank> ranks_;
  std::vector<std::vector<Domain>> domains_by_node_;
  std::deque<RankSchedules> schedules_;
  std::vector<Stage> stages_;
  Strand* current_ = nullptr;
  std::uint64_t steps_ = 0;
};

}  // namespace

Verdict interpret(const Scenario& scenario, const Tampering& tampering) {
  return Interpreter(scenario, tampering).judge();
}

}  // namespace tutti::verify
