// Cuts a call into segments: slices of the vector, or the same slice of every block. Each is a small
// collective of its own, with its own plan. Segment s runs on track s mod window. A track has its own tag and
// runs its segments in order; tracks overlap, which pipelines any algorithm.
#pragma once

#include <cstdint>
#include <vector>

#include "coll_base/fieldwise.hpp"
#include "coll_base/layout.hpp"
#include "coll_base/neighbourhood.hpp"
#include "coll_base/plan.hpp"
#include "coll_base/selector.hpp"

namespace tutti {

/// One rank's view of a call, in packed bytes.
///
/// bcast uses only the output buffer. In place, everything is in the output buffer, except for scatter(v),
/// whose root has only an input. reduce_scatter(_block) is never in place here.
struct Call {
  Collective collective{};
  Mode mode = Mode::blocking;
  bool in_place = false;
  bool commutative = true;
  int root = 0;
  /// The vector, or one block. For allgatherv, gatherv, scatterv and reduce_scatter, this rank's block.
  Bytes bytes = 0;
  /// How much more room each equal block of the output has than this rank sends.
  Bytes gap = 0;
  Bytes unit = 1;  ///< one element of a reduction
  /// One per rank for alltoallv, alltoallw (unless in place), reduce_scatter and the root of scatterv.
  std::vector<Block> inputs{};
  /// One per rank for alltoallv, alltoallw, allgatherv and the root of gatherv.
  std::vector<Block> outputs{};
  /// For those collectives, whose inputs are one per destination and whose outputs are one per source.
  const Neighbourhood* neighbourhood = nullptr;
  bool is_reproducible = false;

  bool operator==(const Call&) const = default;
};

Query query_of(const Call& call, int ranks);

/// Whether empty blocks are sent too: just where stock lets a receiver name room for one.
constexpr bool sends_empty_blocks(Collective collective, Mode mode) {
  using enum Collective;
  if (is_neighbourhood(collective)) return true;
  return mode == Mode::blocking ? collective == alltoallv
                                : EnumSet{gather, gatherv, scatter, scatterv}.contains(collective);
}

/// Such a call needs no plan, and all ranks know it.
constexpr bool moves_nothing(const Query& query) {
  return query.total == 0 && query.collective != Collective::barrier && has_common_size(query.collective) &&
         !sends_empty_blocks(query.collective, query.mode);
}

/// How many leaders each node has.
int lanes_of(const Rule& rule, const Layout& layout);

class Schedule {
 public:
  Schedule() = default;
  /// The site and the call must outlive it. The decision must not be `stock`.
  Schedule(const Site& site, const Call& call, const Decision& decision);

  const Site& site() const { return *site_; }
  const Call& call() const { return *call_; }
  const Decision& decision() const { return decision_; }

  /// In an in-place alltoallv, ranks may have different numbers of segments. The window is then 1.
  std::uint64_t segments() const { return segments_; }
  int window() const { return window_; }
  int phases() const { return decision_.whole->algorithm->phases; }
  /// What the rule's `segment` comes to, for an algorithm that leaves the cutting to the transport.
  Bytes fragment() const { return fragment_; }
  /// Whether the segment's messages must wait for their receivers. Otherwise a late rank would have to store
  /// a whole call that comes in short segments.
  bool is_checkpoint(std::uint64_t segment) const {
    constexpr Bytes interval = Bytes{2} << 20;
    return segment >= max_window && segment / window_ * segment_bytes_ % interval < segment_bytes_;
  }
  /// Whether a bcast of the root's size, with the same decision, must come first.
  bool announces_size() const;

  /// Hands one phase of one segment to the plan, up to the end of all its messages.
  void write(Plan& plan, std::uint64_t segment, int phase, List<Region>& kept) const;

 private:
  template <bool Deals, bool Collects>
  void write_task(Plan& plan, std::uint64_t segment, int phase, List<Region>& kept) const;
  bool stretches() const;
  void cut_into_segments(Bytes length, Bytes longest);

  const Site* site_ = nullptr;
  const Call* call_ = nullptr;
  Decision decision_;
  bool is_direct_ = false;
  Bytes fragment_ = 0;
  Bytes segment_bytes_ = unbounded;
  std::uint64_t segments_ = 1;
  int window_ = 1;
  [[no_unique_address]] Fieldwise fieldwise_;
};

}  // namespace tutti
