/* Whether a GPU's memory may be passed to a collective. */
#pragma once

/* Tutti copies with the processor, so it must then leave the job to the stock components. Call it while the
 * component opens. */
bool tutti_host_may_see_device_buffers(void);
