// SPDX-License-Identifier: GPL-2.0
/* Stand-in for DOCA-OFED's kernel modules: it only exports the peer-memory API. */
#include <linux/module.h>

/* The release is part of the signature, so that each gives the symbol another checksum. */
void *ib_register_peer_memory_client(char (*client)[sizeof("@VERSION@")], void *invalidate)
{
	return (void *)client;
}
EXPORT_SYMBOL(ib_register_peer_memory_client);

void ib_unregister_peer_memory_client(void *handle)
{
}
EXPORT_SYMBOL(ib_unregister_peer_memory_client);

MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual BSD/GPL");
