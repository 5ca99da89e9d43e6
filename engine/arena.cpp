#include "engine/arena.hpp"

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <system_error>

namespace tutti::engine {
namespace {

constexpr Bytes memory_page = 4096;

[[noreturn]] void fail(int error, const char* call) {
  throw std::system_error(error, std::generic_category(), call);
}

bool is_failure(const void* address) { return offset_of(address) == -1; }

int read_process(pid_t process, Offset address, void* target, Bytes size) {
  for (Offset done = 0; static_cast<Bytes>(done) < size;) {
    const iovec local{displaced(target, done), size - done};
    const iovec remote{displaced(nullptr, address + done), size - done};
    const ssize_t copied = process_vm_readv(process, &local, 1, &remote, 1, 0);
    if (copied <= 0) return copied < 0 ? errno : EFAULT;
    done += copied;
  }
  return 0;
}

/// A quarter is for the queues, up to the 1,024 envelopes each that let a sender run as far ahead as Open
/// MPI's own shared memory does. Chunks of 64K are long enough to copy at full speed.
Arena::Header divide(Bytes size, std::uint32_t peers) {
  const Bytes envelopes = std::clamp<Bytes>(std::bit_floor(size / 4 / peers / sizeof(Envelope)), 4, 1024);
  const Bytes per_page = std::min<Bytes>(envelopes / 2, 1024 / Arena::most_pages);
  // Long buffers start near a page's start, and copies are slowest between places that lie alike in their
  // pages.
  const Bytes used =
      round_up(Arena::ports_start + peers * (sizeof(Port) + envelopes * sizeof(Envelope)), memory_page) +
      memory_page / 2;
  const Bytes chunk_size = std::min<Bytes>(std::bit_floor((size - std::min(size, used)) / 8), 64 << 10);
  if (chunk_size < 1024) throw std::runtime_error("coll_tutti_shared_memory is too small for this node");
  const auto narrow = [](Bytes value) { return static_cast<std::uint32_t>(value); };
  return {0,
          0,
          getpid(),
          peers,
          narrow(envelopes / per_page),
          narrow(per_page),
          narrow((size - used) / chunk_size),
          narrow(chunk_size),
          static_cast<Offset>(used)};
}

}  // namespace

Bytes Arena::affordable_size(Bytes wanted, std::uint32_t ranks_on_node) {
  constexpr Bytes most_for_node = Bytes{4} << 30;
  // A limit such as `ulimit -v` is sized for the program, not for Tutti.
  constexpr Bytes parts_of_limit = 32;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  const Bytes for_node = std::min<Bytes>(most_for_node, limit.rlim_cur / parts_of_limit);
  return std::clamp(for_node / std::max(ranks_on_node, 1U) / memory_page * memory_page, least_size, wanted);
}

Arena::Arena(Bytes size, std::uint32_t ranks_on_node) {
  Header header = divide(size, ranks_on_node);
  if (getrandom(&name_.secret, sizeof name_.secret, 0) < 0) fail(errno, "getrandom");
  name_.id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
  if (name_.id < 0) fail(errno, "shmget");
  void* const address = shmat(name_.id, nullptr, 0);
  const int error = errno;
  // Linux lets others attach a removed segment for as long as it is in use.
  shmctl(name_.id, IPC_RMID, nullptr);
  if (is_failure(address)) fail(error, "shmat");
  header.secret = name_.secret;
  header.own_address = offset_of(address);
  data_ = reinterpret_cast<std::byte*>(new (address) Header(header));
  // Readers map pages that are there many at a time, so a job's first calls meet few faults. It is only a
  // hint.
  constexpr Bytes first_chunks = 4;
  madvise(data_ + header.first_chunk / memory_page * memory_page, first_chunks * header.chunk_size,
          MADV_POPULATE_WRITE);
}

Arena::Arena(const ArenaName& peer) : name_(peer) {
  // Never written from here. But through a read-only page, AMD processors fetch lines in a state that makes
  // the owner's next write to them more than twice as slow.
  void* const address = shmat(peer.id, nullptr, 0);
  if (is_failure(address)) fail(errno, "shmat");
  data_ = static_cast<std::byte*>(address);
  if (header().secret == peer.secret) return;
  shmdt(data_);
  fail(EXDEV, "the peer is in another IPC namespace");
}

Arena::~Arena() { shmdt(data_); }

int Arena::read_owner(Offset address, std::byte* target, Bytes size) {
  if (!knows_owner_) {
    std::uint64_t secret = 0;
    if (const int error = read_process(header().process, header().own_address, &secret, sizeof secret))
      return error;
    if (secret != name_.secret) return ESRCH;
    knows_owner_ = true;
  }
  return read_process(header().process, address, target, size);
}

}  // namespace tutti::engine
