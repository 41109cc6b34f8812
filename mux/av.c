#include "av.h"

#include "domain.h"
#include "peer.h"
#include "refuse.h"

#include <stdlib.h>
#include <string.h>

struct peer *av_peer(const struct av *av, fi_addr_t address)
{
    return address < av->slot_count ? av->slots[address] : NULL;
}

/* Moves first_free to the lowest free slot, as fi_av(3) wants of a table. */
static bool find_slot(struct av *av)
{
    while (av_peer(av, av->first_free))
        av->first_free++;
    if (av->first_free < av->slot_count)
        return true;

    size_t count = 2 * av->slot_count + 1;
    struct peer **slots = reallocarray(av->slots, count, sizeof(struct peer *));
    if (!slots)
        return false;
    av->slots = slots;
    while (av->slot_count < count)
        slots[av->slot_count++] = NULL;
    return true;
}

static int insert_one(struct av *av, const void *bytes, fi_addr_t *address)
{
    struct psm_name name;

    memcpy(&name, bytes, sizeof(name));
    if (name.type != 0 || name.epid == 0) {
        SAY_ONCE("a stream was given an address that is not a plain psm2 endpoint's.");
        return -FI_EINVAL;
    }
    if (!find_slot(av))
        return -FI_ENOMEM;
    av->slots[av->first_free] = peer_find(av->unit, &name);
    if (!av->slots[av->first_free])
        return -FI_ENOMEM;
    *address = av->first_free;
    return 0;
}

static int insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addresses,
                  uint64_t flags, void *context)
{
    struct av *av = OWNER(fid, struct av, fid);
    int inserted = 0;

    unit_lock(av->unit);
    for (size_t i = 0; i < count; i++) {
        fi_addr_t address = FI_ADDR_NOTAVAIL;
        int error = insert_one(av, (const char *)names + i * sizeof(struct psm_name), &address);

        inserted += !error;
        if (addresses)
            addresses[i] = address;
        if (flags & FI_SYNC_ERR)
            ((int *)context)[i] = error;
    }
    unit_unlock(av->unit);
    return inserted;
}

static bool remove_one(struct av *av, fi_addr_t address)
{
    struct peer *peer = av_peer(av, address);

    if (!peer)
        return false;
    peer_release(peer);
    av->slots[address] = NULL;
    if (address < av->first_free)
        av->first_free = address;
    return true;
}

static int remove_addresses(struct fid_av *fid, fi_addr_t *addresses, size_t count,
                            uint64_t flags UNUSED)
{
    struct av *av = OWNER(fid, struct av, fid);
    int result = 0;

    unit_lock(av->unit);
    for (size_t i = 0; i < count; i++)
        if (!remove_one(av, addresses[i]))
            result = -FI_EINVAL;
    unit_unlock(av->unit);
    return result;
}

static int look_up(struct fid_av *fid, fi_addr_t address, void *buffer, size_t *size)
{
    struct av *av = OWNER(fid, struct av, fid);

    unit_lock(av->unit);
    const struct peer *peer = av_peer(av, address);
    struct psm_name name = {.epid = peer ? peer->epid : 0, .stamp = peer ? peer->stamp : 0};
    unit_unlock(av->unit);
    if (name.epid == 0)
        return -FI_EINVAL;
    psm_copy_name(&name, buffer, size);
    return 0;
}

static const char *describe(struct fid_av *fid, const void *name, char *buffer, size_t *size)
{
    struct unit *unit = OWNER(fid, struct av, fid)->unit;

    unit_lock(unit);
    const char *text = fi_av_straddr(unit->av, name, buffer, size);
    unit_unlock(unit);
    return text;
}

void av_release(struct av *av)
{
    if (--av->holders > 0)
        return;
    for (size_t i = 0; i < av->slot_count; i++)
        remove_one(av, i);
    free(av->slots);
    free(av);
}

static int close_av(struct fid *fid)
{
    struct av *av = OWNER(fid, struct av, fid.fid);
    struct unit *unit = av->unit;

    unit_lock(unit);
    av_release(av);
    unit_unlock(unit);
    return 0;
}

static int bind_av(struct fid *fid UNUSED, struct fid *other UNUSED, uint64_t flags UNUSED)
{
    return refuse("an address vector with an event queue");
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_av,
    .bind = bind_av,
    .control = ABSENT,
    .ops_open = ABSENT,
};

static struct fi_ops_av av_ops = {
    .size = sizeof(av_ops),
    .insert = insert,
    .insertsvc = ABSENT,
    .insertsym = ABSENT,
    .remove = remove_addresses,
    .lookup = look_up,
    .straddr = describe,
};

struct av *av_of(struct fid *fid)
{
    return fid->ops == &fid_ops ? OWNER(fid, struct av, fid.fid) : NULL;
}

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
            void *context)
{
    if (attr && (attr->name || attr->flags || attr->rx_ctx_bits))
        return refuse("a named, asynchronous or scalable address vector");
    struct av *av = malloc(sizeof(*av));
    if (!av)
        return -FI_ENOMEM;
    *av = (struct av){
        .fid = {{FI_CLASS_AV, context, &fid_ops}, &av_ops},
        .unit = OWNER(domain, struct domain, fid)->unit,
        .holders = 1,
    };
    if (attr)
        attr->type = FI_AV_TABLE;
    *result = &av->fid;
    return 0;
}
