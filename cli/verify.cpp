#include "cli/verify.hpp"

#include <atomic>
#include <cstdio>
#include <format>
#include <future>
#include <print>
#include <thread>

#include "coll_base/rules/words.hpp"

namespace tutti::cli {
namespace {

void print(const verify::Subject& subject, const verify::Findings& findings) {
  const Algorithm& algorithm = *subject.algorithm;
  std::print("{:<21}{:<6}{:<24}", name_of(algorithm.collective), name_of(subject.level), algorithm.name);
  if (findings.failure) {
    std::print("WRONG at size {}\n  {}", findings.failure->size, findings.failure->description);
  } else {
    std::print("{}\n", findings.cases == 0 ? "does not apply" : count_of(findings.cases, "case") + " right");
  }
  std::fflush(stdout);
}

}  // namespace

bool verify_subjects(const std::vector<verify::Subject>& subjects, const verify::Sweep& sweep,
                     unsigned threads) {
  using Task = std::packaged_task<verify::Findings()>;
  std::vector<Task> tasks;
  std::vector<std::future<verify::Findings>> results;
  for (const verify::Subject& subject : subjects) {
    results.push_back(tasks.emplace_back([&] { return verify::run_sweep(subject, sweep); }).get_future());
  }
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::size_t>(threads, tasks.size())) {
    workers.emplace_back([&] {
      for (std::size_t task = next++; task < tasks.size(); task = next++) tasks[task]();
    });
  }

  verify::Findings total;
  int wrong = 0;
  for (std::size_t index = 0; index < subjects.size(); ++index) {
    const verify::Findings findings = results[index].get();
    print(subjects[index], findings);
    total.cases += findings.cases;
    total.steps += findings.steps;
    wrong += findings.failure ? 1 : 0;
  }
  std::print("{}, {}, {}: {}\n", count_of(subjects.size(), "algorithm"), count_of(total.cases, "case"),
             count_of(total.steps, "step"), wrong == 0 ? "all right" : std::format("{} wrong", wrong));
  return wrong == 0;
}

}  // namespace tutti::cli
