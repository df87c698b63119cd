// SPDX-License-Identifier: BSD-2-Clause
/* Two of OpenCL's functions, as a vendor has them: each waits on its node. A queue is a pollfd. */
#include <poll.h>

int clFlush(struct pollfd *queue)
{
	return poll(queue, 1, 5);
}

int clFinish(struct pollfd *queue)
{
	return poll(queue, 1, 20);
}
