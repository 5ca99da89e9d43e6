// Runs every `window`-th segment of a call. It is the plan that the algorithm writes to: each step runs at
// once, and only those behind a wait that cannot end yet are kept for later.
#pragma once

#include "coll_base/plan.hpp"
#include "engine/transfer.hpp"

namespace tutti::engine {

class Operation;

struct Awaited {
  int rank;
  bool is_sender;
};

class Track final : public Plan, public FromRecycler {
 public:
  explicit Track(Operation& operation) : operation_(operation) {}
  ~Track();
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;

  void begin(const Address& address, std::uint64_t segment);
  /// Does what can be done without waiting, and says whether its last segment has ended.
  bool advance();
  bool has_communicated() const { return sends_.started + receives_.started != 0 || phase_ > 1; }

  /// Adds the ranks whose messages are not through yet.
  void list_awaited(std::vector<Awaited>& ranks) const;

  Region write_labels(int to, std::span<const Label> labels) override;
  std::span<const Label> read_labels(int from, const Region& bundle) override;
  void note_truncation() override;
  void note(const Substitution& substitution) override;

 private:
  struct Message;
  struct Direction {
    Message* first = nullptr;  ///< of those that have not been waited for
    Message* last = nullptr;
    Ticket started = 0;
  };
  /// A rank that is sent less than it has room for must pass on no more than that. It drops the rest of its
  /// plan, writes it again with the true size, and passes over the steps that have run.
  enum class State : std::uint8_t { running, waiting, dropping, passing_over };

  Offset add_scratch(Bytes size) override;
  void add(const Copy& step) override { submit(step); }
  void add(const Reduce& step) override { submit(step); }
  void add(Send&& step) override { submit(std::move(step)); }
  void add(Share&& step) override { submit(std::move(step)); }
  void add(Receive&& step) override { submit(std::move(step)); }
  void add(Absorb&& step) override { submit(std::move(step)); }
  void add(Wait step) override;
  template <class Kind>
  void submit(Kind&& step);
  void defer(Step step);

  void perform(const Copy& step);
  void perform(const Reduce& step);
  void perform(Send& step);
  void perform(Share& step);
  void perform(Receive& step);
  void perform(Absorb& step);
  bool has_ended(const Wait& step);
  void post_held_receive(bool may_wait);
  template <class Use>
  bool take_at_once(Link& link, Bytes size, bool may_wait, Use use);
  void send_to(std::span<const Transfer::Peer> peers, Region& source, const Handling& how);
  void post_send(std::span<const Transfer::Peer> peers, Region& source, const Handling& how);
  void post_receive(int rank, Region& target, Absorb* absorb);
  Message& add_message(Direction& direction, int rank, Region region);
  bool complete(Direction& direction, Ticket ticket);
  bool resume();
  void end_segment();

  Operation& operation_;
  Address address_{};
  std::uint64_t segment_ = 0;
  bool has_ended_ = true;
  int phase_ = 0;  ///< the next to write
  State state_ = State::running;
  Direction sends_;
  Direction receives_;
  /// The latest receive is held back until the next wait or receive. Its message is often there by then.
  Transfer::Peer held_{};
  Range held_target_;
  List<Step> deferred_;
  std::size_t next_deferred_ = 0;
  List<Loan> scratch_;
  std::size_t scratch_passed_ = 0;
  List<Region> kept_;
};

}  // namespace tutti::engine
