// SPDX-License-Identifier: BSD-2-Clause
#include "output/wake_ups.h"

#include "analysis/wake_ups.h"
#include "output/schedule_json.h"
#include "output/schedule_text.h"
#include "output/table.h"

static char *words_of(const struct inference *inference, const struct wake_link *link)
{
	char *text = link_is_interrupt(link) ?
			     interrupt_title(link, inference_thread_name(inference, link->tid)) :
			     xstrdup("");

	if (!link_is_interrupt(link))
		append_task(&text, inference, link->tid, link->number);
	if (link->step == WAKE_WOKEN)
		append_text(&text, " is woken");
	else
		append_text(&text, " %s on CPU %u", link_is_interrupt(link) ? "starts" : "runs",
			    link->cpu);
	return text;
}

void wake_up_text(const struct schedule *schedule, const struct stretch *wait, FILE *out)
{
	const struct inference *inference = schedule->inference;
	struct wake_chain chain;

	if (!wake_chain_of(&chain, schedule, wait))
		return;
	for (size_t i = 0; i < chain.count; i++) {
		char *words = words_of(inference, &chain.links[i]);
		u64 since_ns = i ? chain.links[i - 1].time : inference->call.start_ns;

		print_line(out, "  %2s %8s  %s", i ? "+" : "at",
			   duration_text(chain.links[i].time - since_ns).text, words);
		free(words);
	}
}

static void put_interrupt(struct json *json, const struct inference *inference,
			  const struct wake_link *link)
{
	json_text(json, "name",
		  link->step == WAKE_TIMER ? "timer" :
		  link->step == WAKE_IPI   ? "inter-processor" :
		  link->step == WAKE_SOFT  ? soft_interrupt_name(link->number) :
					     inference_thread_name(inference, link->tid));
	json_measured(json, "number", link->step == WAKE_IRQ || link->step == WAKE_SOFT,
		      link->number);
}

void wake_up_json(struct json *json, const struct schedule *schedule, const struct stretch *wait)
{
	static const char *const steps[] = { "interrupt",      "interrupt", "interrupt",
					     "soft_interrupt", "woken",	    "running" };
	struct wake_chain chain;

	if (!wake_chain_of(&chain, schedule, wait))
		return;
	json_begin_array(json, "wake_up");
	for (const struct wake_link *link = chain.links; link < chain.links + chain.count; link++) {
		json_begin_object(json, NULL);
		json_text(json, "step", steps[link->step]);
		if (link_is_interrupt(link))
			put_interrupt(json, schedule->inference, link);
		else
			task_json(json, schedule, link->tid, link->number);
		if (link->step != WAKE_WOKEN)
			json_number(json, "cpu", link->cpu);
		json_number(json, "time_ns", link->time);
		json_measured(json, "delay_ns", link > chain.links,
			      link > chain.links ? link->time - link[-1].time : 0);
		json_end_object(json);
	}
	json_end_array(json);
}
