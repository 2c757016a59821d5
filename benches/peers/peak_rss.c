/* peak_rss COMMAND...: print a command's peak resident memory in KiB, in place of its stdout.
 *
 * A process's ru_maxrss includes the address space that it had before exec, which
 * under posix_spawn is its parent's. A child forked from this program starts with
 * a few pages, so the figure is the command's own, or that of its largest child. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct rusage usage;
    int status;
    if (argc < 2)
        errx(2, "usage: peak_rss COMMAND...");

    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        err(125, "%s", argv[1]);
    printf("%ld\n", usage.ru_maxrss);
    return status != 0;
}
