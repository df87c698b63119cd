# SPDX-License-Identifier: BSD-2-Clause
# What each stored capture has to go on giving, beside it as NAME.json.
[.id, .tid, .model, .status, .start_ns, .duration_ns, .driver_ns,
	(.layers | values | map([.name, .type, .start_ns, .duration_ns])),
	(.kernels, .transfers | values | map([.name, .global, .local, .bytes, .layer, .call_ns, .queued_ns, .start_ns, .end_ns])),
	(.jobs | values | select(length > 0) | map([.queue, .layer, .queued_ns, .start_ns, .end_ns])),
	(.counters | values),
	(.tracepoints | values | map([.name, .time_ns, .fields]))]
