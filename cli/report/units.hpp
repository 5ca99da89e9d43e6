// Figures as a report shows them: three digits and a unit.
#pragma once

#include <string>

namespace tutti::report {

/// "12.3 ms"
std::string spell_seconds(double seconds);
/// "1.5 MiB"
std::string spell_volume(double bytes);
/// "42%"
std::string spell_share(double part, double whole);
/// "4x8", or "4x8 (30)" where some nodes have fewer ranks.
std::string spell_layout(int nodes, int ppn, int ranks);

}  // namespace tutti::report
