#include "component/profiler.hpp"

#include <cerrno>
#include <cstring>
#include <format>
#include <optional>
#include <print>

#include "coll_base/atomic_file.hpp"
#include "host/profile.h"
#include "observe/file.hpp"

namespace tutti::component {
namespace {

using observe::Arrivals;

constexpr const char* profile_setting = "coll_tutti_profile";
/// Reading debug information takes time and memory, and most programs make the same calls on all ranks.
constexpr std::uint32_t ranks_with_source_lines = 8;

observe::Ledger* controlled_ledger = nullptr;

std::string bytes_of(const Arrivals& arrivals) {
  std::string bytes(reinterpret_cast<const char*>(&arrivals.threshold), sizeof arrivals.threshold);
  return bytes.append(reinterpret_cast<const char*>(arrivals.calls.data()),
                      std::span(arrivals.calls).size_bytes());
}

Arrivals arrivals_in(const std::string& bytes) {
  Arrivals arrivals;
  if (bytes.size() <= sizeof arrivals.threshold) return arrivals;
  arrivals.calls.resize((bytes.size() - sizeof arrivals.threshold) / sizeof(Arrivals::Call));
  std::memcpy(&arrivals.threshold, bytes.data(), sizeof arrivals.threshold);
  std::memcpy(arrivals.calls.data(), &bytes[sizeof arrivals.threshold],
              std::span(arrivals.calls).size_bytes());
  return arrivals;
}

bool has_calls(const std::string& path) try {
  return !profile::load(path).rows.empty();
} catch (const std::runtime_error&) {
  return true;
}

}  // namespace

Profiler::Profiler(const std::string& pattern, const tutti_host_process& process,
                   std::span<const std::uint32_t> node_of_job_rank, const Rules& rules)
    : file_(profile_setting, pattern, process.rank == 0),
      rank_(process.rank),
      nodes_(node_of_job_rank),
      host_name_(process.host_name),
      ledger_(process.rank, node_of_job_rank, rules),
      rescue_([this] { write_part(true); }) {
  controlled_ledger = &ledger_;
  // MPI gives only these two levels a meaning that applies here.
  tutti_host_watch_pcontrol([](int level) {
    if (level == 0 || level == 1) controlled_ledger->pause(level == 0);
  });
}

Profiler::~Profiler() {
  tutti_host_watch_pcontrol(nullptr);
  write_part(false);
}

void Profiler::note_stepping_aside(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  ++stepped_aside_[reason];
}

profile::Profile Profiler::own_part() {
  profile::Profile part = ledger_.snapshot();
  part.program = program_invocation_short_name;
  part.node_names[nodes_[rank_]] = host_name_;
  const std::scoped_lock lock(mutex_);
  part.stepped_aside = stepped_aside_;
  return part;
}

std::string Profiler::path_of_part() const { return std::format("{}.{}", file_.path(), rank_); }

void Profiler::write_part(bool is_urgent) noexcept {
  if (has_gathered_) return;
  or_warn(profile_setting, "this rank's profile is lost", [&] {
    profile::Profile part = own_part();
    has_part_ = true;
    // SIGKILL may follow within a second, so the figures do not wait for the source lines.
    if (is_urgent || rank_ >= ranks_with_source_lines) replace_file(path_of_part(), profile::to_json(part));
    if (is_urgent && rank_ == 0)
      std::print(stderr,
                 "tutti: the job ends early, so its profile is in parts. `tutti report {}` finds them\n",
                 file_.path());
    if (rank_ >= ranks_with_source_lines) return;
    part.places = callers_.describe_places();
    replace_file(path_of_part(), profile::to_json(part));
  });
}

void Profiler::compare_arrivals(const JobTree& tree) {
  const std::int64_t offset = tree.clock_offset();
  Arrivals known;
  or_warn(profile_setting, "late ranks go unnamed", [&] { known = ledger_.arrivals(offset); });
  const std::string all = tree.spread(tree.collect(
      [&](const std::string& bytes) { known.add(arrivals_in(bytes)); }, [&] { return bytes_of(known); }));
  or_warn(profile_setting, "late ranks go unnamed", [&] { ledger_.blame(arrivals_in(all), offset); });
}

void Profiler::gather(const engine::Lessons& lessons) noexcept {
  ledger_.pause(true);
  const JobTree tree(profile_setting, rank_, nodes_);
  compare_arrivals(tree);
  std::optional<profile::Profile> sum;
  or_warn(profile_setting, "the profile will lack some ranks", [&] {
    profile::Profile part = own_part();
    if (rank_ < ranks_with_source_lines) part.places = callers_.describe_places();
    for (const auto& [key, lesson] : lessons.all()) part.choices.try_emplace(lesson.calls, lesson.verdict);
    // Through JSON like the others' parts, so that names that are not UTF-8 change alike.
    sum = profile::from_json(profile::to_json(part));
  });
  const std::string text =
      tree.collect([&](const std::string& part) { profile::merge(sum.value(), profile::from_json(part)); },
                   [&] { return profile::to_json(sum.value()); });
  if (!text.empty()) file_.write(text, has_calls);
  has_gathered_ = true;
  if (std::error_code ignored; has_part_) std::filesystem::remove(path_of_part(), ignored);
}

}  // namespace tutti::component
