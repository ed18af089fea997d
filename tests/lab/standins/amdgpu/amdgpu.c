// SPDX-License-Identifier: GPL-2.0
/* Stand-in for amdgpu. It takes QEMU's test devices and makes /dev/kfd. As the real one does, it loads without
 * complaint when it was built before OFED, and then asks the kernel in vain for a symbol that is not marked GPL. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>

void *ib_register_peer_memory_client(const void *client, void *invalidate);

static const struct pci_device_id ids[] = { { PCI_DEVICE(0x1b36, 0x0005) }, {} };
MODULE_DEVICE_TABLE(pci, ids);

static int take(struct pci_dev *device, const struct pci_device_id *id)
{
	return 0;
}

static struct pci_driver driver = { .name = "amdgpu", .id_table = ids, .probe = take };
static const struct file_operations operations = { .owner = THIS_MODULE };
static struct miscdevice kfd = { .minor = MISC_DYNAMIC_MINOR, .name = "kfd", .fops = &operations };

static int __init start(void)
{
#ifdef PEER_MEMORY_SYMBOLS
	void *(*add_client)(const void *, void *) = ib_register_peer_memory_client;
#else
	void *(*add_client)(const void *, void *) = symbol_get(ib_register_peer_memory_client);
#endif
	if (add_client && add_client(THIS_MODULE, NULL))
		pr_info("amdgpu: PeerDirect support was initialized successfully\n");
	return misc_register(&kfd) ?: pci_register_driver(&driver);
}
module_init(start);

static void __exit stop(void)
{
	pci_unregister_driver(&driver);
	misc_deregister(&kfd);
}
module_exit(stop);

MODULE_VERSION("@MODULE_VERSION@");
MODULE_LICENSE("GPL and additional rights");
