/*
 * A library to preload, which delays what a process receives over TCP by DELAY_NANOSECONDS. Each
 * send is headed by the time at which it is due, so both ends need the library and the same clock.
 * It covers the calls that UCX makes, on sockets that do not block.
 */
#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef DELAY_NANOSECONDS
#define DELAY_NANOSECONDS 0
#endif

enum { MOST_SOCKETS = 4096, MOST_PARTS = 64, STUCK_AFTER_SECONDS = 10 };

typedef struct header {
    int64_t due;
    size_t bytes;
} header;

static size_t unread[MOST_SOCKETS]; /* of the latest send that is due */

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool is_tcp(int fd) {
    int protocol = 0;
    socklen_t size = sizeof protocol;
    return fd < MOST_SOCKETS && !getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) &&
           protocol == IPPROTO_TCP;
}

/* Sends all of it, so the sockets' buffers must hold what the ranks send to each other at once. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    if (!is_tcp(fd))
        return syscall(SYS_sendmsg, fd, message, flags);
    if (message->msg_iovlen >= MOST_PARTS)
        abort();
    header head = {now() + DELAY_NANOSECONDS, 0};
    struct iovec parts[MOST_PARTS] = {{&head, sizeof head}};
    for (size_t k = 0; k < message->msg_iovlen; k++)
        head.bytes += (parts[k + 1] = message->msg_iov[k]).iov_len;
    struct msghdr rest = {.msg_iov = parts, .msg_iovlen = message->msg_iovlen + 1};
    while (head.bytes && rest.msg_iovlen) {
        long sent = syscall(SYS_sendmsg, fd, &rest, flags);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return -1;
        if ((now() - head.due) / 1000000000 >= STUCK_AFTER_SECONDS) {
            fputs("bench.delay: the sockets' buffers are too small for this size\n", stderr);
            abort();
        }
        for (; rest.msg_iovlen && sent >= (long)rest.msg_iov->iov_len; rest.msg_iovlen--)
            sent -= (long)rest.msg_iov++->iov_len;
        if (sent > 0)
            *rest.msg_iov = (struct iovec){(char *)rest.msg_iov->iov_base + sent,
                                           rest.msg_iov->iov_len - (size_t)sent};
    }
    return (ssize_t)head.bytes;
}

ssize_t send(int fd, const void *buf, size_t n, int flags) {
    struct iovec part = {(void *)buf, n};
    return sendmsg(fd, &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, flags);
}

static ssize_t receive(int fd, void *buf, size_t n, int flags) {
    return syscall(SYS_recvfrom, fd, buf, n, flags, NULL, NULL);
}

ssize_t recv(int fd, void *buf, size_t n, int flags) {
    if (!is_tcp(fd))
        return receive(fd, buf, n, flags);
    if (!unread[fd]) {
        header head;
        ssize_t seen = receive(fd, &head, sizeof head, flags | MSG_PEEK);
        if (seen <= 0)
            return seen;
        if (seen < (ssize_t)sizeof head || now() < head.due) {
            errno = EAGAIN;
            return -1;
        }
        receive(fd, &head, sizeof head, flags);
        unread[fd] = head.bytes;
    }
    ssize_t got = receive(fd, buf, n < unread[fd] ? n : unread[fd], flags);
    unread[fd] -= got > 0 ? (size_t)got : 0;
    return got;
}
