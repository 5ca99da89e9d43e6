// Passes frames between two network interfaces after a delay, for kernels without netem: delay_line
// MICROSECONDS A B.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <deque>
#include <print>
#include <system_error>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

int open_interface(const char* name) {
  const int port = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0);
  // With that header, a frame that the kernel has yet to cut or to checksum passes as it is.
  for (const int on = 1; const int option : {PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING})
    setsockopt(port, SOL_PACKET, option, &on, sizeof on);
  for (const int room = 64 << 20; const int option : {SO_RCVBUFFORCE, SO_SNDBUFFORCE})
    setsockopt(port, SOL_SOCKET, option, &room, sizeof room);
  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_protocol = htons(ETH_P_ALL);
  address.sll_ifindex = static_cast<int>(if_nametoindex(name));
  if (bind(port, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error(errno, std::generic_category(), name);
  return port;
}

struct Frame {
  Clock::time_point due;
  int port;
  std::vector<std::byte> bytes;
};

[[noreturn]] void relay(std::chrono::microseconds delay, std::array<pollfd, 2> ends) {
  std::vector<std::byte> buffer(1 << 17);
  for (std::deque<Frame> frames;;) {
    const auto left = frames.empty() ? std::chrono::milliseconds(500)
                                     : std::max(frames.front().due - Clock::now(), Clock::duration());
    const timespec limit{0, std::chrono::nanoseconds(left).count()};
    ppoll(ends.data(), ends.size(), &limit, nullptr);
    for (const int end : {0, 1}) {
      for (ssize_t size = 0; (size = recv(ends[end].fd, buffer.data(), buffer.size(), 0)) > 0;)
        frames.emplace_back(Clock::now() + delay, ends[1 - end].fd,
                            std::vector(buffer.begin(), buffer.begin() + size));
    }
    for (; !frames.empty() && frames.front().due <= Clock::now(); frames.pop_front())
      send(frames.front().port, frames.front().bytes.data(), frames.front().bytes.size(), 0);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: delay_line MICROSECONDS INTERFACE INTERFACE");
  // Ranks that spin must not add to the delay.
  const sched_param urgent{1};
  sched_setscheduler(0, SCHED_FIFO, &urgent);
  relay(std::chrono::microseconds(std::stoi(argv[1])),
        {{{open_interface(argv[2]), POLLIN, 0}, {open_interface(argv[3]), POLLIN, 0}}});
} catch (const std::exception& error) {
  std::print(stderr, "delay_line: {}\n", error.what());
  return 1;
}
