#include "observe/camps.hpp"

#include <cctype>
#include <format>

#include "coll_base/rules/words.hpp"
#include "coll_base/spell_ranks.hpp"

namespace tutti::observe {

std::string function_of(engine::Signature signature) {
  std::string name =
      std::format("{}{}", signature.mode() == Mode::nonblocking ? "i" : "", name_of(signature.collective()));
  name[0] = static_cast<char>(std::toupper(name[0]));
  return std::format("MPI_{}{}", name, signature.mode() == Mode::persistent ? "_init" : "");
}

std::string spell_communicator(const engine::Communicator& communicator) {
  const std::string_view name = tutti_host_name_of(communicator.comm());
  return name.empty() ? std::format("an unnamed communicator of {}", count_of(communicator.size(), "rank"))
                      : printable(name);
}

std::string spell_call(Mode mode, std::uint32_t number, std::string_view communicator) {
  if (number == 0)
    return std::format("{} {}",
                       mode == Mode::persistent ? "a new persistent call on" : "making a communicator from",
                       communicator);
  return std::format("{}call {} on {}", mode == Mode::blocking ? "" : std::format("{} ", name_of(mode)),
                     number, communicator);
}

void Camps::add(int rank, Stance stance, bool has_left) {
  stance.signature = stance.signature.at(0);
  const auto [known, is_new] = by_stance_.try_emplace(stance, camps_.size());
  Camp& camp = is_new ? camps_.emplace_back(stance) : camps_[known->second];
  camp.ranks.push_back(rank);
  camp.has_left = camp.has_left || has_left;
}

std::vector<int> Camps::odd_ranks() const {
  const auto largest =
      std::ranges::max_element(camps_, {}, [](const Camp& camp) { return camp.ranks.size(); });
  std::vector<int> ranks;
  for (const Camp& camp : camps_) {
    if (&camp != &*largest) ranks.push_back(static_cast<int>(camp.ranks.front()));
  }
  return ranks;
}

std::string Camps::spell() const {
  constexpr std::size_t most_camps = 6;
  const auto differ_in = [this](auto part) {
    return std::ranges::any_of(camps_,
                               [&](const Camp& camp) { return part(camp.stance) != part(camps_[0].stance); });
  };
  const bool has_details = !differ_in([](const Stance& each) { return function_of(each.signature); });
  std::vector<std::string> phrases;
  for (const auto& [stance, ranks, has_left] : camps_ | std::views::take(most_camps)) {
    std::vector<std::string> details;
    if (differ_in([](const Stance& each) { return each.signature.root(); }))
      details.push_back(std::format("root {}", stance.signature.root()));
    if (differ_in([](const Stance& each) { return each.signature.operation(); }))
      details.emplace_back(tutti_host_operation_name(stance.signature.operation()));
    if (differ_in([](const Stance& each) { return each.bytes; }))
      details.push_back(count_of(stance.bytes, "byte"));
    if (stance.gap != 0)
      details.push_back(
          std::format("room for {} bytes where {} are sent", stance.bytes + stance.gap, stance.bytes));
    if (differ_in([](const Stance& each) { return each.in_place; }))
      details.emplace_back(stance.in_place ? "MPI_IN_PLACE" : "a send buffer");
    const char* const verb = ranks.size() == 1 ? (has_left ? "was" : "is") : (has_left ? "were" : "are");
    phrases.push_back(std::format("{} {} in {}{}", spell_ranks(ranks), verb, function_of(stance.signature),
                                  has_details && !details.empty() ? " with " + join(details, " and ") : ""));
  }
  if (camps_.size() > most_camps) phrases.emplace_back("and so on");
  return join(phrases, ", ");
}

}  // namespace tutti::observe
