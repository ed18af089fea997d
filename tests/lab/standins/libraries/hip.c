/* A stand-in for libamdhip64, whose GPU memory is the host's. $LAB_FAULT names a way to fail. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };

static void *memory;

static int is_fault(const char *name) {
    const char *fault = getenv("LAB_FAULT");
    return fault && strstr(fault, name);
}

int hipInit(unsigned flags) { return is_fault("no_device") ? NO_DEVICE : 0; }
int hipDeviceGetByPCIBusId(int *device, const char *address) { return strlen(address) == 12 ? 0 : INVALID_VALUE; }
int hipSetDevice(int device) { return 0; }
int hipDeviceSynchronize(void) { return 0; }
const char *hipGetErrorName(int error) { return error == NO_DEVICE ? "hipErrorNoDevice" : "hipErrorInvalidValue"; }
int hipMalloc(void **address, size_t size) { return !(*address = memory = aligned_alloc(4096, size)); }

int hipMemcpy(void *to, const void *from, size_t size, int kind) {
    if (kind != (to == memory ? HOST_TO_DEVICE : DEVICE_TO_HOST))
        return INVALID_VALUE;
    return !memcpy(to, from, size);
}

int hipMemGetHandleForAddressRange(int *file, void *address, size_t size, int type, uint64_t flags) {
    *file = open("/dev/null", O_RDONLY); /* no DMA-BUF, so a real NIC's driver refuses it */
    return 0;
}
