#include "tests/threads/node.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "host/host.h"

namespace tutti::engine {
namespace {

struct Post {
  std::mutex mutex;
  /// By sender, receiver and tag.
  std::map<std::array<int, 3>, std::deque<std::vector<std::byte>>> waiting;
  int sent = 0;
} post;

struct Posted {
  std::array<int, 3> route;
  std::byte* target;
  std::size_t room;
  std::uint64_t number;
};
/// By route, how many receives were posted and how many served, since they match in order.
std::map<std::array<int, 3>, std::pair<std::uint64_t, std::uint64_t>> receives;

int rank_of(MPI_Comm comm) { return *reinterpret_cast<int*>(comm); }

}  // namespace

std::vector<std::byte> pattern(Bytes size, std::uint64_t seed) {
  std::vector<std::byte> bytes(size);
  for (Bytes at = 0; at < size; at += 1 + size / 256)
    bytes[at] = static_cast<std::byte>((at * 31 + seed * 7) % 251 + 1);
  return bytes;
}

Node::Node(int ranks, Bytes arena_size) : ranks_(ranks) {
  post.sent = 0;
  std::vector<ArenaName> names;
  for (int rank = 0; rank < ranks; ++rank) {
    ranks_[rank] = rank;
    names.push_back(arenas_.emplace_back(std::make_unique<Arena>(arena_size, ranks))->name());
  }
  // ThreadSanitizer knows memory by its address, so all must see an arena through the same mapping.
  const auto attach = [this](std::size_t index) {
    return std::shared_ptr<Arena>(arenas_[index].get(), [](Arena*) {});
  };
  for (int rank = 0; rank < ranks; ++rank)
    transports_.push_back(
        std::make_unique<Transport>(arenas_[rank].get(), rank, ranks, attach, false, [](auto, auto) {}));
}

std::unique_ptr<Parcel> Node::make(int rank, const std::vector<int>& peers, int tag, bool sends,
                                   std::vector<std::byte> bytes, std::uint64_t seed) {
  std::vector<Transfer::Peer> links;
  links.reserve(peers.size());
  for (const int peer : peers) links.push_back({peer, transport(rank).link_to(peer)});
  const Address address{reinterpret_cast<MPI_Comm>(&ranks_[rank]), tag * Address::tags, 1,
                        static_cast<std::uint64_t>(tag)};
  auto parcel = std::make_unique<Parcel>(address, std::move(links), sends, std::move(bytes));
  if (seed % 2 == 1) parcel->data = parcel->bytes.data();
  return parcel;
}

std::unique_ptr<Parcel> Node::send(int from, const std::vector<int>& to, int tag, Bytes size,
                                   std::uint64_t seed, Handling handling) {
  auto parcel = make(from, to, tag, true, pattern(size, seed), seed);
  parcel->handling = std::move(handling);
  transport(from).send(*parcel);
  return parcel;
}

std::unique_ptr<Parcel> Node::receive(int at, int from, int tag, Bytes room, std::uint64_t seed) {
  auto parcel = make(at, {from}, tag, false, std::vector<std::byte>(room), seed);
  transport(at).receive(*parcel);
  return parcel;
}

void Node::wait(int rank, const Parcel& parcel) {
  while (parcel.pending != 0) {
    if (!transport(rank).poll() && !transport(rank).relieve_a_peer()) std::this_thread::yield();
  }
}

void Node::wait_in_turn(const Parcel& parcel) {
  while (parcel.pending != 0) {
    for (const auto& each : transports_) static_cast<void>(each->poll() || each->relieve_a_peer());
  }
}

int Node::messages_through_open_mpi() { return post.sent; }

}  // namespace tutti::engine

using tutti::engine::post;
using tutti::engine::Posted;
using tutti::engine::rank_of;
using tutti::engine::receives;

size_t tutti_host_eager_limit() { return 16 << 10; }

int tutti_host_send(MPI_Comm comm, const void* data, size_t count, MPI_Datatype /*type*/, int rank, int tag,
                    bool /*is_synchronous*/, void** handle) {
  const std::scoped_lock lock(post.mutex);
  const auto* const bytes = static_cast<const std::byte*>(data);
  post.waiting[{rank_of(comm), rank, tag}].emplace_back(bytes, bytes + count);
  ++post.sent;
  *handle = nullptr;
  return MPI_SUCCESS;
}

int tutti_host_receive(MPI_Comm comm, void* data, size_t count, MPI_Datatype /*type*/, int rank, int tag,
                       void** handle) {
  const std::scoped_lock lock(post.mutex);
  const std::array route{rank, rank_of(comm), tag};
  *handle = new Posted{route, static_cast<std::byte*>(data), count, receives[route].first++};
  return MPI_SUCCESS;
}

bool tutti_host_test(void* handle, size_t* bytes, int* error) {
  const std::scoped_lock lock(post.mutex);
  const Posted* const posted = static_cast<Posted*>(handle);
  auto& waiting = post.waiting[posted->route];
  if (waiting.empty() || receives[posted->route].second != posted->number) return false;
  ++receives[posted->route].second;
  *bytes = waiting.front().size();
  if (*bytes > posted->room) *error = MPI_ERR_TRUNCATE;
  std::copy_n(waiting.front().data(), std::min(*bytes, posted->room), posted->target);
  waiting.pop_front();
  delete posted;
  return true;
}
