/*
 * libpfm4 PASSES NAME...: encodes every name PASSES times with libpfm4. Prints the nanoseconds
 * for one encoding, and the microseconds from pfm_initialize to the end of the first.
 */
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static void check(const char *what, int result)
{
	if (result != PFM_SUCCESS) {
		fprintf(stderr, "%s: %s\n", what, pfm_strerror(result));
		exit(1);
	}
}

static void encode(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };

	check(name, pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg));
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	int passes = atoi(argv[1]);

	double start = now_ns();
	check("pfm_initialize", pfm_initialize());
	encode(argv[2]);
	double ready = now_ns();

	for (int pass = 0; pass < passes; pass++)
		for (int name = 2; name < argc; name++)
			encode(argv[name]);
	printf("%f %f\n", (now_ns() - ready) / passes / (argc - 2), (ready - start) / 1e3);
	return 0;
}
