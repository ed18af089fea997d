// SPDX-License-Identifier: GPL-2.0
/* Stand-in for the NVIDIA driver: it drives nothing, and shows two of its options as the real one does. */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

static int NVreg_EnableStreamMemOPs;
static char *NVreg_RegistryDwords = "";
module_param(NVreg_EnableStreamMemOPs, int, 0);
module_param(NVreg_RegistryDwords, charp, 0);

int nvidia_p2p_get_pages(void)
{
	return 0;
}
EXPORT_SYMBOL(nvidia_p2p_get_pages);

static int show_params(struct seq_file *file, void *unused)
{
	seq_printf(file, "EnableStreamMemOPs: %d\n", NVreg_EnableStreamMemOPs);
	seq_printf(file, "RegistryDwords: \"%s\"\n", NVreg_RegistryDwords);
	seq_puts(file, "RegistryDwordsPerDevice: \"\"\n");
	return 0;
}

static int __init start(void)
{
	proc_create_single("params", 0444, proc_mkdir("driver/nvidia", NULL), show_params);
	return 0;
}
module_init(start);

static void __exit stop(void)
{
	remove_proc_subtree("driver/nvidia", NULL);
}
module_exit(stop);

MODULE_VERSION("@VERSION@");
MODULE_LICENSE("@LICENSE@");
