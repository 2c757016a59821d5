/*
 * Prints the facts in a libpfm4 source tree as the files of data/libpfm4/. A line "@NAME" sends
 * what follows to that file. The three sources are included for their static symbols.
 */
#include "pfmlib_common.c"
#include "pfmlib_amd64.c"
#include "pfmlib_perf_event_pmu.c"

/* Intel's header has fields of these names. */
#undef sel_unit_mask
#undef sel_usr
#undef sel_os
#undef sel_edge
#undef sel_pc
#undef sel_int
#undef sel_en
#undef sel_inv
#undef sel_cnt_mask
#include "pfmlib_arm_priv.h"
#include "pfmlib_intel_x86_priv.h"
#include "pfmlib_intel_snbep_unc_priv.h"
#include "events/intel_x86_arch_events.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* The CPUs that are tried are ours to choose, so /proc/cpuinfo is not read (ld --wrap). */
int __wrap_pfm_arm_detect(void *pmu) { return PFM_SUCCESS; }

/* Intel's family 6 before Nehalem and Bonnell, which the kernel has no tables for. */
static const char *const too_old[] = {"ppro", "pii", "p6", "pm", "coreduo", "core"};

/* Several uncore modifiers share a name and differ in their bits. In SNBEP_UNC_ATTR_ order. */
static const char *const uncore_modifiers[] = {
    "e",  "i",   "t8",  "t5",  "tf",  "cf",  "nf",   "ff",   "addr", "nf1",   "isoc",
    "nc", "cf1", "tf1", "cf2", "loc", "rem", "lmem", "rmem", "dnid", "rcsnid"};

static const struct { unsigned bit; const char *name; } intel_flags[] = {
    {INTEL_X86_NCOMBO, "alone"},
    {INTEL_X86_PEBS, "precise"},
    {INTEL_X86_DFL, "default"},
    {INTEL_X86_GRP_EXCL, "one-group"},
    {INTEL_X86_NHM_OFFCORE, "offcore"},
    {INTEL_X86_EXCL_GRP_GT, "last-group"},
    {INTEL_X86_FIXED, "fixed"},
    {INTEL_X86_CODE_OVERRIDE, "own-code"},
    {INTEL_X86_LDLAT, "latency"},
    {INTEL_X86_GRP_DFL_NONE, "optional"},
    {INTEL_X86_FRONTEND, "frontend"},
    {INTEL_X86_FETHR, "bubbles"},
    {INTEL_X86_EXCL_GRP_BUT_0, "only-with-first"},
    {INTEL_X86_SPEC, "speculative"},
};

static int is_intel(pfmlib_pmu_t *p) { return p->get_event_info == pfm_intel_x86_get_event_info; }
static int is_amd(pfmlib_pmu_t *p) { return p->get_event_info == pfm_amd64_get_event_info; }
static int is_arm(pfmlib_pmu_t *p) { return p->get_event_info == pfm_arm_get_event_info; }

static void flag(int set, const char *name) { if (set) printf("\t%s", name); }
static void hex(const char *key, uint64_t n) { if (n) printf("\t%s=%#" PRIx64, key, n); }
static void decimal(const char *key, unsigned n) { if (n) printf("\t%s=%u", key, n); }

static void row(const char *indent, const char *name, uint64_t code, const char *same, const char *text) {
    printf("%s%s\t%#" PRIx64, indent, name, code);
    if (same) printf("\tsame=%s", same);
    flag(text && strcasestr(text, "deprecated"), "deprecated");
}

static void modifiers(pfmlib_pmu_t *p, const char *key, unsigned mask) {
    int printed = 0;
    for (int i = 0; p->atdesc && p->atdesc[i].name; i++) {
        if (!(mask >> i & 1)) continue;
        if (printed++) putchar(','); else printf("\t%s=", key);
        fputs(p->atdesc == snbep_unc_mods ? uncore_modifiers[i] : p->atdesc[i].name, stdout);
    }
}

static void intel_rest(unsigned flags, unsigned only) {
    for (size_t i = 0; i < COUNT(intel_flags); i++) flag(flags & intel_flags[i].bit, intel_flags[i].name);
    for (size_t i = 0; only && i < COUNT(pfmlib_pmus); i++)
        if (pfmlib_pmus[i]->pmu == only) printf("\tonly=%s", pfmlib_pmus[i]->name);
    putchar('\n');
}

static void intel_event(pfmlib_pmu_t *p, const intel_x86_entry_t *e) {
    row("", e->name, e->code, e->equiv, e->desc);
    hex("counters", e->cntmsk);
    decimal("groups", e->ngrp);
    modifiers(p, "takes", e->modmsk);
    modifiers(p, "needs", e->modmsk_req);
    intel_rest(e->flags, e->model);
    for (const intel_x86_umask_t *u = e->umasks; u < e->umasks + e->numasks; u++) {
        row("\t", u->uname, u->ucode, u->uequiv, u->udesc);
        hex("counters", u->ucntmsk);
        decimal("group", get_grpid(u->grpid));
        if (u->uflags & INTEL_X86_GRP_REQ) printf("\twith=%u", get_req_grpid(u->grpid));
        hex("filter0", u->ufilters[0]);
        hex("filter1", u->ufilters[1]);
        modifiers(p, "wires", u->modhw);
        modifiers(p, "needs", u->umodmsk_req);
        intel_rest(u->uflags, u->umodel);
    }
}

static void amd_event(pfmlib_pmu_t *p, const amd64_entry_t *e) {
    row("", e->name, e->code, NULL, e->desc);
    decimal("groups", e->ngrp);
    modifiers(p, "takes", e->modmsk);
    putchar('\n');
    for (const amd64_umask_t *u = e->umasks; u < e->umasks + e->numasks; u++) {
        row("\t", u->uname, u->ucode, NULL, u->udesc);
        decimal("group", u->grpid);
        flag(u->uflags & AMD64_FL_NCOMBO, "alone");
        flag(u->uflags & AMD64_FL_DFL, "default");
        flag(u->uflags & AMD64_FL_OMIT, "optional");
        putchar('\n');
    }
}

static void arm_event(pfmlib_pmu_t *p, const arm_entry_t *e) {
    row("", e->name, e->code, e->equiv, e->desc);
    modifiers(p, "takes", e->modmsk);
    putchar('\n');
}

static void generic_event(const perf_event_t *e) {
    row("", e->name, e->id, e->equiv, NULL);
    decimal("type", e->type);
    decimal("groups", e->ngrp);
    flag(e->flags & PERF_FL_PRECISE, "precise");
    putchar('\n');
    for (const perf_umask_t *u = e->umasks; u < e->umasks + e->numasks; u++) {
        row("\t", u->uname, u->uid, NULL, NULL);
        decimal("group", u->grpid);
        flag(1, "alone");
        flag(u->uflags & PERF_FL_DEFAULT, "default");
        putchar('\n');
    }
}

/* Prints the PMU's table the first time it is met, and returns its name. */
static const char *table(pfmlib_pmu_t *p) {
    static struct { const void *events; char name[64]; } seen[1024];
    static int count;
    int namesakes = 0;
    for (int i = 0; i < count; i++)
        if (seen[i].events == p->pe) return seen[i].name;
    char *name = strcpy(seen[count].name, p->name);
    if (p->type == PFM_PMU_TYPE_UNCORE && name[strlen(name) - 1] == '0') name[strlen(name) - 1] = 0;
    for (int i = 0; i < count; i++)
        namesakes += strcspn(seen[i].name, "-") == strlen(name) && !strncmp(seen[i].name, name, strlen(name));
    if (namesakes) sprintf(name + strlen(name), "-%d", namesakes + 1);
    seen[count++].events = p->pe;
    printf("@%s\n", name);
    for (int i = 0; i < p->pme_count; i++) {
        if (is_intel(p)) intel_event(p, (const intel_x86_entry_t *)p->pe + i);
        else if (is_amd(p)) amd_event(p, (const amd64_entry_t *)p->pe + i);
        else if (is_arm(p)) arm_event(p, (const arm_entry_t *)p->pe + i);
        else generic_event((const perf_event_t *)p->pe + i);
    }
    return name;
}

static const char *layout(pfmlib_pmu_t *p) {
    if (p->atdesc == snbep_unc_mods) return "intel-uncore";
    if (p->perf_name && !strcmp(p->perf_name, "power")) return "energy";
    if (is_amd(p)) return "amd";
    if (is_arm(p)) return "plain";
    if (is_intel(p)) return "intel";
    return "generic";
}

static void pmu_row(pfmlib_pmu_t *p, const char *cpus) {
    const char *events = table(p);
    const char *sysfs = p->type == PFM_PMU_TYPE_UNCORE ? p->perf_name : "-";
    /* The kernel's name is uncore_imc_uclk (arch/x86/events/intel/uncore_snbep.c). */
    char corrected[64];
    if (!strncmp(sysfs, "uncore_mc_uclk", 14)) {
        sprintf(corrected, "uncore_i%s", sysfs + 7);
        sysfs = corrected;
    }
    printf("@pmus\n%s\t%d\t%s\t%s\t%s\t%s", p->name, p->pmu, sysfs, layout(p), events, cpus);
    decimal("general", p->num_cntrs);
    decimal("fixed-counters", p->num_fixed_cntrs);
    decimal("codes", p->max_encoding);
    hex("levels", p->supported_plm);
    flag(p->flags & PFMLIB_PMU_FL_RAW_UMASK, "numeric");
    flag(p->flags & PFMLIB_PMU_FL_DEPR, "deprecated");
    if (p->atdesc == snbep_unc_mods) {
        flag(p->flags & INTEL_PMU_FL_UNC_OCC, "occupancy");
        flag(p->flags & INTEL_PMU_FL_UNC_CHA, "home-agent");
    } else if (is_intel(p)) {
        flag(p->flags & INTEL_X86_PMU_FL_ECMASK, "edge-needs-cmask");
    }
    putchar('\n');
}

/* Asks libpfm4's own detection, which may also choose the table. */
struct found { pfmlib_pmu_t pmu; char cpus[4096]; };
static struct found found[8];

static char *detect(pfmlib_pmu_t *p) {
    pfmlib_pmu_t before = *p;
    int present = p->pmu_detect(p) == PFM_SUCCESS;
    pfmlib_pmu_t after = *p;
    memcpy(p, &before, sizeof(before));
    if (!present) return NULL;
    struct found *f = found;
    while (f->pmu.pe && f->pmu.pe != after.pe) f++;
    memcpy(&f->pmu, &after, sizeof(after));
    return f->cpus;
}

#define ADD(cpus, ...) (strcat(cpus, *(cpus) ? " " : ""), sprintf((cpus) + strlen(cpus), __VA_ARGS__))

/* Silvermont and Tremont models that only the kernel's mapfile.csv lists. */
static int sibling(int model) { return model == 0x4a || model == 0x5a ? 0x37 : model == 0x9c ? 0x96 : model; }

static void try_intel(pfmlib_pmu_t *p) {
    for (int model = 0; model < 256; model++) {
        char *cpus = NULL, *now;
        int first = 0, last = 0;
        for (int stepping = 0; stepping < 16; stepping++) {
            pfm_intel_x86_cfg = (pfm_intel_x86_config_t){.family = 6, .model = sibling(model), .stepping = stepping};
            if (!(now = detect(p))) continue;
            if (!cpus) first = stepping;
            cpus = now, last = stepping;
        }
        if (cpus && last - first == 15) ADD(cpus, "GenuineIntel-6-%X", model);
        else if (cpus) ADD(cpus, "GenuineIntel-6-%X-%X..%X", model, first, last);
    }
}

static void try_amd(pfmlib_pmu_t *p, int family) {
    char *run = NULL;
    for (int model = 0, first = 0; model <= 256; model++) {
        pfm_amd64_cfg = (pfm_amd64_config_t){.family = family, .model = model};
        amd64_get_revision(&pfm_amd64_cfg);
        /* The rest of family 25 is Zen 4 too (the kernel's pmu-events/arch/x86/mapfile.csv). */
        if (family == 25 && !pfm_amd64_cfg.revision) pfm_amd64_cfg.revision = PFM_PMU_AMD64_FAM19H_ZEN4;
        char *cpus = model < 256 ? detect(p) : NULL;
        if (cpus == run) continue;
        if (run) ADD(run, "AuthenticAMD-%d-%X..%X", family, first, model - 1);
        run = cpus, first = model;
    }
}

static void try_arm(pfmlib_pmu_t *p) {
    for (unsigned id = 0; id < 1 << 19; id++) {
        pfm_arm_cfg.implementer = id >> 12, pfm_arm_cfg.part = id & 0xfff;
        if (p->pmu_detect(p) != PFM_SUCCESS) continue;
        char *cpus = detect(p);
        ADD(cpus, "%#x", id >> 12 << 24 | 0xf0000 | (id & 0xfff) << 4);
    }
}

static void import(pfmlib_pmu_t *p) {
    for (size_t i = 0; i < COUNT(too_old); i++)
        if (!strcmp(p->name, too_old[i])) return;
    memset(found, 0, sizeof(found));
    /* These two fill in their tables at run time, from the host. */
    if (p->pmu == PFM_PMU_INTEL_X86_ARCH) {
        p->pe = intel_x86_arch_pe, p->pme_count = COUNT(intel_x86_arch_pe);
        pmu_row(p, "GenuineIntel-6-1A..FF GenuineIntel-18-0..FF GenuineIntel-19-0..FF");
    } else if (p->pmu == PFM_PMU_PERF_EVENT) {
        p->pe = perf_static_events, p->pme_count = COUNT(perf_static_events);
        pmu_row(p, "-");
    } else if (!strncmp(p->name, "amd64", 5)) {
        for (int family = 23; family < 32; family++) try_amd(p, family);
    } else if (is_intel(p)) {
        try_intel(p);
    } else if (is_arm(p)) {
        try_arm(p);
    }
    for (struct found *f = found; f->pmu.pe; f++) pmu_row(&f->pmu, f->cpus);
}

int main(void) {
    for (size_t i = 0; i < COUNT(pfmlib_pmus); i++) import(pfmlib_pmus[i]);
    return fflush(stdout) != 0;
}
