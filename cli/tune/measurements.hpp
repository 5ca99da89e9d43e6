// What `tutti tune` has measured, and the file that keeps it. docs/tuning.md describes the format.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "coll_base/collective.hpp"
#include "coll_base/layout.hpp"

namespace tutti::tune {

/// Algorithms with their parameters, as rules spell them. They stay text, so that a file still opens after
/// the catalogue has changed.
struct Candidate {
  std::string whole{};
  /// The stages of `han`; otherwise empty.
  std::string intra{};
  std::string inter{};

  /// "ring segment=128K", or "han lanes=2 [intra: shm, inter: ring]".
  std::string label() const;
  bool is_stock() const { return whole == "stock"; }
  auto operator<=>(const Candidate&) const = default;
};

/// The calls that differ only in size.
struct Series {
  int nodes = 1;
  int ppn = 1;
  int ranks = 1;
  Collective collective{};
  Mode mode = Mode::blocking;

  Shape shape() const { return {.nodes = nodes, .ppn = ppn, .ranks = ranks}; }
  auto operator<=>(const Series&) const = default;
};

struct Result {
  Candidate candidate;
  double microseconds = 0;  ///< the median of a call on the slowest rank
  int rounds = 0;           ///< few for those that were dropped early
  bool is_right = true;

  bool operator==(const Result&) const = default;
};

/// A fresh comparison with the default, after the race.
struct Confirmation {
  Candidate candidate;
  double speedup = 1;
  bool is_significant = false;

  bool operator==(const Confirmation&) const = default;
};

/// One size of a series.
struct Point {
  Candidate by_default{};
  Candidate winner{};             ///< the default, unless another candidate was confirmed
  std::vector<Result> results{};  ///< fastest first; stock is among them
  std::vector<Confirmation> confirmations{};
  double seconds_spent = 0;

  /// These return null for a candidate that was not timed. Of several confirmations, the last counts.
  const Result* result_of(const Candidate& candidate) const;
  const Confirmation* confirmation_of(const Candidate& candidate) const;
  /// Takes the place of the candidate's earlier result, unless that was wrong.
  void record(const Result& result);
  /// Of the winner over the default.
  double speedup() const;
  bool operator==(const Point&) const = default;
};

using Points = std::map<Bytes, Point>;
using Measurements = std::map<Series, Points>;

/// Adds the points that `measurements` lacks.
void merge(Measurements& measurements, const Measurements& others);

/// The value of the file's "format" member, which tells it from a profile.
inline constexpr std::string_view measurements_format = "tutti-measurements";

std::string to_json(const Measurements& measurements);

/// These throw std::runtime_error with the file's name and the cause.
Measurements parse_measurements(std::string_view text, const std::string& name);
Measurements load_measurements(const std::string& path);
void save_measurements(const std::string& path, const Measurements& measurements);

}  // namespace tutti::tune
