#include "component/profiler.hpp"

#include <cerrno>
#include <filesystem>
#include <format>
#include <optional>

#include "coll_base/atomic_file.hpp"
#include "host/profile.h"
#include "observe/file.hpp"

namespace tutti::component {
namespace {

template <class Work>
void or_warn(const char* consequence, Work work) noexcept try {
  work();
} catch (const std::exception& error) {
  std::fprintf(stderr, "tutti: coll_tutti_profile: %s; %s\n", error.what(), consequence);
}

/// The program may change its folder before it ends. A spawned job inherits its parent's setting.
std::string lasting_path(const std::string& path) {
  std::error_code error;
  const std::string absolute = std::filesystem::absolute(path, error);
  const std::uint32_t spawned = tutti_host_spawned_job();
  return (error ? path : absolute) + (spawned == 0 ? "" : std::format(".job{}", spawned));
}

void require_delivery(bool has_arrived, std::uint32_t peer) {
  if (!has_arrived) throw std::runtime_error(std::format("cannot exchange figures with rank {}", peer));
}

void send_text(std::uint32_t rank, const std::string& text) {
  const std::size_t size = text.size();
  require_delivery(
      tutti_host_send_to(rank, &size, sizeof size) && tutti_host_send_to(rank, text.data(), size), rank);
}

std::string receive_text(std::uint32_t rank) {
  std::size_t size = 0;
  require_delivery(tutti_host_receive_from(rank, &size, sizeof size), rank);
  std::string text;
  // Without room the message is cut short, which still lets its sender finish.
  or_warn("out of memory", [&] { text.resize(size); });
  require_delivery(tutti_host_receive_from(rank, text.data(), text.size()), rank);
  return text;
}

}  // namespace

Profiler::Profiler(const std::string& path, const tutti_host_process& process,
                   std::span<const std::uint32_t> node_of_job_rank, const Rules& rules)
    : path_(lasting_path(path)),
      rank_(process.rank),
      job_size_(process.job_size),
      node_(node_of_job_rank[process.rank]),
      host_name_(process.host_name),
      ledger_(process.rank, node_of_job_rank, rules) {
  if (rank_ == 0) or_warn("the job runs on, and tries again at its end", [this] { require_writable(path_); });
  tutti_host_watch_finalize([](void* self) { static_cast<Profiler*>(self)->gather(); }, this);
}

Profiler::~Profiler() {
  tutti_host_unwatch_finalize();
  if (has_gathered_) return;
  or_warn("this rank's profile is lost",
          [this] { replace_file(std::format("{}.{}", path_, rank_), profile::to_json(own_part())); });
}

void Profiler::note_stepping_aside(const std::string& reason) {
  const engine::Guard lock(mutex_);
  ++stepped_aside_[reason];
}

profile::Profile Profiler::own_part() {
  profile::Profile part = ledger_.snapshot();
  part.program = program_invocation_short_name;
  part.elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  part.node_names[node_] = host_name_;
  part.stepped_aside = stepped_aside_;
  return part;
}

/// Merges along a binomial tree. A rank that fails still takes part, and the file then says who is missing.
void Profiler::gather() noexcept {
  constexpr const char* incomplete = "the profile will lack some ranks";
  has_gathered_ = true;
  std::optional<profile::Profile> sum;
  // Through JSON like the others' parts, so that names that are not UTF-8 change alike.
  or_warn(incomplete, [&] { sum = profile::from_json(profile::to_json(own_part())); });
  std::uint32_t distance = 1;
  for (; (rank_ & distance) == 0 && distance < job_size_; distance *= 2) {
    if (rank_ + distance >= job_size_) continue;
    or_warn(incomplete, [&] {
      const std::string text = receive_text(rank_ + distance);
      if (sum && !text.empty()) profile::merge(*sum, profile::from_json(text));
    });
  }
  std::string text;
  if (sum) or_warn(incomplete, [&] { text = profile::to_json(*sum); });
  if (rank_ != 0) {
    or_warn(incomplete, [&] { send_text(rank_ - distance, text); });
  } else if (!text.empty()) {
    or_warn("the profile is lost", [&] { replace_file(path_, text); });
  }
}

}  // namespace tutti::component
