// Ends the calls that wait in vain, and says why a call has failed or stalled: once for the job, not for each
// rank.
#pragma once

#include "component/inquiry.hpp"

namespace tutti::component {

class Watchman final : public engine::Watcher {
 public:
  /// `nodes` and `node_mates` are by rank in the job, and must outlive it. A `stall` of 0 is never reported.
  Watchman(engine::Engine& engine, std::uint32_t own_rank, std::span<const std::uint32_t> nodes,
           std::span<const std::uint32_t> node_mates, std::chrono::seconds stall);

  /// Other nodes can be asked only while there is one. Null ends that.
  void use_world(const engine::Communicator* world);
  void note_finalize();

  void keep_house(engine::Activity activity) noexcept override;
  void watch(engine::Operation& operation) noexcept override;
  void explain(const engine::Operation& operation) noexcept override;

 private:
  using Clock = engine::Clock;

  std::optional<int> hopeless_peer(const engine::Operation& operation) const;
  void ask_awaited(engine::Operation& operation);
  void report_stall(engine::Operation& operation);
  void report_mismatch(const engine::Operation& operation);
  /// When a process of this node last began such a report, or was asked for one.
  Clock::time_point last_report_on(std::uint64_t subject) const;
  observe::Survey survey(const observe::Scene& scene, std::uint64_t subject,
                         std::span<const std::uint32_t> job_ranks);
  bool speaks(const observe::Survey& survey) const;
  template <class IsDone>
  void serve_until(Clock::time_point deadline, IsDone is_done);

  engine::Engine& engine_;
  std::uint32_t own_rank_;
  std::span<const std::uint32_t> nodes_;
  std::chrono::seconds stall_;
  std::uint64_t world_ = 0;
  bool is_finalizing_ = false;
  bool is_watching_ = false;  ///< further up this thread's stack
  Inquiry inquiry_;
};

}  // namespace tutti::component
