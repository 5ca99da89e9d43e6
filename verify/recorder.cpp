#include "verify/recorder.hpp"

#include <format>
#include <stdexcept>

namespace tutti {

Recording Recorder::record(const Schedule& schedule, std::uint64_t segment, int phase, LabelPost& post) {
  if (phase == 0) {
    restart();
    kept_.clear();
    recording_ = {};
  }
  rank_ = schedule.site().rank;
  post_ = &post;
  schedule.write(*this, segment, phase, kept_);
  return std::exchange(recording_, {.scratch_bytes = recording_.scratch_bytes});
}

Offset Recorder::add_scratch(Bytes size) {
  return static_cast<Offset>(std::exchange(recording_.scratch_bytes, recording_.scratch_bytes + size));
}

Region Recorder::write_labels(int to, std::span<const Label> labels) {
  Region head = scratch(size_of_labels(labels.size()));
  post_->letters.insert({{rank_, to}, {{std::from_range, labels}, post_->end}});
  recording_.written.push_back({head, post_->end});
  recording_.labels += labels.size();
  post_->end += static_cast<Offset>(head.size());
  return head;
}

std::span<const Label> Recorder::read_labels(int from, const Region& bundle) {
  if (bundle.empty()) throw std::logic_error("reads labels from an empty bundle");
  const Offset place = bundle.ranges().front().offset;
  for (auto [next, end] = post_->letters.equal_range({from, rank_}); next != end; ++next) {
    LabelPost::Letter& letter = next->second;
    if (letter.read_at.value_or(place) != place) continue;
    letter.read_at = place;
    const Bytes size = size_of_labels(letter.labels.size());
    if (bundle.size() < size) throw std::logic_error("reads labels past the end of their bundle");
    recording_.read.push_back({bundle.slice(0, size), letter.origin});
    recording_.labels += letter.labels.size();
    return letter.labels;
  }
  throw std::logic_error(std::format("reads labels that rank {} has not written", from));
}

void Recorder::note_truncation() { throw std::logic_error("finds no room for a block of a bundle"); }

}  // namespace tutti
