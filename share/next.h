/* The functions that the guard stands in front of, for its own use. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <sys/types.h>

#define EXPORT __attribute__((visibility("default")))

void *next_mmap(void *address, size_t length, int protection, int flags, int fd, off64_t offset);
int next_munmap(void *address, size_t length);
int next_poll(struct pollfd *fds, nfds_t count, int timeout);
int next_spin_trylock(pthread_spinlock_t *lock);
