// Records what ran and what it cost, and writes the job's profile at its end. No failure here harms the job.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "component/job_tree.hpp"
#include "component/output_file.hpp"
#include "component/rescue.hpp"
#include "engine/lessons.hpp"
#include "observe/callers.hpp"
#include "observe/request_meter.hpp"

namespace tutti::component {

class Profiler {
 public:
  /// Made on every rank when the first communicator is. `rules` excludes the defaults. They and the nodes
  /// must outlive it.
  Profiler(const std::string& pattern, const tutti_host_process& process,
           std::span<const std::uint32_t> node_of_job_rank, const Rules& rules);
  /// Without MPI_Finalize, as in a Sessions job, each rank writes its own part here.
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  observe::Ledger& ledger() { return ledger_; }
  observe::Callers& callers() { return callers_; }
  observe::RequestMeter& requests() { return requests_; }
  /// For rank 0 of a communicator that Tutti leaves to the stock components. Any thread may call it.
  void note_stepping_aside(const std::string& reason);
  /// In MPI_Finalize, on all ranks.
  void gather(const engine::Lessons& lessons) noexcept;

 private:
  profile::Profile own_part();
  std::string path_of_part() const;
  void write_part(bool is_urgent) noexcept;
  void compare_arrivals(const JobTree& tree);

  OutputFile file_;
  std::uint32_t rank_;
  std::span<const std::uint32_t> nodes_;
  std::string host_name_;
  observe::Ledger ledger_;
  observe::Callers callers_;
  observe::RequestMeter requests_{ledger_};
  std::atomic<bool> has_gathered_ = false;
  std::atomic<bool> has_part_ = false;

  std::mutex mutex_;
  std::map<std::string, std::uint64_t> stepped_aside_;
  Rescue rescue_;
};

}  // namespace tutti::component
