// SPDX-License-Identifier: BSD-2-Clause
/* Only the static program has this file. */
#include <nss.h>

/*
 * For any source of users but these files, glibc would load the machine's own module, and with it
 * a second libc of another version, which can crash.
 */
__attribute__((constructor)) static void look_up_users_in_files_only(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
