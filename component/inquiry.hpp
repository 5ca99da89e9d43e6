// Finds out what other processes are doing. Those of this node show it on their boards. For another node, one
// of its processes that is in MPI answers for all, through MPI_COMM_WORLD. It needs the engine's lock.
#pragma once

#include <list>
#include <set>

#include "engine/engine.hpp"
#include "observe/whereabouts.hpp"

namespace tutti::component {

struct Question {
  std::uint64_t communicator;
  Mode mode;
  /// Of the report that the asker makes, which the node is to leave to it. With 0, it asks about one process
  /// alone.
  std::uint64_t subject = 0;
  std::uint64_t number = 0;
};

class Inquiry {
 public:
  /// `node_mates` are the job's ranks on this node, in order, and must outlive it.
  Inquiry(engine::Engine& engine, std::uint32_t own_rank, std::span<const std::uint32_t> node_mates)
      : engine_(engine), own_rank_(own_rank), node_mates_(node_mates) {}
  ~Inquiry();
  Inquiry(const Inquiry&) = delete;
  Inquiry& operator=(const Inquiry&) = delete;

  /// The tag on MPI_COMM_WORLD, while there is one.
  std::optional<int> tag;

  /// A number for questions that no earlier answer has.
  std::uint64_t next_number() { return ++numbers_; }
  /// Does nothing if that process has yet to answer a question of this kind.
  void ask(std::uint32_t job_rank, const Question& question);
  /// Answers questions and takes in answers.
  void serve();
  /// The latest word on that process, if it answers this question or a later one like it.
  const observe::Whereabouts* answer_on(std::uint32_t job_rank, const Question& question) const;

  /// Calls visit(job rank, arena or null, board) for each process of this node whose board can be read.
  template <class Visit>
  void for_each_board(Visit visit) const {
    for (std::size_t index = 0; index < node_mates_.size(); ++index) {
      const engine::Transport& transport = engine_.transport();
      const engine::Link* const link = transport.has_heard_from(index) ? transport.link_to(index) : nullptr;
      if (link != nullptr) visit(node_mates_[index], link->arena.get(), link->arena->board());
      if (node_mates_[index] == own_rank_) visit(own_rank_, nullptr, engine_.board());
    }
  }
  std::vector<observe::Whereabouts> look_around(const Question& question) const;

 private:
  /// A question, which in an answer is followed by whereabouts.
  struct Letter {
    std::vector<std::byte> bytes;
    int sender;  ///< -1 for this process
    void* handle = nullptr;
  };
  /// A rank in the job, and whether it is for a report.
  using Topic = std::pair<std::uint32_t, bool>;

  void send(std::uint32_t job_rank, const Question& question, std::span<const observe::Whereabouts> answer);
  void open(const Letter& letter);

  engine::Engine& engine_;
  std::uint32_t own_rank_;
  std::span<const std::uint32_t> node_mates_;
  std::uint64_t numbers_ = 0;
  bool is_serving_ = false;
  std::list<Letter> letters_;
  std::set<Topic> unanswered_;
  std::map<Topic, std::pair<Question, observe::Whereabouts>> answers_;
};

}  // namespace tutti::component
