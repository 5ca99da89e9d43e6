#pragma once

/* Whether a program could pass a GPU's memory that Open MPI cannot recognise, so that Tutti cannot either. */
bool tutti_host_may_miss_device_buffers(void);
