/*
 * Asks libpfm4 about one PMU: every event and unit mask, with each modifier, and pairs of unit
 * masks. Prints each question and the answer, which is "config config1 user kernel precise" or "-".
 */
#include <perfmon/pfmlib_perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static pfm_pmu_info_t pmu;

static void ask(const char *format, ...) {
    char text[512];
    va_list parts;
    va_start(parts, format);
    vsnprintf(text + sprintf(text, "%s::", pmu.name), 400, format, parts);
    va_end(parts);
    struct perf_event_attr attr = {.size = sizeof(attr)};
    int levels = PFM_PLM0 | PFM_PLM3, error;
    if (pmu.type == PFM_PMU_TYPE_UNCORE) {
        /* The perf_event encoding of an uncore event needs its PMU in this host's sysfs. */
        uint64_t codes[4] = {0};
        pfm_pmu_encode_arg_t arg = {.codes = codes, .count = 4};
        error = pfm_get_os_event_encoding(text, levels, PFM_OS_NONE, &arg);
        attr.config = codes[0], attr.config1 = codes[1] | codes[2] << 32;
    } else {
        pfm_perf_encode_arg_t arg = {.attr = &attr};
        error = pfm_get_os_event_encoding(text, levels, PFM_OS_PERF_EVENT_EXT, &arg);
    }
    if (error) printf("%s\t-\n", text);
    else printf("%s\t%llx %llx %d %d %d\n", text, (unsigned long long)attr.config,
                (unsigned long long)attr.config1, attr.exclude_user, attr.exclude_kernel, attr.precise_ip);
}

static void ask_with_modifiers(const char *name, pfm_event_attr_info_t *attrs, int count, int turn) {
    static const char *const mixed[] = {"c=2:i", "c=1:e=y:u", "k:u=0", "c=256", "c=0x10:i=n", "t=1", "c=1:c=2"};
    ask("%s", name);
    ask("%s:%s", name, mixed[turn % 7]);
    for (int i = 0; i < count; i++) {
        /* Privilege levels have other names in the perf_event encoding; `mixed` covers them. */
        if (attrs[i].type == PFM_ATTR_UMASK || strstr(" u k h g hv ", attrs[i].name) && strlen(attrs[i].name) < 3) continue;
        if (turn == 0 || i % 3 == turn % 3 || strlen(attrs[i].name) > 1)
            ask("%s:%s=%d", name, attrs[i].name, attrs[i].type == PFM_ATTR_MOD_BOOL || turn % 2 ? 1 : 5);
    }
}

static void ask_event(int index) {
    static pfm_event_attr_info_t attrs[1024];
    pfm_event_info_t event = {0};
    char name[400];
    int umasks = 0;
    pfm_get_event_info(index, PFM_OS_NONE, &event);
    memset(attrs, 0, sizeof(*attrs) * event.nattrs);
    for (int i = 0; i < event.nattrs; i++) {
        pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attrs[i]);
        umasks += attrs[i].type == PFM_ATTR_UMASK;
    }
    ask_with_modifiers(event.name, attrs, event.nattrs, 0);
    ask("%s:0x21", event.name);
    ask("%s:0x10001", event.name);
    for (int i = 0; i < umasks; i++) {
        snprintf(name, sizeof(name), "%s:%s", event.name, attrs[i].name);
        ask_with_modifiers(name, attrs, event.nattrs, i + 1);
        if (attrs[i].is_precise) ask("%s:precise=2", name);
        ask("%s.%s", name, attrs[(i + 1) % umasks].name);
        for (int step = 3; strstr(event.name, "OFFCORE_RESPONSE_") && step < umasks; step += 7) {
            ask("%s:%s", name, attrs[(i + step) % umasks].name);
            ask("%s:%s:%s", name, attrs[(i + step) % umasks].name, attrs[umasks - 1 - i % 5].name);
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 2 || pfm_initialize() != PFM_SUCCESS) return 1;
    for (int number = 0; number < PFM_PMU_MAX; number++) {
        memset(&pmu, 0, sizeof(pmu));
        if (pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || strcmp(pmu.name, argv[1])) continue;
        for (int event = pmu.first_event; event != -1; event = pfm_get_event_next(event)) ask_event(event);
    }
    return 0;
}
