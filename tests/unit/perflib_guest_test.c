/* What a program that links libperflua may count on: its signals, descriptors and forks are its
 * own. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "native_fixture.h"

enum {
    DESCRIPTOR_RANGE = 64
};

static HANDLE start_with_instance(void)
{
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, NULL);
    PerfSetULongCounterValue(provider, PerfCreateInstance(provider, &SET_GUID, u"a", 0), GAUGE, 7);
    return provider;
}

/* A bit for each open descriptor that has all of `flags`. */
static uint64_t descriptors(int flags)
{
    uint64_t found = 0;
    for (int fd = 0; fd < DESCRIPTOR_RANGE; fd++) {
        int actual = fcntl(fd, F_GETFD);
        found |= (uint64_t)(actual >= 0 && (actual & flags) == flags) << fd;
    }
    return found;
}

static void assert_exits_well(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void descriptors_close_on_exec_and_on_stop(void **state)
{
    (void)state;
    uint64_t before = descriptors(0);
    HANDLE provider = start_with_instance();
    client reader = client_open();
    assert_int_equal(__builtin_popcountll(descriptors(0) & ~before), 4);
    assert_int_equal(descriptors(FD_CLOEXEC) & ~before, descriptors(0) & ~before);
    PerfStopProvider(provider);
    assert_true(client_was_dropped(&reader));
    client_close(&reader);
    assert_int_equal(descriptors(0), before);
    assert_int_equal(count_entries(*state), 0);
}

static void signals_are_left_to_the_program(void **state)
{
    (void)state;
    struct sigaction before[32];
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    HANDLE provider = start_with_instance();
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    assert_false(sigismember(&mask, SIGUSR1));

    /* A thread of the library's that did not block this would be ended by it. */
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    kill(getpid(), SIGUSR1);
    client deaf = client_open();
    shutdown(deaf.fd, SHUT_RD);
    client_send(&deaf, collect(&WHOLE_FIRST_SET));
    WAIT_UNTIL(client_was_dropped(&deaf));
    client_close(&deaf);
    assert_int_equal(sigwaitinfo(&mask, NULL), SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &mask, NULL);

    for (int number = 1; number < 32; number++) {
        struct sigaction now;
        sigaction(number, NULL, &now);
        assert_true(now.sa_handler == before[number].sa_handler);
    }
    PerfStopProvider(provider);
}

static atomic_int faults_handled;

static void note_fault(int number)
{
    (void)number;
    faults_handled++;
}

static ULONG fault(ULONG code, PVOID buffer, ULONG size)
{
    (void)buffer;
    (void)size;
    return code == PERF_COLLECT_START ? (ULONG)raise(SIGSEGV) : ERROR_SUCCESS;
}

static void a_fault_in_a_callback_reaches_the_programs_handler(void **state)
{
    (void)state;
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = note_fault}, &before);
    HANDLE provider = start_provider(PERF_COUNTERSET_MULTI_INSTANCES, fault);
    PerfCreateInstance(provider, &SET_GUID, u"a", 0);
    read_value("a", GAUGE);
    PerfStopProvider(provider);
    sigaction(SIGSEGV, &before, NULL);
    assert_int_equal(faults_handled, 1);
}

static atomic_bool forking;

static void *hold_the_lock_often(void *provider)
{
    PERF_COUNTERSET_INSTANCE *instance = PerfQueryInstance(provider, &SET_GUID, u"a", 0);
    while (forking)
        PerfSetCounterRefValue(provider, instance, WIDE_REFERENCE, NULL);
    return NULL;
}

static int live_as_child(HANDLE provider, uint64_t expected_descriptors)
{
    alarm(PATIENCE_MS / 1000);
    if (descriptors(0) != expected_descriptors)
        return 1;
    set_template second = make_template(PERF_COUNTERSET_SINGLE_INSTANCE);
    second.set.CounterSetGuid = OTHER_GUID;
    PERF_COUNTERSET_INSTANCE *instance = PerfCreateInstance(provider, &SET_GUID, u"child", 0);
    return PerfIncrementULongCounterValue(provider, instance, GAUGE, 1) ||
           PerfSetCounterSetInfo(provider, &second.set, sizeof second) ||
           PerfStopProvider(provider);
}

static void a_forked_child_neither_holds_nor_harms_the_provider(void **state)
{
    (void)state;
    uint64_t before = descriptors(0);
    HANDLE provider = start_with_instance();
    client reader = client_open();
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    pthread_t thread;
    forking = true;
    assert_int_equal(pthread_create(&thread, NULL, hold_the_lock_often, provider), 0);
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(live_as_child(provider, before | 1ULL << reader.fd));
        assert_exits_well(child);
    }
    forking = false;
    pthread_join(thread, NULL);
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_true(reader.blocks[0].row_count == 1 && reader.catalog.count == 1);
    assert_int_equal(read_value("a", GAUGE), 7);
    client_close(&reader);
    PerfStopProvider(provider);
}

/* Were the child to keep the listening socket, consumers would wait on it for ever. */
static void a_child_that_outlives_its_parent_can_start_its_own_provider(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    char byte = 0;
    pid_t parent = fork();
    if (parent == 0) {
        close(ends[0]);
        HANDLE provider = start_with_instance();
        if (fork() != 0)
            _exit(0);
        PerfStopProvider(provider);
        bool told = write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) == 1;
        provider = start_with_instance();
        told &= write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) == 1;
        _exit(PerfStopProvider(provider) || !told);
    }
    close(ends[1]);
    assert_exits_well(parent);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    socket_list sockets = list_sockets();
    assert_int_equal(sockets.count, 1);
    assert_int_equal(pl_runtime_connect(sockets.last), -ENOENT);
    assert_true(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
    assert_int_equal(read_value("a", GAUGE), 7);
    assert_true(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
    close(ends[0]);
}

static struct rlimit limit_descriptors(rlim_t count)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, before.rlim_max}), 0);
    return before;
}

static void running_out_of_descriptors_only_delays_consumers(void **state)
{
    (void)state;
    HANDLE provider = start_with_instance();
    socket_list sockets = list_sockets();
    struct rlimit before = limit_descriptors(DESCRIPTOR_RANGE);
    int spent[DESCRIPTOR_RANGE] = {0};
    int count = 0;
    for (int fd; (fd = dup(STDERR_FILENO)) >= 0;)
        spent[count++] = fd;
    HANDLE other;
    assert_int_equal(PerfStartProvider(&PROVIDER_GUID, NULL, &other), ERROR_TOO_MANY_OPEN_FILES);
    assert_true(count-- > 0);
    close(spent[count < 0 ? 0 : count]);
    client reader = {.fd = pl_runtime_connect(sockets.last)};

    clock_t processor_time = clock();
    assert_int_equal(poll(&(struct pollfd){.fd = reader.fd, .events = POLLIN}, 1, 300), 0);
    assert_true(clock() - processor_time < CLOCKS_PER_SEC / 20);

    while (count > 0)
        close(spent[--count]);
    setrlimit(RLIMIT_NOFILE, &before);
    client_ask(&reader, collect(&WHOLE_FIRST_SET));
    assert_int_equal(client_row(&reader, "a").values[GAUGE], 7);
    client_close(&reader);
    PerfStopProvider(provider);
}

static void idle_peers_take_at_most_half_the_descriptors(void **state)
{
    (void)state;
    HANDLE provider = start_with_instance();
    client working = client_open();
    client_ask(&working, collect(&WHOLE_FIRST_SET));
    struct rlimit before = limit_descriptors(DESCRIPTOR_RANGE);
    enum {
        IDLE = DESCRIPTOR_RANGE
    };
    int idle[IDLE];
    for (int i = 0; i < IDLE; i++) {
        client peer = client_open();
        limit_descriptors(4 * DESCRIPTOR_RANGE); /* our own ends go above the limit */
        idle[i] = fcntl(peer.fd, F_DUPFD, DESCRIPTOR_RANGE);
        limit_descriptors(DESCRIPTOR_RANGE);
        client_close(&peer);
    }
    assert_int_equal(read_value("a", GAUGE), 7);
    client_ask(&working, collect(&WHOLE_FIRST_SET));
    setrlimit(RLIMIT_NOFILE, &before);
    int kept = 0;
    for (int i = 0; i < IDLE; i++) {
        kept += !client_was_dropped(&(client){.fd = idle[i]});
        close(idle[i]);
    }
    assert_in_range(kept, 1, DESCRIPTOR_RANGE / 2);
    client_close(&working);
    PerfStopProvider(provider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(descriptors_close_on_exec_and_on_stop),
        RUNTIME_TEST(signals_are_left_to_the_program),
        RUNTIME_TEST(a_fault_in_a_callback_reaches_the_programs_handler),
        RUNTIME_TEST(a_forked_child_neither_holds_nor_harms_the_provider),
        RUNTIME_TEST(a_child_that_outlives_its_parent_can_start_its_own_provider),
        RUNTIME_TEST(running_out_of_descriptors_only_delays_consumers),
        RUNTIME_TEST(idle_peers_take_at_most_half_the_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
