// The nonblocking and persistent path: requests that Open MPI's progress loop advances. Its entry points are
// tutti_run_nonblocking, tutti_make_persistent, tutti_start_request and tutti_free_request.
#pragma once

namespace tutti::nonblocking {

/// Leaves the progress loop and frees what was kept between calls.
void close();

}  // namespace tutti::nonblocking
