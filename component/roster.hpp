// Where the job's processes are, and what they have in common.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "component/card.hpp"
#include "component/roll_call.hpp"

namespace tutti::component {

class Roster {
 public:
  /// After a roll call it reads only the cards of this node, and otherwise all. Stops the job, with one
  /// message, if the processes disagree or one of them lacks Tutti, unless all will step aside anyway.
  Roster(const tutti_host_process& process, CardReader& cards, const std::optional<NodeIds>& roll_call);

  /// Small numbers, by rank in the job.
  const std::vector<std::uint32_t>& nodes() const { return nodes_; }
  /// The processes of this node, by rank in the job.
  const std::map<std::uint32_t, Card>& node_mates() const { return node_mates_; }
  bool has_monitored_node_mate() const;
  bool is_crowded() const { return is_crowded_; }
  Cpu cpu() const { return cpu_; }
  const std::string& obstacle() const { return obstacle_; }
  /// The obstacle is a process that has another Open MPI. It says so itself.
  bool has_misfit() const { return has_misfit_; }
  /// False only with an obstacle.
  bool all_agree() const { return all_agree_; }

 private:
  NodeIds read_all_cards(const tutti_host_process& process, CardReader& cards);

  std::vector<std::uint32_t> nodes_;
  std::map<std::uint32_t, Card> node_mates_;
  Cpu cpu_;
  bool is_crowded_ = false;
  bool all_agree_ = true;
  bool has_misfit_ = false;
  std::string obstacle_;
};

}  // namespace tutti::component
