// SPDX-License-Identifier: GPL-2.0
/* Stand-in for nvidia_peermem: a stub that refuses to load, unless its build saw OFED's symbols. */
#include <linux/module.h>

#ifdef PEER_MEMORY_SYMBOLS
void *ib_register_peer_memory_client(const void *client, void *invalidate);
void ib_unregister_peer_memory_client(void *handle);
int nvidia_p2p_get_pages(void);

static void *handle;
#endif

static int __init peermem_init(void)
{
#ifdef PEER_MEMORY_SYMBOLS
	handle = ib_register_peer_memory_client(THIS_MODULE, NULL);
	return nvidia_p2p_get_pages();
#else
	return -EINVAL;
#endif
}

static void __exit peermem_exit(void)
{
#ifdef PEER_MEMORY_SYMBOLS
	ib_unregister_peer_memory_client(handle);
#endif
}

module_init(peermem_init);
module_exit(peermem_exit);
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual BSD/GPL");
