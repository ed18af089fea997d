/* A stand-in for libibverbs, with the devices of the host tree in $LAB_ROOT.
 *
 * It checks what a NIC would check of a write, and copies the bytes only if $LAB_MOVES_DATA is set: NCCL's addresses
 * are not this process's. $LAB_FAULT names a way to fail. Each connection is appended to $LAB_LOG as "device gid".
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define KEY 77
#define GPU_BYTES (1 << 20) /* a larger buffer is taken for a GPU's */

static int completions, completion_status;

static int is_fault(const char *name) {
    const char *fault = getenv("LAB_FAULT");
    return fault && strstr(fault, name);
}

static void *fail(int error) {
    errno = error;
    return NULL;
}

/* The first word of one of the port's files, or an empty string. */
static const char *attribute(struct ibv_context *context, const char *name) {
    static __thread char word[64];
    char path[1024];
    snprintf(path, sizeof path, "%s/sys/class/infiniband/%s/ports/1/%s", getenv("LAB_ROOT"), context->device->name, name);
    FILE *file = fopen(path, "r");
    if (!file || fscanf(file, "%63s", word) != 1) word[0] = 0;
    if (file) fclose(file);
    return word;
}

struct ibv_device **ibv_get_device_list(int *count) {
    char pattern[1024];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/sys/class/infiniband/*", getenv("LAB_ROOT"));
    glob(pattern, 0, NULL, &found);
    struct ibv_device **devices = calloc(found.gl_pathc + 1, sizeof *devices);
    for (size_t position = 0; position < found.gl_pathc; position++) {
        devices[position] = calloc(1, sizeof(struct ibv_device));
        snprintf(devices[position]->name, IBV_SYSFS_NAME_MAX, "%s", strrchr(found.gl_pathv[position], '/') + 1);
    }
    *count = found.gl_pathc;
    return devices;
}

static int post_send(struct ibv_qp *pair, struct ibv_send_wr *request, struct ibv_send_wr **bad) {
    if (!getenv("LAB_MOVES_DATA")) return 0;
    if (pair->state != IBV_QPS_RTS || request->opcode != IBV_WR_RDMA_WRITE) return EINVAL;
    struct ibv_sge *segment = request->sg_list;
    int to_gpu = segment->length >= GPU_BYTES;
    int has_keys = segment->lkey == KEY && request->wr.rdma.rkey == KEY + 1;
    if (to_gpu && is_fault("crash")) raise(SIGSEGV);
    completion_status = !has_keys || (to_gpu && is_fault("protection")) ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS;
    completions = !(to_gpu && is_fault("hang"));
    if (!completion_status && !(to_gpu && is_fault("lost")))
        memcpy((void *)request->wr.rdma.remote_addr, (void *)segment->addr, segment->length);
    return 0;
}

static int post_recv(struct ibv_qp *pair, struct ibv_recv_wr *request, struct ibv_recv_wr **bad) { return 0; }

static int post_srq_recv(struct ibv_srq *queue, struct ibv_recv_wr *request, struct ibv_recv_wr **bad) { return 0; }

static int poll_cq(struct ibv_cq *queue, int most, struct ibv_wc *completion) {
    int count = completions;
    if (count) completion->status = completion_status;
    completions = 0;
    return count;
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
    struct ibv_context *context = calloc(1, sizeof *context);
    context->device = device;
    context->ops.post_send = post_send;
    context->ops.post_recv = post_recv;
    context->ops.post_srq_recv = post_srq_recv;
    context->ops.poll_cq = poll_cq;
    return context;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *out) {
    *out = (struct ibv_device_attr){.phys_port_cnt = 1, .max_qp = 4096};
    out->node_guid = out->sys_image_guid = (uintptr_t)context->device;
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *compatible) {
    struct ibv_port_attr *out = (struct ibv_port_attr *)compatible;
    char slot[32];
    out->state = atoi(attribute(context, "state"));
    out->link_layer = strcmp(attribute(context, "link_layer"), "Ethernet") ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
    out->lid = out->link_layer == IBV_LINK_LAYER_INFINIBAND ? 9 : 0;
    out->flags = is_fault("needs_grh") ? IBV_QPF_GRH_REQUIRED : 0;
    out->max_mtu = out->active_mtu = IBV_MTU_4096;
    out->active_width = 2;   /* four lanes */
    out->active_speed = 128; /* of NDR */
    for (out->pkey_tbl_len = 0; snprintf(slot, sizeof slot, "pkeys/%d", out->pkey_tbl_len), *attribute(context, slot);)
        out->pkey_tbl_len++;
    out->gid_tbl_len = -1;
    do snprintf(slot, sizeof slot, "gids/%d", ++out->gid_tbl_len);
    while (*attribute(context, slot));
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t number, int index, union ibv_gid *gid) {
    char slot[32];
    snprintf(slot, sizeof slot, "gids/%d", index);
    errno = EINVAL;
    return inet_pton(AF_INET6, attribute(context, slot), gid) == 1 ? 0 : -1;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t number, int index, __be16 *pkey) {
    char slot[32];
    snprintf(slot, sizeof slot, "pkeys/%d", index);
    *pkey = htons(strtol(attribute(context, slot), NULL, 16));
    return 0;
}

int ibv_modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *wanted, int mask) {
    struct ibv_ah_attr *path = &wanted->ah_attr;
    if (wanted->qp_state == IBV_QPS_RTR) {
        union ibv_gid own = {0};
        ibv_query_gid(pair->context, 1, path->grh.sgid_index, &own);
        if (path->is_global ? !own.global.interface_id : !path->dlid) return ENODATA;
        if (is_fault("needs_grh") && !path->is_global) return EINVAL;
        FILE *log = fopen(getenv("LAB_LOG"), "a");
        fprintf(log, "%s %d\n", pair->context->device->name, path->is_global ? path->grh.sgid_index : -1);
        fclose(log);
    }
    if (wanted->qp_state == IBV_QPS_RTR && getenv("LAB_SHOWS_CLASSES"))
        printf("stand-in: %s has traffic class %d\n", pair->context->device->name, path->grh.traffic_class);
    if (wanted->qp_state == IBV_QPS_INIT && getenv("LAB_SHOWS_PKEYS"))
        printf("stand-in: %s has P_Key index %d\n", pair->context->device->name, wanted->pkey_index);
    pair->state = wanted->qp_state;
    return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
    struct ibv_pd *domain = calloc(1, sizeof *domain);
    domain->context = context;
    return domain;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *own, struct ibv_comp_channel *channel, int vector) {
    struct ibv_cq *queue = calloc(1, sizeof *queue);
    queue->context = context;
    return queue;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *domain, struct ibv_srq_init_attr *request) {
    struct ibv_srq *queue = calloc(1, sizeof *queue);
    queue->context = domain->context;
    return queue;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *request) {
    struct ibv_qp *pair = calloc(1, sizeof *pair);
    pair->context = domain->context;
    return pair;
}

static struct ibv_mr *region(struct ibv_pd *domain) {
    struct ibv_mr *made = calloc(1, sizeof *made);
    *made = (struct ibv_mr){.context = domain->context, .lkey = KEY, .rkey = KEY + 1};
    return made;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *domain, void *address, size_t size, int access) {
    return size >= GPU_BYTES && is_fault("no_peermem") ? fail(EFAULT) : region(domain);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *domain, void *address, size_t size, uint64_t iova, int access) {
    return ibv_reg_mr(domain, address, size, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t size, uint64_t address, int file, int access) {
    if (is_fault("no_dmabuf")) return fail(EOPNOTSUPP);
    return file < 0 ? fail(EBADF) : region(domain);
}

const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }
const char *ibv_wc_status_str(enum ibv_wc_status status) { return status ? "local protection error" : "success"; }
const char *ibv_event_type_str(enum ibv_event_type type) { return "event"; }
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) { while (1) pause(); }
void ibv_ack_async_event(struct ibv_async_event *event) {}
void ibv_free_device_list(struct ibv_device **devices) {}
int ibv_query_qp(struct ibv_qp *pair, struct ibv_qp_attr *out, int mask, struct ibv_qp_init_attr *request) { return EOPNOTSUPP; }
int ibv_fork_init(void) { return 0; }
int ibv_close_device(struct ibv_context *context) { return 0; }
int ibv_dealloc_pd(struct ibv_pd *domain) { return 0; }
int ibv_dereg_mr(struct ibv_mr *made) { return 0; }
int ibv_destroy_cq(struct ibv_cq *queue) { return 0; }
int ibv_destroy_qp(struct ibv_qp *pair) { return 0; }
