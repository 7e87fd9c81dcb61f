% How sleep learns. kernel/skill_checks.pl describes the hooks.

commit_confidence(0.5).

skill_rewrites(2).

skill_candidates(50).

skill_failures(3).
