// SPDX-License-Identifier: GPL-2.0
/* Stand-in for the retired nv_peer_mem: it only loads and unloads. */
#include <linux/module.h>

MODULE_LICENSE("GPL");
