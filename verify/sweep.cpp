#include "verify/sweep.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <random>

#include "coll_base/join.hpp"
#include "coll_base/rules/sources.hpp"

namespace tutti::verify {
namespace {

/// Enough to go round all tracks twice and to end on a short segment.
constexpr std::uint64_t most_segments = 2 * max_window + 1;
constexpr int largest_node = 256;
/// Above this size, a case has one call and few segments.
constexpr int small_size = 24;

class Drawer {
 public:
  explicit Drawer(std::seed_seq& seeds) : random_(seeds) {}

  std::optional<Case> draw(const Subject& subject, int size, int draw) && {
    Scenario& scenario = case_.scenario;
    constexpr int attempts = 16;
    for (int attempt = 0; !layout_ || !serves(*subject.algorithm, subject.level, true); ++attempt) {
      if (attempt == attempts) return std::nullopt;
      draw_layout(subject, size);
    }
    if (below(3) != 0) draw_domains();
    segment_limit_ = size <= small_size ? most_segments : size <= largest_node ? 2 : 1;

    if (subject.algorithm->is_auto) return add_candidates(subject), std::move(case_);
    const bool has_company = size <= small_size && below(3) == 0;
    if (has_company) add_other_calls();
    Workload workload = draw_workload(subject);
    workload.in_place = draw % 2 == 1;
    workload.mode = all_modes[(draw + draw / 6) % all_modes.size()];
    if (draw / 2 % 3 < 2) workload.root = draw / 2 % 3 == 0 ? 0 : ranks() - 1;
    scenario.calls.push_back(workload);
    if (has_company) {
      add_other_calls();
      scenario.calls.push_back(workload);
    }
    scenario.order_seed = random_();
    return std::move(case_);
  }

 private:
  // The standard's distributions differ between libraries, and a seed must mean the same everywhere.
  template <class Integer>
  Integer below(Integer bound) {
    return static_cast<Integer>(random_() % bound);
  }
  template <class List>
  auto one_of(const List& list) {
    return list[below(std::size(list))];
  }
  /// From 1 to about `most`, with each power of two equally likely.
  Bytes spread_up_to(Bytes most) {
    const Bytes power = Bytes{1} << below(std::bit_width(most | 1));
    return below(3) == 0 ? power : power + below(power);
  }
  int ranks() const { return layout_->shape().ranks; }

  std::vector<int> draw_node_sizes(const Subject& subject, int size) {
    std::vector<int> sizes;
    if (subject.level == Level::inter) {
      const int most = size > largest_node ? 1 : 1 + below(size > small_size ? 2 : 4);
      const bool even = below(2) == 0;
      while (std::ssize(sizes) < size) sizes.push_back(even ? most : 1 + below(most));
    } else if (subject.level == Level::intra) {
      sizes.push_back(std::min(size, largest_node));
      for (int others = 1 + below(2); others > 0; --others)
        sizes.push_back(1 + below(std::min(size, small_size)));
      std::swap(sizes.front(), sizes[below(sizes.size())]);
    } else if (subject.algorithm->needs.contains(Need::one_node) || (size <= largest_node && below(4) == 0)) {
      sizes.push_back(std::min(size, largest_node));
    } else {
      const int most = std::min(static_cast<int>(spread_up_to(size)), largest_node);
      const bool even = below(2) == 0;
      for (int left = size; left > 0; left -= sizes.back()) {
        sizes.push_back(std::min(left, even ? most : 1 + below(most)));
      }
    }
    return sizes;
  }

  /// In runs, round-robin or shuffled.
  void draw_layout(const Subject& subject, int size) {
    const std::vector<int> sizes = draw_node_sizes(subject, size);
    const int placement = below(4);
    std::vector<std::pair<std::uint64_t, std::uint32_t>> keyed_nodes;
    for (std::uint32_t node = 0; node < sizes.size(); ++node) {
      for (int index = 0; index < sizes[node]; ++index) {
        keyed_nodes.emplace_back(placement < 2 ? 0 : placement == 2 ? index : random_(), node);
      }
    }
    std::sort(keyed_nodes.begin(), keyed_nodes.end());
    std::vector<std::uint32_t>& node_ids = case_.scenario.node_ids;
    node_ids.clear();
    for (const auto& [key, node] : keyed_nodes) node_ids.push_back(node);
    layout_.emplace(node_ids);
  }

  /// Cores in order, or at random, with some ranks not bound.
  void draw_domains() {
    const int cores_per_cache = 1 + below(8);
    const int caches_per_numa = 1 + below(3);
    const int numas_per_package = 1 + below(3);
    const bool scattered = below(2) == 0;
    for (int rank = 0; rank < ranks(); ++rank) {
      const int core = scattered ? below(layout_->shape().ppn) : layout_->seat_of(rank).index;
      const auto cache = static_cast<std::int16_t>(core / cores_per_cache);
      const auto numa = static_cast<std::int16_t>(cache / caches_per_numa);
      Domain domain{static_cast<std::int16_t>(numa / numas_per_package), numa, cache};
      if (scattered && below(8) == 0) domain = below(2) == 0 ? Domain{} : Domain{.package = domain.package};
      case_.scenario.domains.push_back(domain);
    }
  }

  bool serves(const Algorithm& algorithm, Level level, bool commutative) const {
    const Shape& shape = layout_->shape();
    if (algorithm.is_stock() || !algorithm.levels.contains(level)) return false;
    if (level != Level::whole && !serves(han_of(algorithm.collective), Level::whole, commutative))
      return false;
    return !unmet_need(algorithm, level == Level::inter ? Shape{shape.nodes, 1, shape.nodes} : shape,
                       commutative);
  }

  static const Algorithm& han_of(Collective collective) {
    return *find_algorithm(collective, Level::whole, "han");
  }

  const Algorithm& draw_algorithm(Collective collective, Level level, bool commutative) {
    std::vector<const Algorithm*> able;
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      // Calls interfere through shared memory, if at all.
      const int weight = algorithm.has_stages || algorithm.is_for_shared_memory ? 4 : 1;
      if (algorithm.has_plans() && serves(algorithm, level, commutative))
        able.insert(able.end(), weight, &algorithm);
    }
    return *one_of(able);
  }

  void add_other_calls() {
    for (int calls = 1 + below(2); calls > 0; --calls) {
      const Algorithm& algorithm = draw_algorithm(one_of(all_collectives), Level::whole, true);
      case_.scenario.calls.push_back(draw_workload({&algorithm, Level::whole}));
    }
  }

  /// One call with each algorithm that `auto` may switch to.
  void add_candidates(const Subject& subject) {
    const Collective collective = subject.algorithm->collective;
    Workload workload{.collective = collective,
                      .unit = is_reduction(collective) ? sizeof(double) : 1,
                      .root = below(ranks()),
                      .in_place = below(2) == 0,
                      .commutative = below(4) != 0,
                      .block_seed = random_() | 8,
                      .mode = one_of(all_modes),
                      .is_reproducible = below(3) == 0};
    const Rules rules = load_inline_rules("* level=whole,intra,inter -> auto", "verify").rules;
    const Selector selector({&rules}, layout_->shape(), one_of(all_cpus), workload.is_reproducible);
    std::vector<Workload>& calls = case_.scenario.calls;
    for (Bytes elements = spread_up_to(1 << 20); calls.empty(); elements = (elements + 1) / 2) {
      workload.bytes = elements * workload.unit;
      const Decision& start = selector.decide(query_of(call_of(workload, ranks(), 0), ranks()));
      for (const Decision& decision :
           start.candidates != nullptr ? start.candidates->decisions : std::vector{start})
        calls.emplace_back(workload).decision = decision;
      if (elements > 1 &&
          !std::ranges::all_of(calls, [this](const Workload& call) { return has_few_segments(call); }))
        calls.clear();
    }
    case_.scenario.has_one_order = true;
  }

  std::uint64_t draw_value(const ParameterSpec& spec, Bytes bytes) {
    const int kind = below(8);
    std::uint64_t value = spec.preset;
    if (kind == 0) value = spec.least;
    if (kind == 1) value = spec.most;
    if (kind >= 3 && !is_size(spec.parameter)) value = 1 + below(kind == 3 ? ranks() + 2 : 6);
    // A size may be meant for one block, for a rank's share of it, or for all blocks.
    if (kind >= 3 && is_size(spec.parameter)) {
      const Bytes whole =
          one_of(std::array{bytes, bytes, bytes / ranks(), bytes * layout_->shape().ppn, bytes * ranks()});
      value = 2 * whole / (1 + below(2 * segment_limit_));
    }
    return std::clamp(value, spec.least, spec.most);
  }

  const Rule* draw_rule(const Algorithm& algorithm, Level level, Bytes bytes) {
    Rule rule{.algorithm = &algorithm, .level = level, .conditions = nullptr, .origin = {}};
    for (const ParameterSpec& spec : algorithm.parameters)
      rule.parameters[spec.parameter] = draw_value(spec, bytes);
    return &case_.rules.emplace_back(rule);
  }

  Decision draw_decision(const Subject& subject, const Workload& workload) {
    const auto rule_at = [&](Level level) {
      const Algorithm& algorithm = level == subject.level ? *subject.algorithm
                                   : level == Level::whole
                                       ? han_of(workload.collective)
                                       : draw_algorithm(workload.collective, level, workload.commutative);
      return draw_rule(algorithm, level, workload.bytes);
    };
    const Rule* whole = rule_at(Level::whole);
    if (!whole->algorithm->has_stages) return {.whole = whole};
    return {whole, rule_at(Level::intra), rule_at(Level::inter)};
  }

  Bytes draw_elements() {
    const auto count = static_cast<Bytes>(ranks());
    switch (below(6)) {
      case 0: return 1 + below(count);
      case 1: return count * (1 + below(Bytes{3})) + below(Bytes{3}) - 1;
      case 2: return spread_up_to(1 << 20);
      default: return spread_up_to(1 << 12);
    }
  }

  Workload draw_workload(const Subject& subject) {
    Workload workload{.collective = subject.algorithm->collective, .root = below(ranks())};
    workload.in_place = below(2) == 0;
    workload.mode = one_of(all_modes);
    constexpr EnumSet with_gaps{Collective::allgather, Collective::alltoall, Collective::gather};
    if (with_gaps.contains(workload.collective) && below(4) == 0) workload.gap = spread_up_to(8);
    if (is_reduction(workload.collective)) {
      workload.unit = one_of(std::array<Bytes, 8>{1, 2, 4, 8, 8, 12, 16, 40'000});
      workload.commutative = below(2) == 0 || !serves(*subject.algorithm, subject.level, false);
    }
    if (below(4) != 0) workload.block_seed = random_() | 8;
    // Some limits on segments are not parameters, so the size shrinks until it fits.
    for (Bytes elements = draw_elements();; elements = (elements + 1) / 2) {
      workload.bytes = elements * workload.unit;
      workload.decision = draw_decision(subject, workload);
      workload.is_reproducible = can_be_reproducible(workload.decision) && below(2) == 0;
      if (elements <= 1 || has_few_segments(workload)) return workload;
    }
  }

  bool can_be_reproducible(const Decision& decision) const {
    const Shape& shape = layout_->shape();
    return is_reduction(decision.whole->collective()) &&
           !unmet_need(*decision.whole->algorithm, shape, true, true) &&
           (decision.inter == nullptr || decision.inter->algorithm->has_fixed_order);
  }

  bool has_few_segments(const Workload& workload) const {
    return Participant(*layout_, workload, workload.root).schedule.segments() <= segment_limit_;
  }

  std::mt19937_64 random_;
  Case case_;
  std::optional<Layout> layout_;
  std::uint64_t segment_limit_ = most_segments;
};

std::string describe_call(const Workload& call) {
  std::string text = std::format("{} mode={} bytes={} unit={} root={}", name_of(call.collective),
                                 name_of(call.mode), call.bytes, call.unit, call.root);
  if (call.gap != 0) text += std::format(" gap={}", call.gap);
  if (call.in_place) text += " in-place";
  if (call.is_reproducible) text += " reproducible";
  if (!call.commutative) text += " non-commutative";
  if (call.block_seed != 0 && (is_irregular(call.collective) || is_neighbourhood(call.collective)))
    text += " uneven";
  for (const Rule* rule : {call.decision.whole, call.decision.intra, call.decision.inter}) {
    if (rule == nullptr) continue;
    text += rule->level == Level::whole ? " -> " : std::format("; level={} -> ", name_of(rule->level));
    text += spell(*rule->algorithm, rule->parameters);
  }
  return text;
}

}  // namespace

std::vector<Subject> all_subjects() {
  std::vector<Subject> subjects;
  for (const Collective collective : all_collectives) {
    for (const Level level : all_levels) {
      for (const Algorithm& algorithm : algorithms_of(collective)) {
        if (algorithm.is_auto ? level == Level::whole
                              : algorithm.has_plans() && algorithm.levels.contains(level))
          subjects.push_back({&algorithm, level});
      }
    }
  }
  return subjects;
}

std::string Case::describe() const {
  std::string text = std::format("  node of each rank: {}\n", join(scenario.node_ids, " "));
  for (std::size_t call = 0; call < scenario.calls.size(); ++call) {
    text += std::format("  call {}: {}\n", call, describe_call(scenario.calls[call]));
  }
  return text;
}

std::optional<Case> draw_case(const Subject& subject, int size, int draw, std::uint64_t seed) {
  std::vector<std::uint64_t> words{seed,
                                   seed >> 32,
                                   index_of(subject.algorithm->collective),
                                   index_of(subject.level),
                                   static_cast<std::uint64_t>(size),
                                   static_cast<std::uint64_t>(draw)};
  words.insert(words.end(), subject.algorithm->name.begin(), subject.algorithm->name.end());
  std::seed_seq seeds(words.begin(), words.end());
  return Drawer(seeds).draw(subject, size, draw);
}

Sweep quick_sweep() {
  Sweep sweep;
  for (int size = 1; size <= 9; ++size) sweep.rows.push_back({size, 12});
  for (const int size : {12, 13, 16, 17}) sweep.rows.push_back({size, 3});
  for (const int size : {27, 32, 66}) sweep.rows.push_back({size, 1});
  return sweep;
}

Sweep full_sweep() {
  Sweep sweep;
  for (int size = 1; size <= 66; ++size) sweep.rows.push_back({size, size <= 9 ? 48 : size <= 17 ? 12 : 4});
  for (const int size : {100, 129, 255, 1024}) sweep.rows.push_back({size, 1});
  return sweep;
}

Sweep only_size(Sweep sweep, int size) {
  std::erase_if(sweep.rows, [size](const Sweep::Row& row) { return row.size != size; });
  if (sweep.rows.empty()) sweep.rows.push_back({size, 2});
  return sweep;
}

Findings run_sweep(const Subject& subject, const Sweep& sweep) {
  Findings findings;
  for (const auto [size, draws] : sweep.rows) {
    // Starting from the size lets rows with few draws cover all roots between them.
    for (int draw = size; draw < size + draws; ++draw) {
      const std::optional<Case> drawn = draw_case(subject, size, draw, sweep.seed);
      if (!drawn) continue;
      const Verdict verdict = interpret(drawn->scenario);
      ++findings.cases;
      findings.steps += verdict.steps;
      if (!verdict.fault) continue;
      findings.failure = {size, std::format("{}\n{}", *verdict.fault, drawn->describe())};
      return findings;
    }
  }
  return findings;
}

}  // namespace tutti::verify
