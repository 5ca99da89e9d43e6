// For coll_tutti_learned: what `auto` has found on all ranks, as a rule file.
#pragma once

#include "component/output_file.hpp"
#include "engine/lessons.hpp"

namespace tutti::component {

class LearnedFile {
 public:
  LearnedFile(const std::string& pattern, std::uint32_t rank);

  /// In MPI_Finalize, on all ranks. Those of the job's rules that came from this very file stay in it.
  void write(const engine::Lessons& lessons, const Rules& rules,
             std::span<const std::uint32_t> nodes) const noexcept;

 private:
  OutputFile file_;
  std::uint32_t rank_;
};

}  // namespace tutti::component
