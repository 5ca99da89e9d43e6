#include "engine/meter.hpp"

#include "coll_base/profile/traffic.hpp"
#include "coll_base/rules/sources.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::engine {
namespace {

using Seconds = std::chrono::duration<double>;

bool holds(const Rules& rules, const Rule* rule) {
  return !std::less()(rule, rules.data()) && std::less()(rule, rules.data() + rules.size());
}

Bytes size_of(const Call& call, int ranks) {
  if (has_common_size(call.collective)) return query_of(call, ranks).total / ranks;
  if (!is_alltoall(call.collective)) return call.bytes;
  Bytes received = 0;
  for (const Block& block : call.outputs) received += block.size;
  return received / ranks;
}

profile::Choice choice_of(const Rule* rule) {
  if (rule == nullptr) return {};
  return {spell(*rule->algorithm, rule->parameters), rule->origin.spell()};
}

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

Meter::Meter(std::shared_ptr<Ledger> ledger, const MeteredCall& call, std::string_view communicator_name)
    : call_bytes_(size_of(call.call, call.selector.shape().ranks)), ledger_(std::move(ledger)) {
  for (const Schedule* schedule : call.schedules) profile::add_traffic(*schedule, call.job_ranks, flows_);
  ledger_->admit(*this, call, communicator_name);
}

Meter::~Meter() { ledger_->dismiss(*this); }

Ledger::Ledger(std::uint32_t rank, std::span<const std::uint32_t> node_of_job_rank, const Rules& rules)
    : rank_(rank), nodes_(node_of_job_rank.begin(), node_of_job_rank.end()), rules_(rules) {}

const Rule* Ledger::lasting(const Rule* rule) {
  if (rule == nullptr || holds(rules_, rule) || holds(default_rules(), rule)) return rule;
  return &info_rules_.try_emplace(spell(*rule) + rule->origin.spell(), *rule).first->second;
}

const std::string* Ledger::lasting(std::string_view name) {
  if (const auto known = names_.find(name); known != names_.end()) return &*known;
  return &*names_.emplace(name.empty() || names_.size() < most_names ? name : "(other names)").first;
}

void Ledger::admit(Meter& meter, const MeteredCall& call, std::string_view communicator_name) {
  const Shape& shape = call.selector.shape();
  const Decision& decision = call.decision;
  const Bytes least =
      has_common_size(call.call.collective) ? profile::size_range_of(meter.call_bytes_).first : 0;
  const Guard lock(mutex_);
  meter.totals_ = &rows_[{call.call.mode,
                          shape.nodes,
                          shape.ppn,
                          shape.ranks,
                          least,
                          lasting(communicator_name),
                          {lasting(decision.whole), lasting(decision.intra), lasting(decision.inter)}}];
  // Where counts are fetched first, another meter picks the sample, and this one may see none of it.
  if (const profile::Totals& totals = *meter.totals_; totals.calls != 0) {
    const auto mean = [&](double seconds) {
      return std::chrono::duration_cast<std::chrono::nanoseconds>(Seconds(seconds) / totals.calls);
    };
    meter.sample_ = {mean(totals.moving), mean(totals.reducing)};
  }

  // All ranks decide alike, so one of them counts the rules passed over.
  for (const Level level : all_levels) {
    if (call.site.rank != 0 || (level != Level::whole && decision.inter == nullptr)) break;
    for (const auto& [rule, need] : call.selector.passed_over(query_of(call.call, shape.ranks), level)) {
      if (!holds(default_rules(), rule)) meter.refusal_counts_.push_back(&refusals_[{lasting(rule), need}]);
    }
  }
  // Made now, since `settle` runs in a destructor and must not allocate.
  for (const profile::Flow& flow : meter.flows_)
    flows_.try_emplace(flow.to, profile::Flow{flow.from, flow.to});
  meter.position_ = meters_.size();
  meters_.push_back(&meter);
}

void Ledger::dismiss(Meter& meter) {
  const Guard lock(mutex_);
  settle(meter);
  meters_[meter.position_] = meters_.back();
  meters_.back()->position_ = meter.position_;
  meters_.pop_back();
}

void Ledger::settle(Meter& meter) {
  const Meter::Sums sums = std::exchange(meter.sums_, {});
  profile::Totals totals{.calls = sums.calls,
                         .call_bytes = sums.calls * meter.call_bytes_,
                         .inside = Seconds(sums.inside).count(),
                         .moving = Seconds(sums.work.copying).count(),
                         .reducing = Seconds(sums.work.reducing).count(),
                         .in_flight = Seconds(sums.in_flight).count()};
  for (const profile::Flow& flow : meter.flows_) {
    profile::Flow& sum = flows_.find(flow.to)->second;
    sum.bytes += sums.calls * flow.bytes;
    sum.messages += sums.calls * flow.messages;
    (nodes_[flow.to] == nodes_[rank_] ? totals.on_node_bytes : totals.between_nodes_bytes) +=
        sums.calls * flow.bytes;
  }
  meter.totals_->add(totals);
  for (std::uint64_t* count : meter.refusal_counts_) *count += sums.calls;
}

profile::Profile Ledger::snapshot() {
  const Guard lock(mutex_);
  for (Meter* meter : meters_) settle(*meter);
  profile::Profile profile;
  profile.job_ranks = nodes_.size();
  profile.job_nodes = *std::max_element(nodes_.begin(), nodes_.end()) + 1;
  profile.covered = {{rank_, rank_}};
  add_rows(profile);
  add_rules(profile);
  add_traffic(profile);
  return profile;
}

void Ledger::add_rows(profile::Profile& profile) const {
  for (const auto& [key, totals] : rows_) {
    if (totals.calls == 0) continue;
    const auto& [mode, nodes, ppn, ranks, least, name, rules] = key;
    const auto& [whole, intra, inter] = rules;
    profile::Totals& row =
        profile.rows[{whole->collective(), mode, nodes, ppn, ranks, least, profile::size_range_of(least).last,
                      *name, choice_of(whole), choice_of(intra), choice_of(inter)}];
    row.add(totals);
    row.processes = 1;
    row.slowest_rank = rank_;
    row.slowest_inside = row.inside;
  }
}

void Ledger::add_rules(profile::Profile& profile) const {
  std::set<const Rule*> fired;
  for (const auto& [key, totals] : rows_) {
    const auto& rules = std::get<std::array<const Rule*, 3>>(key);
    if (totals.calls != 0) fired.insert(rules.begin(), rules.end());
  }
  // A line that names several collectives has fired if any of its rules has.
  for (auto first = rules_.begin(), last = first; first != rules_.end(); first = last) {
    last = std::find_if(first, rules_.end(), [&](const Rule& rule) {
      return rule.conditions != first->conditions || rule.origin.line != first->origin.line;
    });
    if (std::none_of(first, last, [&](const Rule& rule) { return fired.contains(&rule); }))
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
  for (const auto& [receiver, flow] : flows_) {
    if (flow.messages != 0) flows.push_back(flow);
  }
  profile.rank_traffic = profile::Matrix(flows);
  for (profile::Flow& flow : flows) flow = {nodes_[flow.from], nodes_[flow.to], flow.bytes, flow.messages};
  profile.node_traffic = profile::Matrix(std::move(flows));
}

}  // namespace tutti::engine
