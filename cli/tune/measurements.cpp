#include "cli/tune/measurements.hpp"

#include <algorithm>
#include <filesystem>
#include <format>
#include <fstream>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "coll_base/atomic_file.hpp"
#include "coll_base/rules/words.hpp"

namespace tutti::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::uintmax_t largest_file = std::uintmax_t{256} << 20;
constexpr int most_ranks = 1 << 30;
constexpr Bytes most_bytes = Bytes{1} << 40;
constexpr double tiny = 1e-9;
constexpr double huge = 1e15;

Json json_of(const Candidate& candidate) {
  Json json{{"algorithm", candidate.whole}};
  if (!candidate.intra.empty()) json["intra"] = candidate.intra;
  if (!candidate.inter.empty()) json["inter"] = candidate.inter;
  return json;
}

Json json_of(const Series& series, Bytes bytes, const Point& point) {
  Json json{{"collective", name_of(series.collective)},
            {"mode", name_of(series.mode)},
            {"nodes", series.nodes},
            {"ppn", series.ppn},
            {"ranks", series.ranks},
            {"bytes", bytes},
            {"default", json_of(point.by_default)},
            {"winner", json_of(point.winner)},
            {"seconds_spent", point.seconds_spent},
            {"results", Json::array()},
            {"confirmations", Json::array()}};
  for (const Result& result : point.results) {
    json["results"]
        .emplace_back(json_of(result.candidate))
        .update({{"us", result.microseconds}, {"rounds", result.rounds}, {"right", result.is_right}});
  }
  for (const Confirmation& confirmation : point.confirmations) {
    json["confirmations"]
        .emplace_back(json_of(confirmation.candidate))
        .update({{"speedup", confirmation.speedup}, {"significant", confirmation.is_significant}});
  }
  return json;
}

// Read with the sorted kind of object: the ordered one takes quadratic time over many members.
using Input = nlohmann::json;

template <class Number>
Number number_in(const Input& json, const char* key, Number least, Number most) {
  const auto value = json.at(key).get<double>();
  if (value < static_cast<double>(least) || value > static_cast<double>(most)) {
    throw std::runtime_error(std::format("\"{}\" is out of range", key));
  }
  return static_cast<Number>(value);
}

template <class Enum>
Enum name_in(const Input& json, const char* key, std::span<const std::string_view> names) {
  const auto name = json.at(key).get<std::string>();
  if (const auto value = find_name<Enum>(names, name)) return *value;
  throw std::runtime_error(std::format("unknown {} {}", key, quote(name)));
}

Candidate candidate_in(const Input& json) {
  return {json.at("algorithm").get<std::string>(), json.value("intra", ""), json.value("inter", "")};
}

Point point_in(const Input& json) {
  Point point{.by_default = candidate_in(json.at("default")),
              .winner = candidate_in(json.at("winner")),
              .seconds_spent = number_in(json, "seconds_spent", 0.0, huge)};
  for (const Input& result : json.at("results")) {
    point.results.push_back({candidate_in(result), number_in(result, "us", tiny, huge),
                             number_in(result, "rounds", 0, std::numeric_limits<int>::max()),
                             result.at("right").get<bool>()});
  }
  for (const Input& confirmation : json.at("confirmations")) {
    point.confirmations.push_back({candidate_in(confirmation), number_in(confirmation, "speedup", tiny, huge),
                                   confirmation.at("significant").get<bool>()});
  }
  if (point.result_of(point.by_default) == nullptr || point.result_of(point.winner) == nullptr) {
    throw std::runtime_error("a point has no result for its default or its winner");
  }
  return point;
}

Measurements measurements_in(const Input& json) {
  if (!json.is_object() || json.value("format", "") != measurements_format) {
    throw std::runtime_error("not a measurement file of tutti tune");
  }
  if (json.at("version") != format_version) {
    throw std::runtime_error(
        std::format("this release of Tutti reads only format version {}", format_version));
  }
  Measurements measurements;
  for (const Input& point : json.at("points")) {
    const Series series{.nodes = number_in(point, "nodes", 1, most_ranks),
                        .ppn = number_in(point, "ppn", 1, most_ranks),
                        .ranks = number_in(point, "ranks", 1, most_ranks),
                        .collective = name_in<Collective>(point, "collective", collective_names),
                        .mode = name_in<Mode>(point, "mode", mode_names)};
    measurements[series].emplace(number_in(point, "bytes", Bytes{0}, most_bytes), point_in(point));
  }
  return measurements;
}

template <class Entry>
const Entry* entry_of(const std::vector<Entry>& entries, const Candidate& candidate) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&candidate](const Entry& entry) { return entry.candidate == candidate; });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace

std::string Candidate::label() const {
  return intra.empty() ? whole : std::format("{} [intra: {}, inter: {}]", whole, intra, inter);
}

const Result* Point::result_of(const Candidate& candidate) const { return entry_of(results, candidate); }

const Confirmation* Point::confirmation_of(const Candidate& candidate) const {
  const auto last = std::ranges::find_last(confirmations, candidate, &Confirmation::candidate);
  return last.empty() ? nullptr : &last.front();
}

void Point::record(const Result& result) {
  std::erase_if(results,
                [&](const Result& old) { return old.candidate == result.candidate && old.is_right; });
  if (result_of(result.candidate) != nullptr) return;
  const auto slower = std::find_if(results.begin(), results.end(), [&](const Result& other) {
    return other.microseconds > result.microseconds;
  });
  results.insert(slower, result);
}

double Point::speedup() const {
  const Confirmation* confirmation = confirmation_of(winner);
  return confirmation == nullptr ? 1 : confirmation->speedup;
}

void merge(Measurements& measurements, const Measurements& others) {
  for (const auto& [series, points] : others) measurements[series].insert(points.begin(), points.end());
}

std::string to_json(const Measurements& measurements) {
  // A line for each point keeps the file fit for grep and diff.
  std::string text =
      std::format(R"({{"format":"{}","version":{},"points":[)", measurements_format, format_version);
  std::string_view separator = "\n";
  for (const auto& [series, points] : measurements) {
    for (const auto& [bytes, point] : points) {
      text.append(separator).append(json_of(series, bytes, point).dump());
      separator = ",\n";
    }
  }
  return text + "\n]}\n";
}

Measurements parse_measurements(std::string_view text, const std::string& name) try {
  return measurements_in(Input::parse(text));
} catch (const std::exception& error) {
  throw std::runtime_error(printable(std::format("{}: {:.300}", name, error.what())));
}

Measurements load_measurements(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw std::system_error(error, "cannot read " + path);
  if (size > largest_file) {
    throw std::runtime_error(std::format("{}: larger than the limit of {} MiB", path, largest_file >> 20));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  return parse_measurements(std::string(std::istreambuf_iterator(file), {}), path);
}

void save_measurements(const std::string& path, const Measurements& measurements) {
  replace_file(path, to_json(measurements));
}

}  // namespace tutti::tune
