#include "engine/roster.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <format>
#include <optional>
#include <print>
#include <set>
#include <thread>
#include <unordered_map>

#include "coll_base/join.hpp"
#include "engine/host_text.hpp"

namespace tutti::engine {
namespace {

constexpr const char* card_key = "tutti.card";
/// For messages only: the host, the obstacle and the agreed settings, a line each.
constexpr const char* details_key = "tutti.details";
constexpr std::size_t most_listed = 8;

std::optional<std::string> fetch(std::uint32_t rank, const char* key, bool patience) {
  std::size_t size = 0;
  const HostText data(static_cast<char*>(tutti_host_fetch(rank, key, patience, &size)));
  return data ? std::optional(std::string(data.get(), size)) : std::nullopt;
}

std::vector<std::string> details_of(std::uint32_t rank) {
  const std::string text = fetch(rank, details_key, true).value_or("?\n\n");
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

/// "ranks 0-3, 8"
std::string spell_ranks(const std::vector<std::uint32_t>& ranks) {
  std::vector<std::string> runs;
  std::size_t first = 0;
  for (std::size_t last = 0; first < ranks.size() && runs.size() < most_listed; first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : std::format("{}-{}", ranks[first], ranks[last]));
  }
  if (first < ranks.size()) runs.push_back(std::format("and {} more", ranks.size() - first));
  return std::format("rank{} {}", ranks.size() == 1 ? "" : "s", join(runs, ", "));
}

std::string describe_disagreement(std::vector<std::vector<std::uint32_t>> camps,
                                  const std::vector<std::uint32_t>& absent) {
  if (!absent.empty()) {
    return std::format(
        "tutti: the component is missing on {}, but other ranks have it. Install it on every host and start "
        "every rank with `tutti run`, or turn it off everywhere with --mca coll ^tutti.\n",
        spell_ranks(absent));
  }
  std::sort(camps.begin(), camps.end());
  std::string message =
      "tutti: the ranks' rules or settings differ, so they would choose different algorithms:\n";
  camps.resize(std::min(camps.size(), most_listed));
  std::vector<std::vector<std::string>> details;
  std::map<std::string, std::size_t> holders;
  for (const auto& camp : camps) {
    details.push_back(details_of(camp.front()));
    for (std::size_t line = 2; line < details.back().size(); ++line) ++holders[details.back()[line]];
  }
  for (std::size_t camp = 0; camp < camps.size(); ++camp) {
    std::vector<std::string> own(details[camp].begin() + 2, details[camp].end());
    std::erase_if(own, [&](const std::string& line) { return holders[line] == camps.size(); });
    if (own.empty()) own.emplace_back("no such setting");
    message += std::format("  {} (rank {} is on {}): {}\n", spell_ranks(camps[camp]), camps[camp].front(),
                           details[camp][0], join(own, "; "));
  }
  return message;
}

}  // namespace

void publish_card(const tutti_host_process& process, const SegmentName& segment,
                  std::span<const JobRules::Source> agreed) {
  Card card;
  std::memset(static_cast<void*>(&card), 0, sizeof card);  // the padding travels too
  card.node_id = process.node_id;
  card.segment.id = segment.id;
  card.segment.secret = segment.secret;
  card.domain = {process.package, process.numa, process.cache};
  card.cpu = this_cpu();
  card.is_unsupported = process.unsupported != nullptr;
  // They would hide messages from someone who has asked to see them.
  card.allows_mailboxes = segment.id >= 0 && !tutti_host_monitors_messages();
  std::string details =
      std::format("{}\n{}\n", process.host_name, card.is_unsupported ? process.unsupported : "");
  for (const JobRules::Source& source : agreed) {
    card.fingerprint = (card.fingerprint ^ card.fingerprint >> 29 ^ source.identity) * 0x9e3779b97f4a7c15 + 1;
    details += source.description + '\n';
  }
  if (!tutti_host_publish(card_key, &card, sizeof card) ||
      !tutti_host_publish(details_key, details.data(), details.size())) {
    throw std::runtime_error("cannot publish this process's node through PMIx");
  }
}

Roster::Roster(const tutti_host_process& process) : nodes_(process.job_size) {
  if (process.job_size == 1) {
    neighbours_.emplace(process.rank, Card{});
    if (process.unsupported != nullptr) obstacle_ = process.unsupported;
    return;
  }
  std::unordered_map<std::uint64_t, std::uint32_t> node_numbers;
  std::map<std::uint64_t, std::vector<std::uint32_t>> camps;
  std::vector<std::uint32_t> absent;
  std::optional<std::uint32_t> speaker;
  for (std::uint32_t rank = 0; rank < process.job_size; ++rank) {
    // A missing card costs a time-out. One is enough to know that the job must stop.
    const std::optional<std::string> bytes = fetch(rank, card_key, absent.empty());
    if (!bytes || bytes->size() != sizeof(Card)) {
      absent.push_back(rank);
      continue;
    }
    Card card;
    std::memcpy(&card, bytes->data(), sizeof card);
    speaker = speaker.value_or(rank);
    camps[card.fingerprint].push_back(rank);
    nodes_[rank] = node_numbers.try_emplace(card.node_id, node_numbers.size()).first->second;
    if (card.node_id == process.node_id) neighbours_.emplace(rank, card);
    if (card.cpu != cpu_) cpu_ = Cpu::other;
    if (card.is_unsupported && obstacle_.empty()) obstacle_ = details_of(rank)[1];
  }
  allows_mailboxes_ = std::all_of(neighbours_.begin(), neighbours_.end(),
                                  [](const auto& neighbour) { return neighbour.second.allows_mailboxes; });
  if (camps.size() == 1 && absent.empty()) return;

  std::vector<std::vector<std::uint32_t>> members;
  members.reserve(camps.size());
  for (auto& [fingerprint, ranks] : camps) members.push_back(std::move(ranks));
  const bool speaks = speaker.value_or(process.rank) == process.rank;
  stop_job(speaks, speaks ? describe_disagreement(std::move(members), absent) : "");
}

void stop_job(bool speaks, const std::string& message) {
  using namespace std::chrono_literals;
  if (speaks) std::print(stderr, "{}tutti: stopping the job.\n", message);
  // The launcher needs a moment to forward the message, and the others must not end the job before that.
  std::this_thread::sleep_for(speaks ? 100ms : 20s);
  tutti_host_stop_job();
}

}  // namespace tutti::engine
