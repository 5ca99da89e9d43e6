// For coll_tutti_check: compares a call's arguments across its ranks before any data moves.
//
// The ranks add up one word, which comes to 0 if all is well. Only otherwise does each tell all others what
// it has. The ranks of a neighbourhood call, which others may skip, tell their neighbours at once.
#pragma once

#include "engine/errand.hpp"
#include "observe/camps.hpp"

namespace tutti::observe {

class Comparison final : public engine::Errand {
 public:
  using Sequel = void (*)(engine::Operation& call, int verdict);
  using Errand::Errand;

  /// Says whether it has ended. If not, it calls the sequel when it does, unless that is null.
  bool begin(engine::Operation& call, const Selector& selector, const engine::Tags& tags, Sequel sequel);
  /// An MPI error code.
  int verdict() const { return error() != MPI_SUCCESS ? error() : differs_ ? MPI_ERR_NOT_SAME : MPI_SUCCESS; }

 private:
  enum class Step : std::uint8_t { sum, claims, farewell, done };
  /// What one rank tells another.
  struct Claim {
    Stance stance;
    Bytes sent = 0;      ///< to that rank
    Bytes expected = 0;  ///< from it
    int rank = -1;
  };

  void on_end() override;
  bool go_on() noexcept;
  Claim claim_to(int peer) const;
  std::uint64_t word() const;
  void exchange_claims();
  void judge_all();
  void judge_neighbours();
  void speak(const std::string& finding) const;

  engine::Operation* call_ = nullptr;
  const Selector* selector_ = nullptr;
  engine::Tags own_tags_{};
  Sequel sequel_ = nullptr;
  Step step_ = Step::done;
  bool differs_ = false;
  std::uint64_t sum_ = 0;
  List<Claim> made_;
  List<Claim> heard_;
};

/// Waits for the verdict, with the engine's lock held. It takes its tags in turn with the nonblocking calls,
/// so that it meets theirs if the ranks differ in mode.
int compare_now(engine::Operation& call, const Selector& selector);

}  // namespace tutti::observe
