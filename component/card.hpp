// What each process tells the others at start-up, through PMIx.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "coll_base/layout.hpp"
#include "coll_base/rules/sources.hpp"
#include "component/cores.hpp"
#include "engine/arena.hpp"
#include "host/host.h"

namespace tutti::component {

struct Card {
  std::uint64_t fingerprint = 0;  ///< of what must be equal on all ranks
  std::uint64_t node_id = 0;
  engine::ArenaName arena;
  Cores cores;
  Domain domain;
  Cpu cpu = Cpu::other;
  bool is_unsupported = false;
  bool is_monitored = false;  ///< Open MPI's monitoring counts the process's messages
  bool answers_roll_call = false;
};

/// Returns the card. `agreed` is what must be equal on all ranks.
Card publish_card(const tutti_host_process& process, const engine::ArenaName& arena,
                  std::span<const JobRules::Source> agreed);

/// Published beside the card, and read only for a message.
struct Details {
  std::string host;
  std::string obstacle;
  std::vector<std::string> agreed;
};

Details details_of(std::uint32_t rank);

/// Each card that it reads may cost a request to the PMIx server.
class CardReader {
 public:
  CardReader(std::uint32_t own_rank, const Card& own) : own_rank_(own_rank), own_(own) {}

  const Card& own() const { return own_; }
  /// Nothing if the process lacks Tutti or PMIx has timed out. It stays that way for this reader.
  std::optional<Card> read(std::uint32_t rank);

 private:
  std::uint32_t own_rank_;
  Card own_;
  std::set<std::uint32_t> absent_;
  int time_outs_ = 0;
};

}  // namespace tutti::component
