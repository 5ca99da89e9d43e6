// Puts together what `auto` may run, flat or in stages, and keeps the few that are plausible on some machine.
#include "coll_han/options.hpp"

#include "algorithms/entries.hpp"

namespace tutti::han {
namespace {

using algorithms::kib;
using Estimates = std::array<double, extreme_machines.size()>;

class Shortlisting {
 public:
  explicit Shortlisting(const Situation& situation)
      : situation_(situation),
        collective_(situation.query.collective),
        shape_(situation.shape),
        mean_ppn_(static_cast<double>(shape_.ranks) / shape_.nodes),
        bytes_(collective_ == Collective::barrier ? 0 : static_cast<double>(situation.bytes)) {}

  std::vector<Option> choose() && {
    const bool is_named = !situation_.named.whole->algorithm->is_auto;
    if (is_neighbourhood(collective_)) {
      Offers offers(collective_, Level::whole);
      offers.add(shape_.nodes == 1 ? "shm" : "linear", {{Parameter::eager, 1}}, {.hops = 1});
      add({offers[0].setup}, offers[0].work);
    } else if (shape_.nodes == 1) {
      for (const Offer& offer : offers_on_one_node(situation_)) add({offer.setup}, offer.work);
    } else if (is_named) {
      add_staged({situation_.named.whole->algorithm, situation_.named.whole->parameters});
    } else {
      if (suits_stages()) add_staged_options();
      // A reduction in stages has another order than a flat one. Other vectors only lose without them.
      if (entries_.empty() || (!is_reduction(collective_) && !is_vector(collective_))) add_flat_options();
    }
    return plausible();
  }

 private:
  struct Entry {
    Option option;
    Estimates estimates;
  };

  void add(const decltype(Option::setups)& setups, Work work) {
    // Only so many nodes share a bottleneck, however large the cluster is.
    constexpr double most_sharing = 8;
    const double shared = std::min(most_sharing / shape_.nodes, 1.0);
    work.all_messages *= shared;
    work.all_link_bytes *= shared;
    Entry& entry = entries_.emplace_back(Option{setups, 1});
    for (std::size_t machine = 0; machine < entry.estimates.size(); ++machine)
      entry.option.cost *= entry.estimates[machine] = work.seconds_on(extreme_machines[machine]);
  }

  /// The smallest node sets the limit, and it has no more ranks than this.
  int most_lanes() const { return std::max((shape_.ranks - shape_.ppn) / (shape_.nodes - 1), 1); }

  bool suits_stages() const {
    const Algorithm& staged = *find_algorithm(collective_, Level::whole, "han");
    if (shape_.ppn == 1 || is_prefix(collective_) ||
        unmet_need(staged, shape_, situation_.query.commutative, situation_.is_reproducible)) {
      return false;
    }
    // The default rules give the reasons for these.
    if (situation_.query.mode != Mode::blocking &&
        (collective_ == Collective::gather || (is_alltoall(collective_) && is_irregular(collective_))))
      return false;
    return collective_ != Collective::alltoall ||
           situation_.bytes < 2 * staged.presets()[Parameter::aggregate];
  }

  void add_staged_options() {
    using enum Parameter;
    Offers wholes(collective_, Level::whole);
    if (is_alltoall(collective_) && is_irregular(collective_)) {
      // With fewer lanes, a leader would handle the counts of several ranks. In a large job, bundles get
      // long.
      wholes.add("han", {{lanes, 0}, {aggregate, shape_.ranks > 16 ? 384 : 4 * kib}}, {});
      return add_staged(wholes[0].setup);
    }
    const bool is_long = is_reduction(collective_) && is_vector(collective_) && bytes_ >= 96 * kib;
    const double for_node = is_vector(collective_) ? bytes_ : bytes_ * shape_.ranks;
    // A lane must be worth its messages, and its leader cannot run ahead.
    const double least_for_lane = is_alltoall(collective_) ? 0 : (is_rooted(collective_) ? 32.0 : 4.0) * kib;
    for (const int count : {1, 4, 32}) {
      const int used = std::min(count, most_lanes());
      if (count > 1 &&
          (collective_ == Collective::bcast || wholes[0].setup.algorithm->find(lanes) == nullptr ||
           wholes.back().setup.parameters.count(lanes) >= used || for_node < used * least_for_lane)) {
        break;
      }
      const Bytes length = collective_ == Collective::scatter ? 0 : (is_long && used > 1 ? 1024 : 256) * kib;
      wholes.add("han", {{lanes, used}, {segment, length}}, {});
    }
    for (const Offer& whole : wholes) add_staged(whole.setup);
  }

  Setup on_node_stage() const {
    const Rule& named = *situation_.named.intra;
    if (!named.algorithm->is_auto) return {named.algorithm, named.parameters};
    Offers offers(collective_, Level::intra);
    offers.add("shm",
               {{Parameter::radix, shape_.ppn <= 8                    ? 8
                                   : collective_ == Collective::bcast ? 16
                                                                      : 4}},
               {});
    return offers[0].setup;
  }

  void add_staged(const Setup& whole) {
    const int given =
        whole.algorithm->find(Parameter::lanes) != nullptr ? whole.parameters.count(Parameter::lanes) : 1;
    const double lanes = given == 0 ? most_lanes() : std::min(given, most_lanes());
    const double ppn = mean_ppn_;
    const double for_node =
        is_vector(collective_) ? bytes_ : bytes_ * ppn * (is_alltoall(collective_) ? ppn : 1);
    // What passes through the leaders of a node, and how often a leader copies or reduces its part of that.
    const double passing =
        is_vector(collective_) || is_rooted(collective_) ? for_node : for_node * shape_.nodes;
    const Fan fan(shape_.ppn, lanes > 1 || shape_.ppn <= 8 ? std::max(shape_.ppn, 2) : 4);
    const double copies = is_reduction(collective_) ? fan.partners + 1 : 2;

    Offers between(collective_, Level::inter);
    if (const Rule& named = *situation_.named.inter; named.algorithm->is_auto) {
      // All of a long bcast's class must announce its size, however many lanes there are.
      between = offers_by_message(collective_, Level::inter, shape_.nodes,
                                  collective_ == Collective::bcast ? bytes_ : for_node / lanes,
                                  situation_.is_reproducible);
    } else {
      between.push_back({{named.algorithm, named.parameters}, {}});
    }
    for (auto [inter, work] : between) {
      work.copied_bytes += work.link_bytes;
      work.all_messages *= lanes;
      work.link_bytes *= lanes;
      work.all_link_bytes *= lanes;
      work.hops = 2 * fan.rounds;
      work.envelopes = 2 * (fan.partners + lanes - 1);
      work.all_copied_bytes = work.copied_bytes * lanes + passing * (is_reduction(collective_) ? 2 * ppn : 2);
      work.copied_bytes += passing * (copies + (lanes - 1)) / lanes;
      add({whole, on_node_stage(), inter}, work);
    }
  }

  void add_flat_options() {
    for (auto [setup, work] :
         offers_by_message(collective_, Level::whole, shape_.ranks, bytes_, situation_.is_reproducible)) {
      // Where all ranks send, those of a node share its link, and some of their messages stay on it.
      const double leaving = 1 - (mean_ppn_ - 1) / (shape_.ranks - 1);
      work.copied_bytes += work.link_bytes * (2 - leaving);
      work.all_copied_bytes = work.all_link_bytes * (2 - leaving) / shape_.nodes * 2;
      work.all_messages *= leaving;
      work.all_link_bytes *= leaving;
      work.link_bytes = std::max(work.link_bytes * leaving, work.all_link_bytes / shape_.nodes);
      add({setup}, work);
    }
  }

  bool may_replace(const Option& other, const Option& start) const {
    const auto between = [](const Option& option) {
      return option.setups[option.setups[0].algorithm->has_stages ? 2 : 0].algorithm;
    };
    // Ranks that have no part in these may never come, so they cannot agree on a switch.
    if (!has_common_size(collective_) &&
        (collective_ != Collective::alltoallv || situation_.query.mode != Mode::blocking))
      return false;
    if (!is_reduction(collective_)) return true;
    if (is_prefix(collective_)) return between(other) == between(start);
    return between(other)->has_fixed_order && between(start)->has_fixed_order;
  }

  std::vector<Option> plausible() {
    constexpr double hopeless = 1.6;
    constexpr std::size_t most = 6;
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.option.cost; });
    std::vector<Option> options{entries_[0].option};
    std::erase_if(entries_, [&](const Entry& entry) { return !may_replace(entry.option, options[0]); });
    const auto admit = [&](const Option& option) {
      if (options.size() < most && !std::ranges::contains(options, option.setups, &Option::setups))
        options.push_back(option);
    };
    // First the best for each kind of machine, and then those that come near one of them.
    Estimates least{};
    for (std::size_t machine = 0; machine < least.size() && !entries_.empty(); ++machine) {
      const Entry& best =
          std::ranges::min(entries_, {}, [machine](const Entry& entry) { return entry.estimates[machine]; });
      least[machine] = best.estimates[machine];
      admit(best.option);
    }
    for (const Entry& entry : entries_) {
      if (!std::ranges::equal(entry.estimates, least,
                              [](double own, double best) { return own > hopeless * best; }))
        admit(entry.option);
    }
    return options;
  }

  const Situation& situation_;
  Collective collective_;
  Shape shape_;
  double mean_ppn_;  ///< for amounts of data, which the fullest node of an uneven layout would overstate
  double bytes_;
  std::vector<Entry> entries_;
};

}  // namespace
}  // namespace tutti::han

std::vector<tutti::Option> tutti::options_for(const Situation& situation) {
  return han::Shortlisting(situation).choose();
}
