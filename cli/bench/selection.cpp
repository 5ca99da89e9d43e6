#include "cli/bench/selection.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <stdexcept>

#include "coll_base/rules/words.hpp"

namespace tutti::bench {

Bytes size_from(const std::string& word) {
  const auto size = parse_size(word);
  if (!size) throw std::invalid_argument(explain_bad_number(word));
  return *size;
}

std::vector<Bytes> sizes_from(std::span<const std::string> words, int factor) {
  std::set<Bytes> sizes;
  for (const std::string& word : words) {
    const std::size_t dots = word.find("..");
    const Bytes first = size_from(word.substr(0, dots));
    const Bytes last = dots == std::string::npos ? first : size_from(word.substr(dots + 2));
    if (first > last) throw std::invalid_argument(std::format("the range {} is empty", quote(word)));
    for (Bytes size = first;
         size<last; size = size> last / factor ? last : std::max<Bytes>(size * factor, 1)) {
      sizes.insert(size);
    }
    sizes.insert(last);
  }
  return {sizes.begin(), sizes.end()};
}

std::vector<CallKind> calls_from(std::span<const std::string> words, std::span<const Mode> modes) {
  std::set<CallKind> calls;
  for (const Collective collective : all_collectives) {
    for (const Mode mode : modes) {
      if (words.empty()) calls.emplace(collective, mode);
    }
  }
  for (const std::string& word : words) {
    const std::string name = normal_name(word);
    const auto is_named = [&name](Collective collective, Mode mode) {
      return name == call_name(collective, mode);
    };
    const auto* collective =
        std::find_if(all_collectives.begin(), all_collectives.end(), [&](Collective each) {
          return std::any_of(all_modes.begin(), all_modes.end(),
                             [&](Mode mode) { return is_named(each, mode); });
        });
    if (collective == all_collectives.end()) {
      throw std::invalid_argument(
          std::format("unknown collective {}; {}", quote(word), suggest(name, collective_names)));
    }
    if (is_named(*collective, Mode::blocking)) {
      for (const Mode mode : modes) calls.emplace(*collective, mode);
    } else {
      calls.emplace(*collective,
                    is_named(*collective, Mode::nonblocking) ? Mode::nonblocking : Mode::persistent);
    }
  }
  return {calls.begin(), calls.end()};
}

std::vector<Cell> cells_of(std::span<const CallKind> calls, std::span<const Bytes> sizes) {
  std::vector<Cell> cells;
  for (const auto& [collective, mode] : calls) {
    if (collective == Collective::barrier) {
      cells.push_back({collective, mode, 0});
    } else {
      for (const Bytes size : sizes) cells.push_back({collective, mode, size});
    }
  }
  return cells;
}

}  // namespace tutti::bench
