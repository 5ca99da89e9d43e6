#include "verify/script.hpp"

#include <deque>
#include <ranges>

namespace tutti {
namespace {

/// A step weighs 1, and so do this many blocks, labels or ranges.
constexpr std::uint64_t items_per_step = 4;

std::uint64_t weight_of(const Recording& recording) {
  std::uint64_t items = recording.labels;
  for (const Step& step : recording.steps) {
    if (const auto* send = std::get_if<Send>(&step)) items += send->source.ranges().size();
    if (const auto* share = std::get_if<Share>(&step)) items += share->ranks.size();
    if (const auto* receive = std::get_if<Receive>(&step)) items += receive->target.ranges().size();
  }
  return recording.steps.size() + items / items_per_step;
}

/// Records one rank's script, a phase at a time.
class Writer {
 public:
  Writer(const Layout& layout, const Workload& workload, int rank) : own_(layout, workload, rank) {}

  void add_phase(Script& script, int phase, LabelPost& post) {
    constexpr std::uint64_t fixed_weight = 10;
    const Schedule& schedule = own_.schedule;
    script.segments = schedule.segments();
    script.window = schedule.window();
    script.weight += fixed_weight + (own_.call.inputs.size() + own_.call.outputs.size()) / items_per_step;
    const auto append = [&](Steps& steps, std::uint64_t segment) {
      Recording recording = recorder_.record(schedule, segment, phase, post);
      script.weight += weight_of(recording);
      script.labels += recording.labels;
      if (segment == 0 && recording.substitution) script.substitution = recording.substitution;
      steps.append_range(std::views::as_rvalue(recording.steps));
    };
    append(script.first, 0);
    if (script.segments > 1) append(script.last, script.segments - 1);
  }

 private:
  Participant own_;
  Recorder recorder_;
};

/// Bundles are received into more room than they take. They are never shared or absorbed.
void fit_receives(Scripts& scripts) {
  std::multimap<std::pair<int, int>, Bytes> sent;
  for (int rank = 0; rank < std::ssize(scripts); ++rank) {
    for (const Step& step : scripts[rank].first) {
      if (const auto* send = std::get_if<Send>(&step)) sent.insert({{rank, send->rank}, send->source.size()});
    }
  }
  for (int rank = 0; rank < std::ssize(scripts); ++rank) {
    for (Step& step : scripts[rank].first) {
      if (auto* receive = std::get_if<Receive>(&step))
        receive->target =
            receive->target.slice(0, sent.extract(sent.lower_bound({receive->rank, rank})).mapped());
    }
  }
}

}  // namespace

Script script_of(const Layout& layout, const Workload& workload, int rank) {
  Script script;
  LabelPost post;
  Writer(layout, workload, rank).add_phase(script, 0, post);
  return script;
}

std::optional<Scripts> all_scripts(const Layout& layout, const Workload& workload,
                                   std::uint64_t step_budget) {
  const int phases = workload.decision.whole->algorithm->phases;
  Scripts scripts;
  std::deque<Writer> writers;
  LabelPost post;
  std::uint64_t weight = 0;
  for (int phase = 0; phase < phases; ++phase) {
    for (int rank = 0; rank < layout.shape().ranks; ++rank) {
      Script& script = phase == 0 ? scripts.emplace_back() : scripts[rank];
      weight -= script.weight;
      (phase == 0 ? writers.emplace_back(layout, workload, rank) : writers[rank])
          .add_phase(script, phase, post);
      if (phases == 1) writers.clear();
      if ((weight += script.weight) > step_budget) return std::nullopt;
    }
  }
  if (phases > 1) fit_receives(scripts);
  return scripts;
}

}  // namespace tutti
