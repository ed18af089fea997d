// SPDX-License-Identifier: GPL-2.0
/* Stand-in for the NVIDIA driver: it drives nothing. */
#include <linux/module.h>

int nvidia_p2p_get_pages(void)
{
	return 0;
}
EXPORT_SYMBOL(nvidia_p2p_get_pages);

MODULE_VERSION("@VERSION@");
MODULE_LICENSE("@LICENSE@");
