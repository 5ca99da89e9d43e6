// Makes communicators whose rules are not those that the job started with.
//
//   new_rules info       a duplicate, whose `tutti_rules` is $RULES on the ranks that have that variable
//   new_rules threads    many duplicates with rules, from several threads at once
//   new_rules write N... for each N, writes it to coll_tuned_bcast_algorithm and makes a duplicate

#include <cstdlib>
#include <print>
#include <string>
#include <thread>
#include <vector>

#include "tests/mpi/call.hpp"

namespace {

namespace test = tutti::test;
using tutti::Collective;

void require(bool holds, std::string_view what) {
  if (holds) return;
  std::println(stderr, "new_rules: {}", what);
  std::_Exit(1);
}

void broadcast(MPI_Comm comm) {
  test::Call call(
      {.collective = Collective::bcast, .units = 1024, .content = &test::predefined("MPI_BXOR/MPI_BYTE")},
      comm);
  call.start();
  const std::string faults = call.finish();
  require(faults.empty(), faults);
}

MPI_Comm duplicate(MPI_Comm comm, const char* rules) {
  MPI_Comm copy = MPI_COMM_NULL;
  if (rules != nullptr) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "tutti_rules", rules);
    MPI_Comm_dup_with_info(comm, info, &copy);
    MPI_Info_free(&info);
  } else {
    MPI_Comm_dup(comm, &copy);
  }
  return copy;
}

void use_and_free(MPI_Comm comm) {
  broadcast(comm);
  MPI_Comm_free(&comm);
}

void duplicate_in_threads() {
  std::vector<MPI_Comm> parents(3);
  for (MPI_Comm& parent : parents) parent = duplicate(MPI_COMM_WORLD, nullptr);
  std::vector<std::jthread> threads;
  for (MPI_Comm parent : parents) {
    threads.emplace_back([parent] {
      for (int round = 0; round < 20; ++round) use_and_free(duplicate(parent, "bcast -> linear"));
      use_and_free(parent);
    });
  }
}

void write_algorithm(int algorithm) {
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_cvar_get_index("coll_tuned_bcast_algorithm", &index);
  MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
  require(MPI_T_cvar_write(handle, &algorithm) == MPI_SUCCESS, "cannot write the setting");
  MPI_T_cvar_handle_free(&handle);
}

/// All are made before any is used, so each must have kept the algorithm of its own time.
void duplicate_between_writes(const std::vector<std::string>& algorithms) {
  int level = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  std::vector<MPI_Comm> copies{duplicate(MPI_COMM_WORLD, nullptr)};
  for (const std::string& algorithm : algorithms) {
    write_algorithm(std::stoi(algorithm));
    copies.push_back(duplicate(MPI_COMM_WORLD, nullptr));
  }
  for (MPI_Comm copy : copies) use_and_free(copy);
  MPI_T_finalize();
}

}  // namespace

int main(int argc, char** argv) {
  require(argc > 1, "usage: new_rules info | threads | write N...");
  const std::string name = argv[1];
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, name == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  if (name == "info") {
    MPI_Comm copy = duplicate(MPI_COMM_WORLD, std::getenv("RULES"));
    MPI_Barrier(copy);
    use_and_free(copy);
  }
  if (name == "threads") duplicate_in_threads();
  if (name == "write") duplicate_between_writes({argv + 2, argv + argc});
  MPI_Finalize();
}
