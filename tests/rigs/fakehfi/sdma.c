/* SDMA: the program hands the driver a long message and its first header, and the driver cuts it
 * into packets. Ours copies them to the chip before it returns, so every request completes at once.
 */
#include "sdma.h"

#include "tid.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* What is left of a request. */
struct message {
    struct sdma_req_info info;
    struct header header; /* the next packet's, but for its length */
    const struct iovec *data;
    size_t sent; /* of that vector */
    size_t left;
    const uint32_t *tids; /* NULL unless the receiver has named its buffers */
    size_t tid_offset;
};

static size_t count_vectors(const struct sdma_req_info *info)
{
    return info->ctrl >> HFI1_SDMA_REQ_IOVCNT_SHIFT;
}

/* A request's vectors are its description and header, its data, and perhaps a list of TIDs. */
static struct message read_request(const struct iovec *vectors)
{
    const char *first = vectors->iov_base;
    struct message message = {.data = vectors + 1};

    memcpy(&message.info, first, sizeof message.info);
    memcpy(&message.header, first + sizeof message.info + offsetof(struct packet, header),
           sizeof message.header);

    size_t end = count_vectors(&message.info);
    if ((message.info.ctrl >> HFI1_SDMA_REQ_OPCODE_SHIFT & HFI1_SDMA_REQ_OPCODE_MASK) == EXPECTED) {
        message.tids = vectors[--end].iov_base;
        message.tid_offset = target_offset(message.header.target);
    }
    for (size_t i = 1; i < end; i++)
        message.left += vectors[i].iov_len;
    return message;
}

static void fill_packet(struct packet *packet, struct message *message, size_t bytes)
{
    size_t words = (offsetof(struct packet, payload) + bytes + 3) / 4;

    packet->control = words;
    packet->header = message->header;
    /* On the wire it has a checksum of one word, and no control of two. */
    packet->header.words = htobe16(words - 1);
    for (size_t done = 0; done < bytes;) {
        size_t piece = MIN(bytes - done, message->data->iov_len - message->sent);

        memcpy(packet->payload + done, (char *)message->data->iov_base + message->sent, piece);
        done += piece;
        message->sent += piece;
        if (message->sent == message->data->iov_len) {
            message->data++;
            message->sent = 0;
        }
    }
    message->left -= bytes;
}

/* Makes the header that follows a packet of `bytes`, and returns the next packet's bytes. */
static size_t advance(struct message *message, size_t bytes, bool is_last)
{
    struct header *header = &message->header;
    uint32_t sequence = be32toh(header->sequence) & ~SEQUENCE_WANTS_ACK;
    uint32_t counter = message->tids ? SEQUENCE_IN_FLOW : ~SEQUENCE_WANTS_ACK;
    size_t most = MIN(message->left, message->info.fragsize);

    sequence = (sequence & ~counter) | ((sequence + 1) & counter);
    header->sequence = htobe32(sequence | (is_last ? SEQUENCE_WANTS_ACK : 0));
    header->message_offset += bytes;
    if (!message->tids)
        return most;

    message->tid_offset += bytes;
    if (message->tid_offset == tid_bytes(*message->tids)) {
        message->tids++;
        message->tid_offset = 0;
    }
    header->target = tid_aim(header->target, *message->tids, message->tid_offset);
    if (is_last)
        header->target &= ~TARGET_OMITS_HEADER;
    return MIN(most, tid_bytes(*message->tids) - message->tid_offset);
}

static bool wait_for_room(const struct device *device, const struct dma_queue *queue)
{
    while (queue->written - queue->taken == DMA_PACKETS) {
        if (!device->directory->is_running)
            return false;
        wire_wake_switch(device->directory);
        usleep(50);
    }
    return true;
}

static bool send_message(const struct device *device, struct message *message)
{
    struct dma_queue *queue = &device->memory->dma_queues[device->slot.subcontext];
    struct packet *packets = device->memory->dma_packets[device->slot.subcontext];
    size_t words = be16toh(message->header.words) & LENGTH_MASK;
    size_t bytes = MIN(message->left, (words + 1) * 4 - offsetof(struct packet, payload));

    for (unsigned left = message->info.npkts; left-- > 0;) {
        if (!wait_for_room(device, queue))
            return false;
        fill_packet(&packets[queue->written % DMA_PACKETS], message, bytes);
        queue->written++;
        if (left > 0)
            bytes = advance(message, bytes, left == 1);
    }
    device->completions[message->info.comp_idx].status = COMPLETE;
    return true;
}

ssize_t sdma_send(const struct device *device, const struct iovec *vectors, int count)
{
    ssize_t requests = 0;

    for (const struct iovec *end = vectors + count; vectors < end; requests++) {
        struct message message = read_request(vectors);

        if (!device->memory || !send_message(device, &message)) {
            errno = ECOMM;
            return -1;
        }
        vectors += count_vectors(&message.info);
    }
    wire_wake_switch(device->directory);
    return requests;
}
