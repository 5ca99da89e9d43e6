#include "engine/operation.hpp"

#include "coll_base/assertions.hpp"
#include "engine/engine.hpp"
#include "engine/processor.hpp"

namespace tutti::engine {

Operation::Need Operation::prepare(Communicator& communicator, const Selector& selector,
                                   const tutti_arguments& arguments, Mode mode) {
  communicator_ = &communicator;
  is_abandoned_ = false;
  substitution_ = {};
  buffers_.describe(arguments, mode, communicator);
  room_ = call().bytes;
  query_ = query_of(call(), communicator.size());
  // A root that has room for itself but scatters nothing must tell the others, who have room too.
  if (moves_nothing(query_) && !(query_.collective == Collective::scatter && call().gap != 0)) {
    if (buffers_.is_truncated()) throw MpiError{MPI_ERR_TRUNCATE};
    return Need::nothing;
  }
  const bool reduces = is_reduction(query_.collective);
  entry_.signature = signature_ = {query_.collective, mode,
                                   reduces ? tutti_host_operation_number(arguments.op) : 0, arguments.root};
  entry_.number = 0;
  entry_.bytes = room_;
  buffers_.call().is_reproducible = selector.is_reproducible();
  decision_ = selector.decide(query_);
  if (decision_.whole->algorithm->is_stock()) return Need::stock;
  if (reduces) reducer_.prepare(arguments.op, arguments.receive.type);
  if (has_common_size(query_.collective) && !arguments.is_open_mpis_own)
    communicator.keep_stock_from_own_tags();
  return Need::running;
}

void Operation::start(const Tags& tags, Tally* tally) noexcept try {
  ensure(has_ended_);
  tags_ = tags;
  vigil.since = {};
  tally_ = tally;
  fault_.code = MPI_SUCCESS;
  if (buffers_.is_truncated()) note(Fault{MPI_ERR_TRUNCATE, communicator_->site().rank});
  const Rule& between_nodes = decision_.inter != nullptr ? *decision_.inter : *decision_.whole;
  is_announcing_ = between_nodes.parameters[Parameter::announce] != 0;
  buffers_.call().bytes = is_announcing_ ? sizeof announced_ : room_;
  if (is_announcing_) buffers_.divert_output(reinterpret_cast<std::byte*>(&(announced_ = room_)));
  if (buffers_.output_overlaps_input()) buffers_.divert_output((diverted_output_ = Loan(room_)).data());
  begin_tracks();
  patience_ = schedule_.window() == 1 ? engine_.patience_in_place(query_.mode) : Patience{};
  has_ended_ = false;
  engine_.start(*this);
  if (!has_ended_ && query_.mode == Mode::nonblocking) buffers_.keep_short_input(communicator_->size());
} catch (...) {
  fail(current_error_code());
}

void Operation::begin_tracks() {
  std::construct_at(&schedule_, communicator_->site(), call(), decision_);
  for (int track = 0; track < schedule_.window(); ++track) {
    if (!tracks_[track]) [[unlikely]]
      tracks_[track] = std::make_unique<Track>(*this);
    tracks_[track]->begin(communicator_->address(tags_, signature_, track), track);
  }
}

bool Operation::advance_tracks() {
  bool have_ended = false;
  // One track may take in another's message.
  do {
    has_news_ = false;
    have_ended = true;
    for (int track = 0; track < schedule_.window(); ++track)
      have_ended = tracks_[track]->advance() && have_ended;
  } while (!have_ended && has_news_ && schedule_.window() > 1);
  has_news_ = false;
  return have_ended;
}

[[gnu::noinline]] void Operation::end_announcement() {
  is_announcing_ = false;
  buffers_.call().bytes = announced_;
  // A rank with too little room must still take all that comes, and pass it on.
  if (announced_ > room_) {
    note(Fault{MPI_ERR_TRUNCATE, call().root});
    diverted_output_ = Loan(announced_);
  }
  buffers_.divert_output(diverted_output_.data());
  begin_tracks();
}

void Operation::advance() noexcept try {
  for (; !has_ended_ && advance_tracks(); has_ended_ ? void() : end_announcement())
    has_ended_ = !is_announcing_;
  if (!has_ended_) return;
  if (diverted_output_.data() != nullptr) {
    buffers_.divert_output(nullptr);
    if (room_ != 0) buffers_.write({Buffer::output, 0, room_}, diverted_output_.data());
    diverted_output_ = {};
  }
  if (fault_.code != MPI_SUCCESS) [[unlikely]]
    engine_.watcher->explain(*this);
} catch (...) {
  fail(current_error_code());
}

[[gnu::noinline]] void Operation::note(const Fault& fault) {
  fault_ = fault;
  if (fault.code == MPI_ERR_NOT_SAME) throw MpiError{fault.code};
}

[[gnu::noinline]] void Operation::fail(int code) noexcept {
  if (code != fault_.code) fault_ = {code};
  for (std::unique_ptr<Track>& track : tracks_) {
    is_abandoned_ = is_abandoned_ || (track && track->has_communicated());
    track.reset();
  }
  if (is_abandoned_) diverted_output_.leak();
  diverted_output_ = {};
  buffers_.divert_output(nullptr);
  has_ended_ = true;
  engine_.watcher->explain(*this);
}

std::vector<Awaited> Operation::awaited() const {
  std::vector<Awaited> ranks;
  for (int track = 0; track < schedule_.window(); ++track) tracks_[track]->list_awaited(ranks);
  return ranks;
}

void Operation::wake() {
  vigil.suspicious_since = {};
  has_news_ = true;
  if (!std::exchange(is_awake_, true)) engine_.run_soon(*this);
}

[[gnu::noinline]] bool Operation::shrink(Bytes arrived, Bytes room) {
  // Only in these does all that a rank passes on come in its first message.
  const bool is_from_root =
      query_.collective == Collective::bcast || query_.collective == Collective::scatter;
  Bytes& bytes = buffers_.call().bytes;
  if (!is_from_root || schedule_.segments() != 1 || room % bytes != 0 || arrived % (room / bytes) != 0)
    return false;
  bytes = arrived / (room / bytes);
  return true;
}

void Operation::copy(const Copy& step) {
  const Stopwatch watch(time_for(&WorkTimes::copying));
  buffers_.copy(step.target, step.source);
}

void Operation::reduce(const Reduce& step) {
  const Stopwatch watch(time_for(&WorkTimes::reducing));
  audit([&] { return step.left.size == step.target.size && step.right.size == step.target.size; });
  std::byte* const target = buffers_.address(step.target);
  const std::byte* const left = buffers_.address(step.left);
  const std::byte* const right = buffers_.address(step.right);
  if (target == nullptr || left == nullptr || right == nullptr) return reduce_among_holes(step);
  reducer_.combine(target, left, right, step.target.size);
}

[[gnu::noinline]] void Operation::reduce_among_holes(const Reduce& step) {
  // Each copy to or from a device takes microseconds, however short it is.
  const bool uses_device =
      std::ranges::any_of(std::array{step.target, step.left, step.right},
                          [this](const Range& range) { return buffers_.is_on_device(range); });
  const Bytes batch =
      std::min(round_up(uses_device ? Bytes{1} << 20 : batch_bytes, call().unit), step.target.size);
  const std::array spares{Loan(batch), Loan(batch)};
  for (Bytes at = 0; at < step.target.size; at += batch) {
    const Bytes length = std::min(batch, step.target.size - at);
    const auto packed = [&](const Range& operand, const Loan& spare) -> const std::byte* {
      if (const std::byte* const bytes = buffers_.address(operand.slice(at, length))) return bytes;
      buffers_.read(operand.slice(at, length), spare.data());
      return spare.data();
    };
    reducer_.combine(spares[1].data(), packed(step.left, spares[0]), packed(step.right, spares[1]), length);
    buffers_.write(step.target.slice(at, length), spares[1].data());
  }
}

[[gnu::noinline]] void Operation::add_to_tally(int rank, Bytes bytes) {
  const Membership& membership = communicator_->membership();
  Sent& sent = tally_->by_job_rank[membership.job_ranks[rank]];
  sent = {sent.bytes + bytes, sent.messages + 1};
  (membership.index_on_node(rank) >= 0 ? tally_->on_node_bytes : tally_->between_nodes_bytes) += bytes;
}

int current_error_code() noexcept {
  try {
    throw;
  } catch (const MpiError& error) {
    return error.code;
  } catch (const std::bad_alloc&) {
    return MPI_ERR_NO_MEM;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: %s\n", error.what());
    return MPI_ERR_INTERN;
  } catch (...) {
    return MPI_ERR_OTHER;
  }
}

}  // namespace tutti::engine
