/* A stand-in for libcuda, whose GPU memory is the host's. $LAB_FAULT names a way to fail. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, SYSTEM_NOT_READY = 802 };

static void *current;

static int is_fault(const char *name) {
    const char *fault = getenv("LAB_FAULT");
    return fault && strstr(fault, name);
}

int cuInit(unsigned flags) { return is_fault("not_ready") ? SYSTEM_NOT_READY : 0; }
int cuDeviceGetByPCIBusId(int *device, const char *address) { return strlen(address) == 12 ? 0 : INVALID_VALUE; }
int cuCtxSynchronize(void) { return 0; }

int cuGetErrorName(int error, const char **name) {
    *name = error == SYSTEM_NOT_READY ? "CUDA_ERROR_SYSTEM_NOT_READY" : "CUDA_ERROR_INVALID_VALUE";
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = !is_fault("no_gpudirect");
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    *context = &current;
    return 0;
}

int cuCtxSetCurrent(void *context) {
    current = context;
    return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t size) {
    *address = (uintptr_t)aligned_alloc(4096, size);
    return current ? 0 : INVALID_CONTEXT;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) { return !memcpy((void *)to, from, size); }
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) { return !memcpy(to, (void *)from, size); }

int cuMemGetHandleForAddressRange(int *file, uint64_t address, size_t size, int type, uint64_t flags) {
    *file = open("/dev/null", O_RDONLY); /* no DMA-BUF, so a real NIC's driver refuses it */
    return 0;
}
