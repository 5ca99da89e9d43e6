// Small programs whose profiles can be worked out by hand: profiled SCENARIO.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <map>
#include <print>
#include <thread>

#include "tests/mpi/call.hpp"

namespace tutti::test {
namespace {

constexpr std::chrono::milliseconds pause(100);

void allgather_kibibyte(MPI_Comm comm) {
  std::vector<char> blocks(std::size_t{1024} * size_of(comm));
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, blocks.data(), 1024, MPI_BYTE, comm);
}

void make_call(const Case& wanted, int starts) {
  Call call(wanted, MPI_COMM_WORLD);
  for (int i = 0; i < starts; ++i) {
    call.start();
    if (const std::string faults = call.finish(); !faults.empty()) throw std::runtime_error(faults);
  }
}

Case bytes_of(Collective collective, Mode mode, int bytes) {
  return {
      .collective = collective, .mode = mode, .units = bytes, .content = &predefined("MPI_BXOR/MPI_BYTE")};
}

/// Every collective in every mode, twice at each of two sizes.
void everything() {
  for (const Collective collective : global_collectives) {
    for (const Mode mode : all_modes) {
      for (const int bytes : {100, 5000}) make_call(bytes_of(collective, mode, bytes), 2);
    }
  }
}

/// Three allgathers on the even ranks in reverse order, and three on the odd ones.
void strided() {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank % 2 == 0 ? -rank : rank, &half);
  MPI_Comm_set_name(half, "<b>half</b> \"\xff");
  for (int i = 0; i < 3; ++i) allgather_kibibyte(half);
  MPI_Comm_free(&half);
}

/// One pause each of waiting, of reducing, and of being in flight.
void pauses() {
  const bool is_first = rank_in(MPI_COMM_WORLD) == 0;
  int value = 1;
  int result = 0;
  // Rank 0 pauses only once it knows that rank 1 has started.
  MPI_Request request = MPI_REQUEST_NULL;
  if (is_first) {
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::this_thread::sleep_for(pause);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
  } else {
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    std::this_thread::sleep_for(pause);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Op slow = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { std::this_thread::sleep_for(pause); }, 0, &slow);
  MPI_Reduce(&value, &result, 1, MPI_INT, slow, 0, MPI_COMM_WORLD);
  MPI_Op_free(&slow);

  std::vector<char> megabytes(std::size_t{4} << 20);
  MPI_Bcast(megabytes.data(), static_cast<int>(megabytes.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
}

/// Four threads on their own communicators.
void threads() {
  std::vector<MPI_Comm> comms(4);
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<std::jthread> workers;
  workers.reserve(comms.size());
  for (MPI_Comm comm : comms) {
    workers.emplace_back([comm] {
      std::vector<char> data(2048);
      for (int bytes = 1024; bytes < 1624; ++bytes) MPI_Bcast(data.data(), bytes, MPI_BYTE, 0, comm);
    });
  }
}

/// Leaves its folder, and makes its only call inside MPI_Finalize, as libraries do.
void late() {
  if (chdir("/") != 0) throw std::runtime_error("cannot change the folder");
  const auto clean_up = [](MPI_Comm, int, void*, void*) { return MPI_Barrier(MPI_COMM_WORLD); };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

/// The last rank is late for each call. Set-up is left out.
[[gnu::noinline]] void unbalanced() {
  MPI_Pcontrol(0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  for (int step = 0; step < 4; ++step) {
    double sum = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in(MPI_COMM_WORLD) + 1 == size_of(MPI_COMM_WORLD)) std::this_thread::sleep_for(pause);
    step % 2 == 0 ? MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD)
                  : MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

/// As at a time limit.
void terminated() {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank_in(MPI_COMM_WORLD), 0, nullptr, 0, MPI_INT,
               1 - rank_in(MPI_COMM_WORLD), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(std::chrono::seconds(30));
}

/// Starts the job in $INNER_JOB, and ends after it.
void launcher() {
  if (std::system(std::getenv("INNER_JOB")) != 0) throw std::runtime_error("the inner job has failed");
}

/// Prints what a tool reads after five calls of 100 bytes.
void counters() {
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  MPI_T_pvar_session session{};
  MPI_T_pvar_session_create(&session);
  const auto watch = [&](const char* name, int kind) {
    int index = 0;
    int count = 0;
    MPI_T_pvar_handle handle{};
    if (MPI_T_pvar_get_index(name, kind, &index) != MPI_SUCCESS) throw std::runtime_error(name);
    MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count);
    return [=] {
      unsigned long long value = 0;
      MPI_T_pvar_read(session, handle, &value);
      return value;
    };
  };
  const auto calls = watch("coll_tutti_bcast_calls", MPI_T_PVAR_CLASS_COUNTER);
  const auto bytes = watch("coll_tutti_bcast_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  const auto others = watch("coll_tutti_scan_calls", MPI_T_PVAR_CLASS_COUNTER);
  for (const Mode mode : all_modes)
    make_call(bytes_of(Collective::bcast, mode, 100), mode == Mode::persistent ? 3 : 1);
  std::print("bcast calls={} bytes={}, scan calls={}\n", calls(), bytes(), others());
  MPI_T_pvar_session_free(&session);
  MPI_T_finalize();
}

void spawn() {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    // Open MPI 5 does not pass this rank's environment on.
    std::string setting = "OMPI_MCA_coll_tutti_profile";
    setting += std::format("={}", std::getenv(setting.c_str()));
    std::string tutti = std::filesystem::path(program_invocation_name).replace_filename("tutti");
    std::string run = "run";
    std::string scenario = "spawn";
    std::array<char*, 6> arguments{setting.data(),          tutti.data(),    run.data(),
                                   program_invocation_name, scenario.data(), nullptr};
    MPI_Comm_spawn("env", arguments.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
  }
  MPI_Comm_disconnect(&other);
}

void run_scenario(const std::string& name) {
#if OMPI_MAJOR_VERSION >= 5
  if (name == "session") {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "profiled", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    allgather_kibibyte(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    return;
  }
#endif
  const std::map<std::string, void (*)()> scenarios{{"everything", everything},
                                                    {"strided", strided},
                                                    {"pauses", pauses},
                                                    {"threads", threads},
                                                    {"late", late},
                                                    {"unbalanced", unbalanced},
                                                    {"terminated", terminated},
                                                    {"launcher", launcher},
                                                    {"counters", counters},
                                                    {"spawn", spawn}};
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, name == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  scenarios.at(name)();
  MPI_Finalize();
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) try {
  tutti::test::run_scenario(argc == 2 ? argv[1] : "");
} catch (const std::exception& error) {
  std::print(stderr, "profiled: {}\n", error.what());
  return 1;
}
