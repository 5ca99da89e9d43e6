// What `auto` may run between nodes, and what each comes to. Reductions get only the ordered algorithms, so
// that a switch never changes a result.
#include <cmath>

#include "algorithms/entries.hpp"
#include "coll_han/options.hpp"

namespace tutti::han {
namespace {

using algorithms::kib;

class MessageOffers {
 public:
  MessageOffers(Collective collective, Level level, int members, double bytes)
      : offers_(collective, level), members_(members), others_(members - 1), bytes_(bytes) {}

  Offers list(Collective collective, bool is_reproducible) && {
    switch (collective) {
      using enum Collective;
      case allreduce: add_allreduce(); break;
      case reduce: add_reduce(); break;
      case reduce_scatter:
      case reduce_scatter_block: add_reduce_scatter(); break;
      case scan:
      case exscan: add_prefix(is_reproducible); break;
      case allgather:
      case allgatherv: add_allgather(); break;
      case alltoall:
      case alltoallv:
      case alltoallw: add_alltoall(collective == alltoall); break;
      case barrier: add_barrier(); break;
      case bcast: add_bcast(); break;
      default: add_gather_or_scatter(has_common_size(collective));
    }
    return std::move(offers_);
  }

 private:
  using enum Parameter;
  /// Under the eager limit of TCP, and long enough for any network's full rate.
  static constexpr Bytes piece = 60 * kib;
  static constexpr int share_radix = 16;

  /// Radixes past the first that takes in all members would only repeat it.
  std::vector<int> radixes(std::initializer_list<int> rising) const {
    std::vector<int> useful;
    for (const int each : rising) {
      if (useful.empty() || useful.back() < members_) useful.push_back(each);
    }
    return useful;
  }
  /// Each member swaps `each` bytes with all its partners.
  Work exchange(const Fan& fan, double each) const {
    const double sent = fan.partners * each;
    return {fan.rounds, 2 * fan.partners, members_ * fan.partners, sent, members_ * sent};
  }
  /// One way along a tree.
  Work along(const Fan& fan, double each) const {
    return {fan.rounds, fan.partners, others_, fan.partners * each, others_ * each};
  }
  static Work twice(const Work& work) {
    return {2 * work.rounds, 2 * work.messages, 2 * work.all_messages, 2 * work.link_bytes,
            2 * work.all_link_bytes};
  }
  static Work copying(Work work, double bytes) {
    work.copied_bytes = bytes;
    return work;
  }
  Work to_shares(double vector) const {
    const Fan fan(members_, share_radix);
    return exchange(fan, vector * others_ / members_ / fan.partners);
  }
  void add_splits(const Work& work, double vector) {
    const Work reduced = copying(work, vector * others_ / members_);
    offers_.add("ordered_split", {{segment, piece}, {stretch, 1}, {eager, 1}}, reduced);
    if (vector >= 2.0 * piece * members_)
      offers_.add("ordered_split", {{segment, 512 * kib}, {stretch, 1}}, reduced);
  }

  void add_allreduce() {
    for (const int k : radixes({2, 4, 8})) {
      const Fan fan(members_, k);
      Work work = exchange(fan, bytes_);
      // The members of a short last branch serve several each.
      int widest = 1;
      while (widest <= (members_ - 1) / k) widest *= k;
      const double served = std::max(members_ / ((members_ - 1) % widest + 1.0) - k, 0.0);
      work.messages += served;
      work.link_bytes += served * bytes_;
      if (bytes_ < 256 * kib)
        offers_.add("ordered_exchange", {{radix, k}}, copying(work, fan.partners * bytes_));
    }
    for (const int k : radixes({2, 8})) {
      const Fan fan(members_, k);
      if (members_ > 2)
        offers_.add("ordered_tree", {{radix, k}, {segment, piece}, {stretch, 1}},
                    copying(twice(along(fan, bytes_)), fan.partners * bytes_));
    }
    if (bytes_ >= 512.0 * std::min(members_, 64)) add_splits(twice(to_shares(bytes_)), bytes_);
  }

  void add_reduce() {
    for (const int k : radixes({2, 4, 8})) {
      const Fan fan(members_, k);
      offers_.add("ordered_tree", {{radix, k}, {segment, piece}},
                  copying(along(fan, bytes_), fan.partners * bytes_));
    }
    // Shares make all ranks wait for each other, which senders of short vectors must not.
    if (members_ <= 2 || bytes_ < 64 * kib) return;
    Work work = to_shares(bytes_);
    const bool overlaps = bytes_ > 1.0 * piece * members_;
    add_splits({work.rounds + 1, work.messages + others_, work.all_messages + others_,
                overlaps ? bytes_ : 2 * bytes_, work.all_link_bytes + bytes_},
               bytes_);
  }

  void add_reduce_scatter() {
    const double vector = members_ * bytes_;
    add_splits(to_shares(vector), vector);
    if (members_ <= 2) return;
    const Fan fan(members_, 8);
    const Work up = along(fan, vector);
    offers_.add("ordered_tree", {{radix, 8}, {segment, piece}},
                copying({up.rounds + 1, up.messages + others_, 2 * others_, up.link_bytes + vector,
                         up.all_link_bytes + vector},
                        up.link_bytes));
  }

  void add_prefix(bool is_reproducible) {
    for (const Bytes length : {piece, 8 * kib}) {
      const double part = std::min<double>(bytes_, static_cast<double>(length));
      const double segments = bytes_ / part;
      if (length == piece || segments > 2)
        offers_.add("linear", {{segment, length}},
                    {others_, 2 * (segments + others_), others_ * segments, bytes_ + (others_ - 1) * part,
                     others_ * bytes_});
    }
    if (!is_reproducible) offers_.add("recursive_doubling", {}, exchange({members_, 2}, bytes_));
  }

  void add_allgather() {
    const Work direct = exchange({members_, members_}, bytes_);
    const bool is_long = bytes_ >= 16 * kib;
    // Many long messages at once collide in the switches, and a ring's never do.
    const double collisions = is_long && members_ > share_radix ? 1.25 : 1;
    offers_.add(
        "direct_messaging", {{segment, is_long ? piece : 0}, {stretch, is_long}, {eager, is_long}},
        {1, direct.messages, direct.all_messages, direct.link_bytes * collisions, direct.all_link_bytes});
    if (bytes_ >= 2 * piece)
      offers_.add(
          "direct_messaging", {},
          {2, direct.messages, direct.all_messages, direct.link_bytes * collisions, direct.all_link_bytes});
    if (members_ <= 2) return;
    if (is_long) {
      return offers_.add(
          "ring", {{segment, piece}, {stretch, 1}, {eager, 1}},
          {others_, direct.messages, direct.all_messages, direct.link_bytes, direct.all_link_bytes});
    }
    for (const int k : {2, 4}) {
      const Fan fan(members_, k);
      if (fan.partners < others_)
        offers_.add("bruck", {{radix, k}}, exchange(fan, bytes_ * others_ / fan.partners));
    }
    const Work down = along({members_, 8}, members_ * bytes_);
    offers_.add("basic_linear", {},
                {down.rounds + 1, down.messages + others_, 2 * others_, down.link_bytes + others_ * bytes_,
                 down.all_link_bytes});
  }

  void add_alltoall(bool is_regular) {
    Work work = exchange({members_, members_}, bytes_);
    for (const int most : {32, 4}) {
      work.rounds = std::ceil(others_ / most);
      if (most == 32 || members_ > most + 1) offers_.add("linear_sync", {{requests, most}, {eager, 1}}, work);
    }
    if (is_regular && bytes_ >= 2 * piece) {
      ++work.rounds;
      offers_.add("linear_sync", {{requests, 8}}, work);
    }
    for (const int k : {2, 8}) {
      const Fan fan(members_, k);
      if (!is_regular || fan.partners >= others_ || bytes_ > 8 * kib) continue;
      const double forwarded = bytes_ * members_ * fan.rounds * (1 - 1.0 / k);
      offers_.add("modified_bruck", {{radix, k}},
                  copying(exchange(fan, forwarded / fan.partners), 2 * forwarded));
    }
  }

  void add_barrier() {
    for (const int k : radixes({2, 8})) offers_.add("bruck", {{radix, k}}, exchange({members_, k}, 0));
    if (members_ > 2) offers_.add("tree", {{radix, 8}}, twice(along({members_, 8}, 0)));
  }

  void add_bcast() {
    if (bytes_ < least_long_from_root) {
      for (const int k : radixes({2, 4, 8}))
        offers_.add("knomial", {{radix, k}}, along({members_, k}, bytes_));
      return;
    }
    const auto add_pipeline = [&](std::string_view name, double depth, double children) {
      offers_.add(name, {{segment, piece}, {announce, 1}, {radix, 8}},
                  {depth, children, others_, children * (bytes_ + (depth - 1) * piece), others_ * bytes_});
    };
    add_pipeline("pipeline", others_, 1);
    if (members_ > 2) add_pipeline("binary_tree", Fan(members_ / 2 + 1, 2).rounds, 2);
    if (members_ > 3) add_pipeline("knomial", 1, Fan(members_, 8).partners);
  }

  void add_gather_or_scatter(bool is_regular) {
    offers_.add("basic_linear", {}, along({members_, members_}, bytes_));
    const Fan fan(members_, 8);
    if (is_regular && fan.partners < others_) {
      offers_.add("knomial", {{radix, 8}},
                  {fan.rounds, fan.partners, others_, others_ * bytes_ * (1 + 1.0 / 8),
                   others_ * bytes_ * fan.rounds});
    }
  }

  Offers offers_;
  int members_;
  double others_;
  double bytes_;
};

}  // namespace

Offers offers_by_message(Collective collective, Level level, int members, double bytes,
                         bool is_reproducible) {
  return MessageOffers(collective, level, members, bytes).list(collective, is_reproducible);
}

}  // namespace tutti::han
