/* A job's busy threads share CPUs though it has others. */
#include <nodelag/contention.h>
#include <nodelag/detectors.h>

static const struct setting thresholds[] = {CONTENTION_THRESHOLD};

static bool is_overlap(const struct inquiry *inquiry, const struct contention *contention)
{
    /* Unbound threads stay together where the scheduler does not balance, as on isolated CPUs. */
    if (!contention_is_crowded(contention))
        return contention->stacked && contention->idle >= ONE_IDLE_CPU && idset_count(&contention->cpus) > 1;
    struct elbow_room room;
    contention_room(inquiry, contention, &room);
    return !room_is_exhausted(&room);
}

static void detect_job(struct inquiry *inquiry)
{
    struct contention contention;
    if (!contention_worst(inquiry, is_overlap, &contention))
        return;
    struct elbow_room room;
    contention_room(inquiry, &contention, &room);

    struct finding *finding = contention_report(inquiry, &contention);
    if (contention_is_crowded(&contention))
        finding_summary(finding, ": %zu busy threads are bound to %s", contention.busy_threads,
                        idset_phrase(&contention.cpus).text);
    else
        finding_summary(finding, ": busy threads stayed on one CPU though others were idle");
    if (idset_count(&room.idle) > 0)
        finding_summary(finding, ", while %s idled", idset_phrase(&room.idle).text);
    finding_evidence(finding, "busy_threads", (double)contention.busy_threads);
    finding_evidence(finding, "bound_cpus", idset_count(&contention.cpus));
    finding_evidence(finding, "permitted_cpus", idset_count(&room.permitted));

    if (contention.within_one_process)
        finding_remedy(finding,
                       "Give each rank a core for each of its threads: 'mpirun --map-by slot:PE=%zu' or "
                       "'srun --cpus-per-task=%zu'",
                       contention.busy_threads, contention.busy_threads);
    else
        finding_remedy(finding,
                       "Bind each rank to a core of its own: %s. Take out any taskset or numactl that binds "
                       "them all alike",
                       binding_flags(contention.worst));
}

const struct detector detector_cpu_binding_overlap = {
    .id = "cpu_binding_overlap",
    .owner = OWNER_JOB,
    .title = "Busy threads share CPUs though the job has others",
    .explanation = "Two ranks on one core spin out whole timeslices waiting for each other, which can be "
                   "thousands of times slower. The evidence is run delay on busy threads that outnumber the "
                   "CPUs of their affinity, while the job's cpuset has CPUs to spare.",
    .quiet_on = "Ranks bound one to a core; helper threads that mostly sleep.",
    .remedy = "mpirun --map-by core --bind-to core, or srun --cpu-bind=cores.",
    THRESHOLDS(thresholds),
    .detect_job = detect_job,
    .delay_kind = WAITING_FOR_A_CPU,
    .per_tick = true,
};
