#include "component/card.hpp"

#include <chrono>
#include <cstring>
#include <format>
#include <sstream>

#include "component/host_text.hpp"

namespace tutti::component {
namespace {

constexpr const char* card_key = "tutti.card";
constexpr const char* details_key = "tutti.details";

std::optional<std::string> fetch(std::uint32_t rank, const char* key, tutti_host_patience patience) {
  std::size_t size = 0;
  const HostText data(static_cast<char*>(tutti_host_fetch(rank, key, patience, &size)));
  return data ? std::optional(std::string(data.get(), size)) : std::nullopt;
}

}  // namespace

Card publish_card(const tutti_host_process& process, const engine::ArenaName& arena,
                  std::span<const JobRules::Source> agreed) {
  Card card;
  std::memset(static_cast<void*>(&card), 0, sizeof card);  // the padding travels too
  card.node_id = process.node_id;
  card.arena.id = arena.id;
  card.arena.secret = arena.secret;
  card.cores = own_cores();
  card.domain = {process.package, process.numa, process.cache};
  card.cpu = this_cpu();
  card.is_unsupported = process.unsupported != nullptr;
  card.is_monitored = tutti_host_monitors_messages();
  // A job on one node needs every card anyway, and monitoring should count only the program's messages.
  card.answers_roll_call =
      process.ranks_on_node < process.job_size && !card.is_unsupported && !card.is_monitored;
  std::string details =
      std::format("{}\n{}\n", process.host_name, card.is_unsupported ? process.unsupported : "");
  for (const JobRules::Source& source : agreed) {
    card.fingerprint = (card.fingerprint ^ card.fingerprint >> 29 ^ source.identity) * 0x9e3779b97f4a7c15 + 1;
    details += source.description + '\n';
  }
  if (process.job_size > 1 && (!tutti_host_publish(card_key, &card, sizeof card) ||
                               !tutti_host_publish(details_key, details.data(), details.size()))) {
    throw std::runtime_error("cannot publish this process's node through PMIx");
  }
  return card;
}

Details details_of(std::uint32_t rank) {
  std::istringstream lines(
      fetch(rank, details_key, TUTTI_UNTIL_IT_COMES).value_or("?\nits reason did not arrive\n"));
  Details details;
  std::getline(lines, details.host);
  std::getline(lines, details.obstacle);
  for (std::string line; std::getline(lines, line);) details.agreed.push_back(line);
  return details;
}

std::optional<Card> CardReader::read(std::uint32_t rank) {
  if (rank == own_rank_) return own_;
  if (absent_.contains(rank)) return std::nullopt;
  // PMIx reports some missing cards at once, and others by a time-out. One of those is enough to wait for,
  // and thousands of ranks may lack Tutti, so even a second is too long for more than a few.
  constexpr int most_time_outs = 8;
  const tutti_host_patience patience = time_outs_ == 0                ? TUTTI_UNTIL_IT_COMES
                                       : time_outs_ <= most_time_outs ? TUTTI_BRIEFLY
                                                                      : TUTTI_NOT_AT_ALL;
  const auto asked = std::chrono::steady_clock::now();
  const std::optional<std::string> bytes = fetch(rank, card_key, patience);
  if (!bytes || bytes->size() != sizeof(Card)) {
    absent_.insert(rank);
    time_outs_ += std::chrono::steady_clock::now() - asked > std::chrono::milliseconds(500);
    return std::nullopt;
  }
  Card card;
  std::memcpy(&card, bytes->data(), sizeof card);
  return card;
}

}  // namespace tutti::component
