// Tutti packs and unpacks by itself, from any byte to any other. It must agree with Open MPI's MPI_Pack.
#include <format>
#include <numeric>

#include "tests/mpi/suite.hpp"

namespace tutti::test {
namespace {

/// Its bytes never overlap, and lie between 0 and its extent.
// NOLINTNEXTLINE(misc-no-recursion)
MPI_Datatype random_type(Random& random, int depth) {
  if (depth == 0) {
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_dup(
        random.pick(std::array{MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT}),
        &copy);
    return copy;
  }
  std::array inner{random_type(random, depth - 1), random_type(random, random.below(depth))};
  const auto extent_of = [](MPI_Datatype type) {
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int length = 1 + random.below(4);
  if (const int kind = random.below(4); kind == 0) {
    MPI_Type_vector(1 + random.below(12), length, length + random.below(3), inner[0], &type);
  } else if (kind == 1) {
    const std::array sizes{5, 4, 6};
    const std::array part{1 + random.below(4), 1 + random.below(3), 1 + random.below(5)};
    const std::array starts{1, random.below(2), random.below(2)};
    MPI_Type_create_subarray(3, sizes.data(), part.data(), starts.data(), MPI_ORDER_C, inner[0], &type);
  } else {
    // In any order. Long lists take another path.
    const int count = kind == 2 || depth == 3 ? 2 + random.below(4) : 40 + random.below(40);
    std::vector<int> lengths(count);
    std::vector<MPI_Aint> starts(count);
    std::vector<MPI_Datatype> types(count);
    MPI_Aint end = 0;
    for (const int field : random.permutation(count)) {
      starts[field] = end;
      lengths[field] = 1 + random.below(length);
      types[field] = inner[random.below(2)];
      end += lengths[field] * extent_of(types[field]) + random.below(9);
    }
    MPI_Datatype fields = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(count, lengths.data(), starts.data(), types.data(), &fields);
    MPI_Type_create_resized(fields, 0, end, &type);
    MPI_Type_free(&fields);
  }
  for (MPI_Datatype& used : inner) MPI_Type_free(&used);
  return type;
}

TEST(Data, RandomTypesArePackedAsOpenMpiPacksThem) {
  Random random(1);
  for (const char* rules : {"* -> linear", "bcast -> pipeline segment=333", "bcast -> pipeline segment=4K"}) {
    const Communicator comm = duplicate(world(), rules);
    for (int round = 0; round < 25; ++round) {
      announce(std::format("round {} [{}]", round, rules));
      MPI_Datatype type = random_type(random, 1 + random.below(3));
      MPI_Type_commit(&type);
      int size = 0;
      MPI_Aint lower = 0;
      MPI_Aint extent = 0;
      MPI_Type_size(type, &size);
      MPI_Type_get_extent(type, &lower, &extent);
      const int count = 1 + random.below(1 + 100'000 / extent);
      std::vector<unsigned char> spread(count * extent);
      for (std::size_t i = 0; i < spread.size(); ++i) spread[i] = 1 + mix(i) % 255;
      std::vector<unsigned char> packed(std::size_t{1} * count * size);
      std::vector<unsigned char> unpacked(spread.size());
      const int bytes = count * size;
      int position = 0;
      MPI_Pack(spread.data(), count, type, packed.data(), bytes, &position, comm);
      MPI_Unpack(packed.data(), bytes, &(position = 0), unpacked.data(), count, type, comm);

      // One side uses the type, and the other sees the packed bytes.
      for (const bool root_packs : {true, false}) {
        const bool is_root = rank_in(comm) == 0;
        const bool is_typed = is_root == root_packs;
        const auto& expected = is_root && is_typed ? spread : is_typed ? unpacked : packed;
        std::vector<unsigned char> buffer = is_root ? expected : std::vector<unsigned char>(expected.size());
        MPI_Bcast(buffer.data(), is_typed ? count : bytes, is_typed ? type : MPI_PACKED, 0, comm);
        EXPECT_TRUE(buffer == expected) << "round " << round << " [" << rules << ']';
      }
      MPI_Type_free(&type);
    }
  }
}

TEST(Data, AnOwnBlockIsCopiedBetweenAnyTwoTypes) {
  Random random(2);
  const Communicator alone = split(world(), rank_in(world()), 0);
  for (int round = 0; round < 300; ++round) {
    std::array types{random_type(random, 1 + random.below(2)), random_type(random, 1 + random.below(2))};
    std::array<int, 2> sizes{};
    std::array<MPI_Aint, 2> extents{};
    for (const int side : {0, 1}) {
      MPI_Aint lower = 0;
      MPI_Type_commit(&types[side]);
      MPI_Type_size(types[side], &sizes[side]);
      MPI_Type_get_extent(types[side], &lower, &extents[side]);
    }
    const std::int64_t bytes = std::lcm<std::int64_t>(sizes[0], sizes[1]) * (1 + random.below(3));
    if (bytes <= 200'000) {
      const std::array counts{static_cast<int>(bytes / sizes[0]), static_cast<int>(bytes / sizes[1])};
      std::vector<unsigned char> source(counts[0] * extents[0]);
      for (std::size_t i = 0; i < source.size(); ++i) source[i] = 1 + mix(i) % 255;
      std::vector<unsigned char> packed(bytes);
      std::vector<unsigned char> expected(counts[1] * extents[1]);
      std::vector<unsigned char> target(expected.size());
      int position = 0;
      MPI_Pack(source.data(), counts[0], types[0], packed.data(), static_cast<int>(bytes), &position,
               world());
      MPI_Unpack(packed.data(), static_cast<int>(bytes), &(position = 0), expected.data(), counts[1],
                 types[1], world());
      const int start = 0;
      MPI_Alltoallw(source.data(), &counts[0], &start, &types[0], target.data(), &counts[1], &start,
                    &types[1], alone);
      EXPECT_TRUE(target == expected) << "round " << round;
    }
    for (MPI_Datatype& type : types) MPI_Type_free(&type);
  }
}

}  // namespace
}  // namespace tutti::test
