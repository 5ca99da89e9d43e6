// The steps by which the ranks of a node share memory.

#include <algorithm>
#include <format>
#include <utility>

#include "coll_base/verify/strand.hpp"

namespace tutti::verify {

Strand& Strand::member(int index) {
  if (index < 0 || index >= world_->layout.ranks_on(seat_.node)) throw Fault("the node has no such member");
  return world_->strand(world_->layout.member(seat_.node, index), track_);
}

const Publication& Strand::publication_of(const Step& step) const {
  const std::vector<Publication>& publications = assignment_.plan->publications;
  if (step.peer < 0 || step.peer >= std::ssize(publications)) throw Fault("there is no such publication");
  return publications[step.peer];
}

void Strand::wake_watchers() {
  for (Strand* watcher : watchers_) watcher->wake();
  watchers_.clear();
}

void Strand::skip_to(std::uint64_t phase) {
  for (const std::optional<Range>& inbox : inboxes_) {
    if (inbox && sends_from(*inbox->memory)) throw Fault("ends the phase while it sends from an inbox");
  }
  inboxes_ = {};
  phase_ = phase;
  wake_watchers();
}

bool Strand::sends_from(const Memory& memory) const {
  return std::any_of(sends_.started.begin() + static_cast<std::ptrdiff_t>(sends_.complete),
                     sends_.started.end(),
                     [&memory](const Transfer& send) { return send.range.memory == &memory; });
}

bool Strand::have_released(std::uint64_t mask, std::uint64_t phase) {
  // From the last member, so that the wait is seldom woken for each of them in turn.
  for (int index = world_->layout.ranks_on(seat_.node) - 1; index >= 0; --index) {
    if ((mask >> index % 64 & 1) != 0 && member(index).phase_ <= phase) {
      member(index).watchers_.push_back(this);
      return false;
    }
  }
  return true;
}

void Strand::check_publication_was_read() const {
  if (!published_ || published_->unread == 0) return;
  const std::vector<int>& pieces = published_->piece_of_member;
  throw Fault(std::format(
      "member {} did not read its piece of phase {}",
      std::find_if(pieces.begin(), pieces.end(), [](int piece) { return piece >= 0; }) - pieces.begin(),
      published_->phase));
}

bool Strand::open(const Step& step) {
  if (open_publication_ || (published_ && published_->phase == phase_)) throw Fault("opens twice in a phase");
  if (loan_) throw Fault("opens before it has reclaimed its lent pieces");
  if (published_ && !have_released(published_->publication.reader_mask, published_->phase)) return false;
  check_publication_was_read();
  if (sends_from(outbox_)) throw Fault("reuses the outbox while it sends from it");
  open_publication_ = step.peer;
  outbox_.clear();
  outbox_.add(0, publication_of(step).bytes, undefined, Memory::Access::writable);
  return true;
}

void Strand::check_piece(const Publication& publication, const Piece& piece) const {
  const Bytes directory =
      publication.pieces.size() > 1 ? sizeof(DirectoryEntry) * world_->layout.ranks_on(seat_.node) : 0;
  const Bytes size = piece.lent ? sizeof(std::uint64_t) : piece.bytes;
  if (piece.position < static_cast<Offset>(directory) ||
      static_cast<Bytes>(piece.position) + size > publication.bytes) {
    throw Fault("a piece lies outside its room in the outbox");
  }
  if (piece.lent && !publication.lends) throw Fault("a piece is lent, but its publication does not say so");
  if (piece.lent && piece.source_buffer > Buffer::scratch) throw Fault("lends shared memory");
}

void Strand::publish(const Step& step) {
  if (std::exchange(open_publication_, std::nullopt) != step.peer) throw Fault("publishes what is not open");
  const Publication& publication = publication_of(step);
  // Pieces are final from here on, so a receive into one must have ended.
  outbox_.read(0, publication.bytes, track_);
  Published published{.phase = phase_,
                      .call = assignment_.call,
                      .publication = publication,
                      .lent = std::vector<Data>(publication.pieces.size()),
                      .piece_of_member = std::vector<int>(world_->layout.ranks_on(seat_.node), -1),
                      .witnesses = witnesses_};
  Loan loan{step.peer, phase_, {}};
  for (int number = 0; number < std::ssize(publication.pieces); ++number) {
    const Piece& piece = publication.pieces[number];
    check_piece(publication, piece);
    if (piece.lent) {
      const Range& range = loan.ranges.emplace_back(locate(piece.source_buffer, piece.source, piece.bytes));
      published.lent[number] = range.memory->read(range.offset, range.size, track_);
      range.memory->pin(range.offset, range.size);
    }
    for (const int reader : piece.readers) {
      if (&member(reader) == this) throw Fault("publishes to itself");
      if ((publication.reader_mask >> reader % 64 & 1) == 0) throw Fault("the mask leaves out a reader");
      if (std::exchange(published.piece_of_member[reader], number) >= 0)
        throw Fault("a reader has two pieces");
      ++published.unread;
    }
  }
  if (!loan.ranges.empty()) loan_ = std::move(loan);
  published_ = std::move(published);
  wake_watchers();
}

bool Strand::take_piece(const Step& step) {
  Strand& publisher = member(step.peer);
  if (!publisher.published_ || publisher.published_->phase != phase_) {
    if (publisher.phase_ > phase_) throw Fault("the member published nothing for it in this phase");
    publisher.watchers_.push_back(this);
    return false;
  }
  Published& published = *publisher.published_;
  if (published.call != assignment_.call) throw Fault("reads a publication of another call");
  const int number = std::exchange(published.piece_of_member[seat_.index], -1);
  if (number < 0) throw Fault("the publication has no piece, or no second piece, for it");
  const Piece& piece = published.publication.pieces[number];
  if (piece.bytes != step.bytes) throw Fault(std::format("the piece has {} bytes", piece.bytes));
  if (piece.lent != (step.action == Action::pull)) throw Fault("lent pieces, and only those, must be pulled");

  if (piece.lent) {
    const Range target = target_of(step);
    target.memory->write(target.offset, published.lent[number], track_);
  } else {
    if (step.target_buffer < Buffer::inbox) throw Fault("shows a piece as something other than an inbox");
    std::optional<Range>& inbox = inboxes_[step.target_buffer == Buffer::inbox ? 0 : 1];
    if (inbox && sends_from(*inbox->memory)) throw Fault("replaces an inbox while it sends from it");
    inbox = {&publisher.outbox_, piece.position, piece.bytes};
  }
  learn_from(published.witnesses);
  if (--published.unread == 0) publisher.wake();
  return true;
}

bool Strand::reclaim(const Step& step) {
  if (!loan_ || loan_->publication != step.peer) throw Fault("reclaims what it has not lent");
  if (loan_->phase == phase_) throw Fault("reclaims before it has released the phase");
  if (!have_released(publication_of(step).reader_mask, loan_->phase)) return false;
  for (const Range& range : loan_->ranges) range.memory->unpin(range.offset, range.size);
  loan_.reset();
  return true;
}

}  // namespace tutti::verify
