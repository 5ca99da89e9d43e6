// Times requests from the outside, so that stock's and Tutti's are timed alike: a request is charged the call
// that starts it, and its share of each call that tests or waits for it. Any thread may use it.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "host/host.h"
#include "observe/ledger.hpp"

namespace tutti::observe {

class RequestMeter {
 public:
  /// One call of the MPI_Wait or MPI_Test families.
  struct Visit {
    struct Guest {
      std::size_t index;
      MPI_Request handle;
      std::shared_ptr<Reading> reading;
    };
    std::vector<Guest> guests;
    std::size_t requests = 0;  ///< in flight, with those that are no collectives
    Clock::time_point began;
  };

  explicit RequestMeter(Ledger& ledger) : ledger_(ledger) { tutti_host_intercept_visits(); }
  ~RequestMeter() { tutti_host_stop_intercepting(); }
  RequestMeter(const RequestMeter&) = delete;
  RequestMeter& operator=(const RequestMeter&) = delete;

  /// At the end of the call that has started it.
  void follow(MPI_Request handle, const std::shared_ptr<Reading>& reading);
  /// For a persistent request of stock. Each start is like the model.
  void follow_starts(MPI_Request handle, const Reading& model);
  /// Returns an error code of Open MPI.
  int start(MPI_Request& handle);

  /// Null if none of the requests is being followed.
  std::unique_ptr<Visit> begin_visit(std::span<const MPI_Request> handles);
  void end_visit(const Visit& visit, const MPI_Request* handles);

 private:
  struct Persistent {
    tutti_host_starter start = nullptr;
    std::optional<Reading> model;
  };

  Ledger& ledger_;
  std::mutex mutex_;
  std::unordered_map<MPI_Request, std::shared_ptr<Reading>> in_flight_;
  std::unordered_map<MPI_Request, Persistent> persistent_;
};

}  // namespace tutti::observe
