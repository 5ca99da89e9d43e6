#include "verify/contract.hpp"

#include <climits>
#include <format>
#include <map>
#include <ranges>

namespace tutti::verify {
namespace {

using enum Memory::Access;

Block input_block(const Call& call, int index) {
  return call.inputs.empty() ? Block{static_cast<Offset>(call.bytes) * index, call.bytes}
                             : call.inputs[index];
}

Block output_block(const Call& call, int index) {
  return call.outputs.empty() ? Block{static_cast<Offset>(call.bytes + call.gap) * index, call.bytes}
                              : call.outputs[index];
}

class ContractWriter {
 public:
  ContractWriter(const std::vector<const Call*>& calls, int rank)
      : calls_(calls), call_(*calls[rank]), rank_(rank), ranks_(static_cast<int>(calls.size())) {}

  Contract write() && {
    using enum Collective;
    switch (call_.collective) {
      case barrier: break;
      case bcast: broadcast(); break;
      case allreduce: reduction(ranks_); break;
      case reduce: reduction(rank_ == call_.root ? ranks_ : 0); break;
      case scan: reduction(rank_ + 1); break;
      case exscan: reduction(rank_); break;
      case reduce_scatter:
      case reduce_scatter_block: scattered_reduction(); break;
      case allgather:
      case allgatherv: gathering(true); break;
      case gather:
      case gatherv: gathering(rank_ == call_.root); break;
      case scatter:
      case scatterv: scattering(); break;
      case alltoall:
      case alltoallv:
      case alltoallw: exchange(); break;
      default: along_edges();
    }
    return std::move(contract_);
  }

 private:
  void give(const Block& block) { contract_.input.add(block.offset, block.size, rank_, read_only); }
  void give_all_blocks() {
    for (int index = 0; index < ranks_; ++index) give(input_block(call_, index));
  }
  void promise(const Promise& promise, bool holds_own_data) {
    contract_.output.add(promise.block.offset, promise.block.size, holds_own_data ? rank_ : undefined,
                         writable);
    contract_.promises.push_back(promise);
    const Block& gap = contract_.gaps.emplace_back(
        promise.block.offset + static_cast<Offset>(promise.block.size), call_.gap);
    contract_.output.add(gap.offset, gap.size, undefined, writable);
  }
  Block whole() const { return {0, call_.bytes}; }

  void broadcast() {
    if (rank_ == call_.root) return contract_.output.add(0, call_.bytes, rank_, read_only);
    promise({whole(), call_.root, call_.root, 0}, false);
  }

  void reduction(int contributors) {
    if (!call_.in_place) give(whole());
    if (contributors > 0) {
      promise({whole(), 0, contributors - 1, 0}, call_.in_place);
    } else if (call_.in_place) {
      contract_.output.add(0, call_.bytes, rank_, read_only);
    }
  }

  void scattered_reduction() {
    give_all_blocks();
    promise({whole(), 0, ranks_ - 1, input_block(call_, rank_).offset}, false);
  }

  void gathering(bool collects) {
    if (!call_.in_place) give(whole());
    for (int source = 0; collects && source < ranks_; ++source) {
      const Call& theirs = *calls_[source];
      promise({output_block(call_, source), source, source,
               theirs.in_place ? output_block(theirs, source).offset : 0},
              call_.in_place && source == rank_);
    }
  }

  void scattering() {
    if (rank_ == call_.root) give_all_blocks();
    if (call_.in_place) return;
    promise({whole(), call_.root, call_.root, input_block(*calls_[call_.root], rank_).offset}, false);
  }

  void exchange() {
    if (!call_.in_place) give_all_blocks();
    for (int source = 0; source < ranks_; ++source) {
      const Call& theirs = *calls_[source];
      const Block sent = theirs.in_place ? output_block(theirs, rank_) : input_block(theirs, rank_);
      promise({output_block(call_, source), source, source, sent.offset}, call_.in_place);
    }
  }

  void along_edges() {
    for (const Block& block :
         call_.inputs | std::views::take(sends_one_block(call_.collective) ? 1 : INT_MAX))
      give(block);
    const auto arrives = [this](int block, int source, int their_block) {
      promise({call_.outputs[block], source, source, calls_[source]->inputs[their_block].offset}, false);
    };
    for (const auto [input, output] : call_.neighbourhood->loops) arrives(output, rank_, input);
    std::map<int, int> edges_from;
    for (const auto [source, block] : call_.neighbourhood->receives) {
      auto to_here =
          calls_[source]->neighbourhood->sends |
          std::views::filter([this](const Neighbourhood::Edge& edge) { return edge.rank == rank_; });
      arrives(block, source, std::ranges::next(to_here.begin(), edges_from[source]++)->block);
    }
  }

  const std::vector<const Call*>& calls_;
  const Call& call_;
  int rank_;
  int ranks_;
  Contract contract_;
};

}  // namespace

Contract contract_of(const std::vector<const Call*>& calls, int rank) {
  return ContractWriter(calls, rank).write();
}

Data check_promises(Contract& contract, Terms& terms, bool in_rank_order) {
  for (const Block& gap : contract.gaps) {
    for (const Stretch& stretch : contract.output.inspect(gap.offset, gap.size)) {
      if (stretch.term != undefined) throw Fault(std::format("writes to the gap at byte {}", gap.offset));
    }
  }
  Data result;
  for (const Promise& promise : contract.promises) {
    Offset done = 0;
    for (const Stretch& stretch : contract.output.inspect(promise.block.offset, promise.block.size)) {
      if (stretch.origin != promise.origin + done ||
          !terms.holds_exactly(stretch.term, promise.first, promise.last, in_rank_order)) {
        throw Fault(std::format("output byte {} holds byte {} of {}, not byte {} of ranks {}..{}{}",
                                promise.block.offset + done, stretch.origin, terms.describe(stretch.term),
                                promise.origin + done, promise.first, promise.last,
                                in_rank_order ? " in that order" : ""));
      }
      done += static_cast<Offset>(stretch.size);
      append(result, stretch);
    }
  }
  return result;
}

}  // namespace tutti::verify
