// SPDX-License-Identifier: BSD-2-Clause
#include "output/explanation.h"

#include "output/json.h"
#include "output/schedule_text.h"
#include "output/table.h"
#include "util/containers.h"

/* Each goes between a time and its detail. */
static const char *const cause_words[NR_CAUSES] = {
	"preempted",	 "slept",	"blocked",   "of page faults", "of interrupts",
	"on a slow CPU", "on a device", "more work", "more work",      "unexplained",
};

static void append_layer(char **text, const struct inference *inference, const struct layer *layer)
{
	if (layer->label->name && !(layer->label->flags & LABEL_BY_POSITION))
		append_text(text, "%s", layer->label->name);
	else
		append_text(text, "layer %u (%s)", (u32)(layer - inference->layers),
			    layer->label->name	       ?:
				    layer->label->type ?:
							 "?");
}

static void append_place(char **text, const struct inference *inference,
			 const struct finding *finding)
{
	if (finding->layer) {
		append_text(text, " in ");
		append_layer(text, inference, finding->layer);
	} else if (arrlen(inference->layers)) {
		append_text(text, " in the runtime, outside the layers");
	} else if (finding->cause == CAUSE_RUNTIME) {
		append_text(text, " in the runtime, whose layers were not recorded");
	}
	if (finding->other_places)
		append_text(text, " and %u other %s%s", finding->other_places,
			    finding->cause == CAUSE_LAYER ? "layer" : "place",
			    plural(finding->other_places));
}

static void append_speed(char **text, const struct baseline *baseline,
			 const struct culprit *culprit)
{
	u64 usual_khz = median_of(&baseline->clocks);
	bool is_throttled = false;

	append_text(text, " (CPU %u", culprit->cpu);
	if (culprit->khz)
		append_text(text, " at %u MHz", culprit->khz / 1000);
	append_text(text, ", %.0f%% of the usual speed",
		    100.0 * culprit->speed / (double)median_of(&baseline->speeds));
	/* Its clock does not account for it. */
	if (!culprit->khz || (usual_khz && culprit->khz >= usual_khz))
		append_text(text, ", a little core");
	array_for_each(event, baseline->inference->system_events)
		is_throttled |= event->kind == SYSTEM_THERMAL_TRIP ||
				(event->kind == SYSTEM_COOLING && event->values[SYSTEM_LEVEL]);
	append_text(text, "%s)", is_throttled ? ", after a thermal event" : "");
}

static void append_device(char **text, const struct culprit *culprit)
{
	const struct label *call = culprit->call;

	if (culprit->is_command)
		append_text(text, " for %s %s", device_kind_name(label_kind(call)),
			    call_name(call) ?: "?");
	else if (call)
		append_text(text, " during %s", call->type ?: call->name ?: "a call");
}

static void append_culprit(char **text, const struct baseline *baseline,
			   const struct finding *finding)
{
	const struct culprit *culprit = &finding->culprit;
	const struct inference *inference = baseline->inference;

	if (finding->cause == CAUSE_SLOW_CPU && culprit->speed) {
		append_speed(text, baseline, culprit);
	} else if (finding->cause == CAUSE_DEVICE) {
		append_device(text, culprit);
		if (finding->function)
			append_text(text, " (%s)", finding->function->name ?: "?");
	} else if (finding->cause == CAUSE_PAGE_FAULTS) {
		append_text(text, "%s", culprit->state == STATE_BLOCKED ? " that blocked" : "");
	} else if (culprit->tid) {
		append_text(text, finding->cause == CAUSE_PREEMPTED ? " by " : " until woken by ");
		append_task(text, inference, culprit->tid, culprit->pid);
		append_text(text, "%s", finding->has_other_culprits ? " and others" : "");
	} else if (finding->cause == CAUSE_PREEMPTED) {
		append_text(text, " while waiting for a CPU");
	} else if (culprit->flags & CHANGE_BY_INTERRUPT) {
		append_text(text, culprit->state == STATE_BLOCKED ?
					  " until an interrupt" :
					  " until a timer or another interrupt");
	}
}

/* It starts with a space, unless it is empty. */
static char *detail_of(const struct baseline *baseline, const struct finding *finding)
{
	const struct inference *inference = baseline->inference;
	char *text = xstrdup("");

	if (finding->cause == CAUSE_UNEXPLAINED)
		return text;
	append_culprit(&text, baseline, finding);
	append_place(&text, inference, finding);
	if (finding->culprit.worker) {
		append_text(&text, ", on ");
		append_task(&text, inference, finding->culprit.worker, inference->call.track.pid);
	}
	return text;
}

static const char *words_of(const struct baseline *baseline, const struct finding *finding)
{
	if (finding->cause == CAUSE_LAYER && !baseline->own.has_states)
		return "longer";
	if (finding->cause == CAUSE_DEVICE && !finding->culprit.is_command)
		return "in a device's driver";
	return cause_words[finding->cause];
}

static const char *caveat_of(const struct explanation *explanation)
{
	const struct parts *own = &explanation->baseline.own;

	if (!own->has_states)
		return "Its thread states are unknown, so a layer's time may hide a wait or a preemption.";
	if (own->schedule.missing & MISSING_WAKE_UPS)
		return "Only context switches were recorded, so interrupts and page faults count as work, and a wait as a sleep until the thread ran again.";
	if (own->schedule.missing & MISSING_INTERRUPTS)
		return "Interrupts were not recorded, so they count as work, and every wait as a sleep.";
	if (own->schedule.missing & MISSING_FAULTS)
		return "Page faults were not recorded, so they count as work.";
	if (explanation->excess_ns && explanation->baseline.spin_ns > explanation->excess_ns / 10)
		return "Extra work while another thread waited for a CPU counts as preempted. If the layer does not wait for that thread, it really did more work.";
	return NULL;
}

void explanation_text(const struct explanation *explanation, FILE *out)
{
	const struct baseline *baseline = &explanation->baseline;
	const struct inference *inference = baseline->inference;
	const struct label *model = inference->call.label;
	struct table table = {};

	print_heading(out, "Inference %" PRIu64 " of %s%s%s (%s) took %s", inference->id,
		      model->name ?: "an unknown model", model->phase ? ", " : "",
		      model->phase ?: "", model->runtime ?: "?",
		      duration_text(call_duration(&inference->call)).text);
	print_line(out, "That is %s more than %s, the median of %" PRIu64 ".",
		   explanation->excess_ns ? duration_text(explanation->excess_ns).text : "no",
		   duration_text(explanation->median_ns).text, explanation->compared);
	if (!explanation->excess_ns)
		return;
	table_column(&table, "%", ALIGN_RIGHT);
	table_column(&table, "cause", ALIGN_LEFT);
	array_for_each(finding, explanation->findings) {
		char *detail = detail_of(baseline, finding);

		table_percent(&table, finding->ns, explanation->excess_ns);
		table_cell(&table, "%8s %s%s", duration_text(finding->ns).text,
			   words_of(baseline, finding), detail);
		free(detail);
	}
	table_print(&table, out);
	if (caveat_of(explanation))
		print_line(out, "%s", caveat_of(explanation));
}

void explanation_json(const struct explanation *explanation, FILE *out)
{
	const struct baseline *baseline = &explanation->baseline;
	const struct call *call = &baseline->inference->call;
	struct json *json = json_new(out);

	json_begin_object(json, NULL);
	json_number(json, "id", baseline->inference->id);
	json_text(json, "runtime", call->label->runtime);
	json_text(json, "model", call->label->name);
	json_number(json, "duration_ns", call_duration(call));
	json_number(json, "median_ns", explanation->median_ns);
	json_number(json, "compared", explanation->compared);
	if (explanation->is_sampled)
		json_bool(json, "sampled", true);
	json_number(json, "excess_ns", explanation->excess_ns);
	json_begin_array(json, "causes");
	array_for_each(finding, explanation->findings) {
		char *detail = detail_of(baseline, finding);

		json_begin_object(json, NULL);
		json_text(json, "cause", cause_names[finding->cause]);
		json_number(json, "ns", finding->ns);
		json_text(json, "detail", detail + (*detail == ' '));
		json_end_object(json);
		free(detail);
	}
	json_end_array(json);
	json_text(json, "caveat", caveat_of(explanation));
	json_end_object(json);
	json_end_document(json);
	json_free(json);
}
