// SPDX-License-Identifier: BSD-2-Clause
/*
 * Turns a script on stdin into a capture on stdout, so that a test can choose every time in it.
 * A line is a word and then KEY=VALUE pairs, with commas between. Labels count from 1.
 *
 *   label runtime=,name=,type=,backend=,phase=,family=,traits=,flags=,in=TYPE:1x8,out=TYPE:?
 *   thread pid=,tid=
 *   begin at=,label=,tokens=
 *   layer at=,until=,label=,shapes=,owner=,flags=
 *   kernel at=,until=,label=,queue=,global=8x8,local=2x2     with no times if it has no until
 *   end at=,flags=,counts=3x4
 *   enter at=,label=    and leave at=    for a driver call
 *   counter name=,unit=
 *   info key=,value=
 *   flush at=
 *   lost count=
 *   system at=,kind=,cpu=,tid=,other=,values=1x2
 */
#include <unistd.h>

#include "capture/writer.h"
#include "util/containers.h"

#define MAX_TRACKS 16

struct pair {
	char *key;
	char *value;
};

static struct pair *pairs;
static struct writer_track tracks[MAX_TRACKS], *track = tracks;

static char *text(const char *key)
{
	array_for_each(pair, pairs) {
		if (strcmp(pair->key, key) == 0)
			return pair->value;
	}
	return NULL;
}

static u64 number(const char *key)
{
	return strtoull(text(key) ?: "0", NULL, 0);
}

static u32 parse_sizes(char *sizes, u64 *values)
{
	u32 count = 0;

	while (sizes && *sizes)
		values[count++] = strtoll(strsep(&sizes, "x"), NULL, 10);
	return count;
}

static void add_label(struct writer *writer)
{
	struct label label = { .flags = number("flags"),
			       .runtime = text("runtime"),
			       .name = text("name"),
			       .type = text("type"),
			       .backend = text("backend"),
			       .phase = text("phase"),
			       .family = number("family"),
			       .traits = number("traits") };

	array_for_each(pair, pairs) {
		struct tensor tensor = { .is_output = strcmp(pair->key, "out") == 0 };

		if (!tensor.is_output && strcmp(pair->key, "in") != 0)
			continue;
		tensor.element = strsep(&pair->value, ":");
		if (!*tensor.element)
			tensor.element = NULL;
		tensor.rank = *pair->value == '?' ?
				      RANK_UNKNOWN :
				      parse_sizes(pair->value, (u64 *)tensor.dimensions);
		arrput(label.tensors, tensor);
	}
	writer_add_label(writer, &label);
	arrfree(label.tensors);
}

static void add_kernel(struct writer *writer)
{
	u64 at = number("at"), until = number("until"), command;
	struct host_call call = { at, at + 1, number("label"), number("queue"),
				  until ? DEVICE_CALL_AWAITS_TIMES : 0 };
	u32 dimensions = parse_sizes(text("global"), call.sizes);

	parse_sizes(text("local"), call.sizes + dimensions);
	call.size_count = 2 * dimensions;
	command = writer_add_device_call(writer, track, &call, 0);
	if (until)
		writer_add_device_times(writer, command,
					&(struct device_times){ { at, at, at, until } });
}

static void switch_thread(void)
{
	for (track = tracks; track->id.tid && track->id.tid != number("tid");)
		track++;
	track->id = (struct track_id){ number("pid"), number("tid") };
}

static void add_system_event(struct writer *writer)
{
	struct system_event event = { number("at"), number("kind"), number("cpu"), number("tid"),
				      number("other") };

	parse_sizes(text("values"), event.values);
	writer_add_system_event(writer, &event);
}

static bool obey(struct writer *writer, const char *word)
{
	if (text("counts")) {
		struct counts *counts = writer_next_counts(writer);

		counts->count = parse_sizes(text("counts"), counts->values);
	}
	if (strcmp(word, "label") == 0)
		add_label(writer);
	else if (strcmp(word, "thread") == 0)
		switch_thread();
	else if (strcmp(word, "begin") == 0)
		writer_begin_inference(writer, track, number("at"), number("label"));
	else if (strcmp(word, "layer") == 0)
		writer_add_layer(writer, track,
				 &(struct layer_run){ number("label"), number("at"),
						      number("until"), number("flags"),
						      number("owner"), number("shapes") });
	else if (strcmp(word, "kernel") == 0)
		add_kernel(writer);
	else if (strcmp(word, "end") == 0)
		writer_end_inference(writer, track, number("at"), number("flags"));
	else if (strcmp(word, "enter") == 0)
		writer_begin_driver(writer, track, number("at"), number("label"));
	else if (strcmp(word, "leave") == 0)
		writer_end_driver(writer, track, number("at"), 0);
	else if (strcmp(word, "counter") == 0)
		writer_add_counter(writer, &(struct counter){ text("name"), text("unit") });
	else if (strcmp(word, "info") == 0)
		writer_add_info(writer, text("key"), text("value"));
	else if (strcmp(word, "flush") == 0)
		writer_flush(writer, number("at"));
	else if (strcmp(word, "system") == 0)
		add_system_event(writer);
	else if (strcmp(word, "lost") == 0)
		writer_set_lost(writer, number("count"));
	else
		return false;
	if (text("tokens"))
		writer_set_tokens(writer, track, number("tokens"));
	return true;
}

int main(void)
{
	struct writer *writer = writer_new(STDOUT_FILENO, 0);
	char line[1024];
	u64 last_ns = 0;
	int err = 0;

	while (!err && fgets(line, sizeof(line), stdin)) {
		char *rest = line + strspn(line, " \t"), *word = strsep(&rest, " \n");

		array_clear(pairs);
		while (rest && *rest) {
			char *value = strsep(&rest, ",\n"), *key = strsep(&value, "=");

			arrput(pairs, ((struct pair){ key, value }));
		}
		last_ns = MAX(last_ns, number("at"));
		if (*word && !obey(writer, word))
			err = fail(EINVAL, "the script has an unknown word: %s", word);
	}
	err = err ?: writer_finish(writer, last_ns);
	writer_free(writer);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
