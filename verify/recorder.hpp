// A plan that runs nothing, and writes its steps down.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "coll_base/schedule.hpp"

namespace tutti {

using Steps = std::vector<Step>;

/// Helps std::visit to tell steps apart.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Recorded plans move no bytes, so the labels of one call's bundles go from rank to rank through this.
struct LabelPost {
  struct Letter {
    std::vector<Label> labels;
    Offset origin;                    ///< of its bytes, among those of all letters
    std::optional<Offset> read_at{};  ///< in its reader's scratch space
  };
  /// By writer and reader, oldest first.
  std::multimap<std::pair<int, int>, Letter> letters;
  Offset end = 0;
};

/// One phase of one segment.
struct Recording {
  /// The head of a bundle, and the letter that it stands for.
  struct Head {
    Region region;
    Offset origin;
  };
  Steps steps{};
  Bytes scratch_bytes = 0;  ///< with those of the earlier phases
  std::vector<Head> written{};
  std::vector<Head> read{};
  std::uint64_t labels = 0;  ///< written or read
  std::optional<Substitution> substitution{};
};

/// For one rank on one track. It throws std::logic_error where labels are missing or do not fit.
class Recorder final : Plan {
 public:
  /// A segment's phases come in order.
  Recording record(const Schedule& schedule, std::uint64_t segment, int phase, LabelPost& post);

 private:
  Region write_labels(int to, std::span<const Label> labels) override;
  std::span<const Label> read_labels(int from, const Region& bundle) override;
  void note_truncation() override;
  void note(const Substitution& substitution) override { recording_.substitution = substitution; }
  Offset add_scratch(Bytes size) override;
  void add(const Copy& step) override { recording_.steps.emplace_back(step); }
  void add(const Reduce& step) override { recording_.steps.emplace_back(step); }
  void add(Send&& step) override { recording_.steps.emplace_back(std::move(step)); }
  void add(Share&& step) override { recording_.steps.emplace_back(std::move(step)); }
  void add(Receive&& step) override { recording_.steps.emplace_back(std::move(step)); }
  void add(Absorb&& step) override { recording_.steps.emplace_back(std::move(step)); }
  void add(Wait step) override { recording_.steps.emplace_back(step); }

  int rank_ = 0;
  LabelPost* post_ = nullptr;
  List<Region> kept_;
  Recording recording_;
};

}  // namespace tutti
