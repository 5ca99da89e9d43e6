// What `auto` may run on one node, and what each comes to.
#include "algorithms/entries.hpp"
#include "coll_han/options.hpp"

namespace tutti::han {
namespace {

class NodeOffers {
 public:
  explicit NodeOffers(const Situation& situation)
      : offers_(situation.query.collective, Level::whole),
        ranks_(situation.shape.ranks),
        others_(ranks_ - 1),
        // The sizes of the v and w forms are unknown, and how they travel matters only to long blocks.
        bytes_(static_cast<double>(has_common_size(situation.query.collective) ? situation.bytes : 64 * kib)),
        radix_(ranks_ > widest_flat ? 4 : widest_flat),
        fan_(ranks_, radix_),
        has_known_size_(has_common_size(situation.query.collective)),
        pull_(situation.cpu == Cpu::amd &&
                      (bytes_ < beyond_the_cache || is_reduction(situation.query.collective))
                  ? 2.2
                  : 1.2) {}

  Offers list(Collective collective) && {
    switch (collective) {
      using enum Collective;
      case allreduce:
      case reduce: add_vector(collective == allreduce); break;
      case allgather:
      case allgatherv: add_blocks(64 * kib, others_ + 1, 0, 96 * kib); break;
      case alltoall:
      case alltoallv:
      case alltoallw: add_blocks(512 * kib, 2 * others_, 0, 24 * kib); break;
      case reduce_scatter:
      case reduce_scatter_block: add_blocks(512 * kib, 2 * others_, 0.5, 24 * kib); break;
      case scan:
      case exscan: offers_.add("shm_chain", {{segment, 32 * kib}}, work(others_, 2, 2)); break;
      default: offers_.add("shm", {{radix, radix_}}, work(1, others_, 2));
    }
    return std::move(offers_);
  }

 private:
  using enum Parameter;
  static constexpr Bytes kib = algorithms::kib;
  static constexpr int widest_flat = 8;
  /// On AMD's processors the kernel's copy is slower than two, as long as those stay in a core's cache,
  /// which the segments of a reduction do.
  static constexpr Bytes beyond_the_cache = 256 * kib;

  /// Each rank copies its bytes so many times.
  Work work(double hops, double envelopes, double copies, double pulls = 0) const {
    return {.hops = hops,
            .envelopes = envelopes,
            .pulls = pulls,
            .copied_bytes = copies * bytes_,
            .all_copied_bytes = copies * bytes_ * ranks_};
  }

  void add_vector(bool to_all) {
    const bool is_exchange = to_all && ranks_ <= widest_flat;
    const double ways = to_all ? 2 : 1;
    Work whole = is_exchange
                     ? work(1, 2 * others_, ranks_)
                     : work(ways * fan_.rounds, ways * fan_.partners, fan_.partners + ways * fan_.rounds);
    if (!is_exchange) whole.all_copied_bytes = 2 * ways * others_ * bytes_;
    const Bytes length = to_all ? 64 * kib : bytes_ <= 256 * kib && ranks_ == 2 ? 16 * kib : 32 * kib;
    offers_.add("shm", {{radix, radix_}, {segment, length}, {ordered, 1}}, whole);

    // A share must be worth its envelopes, and the senders of a short reduce must not wait for each other.
    const double least = std::min(ranks_ * (to_all ? 1.0 : 16.0), ranks_ > widest_flat ? 16.0 : 128.0) * kib;
    if (bytes_ < least || (ranks_ == 2 && (!to_all || bytes_ < 32 * kib))) return;
    const double away = others_ / ranks_;
    offers_.add("shm_split", {{segment, ranks_ == 2 ? 128 * kib : 256 * kib}, {ordered, 1}},
                work(2, (2 + ways) * others_, to_all ? 3 * away + 1.0 / ranks_ : 2 * away + 2.0 / ranks_));
    if (to_all && bytes_ >= 128.0 * kib * ranks_) {
      offers_.add("shm_split", {{segment, 1024 * kib}, {single_copy, 64 * kib}, {ordered, 1}},
                  work(2, 4 * others_, (2 * pull_ + 1) * away, 2 * others_));
    }
  }

  void add_blocks(Bytes length, double copies, double passes_after_pull, Bytes least_pulled) {
    // With tiny blocks, what costs is that every rank polls every other.
    if (ranks_ > widest_flat && bytes_ < 64)
      offers_.add("shm_tree", {{radix, radix_}, {ordered, 1}},
                  work(2 * fan_.rounds, 2 * fan_.partners, copies));
    if (offers_.empty()) {
      offers_.add("shm",
                  {{segment, length}, {single_copy, has_known_size_ ? 0 : beyond_the_cache}, {ordered, 1}},
                  work(1, 2 * others_, copies));
    }
    if (bytes_ >= static_cast<double>(least_pulled)) {
      offers_.add("shm",
                  {{segment, passes_after_pull > 0 ? 2048 * kib : 0}, {single_copy, 24 * kib}, {ordered, 1}},
                  work(2, 2 * others_, others_ * (pull_ + passes_after_pull), others_));
    }
  }

  Offers offers_;
  int ranks_;
  double others_;
  double bytes_;
  int radix_;
  Fan fan_;
  bool has_known_size_;
  double pull_;  ///< a single copy takes as long as so many ordinary ones
};

}  // namespace

Offers offers_on_one_node(const Situation& situation) {
  return NodeOffers(situation).list(situation.query.collective);
}

}  // namespace tutti::han
