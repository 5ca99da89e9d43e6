#include "engine/lessons.hpp"

#include <format>

#include "coll_base/join.hpp"
#include "coll_base/rules/writer.hpp"

namespace tutti::engine {
namespace {

/// In case a program makes communicators of ever new members.
constexpr std::size_t most_lessons = 1 << 14;

Lessons::Key key_of(std::uint64_t members, const Candidates& candidates) {
  const Query& query = candidates.query;
  return {members, query.collective, query.mode == Mode::blocking, query.commutative, candidates.bytes.first};
}

Conditions conditions_of(const Candidates& candidates) {
  const auto just = [](std::uint64_t value) { return Values{{value, value}}; };
  const Shape& shape = candidates.shape;
  return {just(shape.nodes), just(shape.ppn), just(shape.ranks),
          candidates.bytes == Interval{} ? Values() : Values{candidates.bytes}};
}

Rules rules_for(const Decision& winner, const Candidates& candidates) {
  const auto conditions = std::make_shared<const Conditions>(conditions_of(candidates));
  const auto modes = candidates.query.mode == Mode::blocking ? EnumSet{Mode::blocking}
                                                             : EnumSet{Mode::nonblocking, Mode::persistent};
  Rules rules;
  for (const Rule* rule : {winner.whole, winner.intra, winner.inter}) {
    if (rule != nullptr)
      rules.emplace_back(rule->algorithm, rule->parameters, rule->level, modes, conditions);
  }
  return rules;
}

std::string spell_all(const Candidates& candidates) {
  std::vector<std::string> names;
  for (const Decision& decision : candidates.decisions) names.push_back(spell(decision));
  return join(names, "; ");
}

}  // namespace

std::optional<int> Lessons::recall(std::uint64_t members, const Candidates& candidates) const {
  const auto lesson = lessons_.find(key_of(members, candidates));
  for (int index = 0; lesson != lessons_.end() && index < std::ssize(candidates.decisions); ++index) {
    if (spell(candidates.decisions[index]) == lesson->second.winner) return index;
  }
  return std::nullopt;
}

void Lessons::note(std::uint64_t members, bool speaks, const Study& study, Study::News news) {
  using enum Study::News;
  const bool traces = speaks && trace_;
  if (news == none || (news != race_ends && !traces)) return;
  const Candidates& candidates = study.candidates();
  const Decision& favourite = candidates.decisions[study.favourite()];
  const std::string calls = std::format("{} mode={} {}", name_of(candidates.query.collective),
                                        name_of(candidates.query.mode), spell(conditions_of(candidates)));
  const std::string outcome =
      news == race_begins      ? "tries " + spell_all(candidates)
      : news == lesson_adopted ? std::format("takes {} from an earlier communicator", spell(favourite))
      : study.favourite() == 0
          ? std::format("keeps {}", spell(favourite))
          : std::format("chooses {}, which is {:.2f}x as fast", spell(favourite), study.speedup());
  if (traces) trace_(std::format("auto: {} {}", calls, outcome));
  if (news != race_ends ||
      (lessons_.size() >= most_lessons && !lessons_.contains(key_of(members, candidates))))
    return;
  lessons_[key_of(members, candidates)] = {rules_for(favourite, candidates), spell(favourite), calls,
                                           std::format("{}. It tried {}", outcome, spell_all(candidates))};
}

}  // namespace tutti::engine
