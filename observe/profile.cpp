#include "observe/profile.hpp"

#include <bit>
#include <format>
#include <stdexcept>

namespace tutti::profile {
namespace {

Values join_ranks(Values ranks, const Values& others) {
  ranks.insert(ranks.end(), others.begin(), others.end());
  std::sort(ranks.begin(), ranks.end(),
            [](const Interval& left, const Interval& right) { return left.first < right.first; });
  Values joined;
  for (const Interval& run : ranks) {
    if (joined.empty() || run.first > joined.back().last + 1) {
      joined.push_back(run);
    } else if (run.first > joined.back().last) {
      joined.back().last = run.last;
    } else {
      throw std::runtime_error(std::format(
          "rank {} is in two of the profiles; only the parts of one job can be merged", run.first));
    }
  }
  return joined;
}

}  // namespace

void Totals::add(const Totals& other) {
  if (processes == 0 || other.slowest_inside > slowest_inside) {
    slowest_rank = other.slowest_rank;
    slowest_inside = other.slowest_inside;
  }
  processes += other.processes;
  calls += other.calls;
  call_bytes += other.call_bytes;
  inside += other.inside;
  moving += other.moving;
  reducing += other.reducing;
  in_flight += other.in_flight;
  on_node_bytes += other.on_node_bytes;
  between_nodes_bytes += other.between_nodes_bytes;
  late += other.late;
  for (const auto& [rank, seconds] : other.late_ranks) late_ranks[rank] += seconds;
  if (other.slowest_call.seconds > slowest_call.seconds) slowest_call = other.slowest_call;
  for (const auto& [caller, share] : other.callers) {
    callers[caller].calls += share.calls;
    callers[caller].seconds += share.seconds;
  }
}

std::uint64_t Profile::covered_ranks() const {
  std::uint64_t count = 0;
  for (const Interval& run : covered) count += run.last - run.first + 1;
  return count;
}

void merge(Profile& profile, const Profile& part) {
  if (profile.job_ranks != part.job_ranks || profile.job_nodes != part.job_nodes) {
    throw std::runtime_error(
        std::format("the profiles are of different jobs: ranks={} nodes={}, and ranks={} nodes={}",
                    profile.job_ranks, profile.job_nodes, part.job_ranks, part.job_nodes));
  }
  profile.covered = join_ranks(profile.covered, part.covered);
  profile.elapsed = std::max(profile.elapsed, part.elapsed);
  profile.node_names.insert(part.node_names.begin(), part.node_names.end());
  for (const auto& [kind, totals] : part.rows) profile.rows[kind].add(totals);
  profile.has_arrivals = profile.has_arrivals && part.has_arrivals;
  profile.places.insert(part.places.begin(), part.places.end());
  profile.choices.insert(part.choices.begin(), part.choices.end());
  for (const auto& [node, seconds] : part.link_seconds)
    profile.link_seconds[node] = std::max(profile.link_seconds[node], seconds);
  std::erase_if(profile.unused_rules,
                [&](const auto& rule) { return !part.unused_rules.contains(rule.first); });
  for (const auto& [refusal, calls] : part.passed_over) profile.passed_over[refusal] += calls;
  for (const auto& [reason, count] : part.stepped_aside) profile.stepped_aside[reason] += count;
  profile.rank_traffic.add(part.rank_traffic);
  profile.node_traffic.add(part.node_traffic);
}

Profile merge(std::vector<Profile> parts) {
  for (std::size_t distance = 1; distance < parts.size(); distance *= 2) {
    for (std::size_t i = 0; i + distance < parts.size(); i += 2 * distance)
      merge(parts[i], Profile(std::move(parts[i + distance])));
  }
  return std::move(parts.at(0));
}

Interval size_range_of(Bytes bytes) {
  const Bytes first = std::bit_floor(bytes);
  return {first, first == 0 ? 0 : first + (first - 1)};
}

}  // namespace tutti::profile
