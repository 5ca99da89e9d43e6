// The blocking path: runs a call to its end. Its entry point is tutti_run_blocking.
#pragma once

namespace tutti::blocking {

/// Frees what was kept between calls.
void close();

}  // namespace tutti::blocking
