#include "observe/comparison.hpp"

#include <format>
#include <print>
#include <thread>

#include "coll_base/rules/words.hpp"
#include "observe/callers.hpp"

namespace tutti::observe {

using engine::scramble;

Comparison::Claim Comparison::claim_to(int peer) const {
  using enum Collective;
  const Call& call = call_->call();
  const int rank = call_->communicator().site().rank;
  // MPI lets the ranks of the others differ in that.
  const bool must_agree_on_place = !is_rooted(call.collective) && !is_prefix(call.collective);
  Claim claim{.stance = {.signature = call_->entry().signature.at(0),
                         .in_place = must_agree_on_place &&
                                     (call.in_place || call_->buffers().output_overlaps_input())},
              .rank = rank};
  if (is_neighbourhood(call.collective)) return claim;
  if (!is_irregular(call.collective)) {
    claim.stance.bytes = call.bytes;
    claim.stance.gap = call.gap;
  } else if (peer != rank) {
    const auto size_in = [&](const std::vector<Block>& blocks, bool has_one) {
      return !blocks.empty() ? blocks[peer].size : has_one ? call.bytes : 0;
    };
    claim.sent = size_in(is_alltoall(call.collective) && call.in_place ? call.outputs : call.inputs,
                         call.collective == allgatherv || (call.collective == gatherv && peer == call.root));
    claim.expected = size_in(call.outputs, call.collective == reduce_scatter ||
                                               (call.collective == scatterv && peer == call.root));
  }
  return claim;
}

// Rank 0 takes away what the others should add. Each block adds at its sender what its receiver takes away.
std::uint64_t Comparison::word() const {
  const int rank = call_->communicator().site().rank;
  const int ranks = call_->communicator().size();
  const auto [signature, bytes, gap, in_place] = claim_to(rank).stance;
  std::uint64_t word = scramble(scramble(std::bit_cast<std::uint64_t>(signature), bytes), 2 * gap + in_place);
  if (rank == 0) word *= 1 - ranks;
  const auto of_block = [](std::uint64_t from, int to, Bytes size) {
    return scramble(from << 32 | to, scramble(0, size));
  };
  for (int peer = 0; is_irregular(signature.collective()) && peer < ranks; ++peer) {
    const Claim claim = claim_to(peer);
    word += of_block(rank, peer, claim.sent) - of_block(peer, rank, claim.expected);
  }
  return word;
}

void Comparison::exchange_claims() {
  const Call& call = call_->call();
  const bool is_local = is_neighbourhood(call.collective);
  made_.resize(is_local ? call.neighbourhood->input_blocks : call_->communicator().size());
  heard_.assign(is_local ? call.neighbourhood->output_blocks : made_.size(), {});
  for (int block = 0; block < std::ssize(made_); ++block) {
    made_[block] = claim_to(block);
    if (is_local) made_[block].sent = call.inputs[block].size;
  }
  tutti_arguments arguments{};
  arguments.collective =
      static_cast<int>(index_of(is_local ? Collective::neighbor_alltoall : Collective::alltoall));
  arguments.send = {made_.data(), sizeof(Claim), MPI_BYTE, 0, 0, nullptr};
  arguments.receive = {heard_.data(), sizeof(Claim), MPI_BYTE, 0, 0, nullptr};
  step_ = Step::claims;
  run(*call_, *selector_, own_tags_, arguments);
}

/// With this rank's stack, in one write.
void Comparison::speak(const std::string& finding) const {
  const engine::Entry& entry = call_->entry();
  const std::string call =
      spell_call(entry.signature.mode(), entry.number, spell_communicator(call_->communicator()));
  std::print(stderr, "{}tutti: rank {} is at:\n{}",
             finding.empty() ? "" : std::format("tutti: {}: {}\n", call, finding),
             call_->communicator().site().rank, spell_call_stack());
  // The error may end the job, and the launcher needs a moment to forward the message.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

static std::string spell_pair(engine::Signature signature, int from, Bytes sent, int to, Bytes expected) {
  return std::format("in {}, rank {} sends {} to rank {}, which expects {}", function_of(signature), from,
                     count_of(sent, "byte"), to, expected);
}

void Comparison::judge_all() {
  constexpr std::ptrdiff_t most_stacks = 3;
  const int rank = call_->communicator().site().rank;
  differs_ = true;
  Camps camps;
  for (const Claim& claim : heard_) camps.add(claim.rank, claim.stance);
  if (camps.count() > 1) {
    const std::vector<int> odd = camps.odd_ranks();
    const auto place = std::ranges::find(odd, rank) - odd.begin();
    if (place < std::min(most_stacks, std::ssize(odd))) speak(place == 0 ? camps.spell() : "");
    return;
  }
  // Either end of a block may be at fault.
  bool is_involved = false;
  for (const Claim& theirs : heard_) {
    const Claim& own = made_[theirs.rank];
    if (theirs.sent != own.expected)
      return speak(spell_pair(own.stance.signature, theirs.rank, theirs.sent, rank, own.expected));
    is_involved = is_involved || theirs.expected != own.sent;
  }
  if (is_involved) speak("");
}

void Comparison::judge_neighbours() {
  const Claim own = claim_to(0);
  for (std::size_t block = 0; block < heard_.size() && !differs_; ++block) {
    const Claim& theirs = heard_[block];
    const Bytes expected = call_->call().outputs[block].size;
    differs_ = theirs.rank >= 0 && (theirs.stance != own.stance || theirs.sent != expected);
    if (!differs_) continue;
    Camps camps;
    camps.add(own.rank, own.stance);
    camps.add(theirs.rank, theirs.stance);
    speak(camps.count() > 1 ? camps.spell()
                            : spell_pair(own.stance.signature, theirs.rank, theirs.sent, own.rank, expected));
  }
}

/// Says whether it has ended.
bool Comparison::go_on() noexcept try {
  while (has_ended() && step_ != Step::done) {
    const Step ended = std::exchange(step_, Step::done);
    if (error() != MPI_SUCCESS) break;
    if (ended == Step::sum && sum_ != 0) {
      exchange_claims();
    } else if (ended == Step::claims && is_neighbourhood(call_->call().collective)) {
      judge_neighbours();
    } else if (ended == Step::claims) {
      judge_all();
      // No rank may end the job before the others have spoken.
      step_ = Step::farewell;
      run(*call_, *selector_, own_tags_, allreduce_of(&sum_, 1, MPI_UINT64_T, MPI_SUM));
    }
  }
  return has_ended();
} catch (...) {
  fail(engine::current_error_code());
  return true;
}

bool Comparison::begin(engine::Operation& call, const Selector& selector, const engine::Tags& tags,
                       Sequel sequel) {
  call_ = &call;
  selector_ = &selector;
  own_tags_ = tags;
  sequel_ = sequel;
  if (is_neighbourhood(call.call().collective)) {
    exchange_claims();
  } else {
    sum_ = word();
    step_ = Step::sum;
    run(call, selector, tags, allreduce_of(&sum_, 1, MPI_UINT64_T, MPI_SUM));
  }
  return go_on();
}

void Comparison::on_end() {
  if (go_on() && sequel_ != nullptr) sequel_(*call_, verdict());
}

[[gnu::noinline]] int compare_now(engine::Operation& call, const Selector& selector) {
  Comparison comparison(call.engine());
  if (!comparison.begin(call, selector, call.communicator().nonblocking_tags(call.call().collective).take(),
                        nullptr))
    call.engine().wait(comparison);
  return comparison.verdict();
}

}  // namespace tutti::observe
