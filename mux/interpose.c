/* The exported symbols. Each version calls the same version of the real library. */
#include "connection.h"
#include "fabric.h"
#include "psm.h"
#include "refuse.h"
#include "resolve.h"

#define CALLER __builtin_return_address(0)

EXPORT fabric_open_fn interposed_fabric_1_0;
EXPORT fabric_open_fn interposed_fabric_1_1;
EXPORT int interposed_fabric2(struct fi_info *info, struct fid_fabric **fabric, uint64_t flags,
                              void *context);
__asm__(".symver interposed_fabric_1_0, fi_fabric@FABRIC_1.0");
__asm__(".symver interposed_fabric_1_1, fi_fabric@@FABRIC_1.1");
__asm__(".symver interposed_fabric2, fi_fabric2@@FABRIC_1.8");

static void *from_libfabric(const void *caller, const char *name, const char *version)
{
    void *symbol = resolve_next(caller, "libfabric.so.1", name, version);

    if (!symbol)
        say("%s@%s was called, but no loaded libfabric has it.", name, version);
    return symbol;
}

/* This ABI has no API version in its attributes, and is older than any SST. */
int interposed_fabric_1_0(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    fabric_open_fn *real = from_libfabric(CALLER, "fi_fabric", "FABRIC_1.0");

    return real ? real(attr, fabric, context) : -FI_ENOSYS;
}

int interposed_fabric_1_1(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    fabric_open_fn *real = from_libfabric(CALLER, "fi_fabric", "FABRIC_1.1");

    if (!real)
        return -FI_ENOSYS;
    if (!fabric_has_streams(attr))
        return real(attr, fabric, context);
    fabric_lock();
    int result = real(attr, fabric, context);
    if (result == 0)
        result = fabric_wrap(fabric, real, attr->api_version, context);
    fabric_unlock();
    return result;
}

int interposed_fabric2(struct fi_info *info, struct fid_fabric **fabric, uint64_t flags,
                       void *context)
{
    __typeof__(interposed_fabric2) *real = from_libfabric(CALLER, "fi_fabric2", "FABRIC_1.8");

    if (!real)
        return -FI_ENOSYS;
    if (!info || !fabric_has_streams(info->fabric_attr))
        return real(info, fabric, flags, context);
    fabric_lock();
    int result = real(info, fabric, flags, context);
    if (result == 0)
        result = fabric_wrap(fabric, resolve_from((void *)real, "fi_fabric", "FABRIC_1.1"),
                             info->fabric_attr->api_version, context);
    fabric_unlock();
    return result;
}

static void *from_libpsm2(void *_Atomic *cache, const void *caller, const char *name)
{
    if (!*cache)
        *cache = resolve_next(caller, "libpsm2.so.2", name, "PSM2_1.0");
    return *cache;
}

/* Changes nothing: it only lets a stream learn which receive the provider posts for its read. */
EXPORT psm2_error_t psm2_mq_irecv2(psm2_mq_t mq, psm2_epaddr_t src, psm2_mq_tag_t *rtag,
                                   psm2_mq_tag_t *rtagsel, uint32_t flags, void *buf, uint32_t len,
                                   void *context, psm2_mq_req_t *req)
{
    static void *_Atomic cache;
    __typeof__(psm2_mq_irecv2) *real = from_libpsm2(&cache, CALLER, "psm2_mq_irecv2");

    if (!real)
        return PSM2_INIT_NOT_INIT;
    psm2_error_t result = real(mq, src, rtag, rtagsel, flags, buf, len, context, req);
    if (result == PSM2_OK && psm_next_receive)
        *psm_next_receive = (struct psm_receive){*req, mq, src, *rtag, *rtagsel, flags, context};
    return result;
}

/* Lets a stream learn when libpsm2 gets back a request that the provider sends for it. */
EXPORT psm2_error_t psm2_am_request_short(psm2_epaddr_t epaddr, psm2_handler_t handler,
                                          psm2_amarg_t *args, int nargs, void *src, size_t len,
                                          int flags, psm2_am_completion_fn_t completion_fn,
                                          void *completion_ctxt)
{
    static void *_Atomic cache;
    __typeof__(psm2_am_request_short) *real = from_libpsm2(&cache, CALLER, "psm2_am_request_short");

    if (!real)
        return PSM2_INIT_NOT_INIT;
    if (connection_in_use && !completion_fn) {
        connection_count_request(connection_in_use);
        completion_fn = connection_acknowledged;
        completion_ctxt = connection_in_use;
    }
    return real(epaddr, handler, args, nargs, src, len, flags, completion_fn, completion_ctxt);
}

/* AddressSanitizer would end a program in which any library is loaded before its own. */
EXPORT const char *sanitizer_options(void) __asm__("__asan_default_options");

const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
