/* Preloaded, it gives NCCL the host tree in $LAB_ROOT as a stand-in for /sys/class/infiniband. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

static int is_rdma(const char *path) { return path && strstr(path, "/sys/class/infiniband/") == path; }

int open(const char *path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    int mode = va_arg(more, int);
    va_end(more);
    if (!is_rdma(path)) return openat(AT_FDCWD, path, flags, mode);
    char in_tree[1024];
    snprintf(in_tree, sizeof in_tree, "%s%s", getenv("LAB_ROOT"), path);
    int file = openat(AT_FDCWD, in_tree, flags);
    /* An empty slot's type opens, and reading it gives EINVAL. So does reading an epoll descriptor. */
    return file < 0 && strstr(path, "/gid_attrs/") ? epoll_create1(0) : file;
}

/* Each device has a path, as NCCL needs. It is on no bus, unless $LAB_PCI lends it a real function's directory. */
char *realpath(const char *path, char *resolved) {
    char *(*real)(const char *, char *) = dlsym(RTLD_NEXT, "realpath");
    if (!is_rdma(path)) return real(path, resolved);
    if (strstr(path, "subsystem")) return NULL;
    if (getenv("LAB_PCI")) path = getenv("LAB_PCI");
    return resolved ? strcpy(resolved, path) : strdup(path);
}
