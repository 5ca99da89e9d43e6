#include "tests/mpi/suite.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <numeric>
#include <system_error>

namespace tutti::test {
namespace {

void draw_data(Random& random, Case& drawn) {
  // Elements of one byte, and elements with padding at the end and inside.
  static const std::array special{&predefined("MPI_SUM/MPI_UINT8_T"),
                                  &predefined("MPI_MAXLOC/MPI_DOUBLE_INT"),
                                  &predefined("MPI_MINLOC/MPI_SHORT_INT")};
  const int kind = random.below(8);
  if (kind < 2) return;
  if (kind < 4) {
    drawn.content = random.pick(special);
    return;
  }
  const int forms =
      static_cast<int>(is_irregular(drawn.collective) ? index_of(Form::single) : form_names.size());
  drawn.form = static_cast<Form>(1 + random.below(forms - 1));
  if (is_reduction(drawn.collective)) {
    drawn.content = &triples(kind < 6 ? Operation::user_sum : Operation::matrix_product);
  } else if (kind < 7) {
    drawn.form.reset();
  }
}

}  // namespace

std::vector<int> Random::permutation(std::size_t size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = size; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

Case random_case(Random& random, Collective collective, Mode mode, int ranks, int most_units) {
  // A rank has a block for each other one, and the time of a test should not grow with their square.
  if (!is_vector(collective)) most_units = std::max(1, most_units / std::max(1, ranks / 2));
  const std::array limits{1, ranks, 3 * ranks, 100, most_units / 10, most_units, most_units};
  Case drawn{.collective = collective, .mode = mode};
  drawn.units = random.one_in(16) ? 0 : 1 + random.below(std::clamp(random.pick(limits), 1, most_units));
  drawn.root = random.below(ranks);
  drawn.in_place = random.one_in(3);
  drawn.seed = random.below(1'000'000);
  draw_data(random, drawn);
  return drawn;
}

Communicator duplicate(MPI_Comm comm, const std::string& rules) {
  MPI_Comm copy = MPI_COMM_NULL;
  if (rules.empty()) {
    MPI_Comm_dup(comm, &copy);
  } else {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "tutti_rules", rules.c_str());
    MPI_Comm_dup_with_info(comm, info, &copy);
    MPI_Info_free(&info);
  }
  return Communicator(copy);
}

Communicator split(MPI_Comm comm, int color, int key) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(comm, color, key, &part);
  return Communicator(part);
}

void expect_right(Call& call) {
  const std::string fault = call.finish();
  if (!fault.empty()) ADD_FAILURE() << describe(call.wanted()) << ": " << fault;
}

void run_case(const Case& wanted, MPI_Comm comm, const std::string& label) {
  announce(label + ' ' + describe(wanted));
  Call call(wanted, comm);
  for (int round = 0; round < 2; ++round) {
    call.start();
    expect_right(call);
  }
}

void for_each_kind_of_call(MPI_Comm comm, const std::function<void(const Case&)>& action) {
  constexpr std::array sizes{1, 300, 6000};
  Random random(size_of(comm));
  for (const Collective collective : global_collectives) {
    for (const Mode mode : all_modes) {
      Case drawn = random_case(random, collective, mode, size_of(comm), 1);
      drawn.units = sizes[(index_of(collective) + index_of(mode) + options().seed) % sizes.size()];
      action(drawn);
    }
  }
}

void run_each_kind_of_call(MPI_Comm comm) {
  for_each_kind_of_call(comm, [comm](const Case& wanted) { run_case(wanted, comm); });
}

void refuse_system_call(const std::string& name) {
  const std::map<std::string, std::uint32_t> numbers{
      {"process_vm_readv", SYS_process_vm_readv}, {"shmat", SYS_shmat}, {"shmget", SYS_shmget}};
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers.at(name), 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    throw std::system_error(errno, std::generic_category(), "seccomp");
  }
}

std::int64_t memory_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == field + ':' && status >> word) return std::stoll(word) * 1024;
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

}  // namespace tutti::test
