// Records what ran and what it cost, and writes the job's profile at its end. No failure here harms the job.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "host/host.h"
#include "observe/ledger.hpp"

namespace tutti::component {

class Profiler {
 public:
  /// Made on every rank when the first communicator is. `rules` excludes the defaults.
  Profiler(const std::string& path, const tutti_host_process& process,
           std::span<const std::uint32_t> node_of_job_rank, const Rules& rules);
  /// Without MPI_Finalize, as in a Sessions job, each rank writes its own part here.
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  observe::Ledger& ledger() { return ledger_; }
  /// For rank 0 of a communicator that Tutti leaves to the stock components. Any thread may call it.
  void note_stepping_aside(const std::string& reason);

 private:
  profile::Profile own_part();
  void gather() noexcept;

  std::string path_;
  std::uint32_t rank_;
  std::uint32_t job_size_;
  std::uint32_t node_;
  std::string host_name_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  observe::Ledger ledger_;
  bool has_gathered_ = false;

  std::mutex mutex_;
  std::map<std::string, std::uint64_t> stepped_aside_;
};

}  // namespace tutti::component
