// A profile, for the terminal and as a page.
#pragma once

#include <string>
#include <vector>

#include "cli/report/table.hpp"
#include "observe/profile.hpp"

namespace tutti::report {

std::string profile_text(const profile::Profile& profile, std::size_t most_rows);
std::string profile_page(const profile::Profile& profile);

/// Two runs of one program.
struct Comparison {
  std::vector<std::string> headlines;
  std::vector<Table> tables;
};
Comparison compare(const profile::Profile& first, const profile::Profile& second);

// What the two have in common.

using ProfileRow = std::pair<const profile::Kind, profile::Totals>;

/// The rows that have times, with the most time first.
std::vector<const ProfileRow*> consumers_of(const profile::Profile& profile);
/// Three lines: what to do, why, and where.
std::vector<std::string> advice_on(const profile::Profile& profile);
std::vector<std::string> headlines_of(const profile::Profile& profile);
std::vector<Table> time_tables(const profile::Profile& profile);
/// Who is late, the slowest calls, the callers, and each node's link.
std::vector<Table> blame_tables(const profile::Profile& profile);
Table link_table(const profile::Profile& profile, std::size_t most_rows);
std::vector<Table> rule_tables(const profile::Profile& profile);

/// "allreduce", "iallreduce" or "allreduce_init".
std::string call_of(const profile::Kind& kind);
std::string layout_of(const profile::Kind& kind);
/// "4K..<8K", or for a collective without a common size "mean 1.2 KiB".
std::string sizes_of(const profile::Kind& kind, const profile::Totals& totals);
profile::Totals sum_of(const profile::Profile& profile);
/// The algorithms with their rules, and the communicator.
std::string decision_of(const profile::Kind& kind);
/// Of `count` nodes, starting with `first`.
std::string name_of_nodes(const profile::Profile& profile, std::uint32_t first, std::uint64_t count);

}  // namespace tutti::report
