#include "observe/whereabouts.hpp"

#include <format>
#include <set>

#include "coll_base/rules/words.hpp"
#include "coll_base/spell_ranks.hpp"
#include "observe/camps.hpp"

namespace tutti::observe {
namespace {

using engine::Activity;
using engine::Logbook;
using engine::Signature;

bool is_for_all(Signature signature) { return signature.position() % 2 == 1; }

/// Null unless the rank has been heard of, and its book is still this communicator's.
const Logbook* book_of(int rank, const Scene& scene, const Survey& survey) {
  const auto found = survey.find(scene.job_ranks[rank]);
  return found != survey.end() && found->second.asked.owner == scene.communicator ? &found->second.asked
                                                                                  : nullptr;
}

Camps camps_at(std::uint32_t number, const Scene& scene, const Survey& survey) {
  Camps camps;
  for (int rank = 0; rank < std::ssize(scene.job_ranks); ++rank) {
    const Logbook* const book = book_of(rank, scene, survey);
    const Signature stranger = scene.fault.stranger;
    if (const auto signature = book != nullptr ? book->signature_of(number) : std::nullopt) {
      camps.add(rank, {*signature}, book->calls != number);
    } else if (rank == scene.fault.rank && number == scene.entry.number && stranger != Signature() &&
               !stranger.is_errand()) {
      camps.add(rank, {stranger}, book != nullptr);
    }
  }
  return camps;
}

std::string spell_doing(const Whereabouts& found, const Scene& scene, const StallContext& context) {
  const Logbook& book = found.latest;
  const std::string communicator = book.owner == scene.communicator ? scene.name
                                   : book.owner == context.world    ? "MPI_COMM_WORLD"
                                                                    : "another communicator";
  const std::string last = book.calls == 0
                               ? ""
                               : std::format("{}, {}", function_of(book.last()),
                                             spell_call(book.last().mode(), book.calls, communicator));
  if (found.activity == Activity::in_collective && !last.empty()) return "waiting in " + last;
  constexpr std::array activities{"outside MPI", "waiting in a collective",
                                  "in another MPI call, such as a receive", "in MPI_Finalize", "stopped"};
  return std::format("{}; {}", activities[index_of(found.activity)],
                     last.empty() ? "no collective so far" : "last in " + last);
}

/// A line for each group of ranks that do the same. The ranks come with their ranks in the job.
std::string spell_groups(std::string_view label, const std::map<std::uint32_t, std::uint32_t>& ranks,
                         const Scene& scene, const Survey& survey, const StallContext& context) {
  constexpr std::size_t most_groups = 8;
  constexpr std::size_t most_hosts = 4;
  std::map<std::string, std::vector<std::uint32_t>> groups;
  for (const auto& [rank, job_rank] : ranks) {
    const auto found = survey.find(job_rank);
    groups[found == survey.end() ? "outside MPI or stopped, like all ranks of the host, so none could answer"
                                 : spell_doing(found->second, scene, context)]
        .push_back(rank);
  }
  std::string text;
  for (const auto& [doing, members] : groups | std::views::take(most_groups)) {
    // Asking for a host's name may cost a request to the launcher.
    std::vector<std::string> hosts;
    for (const std::uint32_t rank : members | std::views::take(most_hosts)) {
      if (const std::string host = printable(context.host_of(ranks.at(rank)));
          !std::ranges::contains(hosts, host))
        hosts.push_back(host);
    }
    const std::uint32_t first = ranks.at(members[0]);
    text += std::format(
        "  {}: {}{} on {}{}: {}\n", label, spell_ranks(members),
        members.size() == 1 && first != members[0] ? std::format(" ({} in MPI_COMM_WORLD)", first) : "",
        join(hosts, ", "), members.size() > most_hosts ? " and perhaps others" : "", doing);
  }
  return text + (groups.size() > most_groups
                     ? std::format("  and {} more such groups\n", groups.size() - most_groups)
                     : "");
}

}  // namespace

Scene::Scene(const engine::Operation& operation)
    : entry(operation.entry()),
      fault(operation.fault()),
      rank(operation.communicator().site().rank),
      communicator(operation.communicator().identity()),
      name(spell_communicator(operation.communicator())),
      job_ranks(operation.communicator().size()) {
  tutti_host_job_ranks(operation.communicator().comm(), job_ranks.data());
}

bool rules_out(const Logbook& book, std::uint64_t communicator, const engine::Entry& entry, bool is_sender) {
  const Signature own = entry.signature;
  const bool blocks = own.mode() == Mode::blocking;
  if (book.owner != communicator || book.calls == 0 || entry.number == 0) return false;
  if (book.failed_call == book.calls && (blocks || book.last() == own)) return true;
  if (own.mode() == Mode::persistent) return false;
  const auto is_in_its_place = [own](Signature other) {
    return other != Signature() && other.lead_over(own) == 0 && other != own;
  };
  return (is_for_all(own) && std::ranges::any_of(book.signatures, is_in_its_place)) ||
         (blocks && is_sender && book.last().lead_over(own) > 0);
}

bool has_arrived(const Whereabouts& found, const Scene& scene) {
  const Signature own = scene.entry.signature;
  const Logbook& book = found.asked;
  if (book.owner != scene.communicator || scene.entry.number == 0) return false;
  if (own.mode() == Mode::persistent) return std::ranges::contains(book.signatures, own);
  const std::int64_t lead = book.last().lead_over(own);
  return lead > 0 || (lead == 0 && (is_for_all(own) || book.calls >= scene.entry.number));
}

std::string describe_mismatch(const Scene& scene, const Survey& survey) {
  const auto& [own, number, bytes] = scene.entry;
  const auto about = [&](std::uint32_t call, const std::string& finding) {
    return std::format("tutti: {}: {}\n", spell_call(own.mode(), call, scene.name), finding);
  };
  // The ranks may have parted ways a few calls before one of them noticed.
  for (std::uint32_t call = std::max<std::int64_t>(number - std::ssize(Logbook().signatures) + 1, 1);
       call <= number; ++call) {
    const Camps camps = camps_at(call, scene, survey);
    if (camps.count() > 1 && (own.mode() != Mode::persistent || call == number))
      return about(call, camps.spell());
  }
  const Signature stranger = scene.fault.stranger;
  return about(
      number,
      std::format("rank {} is in {}, but rank {} {}", scene.rank, function_of(own), scene.fault.rank,
                  stranger == Signature() || stranger.is_errand()
                      ? "has left the call without doing its part"
                      : std::format("has sent it the data of another call, an {}", function_of(stranger))));
}

std::string describe_truncation(const Scene& scene) {
  const auto& [own, number, bytes] = scene.entry;
  const int sender = scene.fault.rank;
  return std::format(
      "tutti: {}: in {}, {} sends more than rank {} has room for{}\n",
      spell_call(own.mode(), number, scene.name), function_of(own),
      sender < 0 ? "a rank" : std::format("rank {}", sender), scene.rank,
      is_vector(own.collective()) ? std::format(", which is {}", count_of(bytes, "byte")) : "");
}

std::string describe_stall(const Scene& scene, const Survey& survey, const StallContext& context) {
  const auto& [own, number, bytes] = scene.entry;
  std::vector<std::uint32_t> arrived;
  std::map<std::uint32_t, std::uint32_t> missing;
  Camps camps;
  bool waits_for_outsiders = false;
  for (int rank = 0; rank < std::ssize(scene.job_ranks); ++rank) {
    const auto found = survey.find(scene.job_ranks[rank]);
    const bool is_known = found != survey.end();
    // A rank that is stopped inside the call holds it up too.
    if (rank == scene.rank ||
        (is_known && has_arrived(found->second, scene) && found->second.activity != Activity::stopped)) {
      arrived.push_back(rank);
      const Logbook* const book = book_of(rank, scene, survey);
      if (book != nullptr && book->calls == number && own.mode() != Mode::persistent)
        camps.add(rank, {book->last(), is_irregular(book->last().collective()) ? 0 : book->bytes});
    } else {
      missing[rank] = scene.job_ranks[rank];
      waits_for_outsiders =
          waits_for_outsiders || (is_known && found->second.activity == Activity::in_collective);
    }
  }
  std::map<std::uint32_t, std::uint32_t> outsiders;
  const std::set<std::uint32_t> members(std::from_range, scene.job_ranks);
  for (const auto& [job_rank, found] : survey) {
    if (waits_for_outsiders && found.activity != Activity::in_collective && !members.contains(job_rank))
      outsiders[job_rank] = job_rank;
  }
  return std::format("tutti: {}{} has waited for {} s. The job goes on.\n  arrived: {}\n{}{}{}",
                     spell_call(own.mode(), number, scene.name),
                     number == 0 ? "" : std::format(", {},", function_of(own)), context.seconds,
                     spell_ranks(arrived), camps.count() > 1 ? std::format("  but {}\n", camps.spell()) : "",
                     spell_groups(number == 0 ? "others" : "missing", missing, scene, survey, context),
                     spell_groups("elsewhere in MPI_COMM_WORLD", outsiders, scene, survey, context));
}

}  // namespace tutti::observe
