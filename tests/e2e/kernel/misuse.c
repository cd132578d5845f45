/* Runs in the virtual machine, uses its /dev/perflua badly, and prints what came of each try. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* size, REQUEST, section, COLLECT, flags; one watch; one filter; argument. Keys come later. */
static uint32_t request[] = {88, 3, 72, 2, 0, 1, 20, 0, 0, 1, ~0U,
                             0,  1, 16, 0, 1, 0, 0,  0, 0, 0, 0};
enum {
    WATCH_KEY = 7,
    FILTER_KEY = 14,
    FIRST_KEY = 5, /* of a CATALOG frame, in words */
};

static uint32_t reply[16384];

static int connect_device(int flags)
{
    int fd = open("/dev/perflua", O_RDWR | flags);
    if (fd >= 0 && read(fd, reply, sizeof reply) > 0)
        request[WATCH_KEY] = request[FILTER_KEY] = reply[reply[0] / 4 + FIRST_KEY];
    return fd;
}

static void show(const char *what, long result)
{
    printf("%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
}

static void show_reply(const char *what, const void *bytes, size_t length)
{
    int fd = connect_device(0);
    memset(reply, 0, sizeof reply);
    if (write(fd, bytes, length) < 0 || read(fd, reply, sizeof reply - 1) < 0)
        show(what, -1);
    else if (reply[1] != 5)
        printf("%s: frame %u\n", what, reply[1]);
    else
        printf("%s: %s, then %zd\n", what, (char *)&reply[7], read(fd, &reply[1024], 8));
    close(fd);
}

static void misuse_the_file(void)
{
    int fd = connect_device(O_NONBLOCK);
    void *volatile nowhere = (void *)8;
    show("read with nothing asked", read(fd, reply, 8));
    show("write from nowhere", write(fd, nowhere, 8));
    show("seek", lseek(fd, 0, SEEK_SET));
    long written;
    do
        written = write(fd, request, sizeof request);
    while (written > 0);
    show("write without reading", written);
    do
        written = read(fd, nowhere, 8);
    while (written < 0 && errno == EAGAIN);
    show("read to nowhere", written);
    close(fd);
}

static void open_too_many(void)
{
    int fds[200];
    int count = 0;
    while (count < 200 && (fds[count] = connect_device(0)) >= 0)
        count++;
    printf("readers: %d, then %s\n", count, strerrorname_np(errno));
    while (count)
        close(fds[--count]);
}

static void send_damaged_requests(void)
{
    unsigned seed = 1;
    int sent = 0;
    for (int i = 0; i < 500; i++) {
        int fd = connect_device(O_NONBLOCK);
        unsigned char bytes[sizeof request];
        memcpy(bytes, request, sizeof bytes);
        for (int flips = 1 + i % 3; flips; flips--)
            bytes[rand_r(&seed) % sizeof bytes] ^= (unsigned char)(1U << rand_r(&seed) % 8);
        sent += write(fd, bytes, sizeof bytes) == sizeof bytes;
        close(fd);
    }
    printf("damaged requests: %d\n", sent);
}

/* Collects the first set until it is killed, on a new connection every few times. */
static void collect_forever(void)
{
    for (;;) {
        int fd = connect_device(0);
        for (int i = 0; i < 3; i++) {
            if (write(fd, request, sizeof request) < 0 || read(fd, reply, sizeof reply) <= 0)
                exit(1);
            if (reply[1] == 4 && write(STDOUT_FILENO, "b", 1) < 0)
                exit(1);
        }
        close(fd);
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "collect") == 0)
        collect_forever();
    show_reply("sound", request, sizeof request);
    show_reply("text", "GET / HTTP/1.0\r\n", 16);
    show_reply("huge", (uint32_t[]){1U << 30, 3}, 8);
    show_reply("false count", (uint32_t[]){24, 3, 12, 1, 0, ~0U}, 24);
    misuse_the_file();
    open_too_many();
    send_damaged_requests();
    return 0;
}
