/* SPDX-License-Identifier: BSD-2-Clause */
/* Each takes its own name as argv[0], and returns the status to exit with. */
#ifndef INFTRACE_COMMANDS_H
#define INFTRACE_COMMANDS_H

/* How diff fails, since its 1 is a regression. */
#define EXIT_TROUBLE 2

int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_timeline(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_export(int argc, char **argv);
int command_top(int argc, char **argv);
int command_probes(int argc, char **argv);
int command_doctor(int argc, char **argv);

#endif
