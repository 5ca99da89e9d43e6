#include "engine/segment.hpp"

#include <sys/random.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>

#include "engine/support.hpp"

namespace tutti::engine {
namespace {

[[noreturn]] void fail(int error, const char* call) {
  throw std::system_error(error, std::generic_category(), call);
}

bool is_failure(const void* address) { return reinterpret_cast<std::intptr_t>(address) == -1; }

int read_process(pid_t process, std::uint64_t address, void* target, Bytes size) {
  for (Offset done = 0; static_cast<Bytes>(done) < size;) {
    const iovec local{displaced(target, done), size - done};
    const iovec remote{displaced(nullptr, static_cast<Offset>(address) + done), size - done};
    const ssize_t copied = process_vm_readv(process, &local, 1, &remote, 1, 0);
    if (copied <= 0) return copied < 0 ? errno : EFAULT;
    done += copied;
  }
  return 0;
}

}  // namespace

Segment::Segment(Bytes size) {
  if (getrandom(&name_.secret, sizeof name_.secret, 0) < 0) fail(errno, "getrandom");
  name_.id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
  if (name_.id < 0) fail(errno, "shmget");
  void* const address = shmat(name_.id, nullptr, 0);
  const int error = errno;
  // Linux lets others attach a removed segment for as long as it is in use.
  shmctl(name_.id, IPC_RMID, nullptr);
  if (is_failure(address)) fail(error, "shmat");
  data_ = static_cast<std::byte*>(address);
  new (data_) ArenaHeader{name_.secret, reinterpret_cast<std::uintptr_t>(address), getpid()};
}

Segment::Segment(const SegmentName& peer) : name_(peer) {
  // Never written from here. But through a read-only page, AMD processors fetch lines in a state that makes
  // the owner's next write to them more than twice as slow.
  void* const address = shmat(peer.id, nullptr, 0);
  if (is_failure(address)) fail(errno, "shmat");
  data_ = static_cast<std::byte*>(address);
  if (header().secret == peer.secret) return;
  shmdt(data_);
  fail(EXDEV, "the peer is in another IPC namespace");
}

Segment::~Segment() { shmdt(data_); }

int Segment::read_owner(std::uint64_t address, std::byte* target, Bytes size) const {
  int error = attach_error_.load(std::memory_order_relaxed);
  if (error == untried) {
    std::uint64_t secret = 0;
    error = read_process(header().process, header().own_address, &secret, sizeof secret);
    if (error == 0 && secret != name_.secret) error = ESRCH;
    attach_error_.store(error, std::memory_order_relaxed);
  }
  return error != 0 ? error : read_process(header().process, address, target, size);
}

}  // namespace tutti::engine
