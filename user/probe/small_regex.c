// SPDX-License-Identifier: BSD-2-Clause
/* regcomp() copies what is repeated, so repeats of repeats take memory without bound. */
#include "probe/small_regex.h"

#include <ctype.h>

#include "util/util.h"

#define MAX_COPIES 256

/* As if each repeat enclosed all the others, and even one in brackets were one. */
static bool has_many_copies(const char *text)
{
	u64 copies = 1;

	for (; *text && copies <= MAX_COPIES; text++) {
		char *end;
		u64 count = 0;

		if (*text == '{') {
			count = strtoull(text + 1, &end, 10);
			if (*end == ',')
				count |= strtoull(end + 1, NULL, 10);
		}
		if (strchr("*+?{", *text))
			copies *= MIN(MAX(count, 2), MAX_COPIES + 1);
	}
	return copies > MAX_COPIES;
}

static bool refers_back(const char *text)
{
	for (; (text = strchr(text, '\\')) && text[1]; text += 2) {
		if (isdigit((u8)text[1]))
			return true;
	}
	return false;
}

char *small_regex_compile(regex_t *regex, const char *text)
{
	if (has_many_copies(text))
		return xstrdup(
			"this pattern repeats too much: keep to 8 of * + ? and to small counts in { }");
	if (refers_back(text))
		return xstrdup("a pattern cannot refer back to a group");
	return regcomp(regex, text, REG_EXTENDED) ?
		       xstrdup("expected an extended regular expression") :
		       NULL;
}
