#include "cli/report/units.hpp"

#include <array>
#include <cstdint>
#include <format>
#include <span>

namespace tutti::report {
namespace {

std::string with_unit(double value, double step, std::span<const char* const> units) {
  std::size_t unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.size(); ++unit) value /= step;
  return value >= 100 ? std::format("{:.0f} {}", value, units[unit])
                      : std::format("{:.3g} {}", value, units[unit]);
}

}  // namespace

std::string spell_seconds(double seconds) {
  return seconds == 0 ? "0" : with_unit(seconds * 1e9, 1000, std::array{"ns", "us", "ms", "s"});
}

std::string spell_volume(double bytes) {
  return bytes == 0 ? "0" : with_unit(bytes, 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string spell_share(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 1 ? "<1%" : std::format("{:.0f}%", percent);
}

std::string spell_layout(int nodes, int ppn, int ranks) {
  return std::int64_t{nodes} * ppn == ranks ? std::format("{}x{}", nodes, ppn)
                                            : std::format("{}x{} ({})", nodes, ppn, ranks);
}

}  // namespace tutti::report
