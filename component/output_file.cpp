#include "component/output_file.hpp"

#include <dirent.h>
#include <sys/file.h>
#include <unistd.h>

#include <format>
#include <memory>
#include <print>

#include "coll_base/atomic_file.hpp"
#include "component/job_tree.hpp"
#include "host/profile.h"

namespace tutti::component {
namespace {

namespace fs = std::filesystem;

/// The scheduler's, which users know their jobs by, or else Open MPI's.
std::string job_id() {
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    if (const char* const id = std::getenv(variable)) return id;
  }
  return std::to_string(tutti_host_job_id());
}

std::string expand(std::string_view pattern) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    name += rest.starts_with("%j")   ? job_id()
            : rest.starts_with("%p") ? std::to_string(getpid())
                                     : std::string(1, rest[0]);
    at += rest.starts_with("%j") || rest.starts_with("%p") || rest.starts_with("%%");
  }
  return name;
}

fs::file_time_type time_of(const std::string& path) {
  std::error_code absent;
  return fs::last_write_time(path, absent);
}

}  // namespace

OutputFile::OutputFile(const char* setting, const std::string& pattern, bool is_writer)
    : setting_(setting), path_(expand(pattern)) {
  // The program may change its folder before it ends. A spawned job inherits its parent's setting.
  std::error_code error;
  if (const fs::path absolute = fs::absolute(path_, error); !error) path_ = absolute;
  if (tutti_host_is_spawned()) path_ += std::format(".job{}", tutti_host_job_id());
  if (!is_writer) return;
  found_ = time_of(path_);
  or_warn(setting_, "the job runs on, and tries again at its end", [this] { require_writable(path_); });
}

void OutputFile::write(const std::string& text,
                       const std::function<bool(const std::string&)>& is_worth_keeping) const noexcept {
  or_warn(setting_, "the file is lost", [&] {
    // For jobs that end at the same moment, where the file system has locks.
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(fs::path(path_).parent_path().c_str()),
                                                     closedir);
    for (int attempt = 0; folder && attempt < 200 && flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 &&
                          errno == EWOULDBLOCK;
         ++attempt)
      usleep(10'000);
    if (time_of(path_) == found_ || !fs::exists(path_) || !is_worth_keeping(path_))
      return replace_file(path_, text);
    const std::string beside = std::format("{}.job{}-{}", path_, job_id(), getpid());
    replace_file(beside, text);
    std::print(stderr, "tutti: {}: another job has written {} meanwhile, so this one's is {}\n", setting_,
               path_, beside);
  });
}

}  // namespace tutti::component
