#include "component/inquiry.hpp"

#include <cstring>
#include <format>
#include <fstream>

namespace tutti::component {
namespace {

using engine::Activity;
using engine::Clock;
using observe::Whereabouts;

bool is_stopped(const engine::Arena& arena) {
  std::string status;
  std::getline(std::ifstream(std::format("/proc/{}/stat", arena.header().process)), status);
  const std::size_t end_of_name = status.rfind(") ");
  return end_of_name != std::string::npos && std::tolower(status[end_of_name + 2]) == 't';
}

}  // namespace

Inquiry::~Inquiry() {
  // Open MPI may still use the messages that are under way.
  if (!letters_.empty())
    static_cast<void>(std::make_unique<std::list<Letter>>(std::move(letters_)).release());
}

std::vector<Whereabouts> Inquiry::look_around(const Question& question) const {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  std::vector<Whereabouts> found;
  for_each_board([&](std::uint32_t job_rank, const engine::Arena* arena, const engine::Board& board) {
    if (question.subject == 0 && arena != nullptr) return;
    const bool is_current = now - board.active_at < 500ms || board.activity == Activity::finalizing;
    found.push_back({board.books[engine::Board::book_of(question.communicator, question.mode)],
                     board.books[board.latest_book % board.books.size()], job_rank,
                     arena != nullptr && is_stopped(*arena) ? Activity::stopped
                     : is_current                           ? board.activity
                                                            : Activity::outside_mpi,
                     board.own_report.subject == question.subject && now - board.own_report.time < 5s});
  });
  return found;
}

void Inquiry::send(std::uint32_t job_rank, const Question& question, std::span<const Whereabouts> answer) {
  Letter letter{{std::from_range, std::as_bytes(std::span(&question, 1))}, -1};
  letter.bytes.append_range(std::as_bytes(answer));
  // Sending may turn the progress loop, so the letter joins the others only afterwards.
  tutti_host_send(MPI_COMM_WORLD, letter.bytes.data(), letter.bytes.size(), MPI_BYTE,
                  static_cast<int>(job_rank), *tag, false, &letter.handle);
  if (letter.handle != nullptr) letters_.push_back(std::move(letter));
}

void Inquiry::ask(std::uint32_t job_rank, const Question& question) {
  if (tag && unanswered_.emplace(job_rank, question.subject != 0).second) send(job_rank, question, {});
}

void Inquiry::open(const Letter& letter) {
  Question question{};
  std::memcpy(&question, letter.bytes.data(), sizeof question);
  if (letter.bytes.size() == sizeof question) {
    engine::Board::Notice& known = engine_.board().others_report;
    const engine::Board::Notice news{question.subject, Clock::now(),
                                     static_cast<std::uint32_t>(letter.sender)};
    const bool is_outranked = known.subject == news.subject && known.job_rank < news.job_rank &&
                              news.time - known.time < std::chrono::seconds(2);
    if (news.subject != 0 && !is_outranked) known = news;
    return send(letter.sender, question, look_around(question));
  }
  unanswered_.erase({letter.sender, question.subject != 0});
  for (std::size_t at = sizeof question; at < letter.bytes.size(); at += sizeof(Whereabouts)) {
    Whereabouts found{};
    std::memcpy(&found, &letter.bytes[at], sizeof found);
    answers_.insert_or_assign({found.job_rank, question.subject != 0}, std::pair(question, found));
  }
}

void Inquiry::serve() {
  if (!tag || std::exchange(is_serving_, true)) return;
  int sender = 0;
  for (std::size_t size = 0; tutti_host_probe(MPI_COMM_WORLD, *tag, &sender, &size);) {
    Letter& letter = letters_.emplace_back(std::vector<std::byte>(size), sender);
    tutti_host_receive(MPI_COMM_WORLD, letter.bytes.data(), size, MPI_BYTE, sender, *tag, &letter.handle);
  }
  for (auto letter = letters_.begin(); letter != letters_.end();) {
    std::size_t size = 0;
    int error = MPI_SUCCESS;
    if (letter->handle != nullptr && !tutti_host_test(letter->handle, &size, &error)) {
      ++letter;
      continue;
    }
    const Letter ended = std::move(*letter);
    letter = letters_.erase(letter);
    if (ended.sender >= 0 && error == MPI_SUCCESS && size >= sizeof(Question)) open(ended);
  }
  is_serving_ = false;
}

const Whereabouts* Inquiry::answer_on(std::uint32_t job_rank, const Question& question) const {
  const auto known = answers_.find({job_rank, question.subject != 0});
  if (known == answers_.end()) return nullptr;
  const auto& [answered, found] = known->second;
  return answered.number >= question.number && answered.communicator == question.communicator &&
                 answered.mode == question.mode
             ? &found
             : nullptr;
}

}  // namespace tutti::component
