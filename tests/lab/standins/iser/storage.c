// Stands in for one of the DKMS trees that DOCA builds against OFED.
#include <linux/module.h>

MODULE_DESCRIPTION("Stand-in for iSER");
MODULE_LICENSE("GPL");
