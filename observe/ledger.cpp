#include "observe/ledger.hpp"

#include "coll_base/rules/sources.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::observe {
namespace {

using Seconds = std::chrono::duration<double>;

bool holds(const Rules& rules, const Rule* rule) {
  return !std::less()(rule, rules.data()) && std::less()(rule, rules.data() + rules.size());
}

profile::Choice choice_of(const Rule* rule) {
  if (rule == nullptr) return {};
  return {spell(*rule->algorithm, rule->parameters), rule->provenance()};
}

std::int64_t nanoseconds(Clock::duration time) { return std::chrono::nanoseconds(time).count(); }

/// The rules of one line, without the padding of a file's columns.
std::string spell_line(const Rules& rules) {
  std::string text = write_native(rules);
  std::replace(text.begin(), text.end(), '\n', ';');
  text.erase(std::unique(text.begin(), text.end(),
                         [](char left, char right) { return left == ' ' && right == ' '; }),
             text.end());
  text.pop_back();
  return text;
}

}  // namespace

[[gnu::noinline]] void Row::record(Bytes call_bytes, Clock::duration inside, Clock::duration in_flight,
                                   const engine::Tally& tally) {
  if (tally.is_timed) sample_ = tally.work;
  const auto reducing = std::min(sample_.reducing, inside);
  ++totals_.calls;
  totals_.call_bytes += call_bytes;
  totals_.inside += Seconds(inside).count();
  totals_.in_flight += Seconds(in_flight).count();
  totals_.reducing += Seconds(reducing).count();
  totals_.moving += Seconds(std::min(sample_.copying, inside - reducing)).count();
  totals_.on_node_bytes += tally.on_node_bytes;
  totals_.between_nodes_bytes += tally.between_nodes_bytes;
}

Ledger::Ledger(std::uint32_t rank, std::span<const std::uint32_t> node_of_job_rank, const Rules& rules)
    : rank_(rank),
      nodes_(node_of_job_rank.begin(), node_of_job_rank.end()),
      rules_(rules),
      sent_(nodes_.size()) {}

const Rule* Ledger::lasting(const Rule* rule) {
  if (rule == nullptr || rule->is_candidate || holds(rules_, rule) || holds(default_rules(), rule))
    return rule;
  return &info_rules_.try_emplace(spell(*rule) + rule->origin.spell(), *rule).first->second;
}

const std::string* Ledger::lasting(std::string_view name) {
  if (const auto known = names_.find(name); known != names_.end()) return &*known;
  return &*names_.emplace(name.empty() || names_.size() < most_names ? name : "(other names)").first;
}

Row& Ledger::row_for(const Query& query, const Shape& shape, const Decision& decision,
                     std::string_view communicator_name) {
  const std::scoped_lock lock(mutex_);
  return rows_[{query.mode,
                shape.nodes,
                shape.ppn,
                shape.ranks,
                profile::size_range_of(query.total / shape.ranks).first,
                lasting(communicator_name),
                {lasting(decision.whole), lasting(decision.intra), lasting(decision.inter)}}];
}

std::vector<std::uint64_t*> Ledger::refusals_of(const Query& query, const Selector& selector,
                                                const Decision& decision) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::uint64_t*> counters;
  for (const Level level : all_levels) {
    if (level != Level::whole && decision.inter == nullptr) break;
    for (const auto& [rule, need] : selector.passed_over(query, level)) {
      if (!holds(default_rules(), rule)) counters.push_back(&refusals_[{lasting(rule), need}]);
    }
  }
  return counters;
}

std::uint64_t Ledger::identify_communicator(std::uint64_t name) {
  const std::scoped_lock lock(mutex_);
  return engine::scramble(name, communicators_[name]++);
}

[[gnu::noinline]] void Ledger::record(const Reading& reading, Clock::time_point end) {
  if (reading.row == nullptr) return;
  const std::scoped_lock lock(mutex_);
  Row& row = *reading.row;
  row.record(reading.call_bytes, reading.inside, end - reading.started, reading.tally);
  const double seconds = Seconds(reading.inside).count();
  if (seconds > row.totals_.slowest_call.seconds) row.totals_.slowest_call = {seconds, rank_, reading.number};

  profile::Share& share = reading.caller != nullptr ? row.callers_[reading.caller] : row.unplaced_;
  const profile::Share earlier = reading.is_in_sample ? std::exchange(row.unplaced_, {}) : profile::Share();
  share = {share.calls + 1 + earlier.calls, share.seconds + seconds + earlier.seconds};
  if (reading.key == 0) return;
  arrivals_.add({reading.key, &row, nanoseconds(reading.previous.time_since_epoch()),
                 nanoseconds(reading.started.time_since_epoch()), nanoseconds(end.time_since_epoch()),
                 nanoseconds(reading.inside), reading.ranks, reading.is_source});
}

void Ledger::pause(bool pauses) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!is_paused_.exchange(pauses)) elapsed_ += now - resumed_;
  resumed_ = now;
}

Arrivals Ledger::arrivals(std::int64_t offset) const {
  const std::scoped_lock lock(mutex_);
  return arrivals_.summary(rank_, offset);
}

void Ledger::blame(const Arrivals& all, std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  has_blamed_ = true;
  for (const auto& [row, lateness] : arrivals_.blame(all, offset)) {
    profile::Totals& totals = row->totals_;
    for (const auto& [rank, time] : lateness.by_last_rank) {
      const double seconds = totals.inside * time / std::max(lateness.inside, 1.0);
      totals.late += seconds;
      // With thousands of ranks, each is last now and then.
      constexpr double least_share = 0.01;
      if (seconds >= least_share * totals.inside) totals.late_ranks[rank] = seconds;
    }
  }
}

profile::Profile Ledger::snapshot() const {
  const std::scoped_lock lock(mutex_);
  profile::Profile profile;
  profile.elapsed = Seconds(elapsed_ + (is_paused() ? Clock::duration() : Clock::now() - resumed_)).count();
  profile.has_arrivals = has_blamed_;
  profile.job_ranks = nodes_.size();
  profile.job_nodes = *std::max_element(nodes_.begin(), nodes_.end()) + 1;
  profile.covered = {{rank_, rank_}};
  add_rows(profile);
  add_rules(profile);
  add_traffic(profile);
  return profile;
}

void Ledger::add_rows(profile::Profile& profile) const {
  for (const auto& [key, own] : rows_) {
    profile::Totals totals = own.totals();
    if (totals.calls == 0) continue;
    for (const auto& [caller, share] : own.callers_) totals.callers[*caller] = share;
    if (!totals.callers.empty()) {
      profile::Share& usual = std::ranges::max_element(totals.callers, {}, [](const auto& each) {
                                return each.second.calls;
                              })->second;
      usual = {usual.calls + own.unplaced_.calls, usual.seconds + own.unplaced_.seconds};
    }
    const auto& [mode, nodes, ppn, ranks, least, name, rules] = key;
    const auto& [whole, intra, inter] = rules;
    profile::Totals& row =
        profile.rows[{whole->collective(), mode, nodes, ppn, ranks, least, profile::size_range_of(least).last,
                      *name, choice_of(whole), choice_of(intra), choice_of(inter)}];
    row.add(totals);
    row.processes = 1;
    row.slowest_rank = rank_;
    row.slowest_inside = row.inside;
    if (nodes > 1 && !whole->algorithm->is_stock()) {
      double& busy = profile.link_seconds[nodes_[rank_]];
      busy = std::min(busy + std::max(totals.in_flight - totals.late, 0.0), profile.elapsed);
    }
  }
}

void Ledger::add_rules(profile::Profile& profile) const {
  std::set<const Rule*> fired;
  for (const auto& [key, row] : rows_) {
    const auto& rules = std::get<std::array<const Rule*, 3>>(key);
    if (row.totals().calls != 0) fired.insert(rules.begin(), rules.end());
  }
  std::set<std::string> automatic;
  for (const Rule* rule : fired) {
    if (rule != nullptr && rule->is_candidate) automatic.insert(rule->origin.spell());
  }
  const auto has_fired = [&](const Rule& rule) {
    return fired.contains(&rule) || (rule.algorithm->is_auto && automatic.contains(rule.origin.spell()));
  };
  // A line that names several collectives has fired if any of its rules has.
  for (auto first = rules_.begin(), last = first; first != rules_.end(); first = last) {
    last = std::find_if(first, rules_.end(), [&](const Rule& rule) {
      return rule.conditions != first->conditions || rule.origin.line != first->origin.line;
    });
    if (std::none_of(first, last, has_fired))
      profile.unused_rules[first - rules_.begin()] = {first->origin.spell(), spell_line({first, last})};
  }
  for (const auto& [refusal, calls] : refusals_) {
    const auto& [rule, need] = refusal;
    if (calls != 0)
      profile.passed_over[{{rule->origin.spell(), spell(*rule)}, std::string(describe(need))}] += calls;
  }
}

void Ledger::add_traffic(profile::Profile& profile) const {
  std::vector<profile::Flow> flows;
  for (std::uint32_t to = 0; to < sent_.size(); ++to) {
    if (sent_[to].messages != 0) flows.push_back({rank_, to, sent_[to].bytes, sent_[to].messages});
  }
  profile.rank_traffic = profile::Matrix(flows);
  for (profile::Flow& flow : flows) flow = {nodes_[flow.from], nodes_[flow.to], flow.bytes, flow.messages};
  profile.node_traffic = profile::Matrix(std::move(flows));
}

}  // namespace tutti::observe
