/* launcher COMMAND...: the least that a program can do to count a command's
 * task-clock and page-faults. It is the floor in the startup benchmark. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_counter(pid_t child, unsigned long long config)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = config,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* so that it needs no privilege */
    };
    int fd = syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
    if (fd < 0)
        err(125, "perf_event_open");
    return fd;
}

static unsigned long long read_counter(int fd)
{
    unsigned long long count;
    if (read(fd, &count, sizeof count) != sizeof count)
        err(125, "read");
    return count;
}

int main(int argc, char **argv)
{
    int gate[2], status;
    char go = 0;
    if (argc < 2)
        errx(2, "usage: launcher COMMAND...");
    if (pipe(gate) < 0)
        err(125, "pipe");

    pid_t child = fork();
    if (child < 0)
        err(125, "fork");
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &go, 1) == 1)
            execvp(argv[1], argv + 1);
        _exit(127);
    }

    int clock = open_counter(child, PERF_COUNT_SW_TASK_CLOCK);
    int faults = open_counter(child, PERF_COUNT_SW_PAGE_FAULTS);
    if (write(gate[1], &go, 1) != 1 || waitpid(child, &status, 0) < 0)
        err(125, "%s", argv[1]);
    fprintf(stderr, "%llu task-clock\n%llu page-faults\n", read_counter(clock), read_counter(faults));
    return status != 0;
}
