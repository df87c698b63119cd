// SPDX-License-Identifier: BSD-2-Clause
#include "output/caveats.h"

#include "output/table.h"
#include "util/containers.h"

static void add_omissions(char ***caveats, const struct kept_detail *kept)
{
	if (kept->slower_than_ns)
		arrput(*caveats,
		       xasprintf(
			       "Detail was kept only for inferences slower than %s, their neighbours and a few typical ones. %s",
			       duration_text(kept->slower_than_ns).text,
			       kept->has_statistics ?
				       "The statistics of 'report' and 'diff' cover every inference." :
				       "The statistics of the whole run are damaged, so every figure is of those alone, and not typical."));
	if (kept->rotated_ns)
		arrput(*caveats,
		       xasprintf(
			       "To stay within --max-size, the detail of the first %s, up to inference %" PRIu64
			       ", was rotated away.%s",
			       duration_text(kept->rotated_ns).text, kept->rotated_inferences,
			       kept->has_statistics ? "" : " No figure counts that part."));
	if (kept->unended)
		arrput(*caveats, xasprintf("No end was seen of %" PRIu64
					   " inference%s: 'inftrace timeline -i %" PRIu64
					   "' shows how far %s got.",
					   kept->unended, plural(kept->unended), kept->unended_id,
					   kept->unended == 1 ? "it" : "the latest"));
	if (kept->lacks & LACKS_LATE_MODELS)
		arrput(*caveats,
		       xstrdup("The statistics had no room for more models. Those that came later are counted together by name, with no pid, layers or kernels."));
	if (kept->lacks & LACKS_LAYERS)
		arrput(*caveats,
		       xstrdup("The statistics of the layers did not fit, and are left out. Record with a larger --max-size."));
}

char **caveats_of(const struct capture_facts *facts)
{
	char **caveats = NULL;

	if (facts->truncated)
		arrput(caveats,
		       xstrdup("The capture is truncated: its end is missing. All that came before is shown."));
	if (facts->damaged_chunks)
		arrput(caveats,
		       xasprintf(
			       "The capture is damaged: %" PRIu64
			       " chunk%s had to be dropped, and inferences that reach into the gap are incomplete.",
			       facts->damaged_chunks, plural(facts->damaged_chunks)));
	if (facts->lost_events)
		arrput(caveats,
		       xasprintf(
			       "The recording lost %" PRIu64
			       " event%s, so some inferences are incomplete or missing. If no other note says why, a buffer overflowed: record with a larger --ring-size.",
			       facts->lost_events, plural(facts->lost_events)));
	add_omissions(&caveats, &facts->kept);
	array_for_each(note, facts->notes)
		arrput(caveats, xstrdup(*note));
	return caveats;
}

char *caveats_why_absent(const struct capture_facts *facts, u64 id)
{
	const struct kept_detail *kept = &facts->kept;

	if (id <= kept->rotated_inferences)
		return xstrdup(
			"it lies in the oldest part of the run, which --max-size rotated away");
	if (id <= kept->inferences)
		return xasprintf(
			"it is in the statistics, but detail was kept only around inferences slower than %s",
			duration_text(kept->slower_than_ns).text);
	return NULL;
}

void caveats_say(const struct capture_facts *facts)
{
	char **caveats = caveats_of(facts);

	array_for_each(caveat, caveats)
		say("%s", *caveat);
	strings_free(caveats);
}
