#include "coll_base/rules/stock_table.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <format>
#include <set>
#include <stdexcept>
#include <utility>

namespace tutti {
namespace {

constexpr Component tuned = Component::tuned;
/// Stock's tuned does not serve a lone rank.
constexpr Interval served_ranks{2, INT_MAX};

/// Each loss once, in the order in which they were found.
class Losses {
 public:
  explicit Losses(std::vector<std::string>& sentences) : sentences_(sentences) {}
  void add(const Rule& rule, std::string_view what) {
    std::string sentence = std::format("{}: warning: {}", rule.origin.spell(), what);
    if (seen_.insert(sentence).second) sentences_.push_back(std::move(sentence));
  }

 private:
  std::vector<std::string>& sentences_;
  std::set<std::string> seen_;
};

StockChoice choice_for(const Rule& rule, Format format, Losses& losses) {
  const Algorithm& algorithm = *rule.algorithm;
  if (algorithm.tuned.id == 0) {
    if (algorithm.has_plans()) {
      losses.add(rule, std::format("stock has no {} for {}; those calls get stock's defaults", algorithm.name,
                                   name_of(rule.collective())));
    }
    return {};
  }
  StockChoice choice{&algorithm};
  Fields fields;
  for (const Field field : all_fields) {
    const ParameterSpec* spec = parameter_for(field, algorithm, tuned);
    if (spec == nullptr ||
        (format != Format::json && field == Field::fanout && rule.collective() == Collective::allgather))
      continue;
    const std::uint64_t value = rule.parameters[spec->parameter];
    const std::string_view setting = setting_in_place_of(field, algorithm, tuned);
    if (setting.empty()) {
      fields[index_of(field)] = choice.fields[index_of(field)] = std::min<std::uint64_t>(value, INT_MAX);
    } else if (value != spec->preset) {
      losses.add(rule, std::format("the file cannot hold {}={}; set coll_tuned_{}={} for the whole job",
                                   name_of(spec->parameter), value, setting, value));
      fields[index_of(field)] = value;
    }
  }
  const Parameters kept = make_stock_rule(algorithm, tuned, fields).parameters;
  for (const Parameter parameter : all_parameters) {
    if (kept[parameter] == rule.parameters[parameter]) continue;
    losses.add(rule, std::format("stock's {} {} cannot take {}={}", name_of(rule.collective()),
                                 algorithm.tuned.name, name_of(parameter), rule.parameters[parameter]));
  }
  if (algorithm.needs.contains(Need::commutative)) {
    losses.add(
        rule,
        std::format("stock does not pass over {} for a non-commutative operation, and gives a wrong result",
                    algorithm.name));
  }
  if (format == Format::classic && is_newer_than_4_1(algorithm)) {
    losses.add(rule, std::format("Open MPI 4.1 lacks {} {}, and fails the call", name_of(rule.collective()),
                                 algorithm.name));
  }
  return choice;
}

/// The rule's conditions, narrowed to the layouts that its algorithm serves.
std::optional<Conditions> served_by(const Rule& rule) {
  const bool is_barrier = rule.collective() == Collective::barrier;
  const Values sizes = is_barrier ? Values{{0, 0}} : Values{};
  auto both = intersect(*rule.conditions, {.ranks = {served_ranks}, .bytes = sizes, .total = sizes});
  for (const Need need : layout_needs) {
    if (both && rule.algorithm->needs.contains(need))
      both = intersect(*both, conditions_for(need, Level::whole));
  }
  if (both && is_barrier) both->bytes = both->total = {};
  return both;
}

/// Intersects with the image of `values` under a function of intervals.
template <class Map>
std::optional<Values> intersect_mapped(const std::optional<Values>& with, const Values& values, Map map) {
  if (!with || values.empty()) return with;
  std::vector<Interval> mapped;
  for (const Interval& interval : values) {
    if (const Interval image = map(interval); image.first <= image.last) mapped.push_back(image);
  }
  return mapped.empty() ? std::nullopt : intersect(*with, make_values(std::move(mapped)));
}

/// The sizes of communicator that match, if nodes are filled in turn with `ppn` ranks.
std::optional<Values> ranks_when_filled(const Conditions& conditions, std::uint64_t ppn) {
  const auto by_nodes = intersect_mapped(conditions.ranks, conditions.nodes, [ppn](const Interval& nodes) {
    return Interval{nodes.first == 0
                        ? 0
                        : saturating_multiply(std::min<std::uint64_t>(nodes.first - 1, INT_MAX), ppn) + 1,
                    saturating_multiply(nodes.last, ppn)};
  });
  return intersect_mapped(by_nodes, conditions.ppn, [ppn](const Interval& wanted) {
    return wanted.first > ppn ? Interval{1, 0}
                              : Interval{wanted.first, wanted.last >= ppn ? unbounded : wanted.last};
  });
}

/// Whether 2 or more passes the key; nothing if that depends on the value.
std::optional<bool> accepts_several(const Values& values) {
  const Values several{{2, unbounded}};
  if (!intersect(values, several)) return false;
  return subtract(several, values) ? std::nullopt : std::optional(true);
}

class Tabulator {
 public:
  Tabulator(Collective collective, const StockTarget& target, Losses& losses)
      : collective_(collective),
        target_(target),
        losses_(losses),
        size_key_(size_key_of(tuned, collective)),
        other_key_(size_key_ == &Conditions::total ? &Conditions::bytes : &Conditions::total) {}

  void add(const Rule& rule) {
    if (auto conditions = served_by(rule)) sources_.push_back({&rule, std::move(*conditions), {}});
  }

  std::vector<StockBlock> tabulate() {
    // Rules that only ask for the defaults matter just for what they take from later ones.
    while (!sources_.empty() && choice_of(sources_.back()).algorithm == nullptr) sources_.pop_back();
    std::vector<StockBlock> general = blocks_for(std::nullopt);
    std::vector<StockBlock> blocks;
    for (const Spread spread : {Spread::one_node, Spread::one_per_node}) {
      if (target_.format != Format::json) break;
      for (StockBlock& block : blocks_for(spread)) {
        const auto same = std::partition_point(general.begin(), general.end(), [&](const StockBlock& other) {
          return other.ranks.last < block.ranks.first;
        });
        if (same->ranks.last < block.ranks.last || same->rows != block.rows)
          blocks.push_back(std::move(block));
      }
    }
    std::move(general.begin(), general.end(), std::back_inserter(blocks));
    return blocks;
  }

 private:
  struct Source {
    const Rule* rule;
    Conditions conditions;
    std::optional<StockChoice> choice;
  };

  const StockChoice& choice_of(Source& source) {
    if (!source.choice) source.choice = choice_for(*source.rule, target_.format, losses_);
    return *source.choice;
  }

  std::optional<Values> ranks_of(const Source& source, std::optional<Spread> spread) {
    const Conditions& conditions = source.conditions;
    if (spread) return ranks_when_filled(conditions, spread == Spread::one_node ? INT_MAX : 1);
    if (conditions.nodes.empty() && conditions.ppn.empty()) return conditions.ranks;
    // JSON has blocks of its own for one node and for one rank on each node.
    const auto nodes = accepts_several(conditions.nodes);
    const auto ppn = accepts_several(conditions.ppn);
    if (target_.format == Format::json && (nodes == false || ppn == false)) return std::nullopt;
    if (target_.format == Format::json && nodes && ppn) return conditions.ranks;
    if (!target_.ppn) {
      throw std::runtime_error(
          std::format("{}: this rule depends on the nodes, which the {} format cannot see; give "
                      "the ranks per node with --ppn",
                      source.rule->origin.spell(), name_of(target_.format)));
    }
    losses_.add(
        *source.rule,
        std::format("written for communicators that fill their nodes with {} ranks each", *target_.ppn));
    return ranks_when_filled(conditions, *target_.ppn);
  }

  void spend(std::size_t work) {
    work_ += work;
    if (work_ > 5 * limits::items) {
      throw std::runtime_error(
          std::format("the rules for {} need too many blocks in this format", name_of(collective_)));
    }
  }

  /// Adds the first ranks of the blocks that one range of a rule needs.
  void add_starts(const Source& source, const Interval& ranks, std::set<std::uint64_t>& starts) {
    starts.insert({ranks.first, ranks.last + 1});
    if ((source.conditions.*other_key_).empty()) return;
    const auto exact = static_cast<std::uint64_t>(target_.exact_ranks);
    std::uint64_t next = ranks.first + 1;
    for (; next <= std::min(ranks.last, exact); ++next) starts.insert(next);
    spend(next - ranks.first);
    if (next > ranks.last) return;
    constexpr std::uint64_t largest_job = 1 << 20;
    for (next = std::bit_ceil(next); next <= std::min(ranks.last, largest_job); next *= 2)
      starts.insert(next);
    losses_.add(
        *source.rule,
        std::format(
            "stock measures {} by '{}', so the sizes are exact only up to {} ranks (--exact-ranks) and at "
            "powers of two",
            name_of(collective_), size_key_ == &Conditions::total ? "total" : "bytes", exact));
  }

  std::optional<Values> sizes_of(const Conditions& conditions, std::uint64_t ranks) const {
    return intersect_mapped(conditions.*size_key_, conditions.*other_key_, [&](const Interval& other) {
      const bool is_open = other.last == unbounded;
      if (size_key_ == &Conditions::bytes) {
        return Interval{other.first / ranks + (other.first % ranks == 0 ? 0 : 1),
                        is_open ? unbounded : other.last / ranks};
      }
      const std::uint64_t past = is_open ? unbounded : saturating_multiply(other.last + 1, ranks);
      return Interval{saturating_multiply(other.first, ranks), past == unbounded ? unbounded : past - 1};
    });
  }

  std::vector<StockRow> rows_for(const std::vector<Source*>& sources, std::uint64_t ranks) {
    // Stock reads sizes as signed numbers.
    constexpr std::uint64_t largest_size = INT64_MAX;
    Unclaimed unclaimed;
    std::vector<StockRow> rows;
    for (Source* source : sources) {
      const auto sizes = sizes_of(source->conditions, ranks);
      if (!sizes) continue;
      spend(sizes->size());
      for (const Interval& wanted : intervals_of(*sizes)) {
        for (const Interval& got : unclaimed.claim(wanted)) rows.push_back({got, choice_of(*source)});
      }
    }
    for (const Interval& rest : unclaimed.claim({})) rows.push_back({rest, {}});
    std::sort(rows.begin(), rows.end(),
              [](const auto& left, const auto& right) { return left.sizes.first < right.sizes.first; });
    std::vector<StockRow> merged;
    for (const StockRow& row : rows) {
      if (!merged.empty() && (merged.back().choice == row.choice || row.sizes.first > largest_size)) {
        merged.back().sizes.last = row.sizes.last;
      } else {
        merged.push_back(row);
      }
    }
    return merged;
  }

  std::vector<StockBlock> blocks_for(std::optional<Spread> spread) {
    std::vector<std::pair<Source*, Interval>> ranges;
    std::set<std::uint64_t> start_set{served_ranks.first, served_ranks.last + 1};
    for (Source& source : sources_) {
      for (const Interval& ranks : ranks_of(source, spread).value_or(Values{})) {
        ranges.emplace_back(&source, ranks);
        add_starts(source, ranks, start_set);
      }
    }
    const std::vector<std::uint64_t> starts(start_set.begin(), start_set.end());
    std::vector<std::vector<Source*>> members(starts.size() - 1);
    for (const auto& [source, ranks] : ranges) {
      for (auto start = std::lower_bound(starts.begin(), starts.end(), ranks.first); *start <= ranks.last;
           ++start) {
        spend(1);
        members[start - starts.begin()].push_back(source);
      }
    }
    std::vector<StockBlock> blocks;
    for (std::size_t i = 0; i < members.size(); ++i) {
      std::vector<StockRow> rows = rows_for(members[i], starts[i]);
      if (blocks.empty() || blocks.back().rows != rows)
        blocks.push_back({spread, {starts[i], 0}, std::move(rows)});
      blocks.back().ranks.last = i + 1 == members.size() ? unbounded : starts[i + 1] - 1;
    }
    return blocks;
  }

  Collective collective_;
  const StockTarget& target_;
  Losses& losses_;
  Values Conditions::* size_key_;
  Values Conditions::* other_key_;
  std::vector<Source> sources_;
  std::size_t work_ = 0;
};

}  // namespace

std::vector<StockCollective> tabulate(const Rules& rules, const StockTarget& target,
                                      std::vector<std::string>& losses) {
  Losses found(losses);
  std::vector<Tabulator> tabulators;
  tabulators.reserve(all_collectives.size());
  for (const Collective collective : all_collectives) tabulators.emplace_back(collective, target, found);
  bool has_other_modes = false;
  for (const Rule& rule : rules) {
    if (rule.level != Level::whole) {
      found.add(rule, "left out: stock's tuned has no levels");
    } else if (rule.cpus != every_cpu) {
      found.add(rule, "left out: stock cannot tell processors apart");
    } else if (!rule.modes.contains(Mode::blocking)) {
      found.add(rule, "left out: stock's tuned serves only blocking calls");
    } else {
      if (rule.modes != modes_of(tuned) && !std::exchange(has_other_modes, true)) {
        found.add(rule, "this rule and the later ones will steer blocking calls only");
      }
      if (EnumSet{Collective::scan, Collective::exscan}.contains(rule.collective()) &&
          !(rule.conditions->bytes.empty() && rule.conditions->total.empty())) {
        found.add(rule, "stock compares a scan's sizes with one element times the ranks, whatever the count");
      }
      tabulators[index_of(rule.collective())].add(rule);
    }
  }
  std::vector<StockCollective> table;
  for (const Collective collective : all_collectives) {
    std::vector<StockBlock> blocks = tabulators[index_of(collective)].tabulate();
    const bool is_idle = blocks.size() == 1 && blocks[0].rows == std::vector<StockRow>{{}};
    if (!is_idle) table.push_back({collective, std::move(blocks)});
  }
  return table;
}

}  // namespace tutti
