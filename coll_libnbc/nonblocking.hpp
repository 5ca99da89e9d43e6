// The nonblocking and persistent path: requests that Open MPI's progress loop advances.
#pragma once

#include "coll_libnbc/request.hpp"
#include "engine/pool.hpp"
#include "observe/request_meter.hpp"

namespace tutti {

class NonblockingPath {
 public:
  /// If it `checks`, it compares each call's arguments across the ranks, and tries no candidates. The meter
  /// is null without a profile.
  NonblockingPath(engine::Engine& engine, engine::Lessons& lessons, bool checks, observe::RequestMeter* meter)
      : engine_(engine), lessons_(lessons), checks_(checks), meter_(meter) {}
  ~NonblockingPath() { tutti_host_stop_intercepting(); }
  NonblockingPath(const NonblockingPath&) = delete;
  NonblockingPath& operator=(const NonblockingPath&) = delete;

  engine::Engine& engine() const { return engine_; }

  /// Both return an MPI error code.
  int run(engine::Communicator& communicator, const Selector& selector, observe::Observer& observer,
          engine::Learner& learner, const tutti_arguments& arguments, MPI_Request& handle);
  int make_persistent(engine::Communicator& communicator, const Selector& selector,
                      observe::Observer& observer, const tutti_arguments& arguments, MPI_Info info,
                      MPI_Request& handle);
  void start_persistent(Request& request);
  /// MPI_Wait would turn the whole progress loop. Waiting as a blocking call does is quicker.
  void await(Request& request);
  void free(Request& request);
  /// For Open MPI's progress loop. Returns whether anything has moved.
  bool progress();
  /// For a request that was in flight, and has ended.
  void finish(Request& request);

 private:
  std::unique_ptr<Request> take_request(const Selector& selector, observe::Observer& observer);
  int hand_to_stock(std::unique_ptr<Request> request, const tutti_arguments& arguments, MPI_Info info,
                    MPI_Request& handle);
  // These say whether the request is still in flight.
  bool launch(Request& request, Request* holder_of_tags);
  bool start_unobstructed(Request& request);
  bool start(Request& request);
  /// The latest call in flight whose tags have come round again for this one, or null.
  Request* holder_of_tags(const Request& request, int cycle) const;

  engine::Engine& engine_;
  engine::Lessons& lessons_;
  bool checks_;
  observe::RequestMeter* meter_;
  engine::Pool<Request> idle_;
  std::uint64_t launches_ = 0;
  engine::TwoWayChain<Request> in_flight_;  ///< oldest first
  bool intercepts_waits_ = false;
};

}  // namespace tutti
