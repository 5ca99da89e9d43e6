#include "engine/learner.hpp"

namespace tutti::engine {

std::optional<std::size_t> Learner::due_study(const Pupil& pupil) const {
  const Operation& call = *pupil.call;
  if (call.decision().candidates != nullptr && studies_[pupil.study].is_due() &&
      studies_[pupil.study].may_meet())
    return pupil.study;
  if (!is_owed_a_meeting_ || !synchronises(call.query())) return std::nullopt;
  const auto due =
      std::ranges::find_if(studies_, [](const Study& study) { return study.is_due() && !study.may_meet(); });
  return due == studies_.end() ? std::nullopt : std::optional<std::size_t>(due - studies_.begin());
}

[[gnu::cold, gnu::noinline]] void Learner::begin_meeting(const Pupil& pupil, std::size_t study) {
  const Operation& call = *pupil.call;
  if (!meeting_) meeting_ = std::make_unique<Meeting>(call.engine(), *this);
  List<double>& figures = meeting_->figures;
  figures = studies_[study].figures(
      lessons_.recall(call.communicator().membership().fingerprint, studies_[study].candidates()));
  meeting_->study = study;
  meeting_->run(call, *pupil.selector, pupil.tags,
                Errand::allreduce_of(figures.data(), figures.size(), MPI_DOUBLE, MPI_MAX));
}

[[gnu::cold, gnu::noinline]] void Learner::end_meeting() {
  Study& study = studies_[*std::exchange(meeting_->study, std::nullopt)];
  if (meeting_->error() != MPI_SUCCESS) throw MpiError{meeting_->error()};
  const Communicator& communicator = meeting_->communicator();
  lessons_.note(communicator.membership().fingerprint, communicator.site().rank == 0, study,
                study.conclude(meeting_->figures));
}

/// False while a meeting is in progress.
bool Learner::try_to_admit(Pupil& pupil) noexcept try {
  pupil.ticket = 0;
  if ((pupil.error = error_) != MPI_SUCCESS) return true;
  const Candidates* const candidates = pupil.call->decision().candidates;
  if (candidates != nullptr) {
    pupil.study =
        std::ranges::find(studies_, candidates, [](const Study& study) { return &study.candidates(); }) -
        studies_.begin();
    if (studies_.empty()) studies_.reserve(pupil.call->call().mode == Mode::persistent ? 1 : 24);
    if (pupil.study == studies_.size()) studies_.emplace_back(*candidates, may_inherit_);
  }
  while (meeting() == nullptr) {
    if (meeting_ && meeting_->study) end_meeting();
    const std::optional<std::size_t> due = due_study(pupil);
    if (!due) break;
    begin_meeting(pupil, *due);
  }
  if (meeting() != nullptr) return false;
  if (synchronises(pupil.call->query())) is_owed_a_meeting_ = false;
  if (candidates == nullptr) return true;

  Study& study = studies_[pupil.study];
  const Study::Turn turn = study.take_turn();
  pupil.call->switch_to(candidates->decisions[turn.candidate]);
  if (study.is_due() && !study.may_meet() && pupil.call->call().mode == Mode::blocking)
    is_owed_a_meeting_ = true;
  pupil.ticket = turn.ticket;
  if (turn.ticket != 0) pupil.started = Clock::now();
  return true;
} catch (...) {
  pupil.error = error_ = current_error_code();
  return true;
}

void Learner::admit_blocking(Pupil& pupil) {
  while (!try_to_admit(pupil)) pupil.call->engine().wait(*meeting_);
  if (error_ == MPI_SUCCESS) meeting_.reset();
}

bool Learner::admit(Pupil& pupil) {
  if (queue_.first() == nullptr && try_to_admit(pupil)) return true;
  queue_.push(pupil);
  return false;
}

void Learner::admit_the_queue() {
  while (queue_.first() != nullptr && try_to_admit(*queue_.first())) {
    const Pupil& pupil = *queue_.pop();
    pupil.on_admission(*pupil.call);
  }
}

void Learner::dismiss(Pupil& pupil) {
  if (const std::uint64_t ticket = std::exchange(pupil.ticket, 0); ticket != 0)
    studies_[pupil.study].record(ticket, std::chrono::duration<double>(Clock::now() - pupil.started).count());
}

}  // namespace tutti::engine
