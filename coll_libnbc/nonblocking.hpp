// The nonblocking and persistent path: requests that Open MPI's progress loop advances.
#pragma once

#include "coll_libnbc/request.hpp"
#include "engine/engine.hpp"
#include "engine/pool.hpp"

namespace tutti {

class NonblockingPath {
 public:
  NonblockingPath(engine::Engine& engine, bool is_profiled) : engine_(engine), is_profiled_(is_profiled) {}
  ~NonblockingPath() { tutti_host_intercept_waits(false); }
  NonblockingPath(const NonblockingPath&) = delete;
  NonblockingPath& operator=(const NonblockingPath&) = delete;

  engine::Engine& engine() const { return engine_; }

  /// Both return an MPI error code, or TUTTI_TO_STOCK.
  int run(engine::Communicator& communicator, const Selector& selector, observe::Observer& observer,
          const tutti_arguments& arguments, MPI_Request& handle);
  int make_persistent(engine::Communicator& communicator, const Selector& selector,
                      observe::Observer& observer, const tutti_arguments& arguments, MPI_Request& handle);
  void start_persistent(Request& request);
  /// MPI_Wait would turn the whole progress loop. Waiting as a blocking call does is quicker.
  void await(Request& request);
  void free(Request& request);
  /// For Open MPI's progress loop. Returns whether anything has moved.
  bool progress();
  /// For a request whose operation has ended after its start.
  void finish(Request& request);

 private:
  std::unique_ptr<Request> take_request();
  int hand_to_stock(std::unique_ptr<Request> request);
  /// Says whether the request is still in flight.
  bool start(Request& request);
  /// The latest call in flight whose tags have come round again for this one, or null.
  Request* holder_of_tags(const Request& request, int runs) const;
  template <class Work>
  auto share_time_of(Work work);
  void catch_up();

  engine::Engine& engine_;
  engine::Pool<Request> idle_;
  std::size_t in_flight_ = 0;
  std::uint64_t nonblocking_calls_ = 0;
  engine::TwoWayChain<Request> by_age_;  ///< the nonblocking calls in flight
  bool intercepts_waits_ = false;

  // For a profile, the requests in flight share the time that is spent on them together.
  bool is_profiled_;
  engine::Clock::duration time_for_each_{};
  engine::Clock::time_point counted_until_{};  ///< zero unless they are being worked on
};

}  // namespace tutti
