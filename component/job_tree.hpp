// Texts that travel along a binomial tree over all ranks of the job, at its end. A rank that fails still
// takes part.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tutti::component {

/// No failure of the work harms the job.
template <class Work>
void or_warn(const char* setting, const char* consequence, Work work) noexcept try {
  work();
} catch (const std::exception& error) {
  std::fprintf(stderr, "tutti: %s: %s; %s\n", setting, error.what(), consequence);
}

class JobTree {
 public:
  /// `nodes` is by rank in the job. Failures are reported as the setting's.
  JobTree(const char* setting, std::uint32_t rank, std::span<const std::uint32_t> nodes);

  /// Hands each child's text to `take`, and then what `give` returns to the parent. Rank 0 gets that back.
  std::string collect(const std::function<void(const std::string&)>& take,
                      const std::function<std::string()>& give) const noexcept;
  /// Returns rank 0's text on all ranks.
  std::string spread(std::string text) const noexcept;
  /// The nanoseconds that turn this rank's steady clock into rank 0's.
  std::int64_t clock_offset() const noexcept;

 private:
  const char* setting_;
  std::uint32_t rank_;
  std::uint32_t parent_;
  std::span<const std::uint32_t> nodes_;
  std::vector<std::uint32_t> children_;  ///< those with the fewest below them first
};

}  // namespace tutti::component
