% What a schedule does unless its creator or your packs say otherwise. kernel/schedules.pl describes the hooks.

schedule_grace(_, 60).
schedule_missed(_, once).
schedule_overlap(_, skip).
schedule_failures(_, 5).
schedule_generations(_, 20).
