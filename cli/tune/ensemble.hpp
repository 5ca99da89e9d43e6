// Runs the search's timings in a real job. Rank 0 gives the orders, the ranks of the layout in question
// follow them, and the others sleep.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/bench/trial.hpp"
#include "cli/tune/allocation.hpp"
#include "cli/tune/core_dealer.hpp"
#include "cli/tune/timer.hpp"

namespace tutti::tune {

/// Collective.
Allocation allocation_of(const bench::Referee& world);

/// What every rank does for a timing. Each method is collective over the ranks that it concerns. None throws,
/// since the other ranks could not be told.
class Player {
 public:
  struct Order {
    bool is_leave = false;
    bench::Cell cell{};
    int rounds = 0;  ///< 0 turns to the cell
    int steady_calls = 0;
    int text_size = 0;
  };
  struct Cast {
    Shape shape{.ranks = 0};
    int siblings = 1;

    bool operator==(const Cast&) const = default;
  };

  Player(const bench::Referee& world, const Allocation& allocation)
      : world_(world), allocation_(allocation) {}

  /// For ranks other than 0: returns when rank 0's `Conductor` is gone.
  void follow();

  /// These take rank 0's arguments. A shape without ranks ends the job, and gives false.
  bool join(Cast cast) noexcept;
  /// The text has a line of rules for each candidate. Returns nothing for a leave.
  std::optional<std::vector<bench::Timing>> obey(Order order, std::string text) noexcept;
  bool is_bound() const { return !dealer_ || dealer_->is_bound(); }

 private:
  std::vector<bench::Timing> time(const std::string& text, const Order& order);

  const bench::Referee& world_;
  const Allocation& allocation_;
  bench::Memory memory_;
  std::optional<CoreDealer> dealer_;
  // Each of these is used by the next.
  std::optional<bench::Referee> group_;  ///< all siblings together
  std::optional<bench::Referee> sibling_;
  std::map<std::string, bench::Contender> contenders_;
  std::optional<bench::Trial> trial_;
};

class Conductor : public Timer {
 public:
  explicit Conductor(Player& player) : player_(player) {}
  ~Conductor() override;
  Conductor(const Conductor&) = delete;
  Conductor& operator=(const Conductor&) = delete;

  double now() const override;
  bool has_bound_ranks() const override { return player_.is_bound(); }
  void prepare(const Series& series, Bytes bytes) override;
  std::vector<bench::Timing> time(std::span<const Candidate> candidates, int rounds,
                                  int steady_calls) override;

 private:
  void change_to(const Player::Cast& cast);

  Player& player_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<Player::Cast> cast_;
  Collective collective_{};
};

}  // namespace tutti::tune
