// Datatypes, operations and sizes, under the job's own rules.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

using enum Collective;

TEST(Data, EachKindOfCall) { run_each_kind_of_call(world()); }

TEST(Data, PredefinedOperationsOnAllTheirTypes) {
  constexpr std::array reductions{exscan, reduce, reduce_scatter, reduce_scatter_block, scan};
  Random random(0);
  for (const Content& content : predefined_contents()) {
    // 67 elements leave a tail after any width of vector instruction.
    run_case({.units = 67, .content = &content}, world());
    Case drawn = random_case(random, random.pick(reductions), random.pick(all_modes), size_of(world()), 300);
    drawn.content = &content;
    drawn.form = Form::plain;
    run_case(drawn, world());
  }
}

TEST(Data, SmallIntegerSumsWrap) {
  std::vector<std::uint8_t> values(67, 200);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), 67, MPI_UINT8_T, MPI_SUM, world());
  EXPECT_EQ(values, std::vector<std::uint8_t>(67, 200 * size_of(world()) % 256));
}

TEST(Data, EveryRoot) {
  for (const Collective collective : global_collectives) {
    for (int root = 0; is_rooted(collective) && root < size_of(world()); ++root) {
      for (const int units : {1, 700}) {
        const Content& content = triples(Operation::matrix_product);
        run_case({collective, all_modes[root % all_modes.size()], units, root, units > 1, &content}, world());
      }
    }
  }
}

TEST(Data, EveryFormOfDatatype) {
  Random random(0);
  for (const Collective collective : global_collectives) {
    for (const Form form : first_values<Form, form_names.size()>()) {
      if (collective == barrier || (form == Form::single && is_irregular(collective))) continue;
      for (const bool in_place : {false, true}) {
        Case drawn = random_case(random, collective, random.pick(all_modes), size_of(world()), 2000);
        drawn.content = &triples(random.one_in(2) ? Operation::user_sum : Operation::matrix_product);
        drawn.form = form;
        drawn.in_place = in_place;
        run_case(drawn, world());
      }
    }
  }
}

/// With no data, some ranks have a count of 0 and others one element of an empty type.
TEST(Data, RanksDescribeTheSameDataDifferently) {
  Random random(0);
  for (const Collective collective : global_collectives) {
    if (is_reduction(collective)) continue;
    for (const int units : {0, 0, 0, 1, 90, 2100, 25'000}) {
      Case drawn = random_case(random, collective, random.pick(all_modes), size_of(world()), 1);
      drawn.units = units;
      drawn.content = &triples();
      drawn.form.reset();
      run_case(drawn, world());
    }
  }
}

TEST(Data, ElementsLargerThanASlot) {
  for (const Collective collective : {allreduce, exscan, reduce, reduce_scatter_block, scan}) {
    run_case({.collective = collective,
              .units = 30'000,
              .content = &triples(Operation::user_sum),
              .form = Form::single},
             world());
  }
}

TEST(Data, InPlaceExchangeOfLargeAndEmptyBlocks) {
  for (const Collective collective : {alltoallv, alltoallw}) {
    for (const Mode mode : all_modes) {
      run_case(
          {.collective = collective, .mode = mode, .units = 9000, .in_place = true, .seed = index_of(mode)},
          world());
    }
  }
}

TEST(Reuse, FreedTypesAddressIsReused) {
  const int root = size_of(world()) - 1;
  for (int stride = 1; stride <= 4; ++stride) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(3, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    std::array<int, 9> values{};
    std::array<int, 9> expected{};
    for (int i = 0; i < 3; ++i) expected[i * stride] = 10 * stride + i;
    if (rank_in(world()) == root) values = expected;
    MPI_Bcast(values.data(), 1, type, root, world());
    MPI_Type_free(&type);
    EXPECT_EQ(values, expected);
  }
}

/// Each differs from the contiguous type before it in just one respect.
TEST(Reuse, FreedTypeComesBackInAnotherShape) {
  struct Shape {
    int first;
    int length;
    int extent;
  };
  constexpr Shape pair{0, 2, 2};
  constexpr int root = 0;
  for (const int count : {1, 2}) {
    for (const auto [first, length, extent] :
         {pair, Shape{0, 1, 2}, pair, Shape{1, 2, 2}, pair, Shape{0, 2, 3}}) {
      MPI_Datatype run = MPI_DATATYPE_NULL;
      MPI_Datatype type = MPI_DATATYPE_NULL;
      MPI_Type_indexed(1, &length, &first, MPI_INT, &run);
      MPI_Type_create_resized(run, 0, extent * static_cast<MPI_Aint>(sizeof(int)), &type);
      MPI_Type_commit(&type);
      std::array<int, 8> expected{};
      for (int i = 0; i < count * length; ++i) expected[first + i / length * extent + i % length] = i + 1;
      auto values = rank_in(world()) == root ? expected : std::array<int, 8>{};
      if (rank_in(world()) == root) std::replace(values.begin(), values.end(), 0, -1);
      MPI_Bcast(values.data(), count, type, root, world());
      MPI_Type_free(&type);
      MPI_Type_free(&run);
      if (rank_in(world()) != root) {
        EXPECT_EQ(values, expected);
      }
    }
  }
}

TEST(Reuse, FreedOperationsAddressIsReused) {
  for (int round = 0; round < 4; ++round) {
    const Content& content = triples(round % 2 == 0 ? Operation::user_sum : Operation::matrix_product);
    run_case({.units = 5000, .content = &content, .form = Form::contiguous}, world());
  }
}

/// On a predefined type the raw arguments repeat exactly, but only one of the two may be reordered.
TEST(Reuse, FreedOperationComesBackNonCommutative) {
  const Communicator comm = duplicate(world(), "allreduce -> ring");
  constexpr int count = 1000;
  for (const bool commutes : {true, false, true, false}) {
    MPI_User_function* const keep_left = [](void* left, void* right, int* length, MPI_Datatype* /*type*/) {
      std::copy_n(static_cast<int*>(left), *length, static_cast<int*>(right));
    };
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(keep_left, commutes ? 1 : 0, &op);
    std::vector<int> values(count, commutes ? 7 : 7 + rank_in(comm));
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, op, comm);
    MPI_Op_free(&op);
    EXPECT_EQ(values, std::vector<int>(count, 7));
  }
}

TEST(Reuse, OnlyDisplacementsOrTypesChangeBetweenCalls) {
  const int ranks = size_of(world());
  const std::vector<int> ones(ranks, 1);
  const std::vector<std::uint32_t> sent(ranks, 0x01010101U * (rank_in(world()) + 1));
  std::vector<int> from(ranks);
  std::vector<int> to(ranks);
  for (const auto& [shift, type] :
       {std::pair{0, MPI_UINT32_T}, {1, MPI_UINT32_T}, {1, MPI_UINT16_T}, {0, MPI_UINT16_T}}) {
    const std::vector<MPI_Datatype> types(ranks, type);
    std::vector<std::uint32_t> expected(ranks);
    for (int other = 0; other < ranks; ++other) {
      const int place = (other + shift) % ranks;
      from[other] = 4 * other;
      to[other] = 4 * place;
      std::memset(&expected[place], other + 1, type == MPI_UINT32_T ? 4 : 2);
    }
    std::vector<std::uint32_t> result(ranks);
    MPI_Alltoallw(sent.data(), ones.data(), from.data(), types.data(), result.data(), ones.data(), to.data(),
                  types.data(), world());
    EXPECT_EQ(result, expected);
  }
}

/// The addresses and the total stay the same, while the one long block moves from rank to rank.
TEST(Reuse, CountArraysChangeBetweenCalls) {
  const int ranks = size_of(world());
  const int rank = rank_in(world());
  const int total = ranks + 4;
  std::vector<int> counts(ranks);
  std::vector<int> starts(ranks);
  std::vector<int> sequence(total);
  std::iota(sequence.begin(), sequence.end(), 1);
  std::vector<int> result(total);
  const auto expect_result = [&](const char* name, int first, int count, int factor) {
    std::vector<int> expected(total);
    for (int i = 0; i < count; ++i) expected[i] = factor * sequence[first + i];
    EXPECT_EQ(result, expected) << name;
    std::fill(result.begin(), result.end(), 0);
  };

  for (int longest = 0; longest < ranks; ++longest) {
    for (int i = 0; i < ranks; ++i) counts[i] = i == longest ? 5 : 1;
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    const int* own = &sequence[starts[rank]];
    MPI_Allgatherv(own, counts[rank], MPI_INT, result.data(), counts.data(), starts.data(), MPI_INT, world());
    expect_result("allgatherv", 0, total, 1);
    MPI_Gatherv(own, counts[rank], MPI_INT, result.data(), counts.data(), starts.data(), MPI_INT, 0, world());
    expect_result("gatherv", 0, rank == 0 ? total : 0, 1);
    MPI_Scatterv(sequence.data(), counts.data(), starts.data(), MPI_INT, result.data(), counts[rank], MPI_INT,
                 0, world());
    expect_result("scatterv", starts[rank], counts[rank], 1);
    MPI_Reduce_scatter(sequence.data(), result.data(), counts.data(), MPI_INT, MPI_SUM, world());
    expect_result("reduce_scatter", starts[rank], counts[rank], ranks);
    const std::vector<int> own_counts(ranks, counts[rank]);
    const std::vector<int> own_starts(ranks, starts[rank]);
    MPI_Alltoallv(sequence.data(), own_counts.data(), own_starts.data(), MPI_INT, result.data(),
                  counts.data(), starts.data(), MPI_INT, world());
    expect_result("alltoallv", 0, total, 1);
  }
}

/// A packed copy would show in the peak of resident memory, so this needs a job of its own.
TEST(Footprint, ContiguousDataIsNotPacked) {
  constexpr int units = 1'500'000;
  for (const Form form : {Form::contiguous, Form::shifted, Form::single}) {
    Call call({.collective = bcast, .units = units, .form = form}, world());
    const std::int64_t before = memory_bytes("VmHWM");
    call.start();
    expect_right(call);
    EXPECT_LT(memory_bytes("VmHWM") - before, units * 12 / 2) << describe(call.wanted());
  }
}

void run_once(const Case& wanted) {
  announce(describe(wanted), 600);
  Call call(wanted, world());
  call.start();
  expect_right(call);
}

TEST(DISABLED_Huge, MoreThanTwoGibibytesInAVector) {
  for (const Collective collective : {allreduce, bcast, reduce, scan}) {
    run_once({.collective = collective,
              .mode = all_modes[index_of(collective) % all_modes.size()],
              .units = (1 << 28) + 1001,
              .in_place = true,
              .content = &predefined("MPI_SUM/MPI_UINT64_T")});
  }
}

TEST(DISABLED_Huge, CountTimesRanksOverflowsAnInt) {
  for (const Collective collective : {allgather, alltoall, gather, reduce_scatter_block, scatter}) {
    run_once({.collective = collective,
              .mode = all_modes[index_of(collective) % all_modes.size()],
              .units = (1 << 26) / std::max(size_of(world()), 2) + 1001,
              .content = &byte_runs()});
  }
}

}  // namespace
}  // namespace tutti::test
