#include "verify/memory.hpp"

#include <algorithm>
#include <format>

namespace tutti::verify {
namespace {

std::uint8_t bit_of(int track) { return static_cast<std::uint8_t>(1U << track); }

}  // namespace

std::size_t Memory::first_ending_after(Offset offset) const {
  const auto found = std::partition_point(runs_.begin(), runs_.end(),
                                          [offset](const Run& run) { return run.end <= offset; });
  return static_cast<std::size_t>(found - runs_.begin());
}

void Memory::add(Offset offset, Bytes size, Term term, Access access) {
  if (size == 0) return;
  const Offset end = offset + static_cast<Offset>(size);
  runs_.insert(runs_.begin() + static_cast<std::ptrdiff_t>(first_ending_after(offset)),
               {.begin = offset, .end = end, .origin = offset, .term = term, .access = access});
}

void Memory::split(std::size_t index, Offset at) {
  Run tail = runs_[index];
  tail.origin += at - tail.begin;
  tail.begin = runs_[index].end = at;
  runs_.insert(runs_.begin() + static_cast<std::ptrdiff_t>(index) + 1, tail);
}

std::span<Memory::Run> Memory::runs_of(Offset offset, Bytes size) {
  if (size == 0) return {};
  const Offset end = offset + static_cast<Offset>(size);
  std::size_t first = first_ending_after(offset);
  std::size_t past = first;
  for (Offset covered = offset; covered < end; covered = runs_[past++].end) {
    if (past == runs_.size() || runs_[past].begin > covered) {
      throw Fault(std::format("byte {} is outside the buffer", covered));
    }
  }
  if (past == first) throw Fault("the size is negative");
  if (runs_[past - 1].end > end) split(past - 1, end);
  if (runs_[first].begin < offset) split(first++, offset), ++past;
  return std::span(runs_).subspan(first, past - first);
}

Data Memory::read(Offset offset, Bytes size, int track) {
  Data data;
  for (Run& run : runs_of(offset, size)) {
    if (run.written && run.touching_tracks != bit_of(track)) {
      throw Fault(std::format("reads byte {}, which another segment writes", run.begin));
    }
    if (run.arriving) throw Fault(std::format("reads byte {} while it is being received", run.begin));
    run.touching_tracks |= bit_of(track);
    append(data, {static_cast<Bytes>(run.end - run.begin), run.term, run.origin});
  }
  return data;
}

Data Memory::inspect(Offset offset, Bytes size) {
  Data data;
  for (const Run& run : runs_of(offset, size)) {
    append(data, {static_cast<Bytes>(run.end - run.begin), run.term, run.origin});
  }
  return data;
}

std::span<Memory::Run> Memory::runs_to_write(Offset offset, Bytes size, int track) {
  const std::span<Run> runs = runs_of(offset, size);
  for (Run& run : runs) {
    const auto refuse = [&](std::string_view why) {
      throw Fault(std::format("writes byte {}{}", run.begin, why));
    };
    if (run.access == Access::read_only) refuse(", which is read-only");
    if ((run.touching_tracks |= bit_of(track)) != bit_of(track)) refuse(", which another segment uses");
    if (run.arriving) refuse(" while it is being received");
    if (run.pins != 0) refuse(" while it is being sent");
    run.written = true;
  }
  return runs;
}

void Memory::write(Offset offset, const Stretch& stretch, int track) {
  const std::span<Run> old = runs_to_write(offset, stretch.size, track);
  Run& run = old.front();
  run.end = old.back().end;
  run.origin = stretch.origin;
  run.term = stretch.term;
  const auto first = runs_.begin() + (old.data() - runs_.data());
  runs_.erase(first + 1, first + std::ssize(old));
}

void Memory::pin(Offset offset, Bytes size, int change) {
  for (Run& run : runs_of(offset, size)) run.pins += change;
}

void Memory::expect(Offset offset, Bytes size, int track) {
  for (Run& run : runs_to_write(offset, size, track)) run.arriving = true;
}

void Memory::end_arrival(Offset offset, Bytes size) {
  for (Run& run : runs_of(offset, size)) run.arriving = false;
}

}  // namespace tutti::verify
