#include "component/roster.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <unordered_map>

#include "coll_base/join.hpp"
#include "coll_base/spell_ranks.hpp"
#include "component/stop.hpp"

namespace tutti::component {
namespace {

using Ranks = std::vector<std::uint32_t>;

std::string describe_absence(const Ranks& absent, std::uint32_t own_rank, bool speaks) {
  // The speaker would have ended the job by now, had it missed the same cards.
  if (!speaks) {
    return std::format(
        "tutti: PMIx did not give rank {} the start-up data of {}, though it gave it to others. Its server "
        "may "
        "be overloaded.\n",
        own_rank, spell_ranks(absent));
  }
  return std::format(
      "tutti: the component is missing on {}, but other ranks have it. Install it on every host and start "
      "every rank with `tutti run`, or turn it off everywhere with --mca coll ^tutti. If they do have it, "
      "PMIx has timed out.\n",
      spell_ranks(absent));
}

std::string describe_disagreement(std::vector<Ranks> camps) {
  constexpr std::size_t most_listed = 8;
  std::ranges::sort(camps);
  camps.resize(std::min(camps.size(), most_listed));
  std::vector<Details> details;
  std::map<std::string, std::size_t> holders;
  for (const Ranks& camp : camps) {
    for (const std::string& line : details.emplace_back(details_of(camp.front())).agreed) ++holders[line];
  }
  std::string message =
      "tutti: the ranks' rules or settings differ, so they would choose different algorithms:\n";
  for (auto [camp, own] : std::views::zip(camps, details)) {
    std::erase_if(own.agreed, [&](const std::string& line) { return holders[line] == camps.size(); });
    if (own.agreed.empty()) own.agreed.emplace_back("no such setting");
    message += std::format("  {} (rank {} is on {}): {}\n", spell_ranks(camp), camp.front(), own.host,
                           join(own.agreed, "; "));
  }
  return message;
}

}  // namespace

Roster::Roster(const tutti_host_process& process, CardReader& cards, const std::optional<NodeIds>& roll_call)
    : cpu_(cards.own().cpu), obstacle_(process.unsupported != nullptr ? process.unsupported : "") {
  const NodeIds ids = roll_call ? *roll_call : read_all_cards(process, cards);
  std::unordered_map<std::uint64_t, std::uint32_t> node_numbers;
  std::vector<Cores> cores;
  nodes_.reserve(ids.size());
  for (std::uint32_t rank = 0; rank < ids.size(); ++rank) {
    nodes_.push_back(node_numbers.try_emplace(ids[rank], node_numbers.size()).first->second);
    if (ids[rank] != process.node_id || !obstacle_.empty()) continue;
    if (!node_mates_.contains(rank)) {
      const std::optional<Card> card = cards.read(rank);
      // The rank has answered the roll call, so the fault is PMIx's, and only this process knows of it.
      if (!card) stop_job(true, [&] { return describe_absence({rank}, process.rank, false); });
      node_mates_.emplace(rank, *card);
    }
    cores.push_back(node_mates_.at(rank).cores);
  }
  is_crowded_ = component::is_crowded(cards.own().cores, cores);
}

NodeIds Roster::read_all_cards(const tutti_host_process& process, CardReader& cards) {
  NodeIds ids(process.job_size);
  std::map<std::uint64_t, Ranks> camps;
  Ranks absent;
  std::optional<std::uint32_t> speaker;
  for (std::uint32_t rank = 0; rank < process.job_size; ++rank) {
    const std::optional<Card> card = cards.read(rank);
    if (!card) {
      absent.push_back(rank);
      continue;
    }
    speaker = speaker.value_or(rank);
    camps[card->fingerprint].push_back(rank);
    ids[rank] = card->node_id;
    if (card->node_id == process.node_id) node_mates_.emplace(rank, *card);
    if (card->cpu != cpu_) cpu_ = Cpu::other;
    if (card->is_unsupported && obstacle_.empty()) {
      const Details details = details_of(rank);
      obstacle_ = details.obstacle;
      has_misfit_ = details.host.empty();
    }
  }
  all_agree_ = camps.size() == 1 && absent.empty();
  if (all_agree_ || !obstacle_.empty()) return ids;

  const bool speaks = speaker == process.rank;
  stop_job(speaks, [&] {
    return absent.empty() ? describe_disagreement(std::ranges::to<std::vector>(std::views::values(camps)))
                          : describe_absence(absent, process.rank, speaks);
  });
}

bool Roster::has_monitored_node_mate() const {
  return std::ranges::any_of(std::views::values(node_mates_), &Card::is_monitored);
}

}  // namespace tutti::component
